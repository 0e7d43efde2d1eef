import gc


def pytest_collection_finish():
    """Collect garbage as rarely as the command does, and never look at what is imported again."""
    gc.freeze()
    gc.set_threshold(200_000)
