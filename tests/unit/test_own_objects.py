"""What a job may bring, and that a stored release comes back as it was."""

import json

import pytest
import yaml
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.errors import InvalidInput
from ansible_collections.gatehouse.kueue.plugins.module_utils._hawk.hook.code import hook_code
from ansible_collections.gatehouse.kueue.plugins.module_utils._hawk.job_names import Site
from ansible_collections.gatehouse.kueue.plugins.module_utils._hawk.runners.release import (
    Admission,
    RunnerRelease,
    without_admission,
)
from ansible_collections.gatehouse.kueue.plugins.module_utils._hawk.runners.submission import parse_submission
from ansible_collections.gatehouse.kueue.plugins.module_utils._records.names import QueueNames
from ansible_collections.gatehouse.kueue.plugins.module_utils._records.records import queues_to_publish

from tests.support.manifests import pod_spec

SECRET = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "keys"}, "stringData": {"pin": "12345678"}}
JOB = {"id": "demo", "type": "eval-set", "subject": "alice", "template": pod_spec()}
SITE = Site("staging", sandbox_admission="whole")
ADMISSION = Admission(queues_to_publish(QueueNames()))


@pytest.mark.parametrize(
    ("resources", "words"),
    [
        (SECRET, "give a list"),
        ([SECRET, SECRET], "twice"),
        ([SECRET | {"kind": "Pod"}], "found 'Pod'"),
        ([SECRET | {"apiVersion": "v2"}], "Use one of v1"),
        ([SECRET | {"stringData": {"pin": 12345678}}], "in quotes"),
        ([SECRET | {"items": []}], "has items"),
        ([SECRET | {"metadata": {"name": "gatehouse-hook"}}], "the hook's"),
        ([SECRET | {"metadata": {"name": "a", "annotations": {"helm.sh/hook": "x"}}}], "Helm's"),
        ([SECRET | {"metadata": {"name": "a", "namespace": "kube-system"}}], "which this job lacks"),
        ("stringData: {pin: '12345678'", "not valid YAML"),
    ],
)
def test_a_fault_is_named_without_the_secret(resources, words):
    with pytest.raises(InvalidInput, match=words) as raised:
        RunnerRelease(SITE, parse_submission(JOB | {"resources": resources}), None).objects()
    assert "12345678" not in str(raised.value)


def test_manifests_as_kubectl_exports_them_are_taken():
    metadata = {"name": "keys", "uid": "1", "creationTimestamp": None}
    metadata["annotations"] = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(SECRET)}
    text = yaml.safe_dump_all([SECRET | {"metadata": metadata}, None])

    objects = RunnerRelease(SITE, parse_submission(JOB | {"resources": text}), None).objects()

    (secret,) = (obj for obj in objects if obj["kind"] == "Secret")
    assert (secret["metadata"]["namespace"], secret["metadata"]["annotations"]) == ("inspect-demo", {})
    assert "uid" not in secret["metadata"]


@pytest.mark.parametrize(
    "path", [None, {"value": "/app"}, {"value": ""}, {"valueFrom": {"configMapKeyRef": {"name": "a", "key": "b"}}}]
)
def test_admission_can_be_taken_off_a_release_again(path):
    template = pod_spec()
    template["containers"][0]["env"] = [{"name": "PYTHONPATH"} | path] if path else []
    job = parse_submission(JOB | {"template": template, "resources": [SECRET]})

    admitted = RunnerRelease(SITE, job, ADMISSION, hook=hook_code).objects()

    assert "/opt/gatehouse-kueue" in str(admitted)
    assert without_admission(admitted, "demo") == RunnerRelease(SITE, job, None).objects()
