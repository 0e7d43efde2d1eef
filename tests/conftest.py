import gc

from forked import start_server


def pytest_collection_finish():
    start_server()
    # Collect garbage as rarely as the command does, and never among what is imported.
    gc.freeze()
    gc.set_threshold(200_000)
