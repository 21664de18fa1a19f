"""The stored records. The texts here are format version 1 as released: add to them, and never change them."""

import json

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.errors import Refused
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.stored import decode, encode
from ansible_collections.gatehouse.kueue.plugins.module_utils._records.records import (
    ClusterRecord,
    DeploymentRecord,
    StageRecord,
    TelemetryRecord,
)

VERSION_1 = {
    ClusterRecord: """{"version": 1, "owner": "staging",
        "controller": {"namespace": "kueue-system", "version": "0.19.4", "revision": 3, "fingerprint": "f",
                       "integrations": ["batch/job"], "external": true, "acknowledged": ["no_quota_metrics"]},
        "raised_memory": {"request": "3Gi", "limit": "4Gi"},
        "destinations": {"name_prefix": "hawk", "flavor": "hawk-default", "published_at": "2026-12-25T09:00:00Z",
                         "cluster_queues": {"runners": "hawk-runners"}, "priority_classes": {"low": "hawk-low"}}}""",
    DeploymentRecord: """{"version": 1, "deployment": "dev", "admission_enabled": false, "reason": "why",
        "changed_at": "2026-12-25T09:00:00Z", "resumed_rollback_id": "rb-0", "namespace_prefix": "dev",
        "label_domain": "example.org", "local_queue": "default", "external_submitter": true,
        "rollback": {"id": "rb-1", "at": "2026-12-25T09:00:00Z", "reason": "why", "external_submitter_off": true}}""",
    TelemetryRecord: """{"version": 1, "datadog": "datadog/agent", "prometheus": "monitoring/prometheus",
        "prometheus_labels": {"release": "stack"}, "wait_alert_seconds": 600}""",
    StageRecord: """{"version": 1,
        "passed": {"canary": {"fingerprint": "f", "at": "2026-12-25T09:00:00Z", "by": "dev"}}}""",
}


@pytest.mark.parametrize(("kind", "text"), VERSION_1.items())
def test_version_1_opens_whole(kind, text):
    assert json.loads(encode(decode(kind, text, "it"))) == json.loads(text)


def test_a_key_from_a_later_release_survives_a_write():
    stored = '{"version": 1, "deployment": "dev", "later": [1]}'
    assert json.loads(encode(decode(DeploymentRecord, stored, "it"), stored))["later"] == [1]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"version": 2}', "Upgrade gatehouse.kueue"),
        ("", "damaged"),
        ("[]", "damaged"),
        ('{"deployment": "dev"}', "damaged"),
        ('{"version": 1, "deployment": "dev", "admission_enabled": "false"}', "'false' is not a bool"),
        ('{"version": 1, "deployment": "dev", "rollback": {}}', "damaged"),
    ],
)
def test_a_record_that_cannot_be_read_is_not_taken_for_none(text, words):
    with pytest.raises(Refused, match=words):
        decode(DeploymentRecord, text, "it")
