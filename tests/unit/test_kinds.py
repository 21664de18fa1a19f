"""Each kind ends, and is suspended, as Kueue's adapter for it says."""

import pytest
import yaml
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.errors import InvalidInput
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.kinds import (
    BATCH_KINDS,
    BUILT_IN_SERVICES,
    DEFAULT_FRAMEWORKS,
    KINDS,
    parse_integrations,
)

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
    ("RayJob", {"jobDeploymentStatus": "Complete"}, "Succeeded"),
    ("RayJob", {"jobDeploymentStatus": "Failed"}, "Failed"),
    ("RayJob", {"jobDeploymentStatus": "ValidationFailed"}, "Failed"),
    ("SparkApplication", spark("FAILED"), "Failed"),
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


KUBEFLOW_NAME, JOB_SET_NAME = "training.kubeflow.org/job-name", "jobset.sigs.k8s.io/jobset-name"
ADAPTERS = [
    ("batch/job", "batch/v1", "jobs", "batch.kubernetes.io/job-name"),
    ("pod", "v1", "pods", None),
    ("statefulset", "apps/v1", "statefulsets", None),
    ("deployment", "apps/v1", "deployments", None),
    ("jobset.x-k8s.io/jobset", "jobset.x-k8s.io/v1alpha2", "jobsets", JOB_SET_NAME),
    ("kubeflow.org/jaxjob", "kubeflow.org/v1", "jaxjobs", KUBEFLOW_NAME),
    ("kubeflow.org/mpijob", "kubeflow.org/v2beta1", "mpijobs", KUBEFLOW_NAME),
    ("kubeflow.org/paddlejob", "kubeflow.org/v1", "paddlejobs", KUBEFLOW_NAME),
    ("kubeflow.org/pytorchjob", "kubeflow.org/v1", "pytorchjobs", KUBEFLOW_NAME),
    ("kubeflow.org/tfjob", "kubeflow.org/v1", "tfjobs", KUBEFLOW_NAME),
    ("kubeflow.org/xgboostjob", "kubeflow.org/v1", "xgboostjobs", KUBEFLOW_NAME),
    (
        "leaderworkerset.x-k8s.io/leaderworkerset",
        "leaderworkerset.x-k8s.io/v1",
        "leaderworkersets",
        "leaderworkerset.sigs.k8s.io/name",
    ),
    ("ray.io/raycluster", "ray.io/v1", "rayclusters", "ray.io/cluster"),
    ("ray.io/rayjob", "ray.io/v1", "rayjobs", "batch.kubernetes.io/job-name"),
    ("ray.io/rayservice", "ray.io/v1", "rayservices", None),
    (
        "sparkoperator.k8s.io/sparkapplication",
        "sparkoperator.k8s.io/v1beta2",
        "sparkapplications",
        "sparkoperator.k8s.io/app-name",
    ),
    ("trainer.kubeflow.org/trainjob", "trainer.kubeflow.org/v1alpha1", "trainjobs", JOB_SET_NAME),
    (
        "workload.codeflare.dev/appwrapper",
        "workload.codeflare.dev/v1beta2",
        "appwrappers",
        "workload.codeflare.dev/appwrapper",
    ),
]


def test_each_kind_has_the_names_of_its_adapter_in_the_released_order():
    found = [(kind.framework, kind.api_version, kind.plural, kind.pod_label) for kind in KINDS.values()]
    assert found[: len(ADAPTERS)] == ADAPTERS
    assert all(kind.namespaced for kind in KINDS.values())


def test_which_kinds_are_integrated_unasked():
    assert DEFAULT_FRAMEWORKS == ("batch/job", "pod", "statefulset")
    assert KINDS.keys() - {kind.kind for kind in BATCH_KINDS} == {
        *("Job", "Pod", "StatefulSet", "Deployment", "LeaderWorkerSet", "RayService")
    }
    assert {kind.kind for kind in BUILT_IN_SERVICES} == {"Deployment", "StatefulSet", "DaemonSet", "ReplicaSet"}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["Job", "JobSets"], "kinds holds 'JobSets'. Did you mean JobSet?"),
        (["Pod"], "kinds is ['Pod']. Add Job: runners and the canary are Jobs."),
    ],
)
def test_a_list_of_integrations_that_cannot_work_is_refused(words, message):
    with pytest.raises(InvalidInput) as refusal:
        parse_integrations(words, "kinds")
    assert str(refusal.value) == message


@pytest.mark.parametrize(
    ("kind", "spec", "pods"),
    [
        ("Deployment", {}, 1),
        ("StatefulSet", {"replicas": 3}, 3),
        ("Job", {}, 1),
        ("Job", {"parallelism": 3}, 3),
        ("Job", {"parallelism": 3, "completions": 2}, 2),
    ],
)
def test_how_many_pods_of_a_template_run_at_once(kind, spec, pods):
    obj = {"spec": spec | {"template": {"spec": {}}}}
    assert (KINDS[kind].pod_count(obj), KINDS[kind].template_of(obj)) == (pods, {"spec": {}})
