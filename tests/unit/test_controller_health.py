"""Judging the controller from states that the lab's nodes cannot produce."""

import re

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.quantity import Quantity
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.health import ControllerPod, rollout_obstacle
from ansible_collections.gatehouse.kueue.plugins.module_utils._live.controller.memory import (
    capacity_fault,
    estimated_memory,
)
from ansible_collections.gatehouse.kueue.plugins.module_utils._live.controller.status import Controller

from tests.support.ansible import CHECKOUT


def pod(**status):
    return ControllerPod.of(
        {"metadata": {"name": "p"}, "status": {"containerStatuses": [{"name": "manager"} | status]}}
    )


def deployment(**status):
    rolled_out = {"observedGeneration": 2, "replicas": 1, "updatedReplicas": 1, "availableReplicas": 1}
    return {"metadata": {"generation": 2}, "spec": {"replicas": 1}, "status": rolled_out | status}


READY = pod(ready=True)
KILLED = {"lastState": {"terminated": {"reason": "OOMKilled"}}, "restartCount": 1}


@pytest.mark.parametrize(
    ("status", "pods", "words"),
    [
        ({"observedGeneration": 1}, [READY], "not been picked up"),
        ({"updatedReplicas": 0}, [READY], "0 of 1 Pods are new"),
        ({"replicas": 2}, [READY, READY], "old Pods"),
        ({}, [READY, pod(state={"waiting": {"reason": "ImagePullBackOff"}})], "ImagePullBackOff"),
        ({}, [pod(**KILLED)], "lack of memory"),
    ],
)
def test_an_available_deployment_can_still_be_unready(status, pods, words):
    assert rollout_obstacle(deployment(), [READY]) is None
    assert words in rollout_obstacle(deployment(**status), pods)


@pytest.mark.parametrize(
    ("status", "pods", "fault"),
    [
        ({}, [READY], None),
        ({"replicas": 2}, [READY, READY], None),
        ({}, [], "no Pod of it is ready"),
        ({"availableReplicas": 0}, [], "1 of 1 Pods are new, and not all are available"),
    ],
)
def test_the_controller_is_down_without_a_ready_pod_whatever_its_deployment_says(status, pods, fault):
    assert Controller("kueue-system", deployment(**status), pods).fault == fault


@pytest.mark.parametrize(("restarts", "hopeless"), [(1, False), (2, True)])
def test_one_crash_is_forgiven(restarts, hopeless):
    crashing = {"state": {"waiting": {"reason": "CrashLoopBackOff"}}, "lastState": {"terminated": {"exitCode": 1}}}
    assert pod(restartCount=restarts, **crashing).hopeless is hopeless


def test_the_estimate_is_just_above_each_peak_that_the_manual_has_measured():
    peaks = re.findall(
        r"^\| ([\d,]+) \| \d+Mi \| \d+Mi \| (\d+Mi) \|", (CHECKOUT / "docs/performance.md").read_text(), re.MULTILINE
    )
    assert len(peaks) == 2
    for workloads, peak in peaks:
        assert 1 <= estimated_memory(int(workloads.replace(",", ""))).value / Quantity.parse(peak).value < 1.1


def test_capacity():
    assert capacity_fault(Quantity.parse("2Gi"), 10_000, [READY]) is None
    assert capacity_fault(None, 10**6, [READY]) is None
    assert "needs about 1477Mi, and its limit is 1280Mi" in capacity_fault(Quantity.parse("1280Mi"), 10_000, [READY])
    assert "was killed" in capacity_fault(Quantity.parse("2Gi"), 0, [pod(ready=True, **KILLED)])
