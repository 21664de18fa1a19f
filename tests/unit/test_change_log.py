"""What the log keeps of a change, and which holds are opened without being named."""

import json
from dataclasses import asdict

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._boundary.log_entries import as_logged
from ansible_collections.gatehouse.kueue.plugins.module_utils._changes.review.holds import unnamed_hold_harms
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.status.report.changes import details
from ansible_collections.gatehouse.kueue.plugins.module_utils._kube import Change
from ansible_collections.gatehouse.kueue.plugins.module_utils._records.change_log import (
    MOST_BYTES,
    MOST_ENTRIES,
    log_patch,
)
from ansible_collections.gatehouse.kueue.plugins.module_utils._records.hold_mark import Hold
from ansible_collections.gatehouse.kueue.plugins.module_utils._records.names import NO_REASON


@pytest.mark.parametrize(("size", "kept"), [(10, MOST_ENTRIES), (MOST_BYTES // 8, 8)])
def test_the_log_keeps_the_latest_entries_that_fit(size, kept):
    stored, texts = {}, [str(number).ljust(size) for number in range(MOST_ENTRIES + 20)]
    for text in texts:
        stored = {key: value for key, value in (stored | log_patch(stored, [text])).items() if value is not None}
    assert [stored[key] for key in sorted(stored)] == texts[-kept:]


def test_secrets_are_masked_also_where_a_value_is_cut():
    def pod(password):
        return {"spec": {"env": [{"name": "PASSWORD", "value": password}], "note": "x" * 190 + password}}

    (logged,) = as_logged(
        [Change("CronJob a/b", pod("old-s3cret"), pod("new-s3cret-key"))], {"old-s3cret", "new-s3cret-key"}
    )
    assert [(each.field, each.before, each.after) for each in logged.fields] == [
        ("env[PASSWORD].value", "********", "******** (changed)"),
        ("note", "x" * 190 + "********", "x" * 190 + "********"),
    ]


@pytest.mark.parametrize("value", ["short", "x" * 10_000, "\N{FIRE}" * 10_000], ids=["short", "long", "wide"])
def test_one_entry_cannot_fill_the_log(value):
    changes = [Change("ConfigMap a/b", None, {"data": dict.fromkeys(map(str, range(100)), value)})] * 1000
    assert len(json.dumps([*map(asdict, as_logged(changes, set()))], indent=2)) < MOST_BYTES / 4


@pytest.mark.parametrize(
    ("after", "text"),
    [
        ({"a": "short"}, "update Thing a (a: unset -> short)"),
        ({"a": "x" * 100, "b": "short"}, "update Thing a (b: unset -> short; and 1 more)"),
        ({"a": "x" * 100}, "update Thing a"),
    ],
)
def test_a_field_that_is_too_long_to_read_is_only_counted(after, text):
    objects = [*map(asdict, as_logged([Change("Thing a", {"spec": {"z": 1}}, {"spec": {"z": 1} | after})], set()))]
    assert details({"confirmations": {}, "objects": objects, "omitted_objects": 0}, 4, longest=50) == [text]


@pytest.mark.parametrize(
    ("holds", "reason", "opens"),
    [
        ([], NO_REASON, True),
        ([Hold("1", "me", NO_REASON)] * 2, NO_REASON, True),
        ([Hold("1", "me", NO_REASON)], "done", True),
        ([Hold("1", "me", "upgrade"), Hold("2", "me", "upgrade")], NO_REASON, True),
        ([Hold("1", "them", "upgrade")], "upgrade", True),
        ([Hold("1", "them", "upgrade")], NO_REASON, False),
        ([Hold("1", "them", NO_REASON)], NO_REASON, False),
        ([Hold("1", "me", "incident")], "upgrade", False),
        ([Hold("1", "me", NO_REASON), Hold("2", "me", NO_REASON)], NO_REASON, False),
        ([Hold("1", "me", "upgrade"), Hold("2", "me", "incident")], "upgrade", False),
        ([Hold("1", manager="kubectl-edit")], NO_REASON, False),
        ([Hold()], "upgrade", False),
    ],
)
def test_h12_holds_that_are_not_named_open_only_if_they_are_the_one_that_is_meant(holds, reason, opens):
    named = {f"queue-{number}": hold for number, hold in enumerate(holds)}
    assert (not [*unnamed_hold_harms(named, "me", reason, "production")]) == opens
