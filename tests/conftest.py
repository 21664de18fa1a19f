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
    races real_node manual fleet switch released_state installation plan doctor teams whole_life status job_removal
    faults day_two runner_hook survey any_queues sizing controller rollback versions platforms submit own_objects drain
    older_work any_work gated_jobs toggling status_partitions molecule lost_records rollout flavors guard one_answer
    adoption predictions awx brief_output usage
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
