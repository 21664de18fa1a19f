"""A pytest plugin: after a test that failed, or that is marked `spoils_cluster`, the file's fixtures are built anew."""

import pytest

_SPOILT = pytest.StashKey[bool]()


def pytest_configure(config):
    config.addinivalue_line("markers", "spoils_cluster: no other test can use the file's cluster after this one")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if call.excinfo and not call.excinfo.errisinstance(pytest.skip.Exception):
        item.stash[_SPOILT] = True
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item):
    is_spoilt = True  # If a fixture fails to clean up.
    try:
        yield
        is_spoilt = item.stash.get(_SPOILT, False) or item.get_closest_marker("spoils_cluster")
    finally:
        if is_spoilt:
            # As if the next test were in another file. pytest has no public way to say so.
            item.session._setupstate.teardown_exact(item.session)
