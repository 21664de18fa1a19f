"""Each kind ends, and is suspended, as Kueue's adapter for it says."""

import pytest
import yaml
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.kinds import KINDS, parse_integrations

from tests.support.ansible import CHECKOUT


def condition(kind, status="True"):
    return {"conditions": [{"type": kind, "status": status}]}


def spark(state):
    return {"applicationState": {"state": state}}


KUBEFLOW = ("JAXJob", "MPIJob", "PaddleJob", "PyTorchJob", "TFJob", "XGBoostJob")
SERVICES = ("StatefulSet", "Deployment", "LeaderWorkerSet", "RayCluster", "RayService")
ENDINGS = [
    ("Job", condition("Complete"), "Succeeded"),
    ("Job", condition("Failed"), "Failed"),
    ("Job", condition("Failed", "False"), None),
    ("Job", condition("FailureTarget"), None),
    ("Pod", {"phase": "Succeeded"}, "Succeeded"),
    ("Pod", {"phase": "Failed"}, "Failed"),
    ("Pod", {"phase": "Running"}, None),
    ("JobSet", condition("Completed"), "Succeeded"),
    ("JobSet", condition("Failed"), "Failed"),
    ("TrainJob", condition("Complete"), "Succeeded"),
    ("TrainJob", condition("Failed"), "Failed"),
    *((kind, condition(end), end) for kind in KUBEFLOW for end in ("Succeeded", "Failed")),
    ("RayJob", {"jobDeploymentStatus": "Complete", "jobStatus": "SUCCEEDED"}, "Succeeded"),
    ("RayJob", {"jobDeploymentStatus": "Complete", "jobStatus": "STOPPED"}, "Failed"),
    ("RayJob", {"jobDeploymentStatus": "Failed"}, "Failed"),
    ("RayJob", {"jobDeploymentStatus": "Retrying", "jobStatus": "FAILED"}, None),
    ("SparkApplication", spark("COMPLETED"), "Succeeded"),
    ("SparkApplication", spark("SUBMISSION_FAILED"), "Failed"),
    ("SparkApplication", spark("FAILING"), None),
    ("AppWrapper", {"phase": "Succeeded"}, "Succeeded"),
    ("AppWrapper", {"phase": "Failed"}, "Failed"),
    ("AppWrapper", {"phase": "Failed"} | condition("ResourcesDeployed"), None),
    *((kind, condition("Failed"), None) for kind in SERVICES),
]


@pytest.mark.parametrize(("kind", "status", "ending"), ENDINGS)
def test_how_a_kind_ends(kind, status, ending):
    assert KINDS[kind].ending({"status": status}) == ending


@pytest.mark.parametrize(
    ("kind", "spec"),
    [
        *((kind, {"suspend": True}) for kind in ("Job", "JobSet", "RayCluster", "RayJob", "TrainJob", "AppWrapper")),
        *((kind, {"runPolicy": {"suspend": True}}) for kind in KUBEFLOW),
        ("SparkApplication", {"suspend": True}),
        ("RayService", {"rayClusterConfig": {"suspend": True}}),
        ("Pod", {"schedulingGates": [{"name": "kueue.x-k8s.io/admission"}]}),
    ],
)
def test_how_a_kind_is_suspended(kind, spec):
    assert KINDS[kind].is_suspended({"spec": spec})
    assert not KINDS[kind].is_suspended({"spec": {"schedulingGates": [{"name": "example.org/other"}]}})


def test_the_read_only_role_may_list_every_kind():
    rules = next(yaml.safe_load_all((CHECKOUT / "rbac" / "read-only.yaml").read_text()))["rules"]
    listable = {
        (group, plural)
        for rule in rules
        if "list" in rule["verbs"]
        for group in rule["apiGroups"]
        for plural in rule["resources"]
    }
    assert [kind.kind for kind in KINDS.values() if (kind.group, kind.plural) not in listable] == []


def test_integrations_keep_their_released_order():
    """Another order is another configuration, which would restart every controller."""
    assert parse_integrations(["RayJob", "ray.io/raycluster", "deployment", "JobSet", "job"], "integrations") == [
        *("batch/job", "pod", "deployment", "jobset.x-k8s.io/jobset", "ray.io/raycluster", "ray.io/rayjob")
    ]
