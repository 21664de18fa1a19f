"""Fixtures for tests on the lab. The tests of a file share one cluster, and so one worker."""

import os
from contextlib import suppress
from pathlib import Path

import pytest

pytest.register_assert_rewrite("tests.support")

from tests.support.cluster import lab_cluster  # noqa: E402
from tests.support.isolation import stage  # noqa: E402

pytest_plugins = ["pytester", "tests.support.isolation"]

_SLOWEST = """
    races real_node manual fleet installation switch teams doctor released_state plan day_two faults status job_removal
    real_time timekeeper
    whole_life platforms survey runner_hook sizing gated_jobs rollback any_queues drain own_objects versions any_work
    flavors controller submit older_work molecule moves guard adoption toggling lost_records usage status_partitions
    rollout removals one_answer change_log brief_output proof predictions killed_runs restarts awx forecast lab projects
    maintenance
"""


def pytest_configure():
    """Settings that only save CPU. GOGC is for Helm and kubectl."""
    os.environ.update(ANSIBLE_CONFIG=str(Path(__file__).with_name("ansible.cfg")), GOGC="400")
    os.environ.setdefault("KUEUE_LAB_THREADS", "1")
    # Fewer switches between the many processes that the tests start. They inherit both, and nothing else is affected.
    with suppress(OSError):
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
        Path("/proc/self/timerslack_ns").write_text("2000000")


def pytest_collection_modifyitems(items):
    """Start the slowest files first and the unit tests last, so that the workers end together."""
    rank = {f"test_{name}": position for position, name in enumerate(_SLOWEST.split())}
    items.sort(key=lambda item: (item.path.parent.name != "integration", rank.get(item.path.stem, len(rank))))


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    """A cluster without Kueue."""
    with lab_cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@stage
def installed(bare):
    """The same cluster once `install` has passed: 4 CPUs and 8Gi in each queue, and admission off."""
    bare.ansible.playbook("rollout", "--limit", "staging", kueue_rollout_stage="install").succeeded()
    return bare


@stage
def enrolled(installed):
    """The same cluster with admission on for `staging` and `dev`."""
    installed.ansible.playbook("enroll").succeeded()
    return installed
