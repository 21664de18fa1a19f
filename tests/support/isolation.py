"""A pytest plugin that keeps the tests of a file apart, although they share a cluster.

The file's fixtures are thrown away, and built anew for the next test:
- after a test that failed, or that is marked `spoils_cluster`
- before a test that does not ask for a `stage` that the cluster has reached
"""

import pytest

_SPOILT = pytest.StashKey[bool]()
_REACHED = pytest.StashKey[set]()


def stage(function):
    """A fixture that changes the file's cluster for good. It asks for the stage before it."""
    function.is_stage = True
    return pytest.fixture(scope="module")(function)


@pytest.fixture
def reach(request):
    """Brings the cluster to a stage in the middle of a test, and returns the stage's value."""
    return request.getfixturevalue


def pytest_configure(config):
    config.addinivalue_line("markers", "spoils_cluster: no other test can use the file's cluster after this one")
    config.stash[_REACHED] = set()


def pytest_fixture_setup(fixturedef, request):
    if getattr(fixturedef.func, "is_stage", False):
        reached = request.config.stash[_REACHED]
        reached.add(fixturedef.argname)
        request.addfinalizer(lambda: reached.discard(fixturedef.argname))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if call.excinfo and not call.excinfo.errisinstance(pytest.skip.Exception):
        item.stash[_SPOILT] = True
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item, nextitem):
    is_reusable = False  # If a fixture fails to clean up.
    try:
        yield
        is_spoilt = item.stash.get(_SPOILT, False) or item.get_closest_marker("spoils_cluster")
        is_reusable = not is_spoilt and (not nextitem or item.config.stash[_REACHED] <= {*nextitem.fixturenames})
    finally:
        if not is_reusable:
            # As if the next test were in another file. pytest has no public way to say so.
            item.session._setupstate.teardown_exact(item.session)
