"""Fixtures for tests on the lab. The tests of a file share one cluster, and so one worker."""

import os
from pathlib import Path

import pytest

pytest.register_assert_rewrite("tests.support")

from tests.support.cluster import lab_cluster  # noqa: E402
from tests.support.isolation import stage  # noqa: E402

pytest_plugins = ["pytester", "tests.support.isolation"]

_SLOWEST = """
    real_node plan teams survey any_queues any_work manual released_state whole_life status races fleet day_two
    rollback doctor sizing versions controller installation awx faults rollout drain one_answer job_removal flavors
    switch older_work lost_records toggling runner_hook own_objects gated_jobs status_partitions usage platforms
    brief_output forecast
"""


def pytest_configure():
    """Settings that only save CPU. GOGC is for Helm and kubectl."""
    os.environ.update(ANSIBLE_CONFIG=str(Path(__file__).with_name("ansible.cfg")), GOGC="400")
    os.environ.setdefault("KUEUE_LAB_THREADS", "1")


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
