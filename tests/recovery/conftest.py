from contextlib import ExitStack, closing

import pytest
from logbook import Logbook
from real_etcd import RealCluster, User


@pytest.fixture
def found(tmp_path):
    """Starts a real cluster that holds the keys, and returns it with a user."""
    with ExitStack() as running:

        def start(names, *flags, platform="systemd"):
            cluster = RealCluster(tmp_path, names.split(), *flags, platform=platform)
            running.enter_context(closing(cluster))
            running.callback((user := User(cluster)).log_out)
            cluster.found()
            return cluster, user

        yield start


@pytest.fixture
def cluster(tmp_path):
    """The logs of three made-up members, a, b and c, of which a leads."""
    return Logbook(tmp_path)
