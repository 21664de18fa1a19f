"""Which jobs the playbook jobs selects, and whose they are."""

from dataclasses import replace
from datetime import UTC, datetime

import pytest
import yaml
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.errors import InvalidInput
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.jobs.report import jobs_lines
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.jobs.rules.job import RESOURCES, Job
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.jobs.rules.request import Request
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.jobs.rules.selection import Selection
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.jobs import GenericJob
from ansible_collections.gatehouse.kueue.plugins.module_utils._live.work.work import Work
from ansible_collections.gatehouse.kueue.plugins.module_utils._records.names import JobLabels, submitter_hash
from ansible_collections.gatehouse.kueue.plugins.module_utils._records.namespaces import NamespaceInfo
from ansible_collections.gatehouse.kueue.plugins.module_utils._records.users import User, UserLabel

from tests.support.ansible import CHECKOUT

HAWK = JobLabels()
KEY = "example.org/user"
NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)
METADATA = {"uid": "1", "creationTimestamp": "2026-03-02T10:00:00Z", "labels": {"sweep": "7", "dry": "true"}}
PIECE = Work(GenericJob("Job", "team", "train", "1", METADATA["creationTimestamp"]), None, NamespaceInfo(), "hawk-gpus")
WAITING = Job("team/train", "Job", "team", "train", [PIECE], [{"metadata": METADATA}], User("alice"))
OPTIONS = {
    "select": {"users": ["alice"]},
    "action": "list",
    "priority": None,
    "at_most": 10,
    "deployment": "staging",
    "label_domain": HAWK.domain,
    "user_label": "",
    "timeout": 180,
}


def having(labels=None, annotations=None):
    return {"metadata": {"labels": labels, "annotations": annotations}}


@pytest.mark.parametrize(
    ("key", "objects", "name"),
    [
        (KEY, [having({KEY: "alice"}, {KEY: "bob"})], "alice"),
        (KEY, [having(None, {KEY: "alice@example.org"}), having({KEY: "bob"})], "alice@example.org"),
        (KEY, [having({KEY: ""}), None, having({KEY: "bob"})], "bob"),
        (KEY, [having({HAWK.created_by: "carol"})], "carol"),
        ("", [having({KEY: "alice"}), having({HAWK.created_by: "carol"})], "carol"),
        ("", [having({KEY: "alice"})], None),
    ],
)
def test_the_user_is_the_first_that_a_job_or_its_namespace_names(key, objects, name):
    assert UserLabel(key, [HAWK]).user_of(*objects).name == name


@pytest.mark.parametrize(
    ("labels", "named", "others"),
    [
        ({KEY: "a_b"}, ["a_b"], ["a|b", "A_B", "a"]),
        ({HAWK.created_by: "a_b"}, ["a_b", "a|b"], ["a"]),
        ({HAWK.created_by: "a_b", HAWK.submitter: submitter_hash("a|b")}, ["a_b", "a|b"], ["a@b"]),
        ({}, [], ["", "|", "None"]),
    ],
)
def test_a_user_goes_by_the_name_that_is_shown_and_by_the_subject(labels, named, others):
    user = UserLabel(KEY, [HAWK]).user_of(having(labels))
    assert [word for word in (*named, *others) if user.is_named(word)] == named


@pytest.mark.parametrize(
    ("key", "matching", "other"),
    [
        ("ids", ["team/train", "nightly"], ["team/trai", "train"]),
        ("users", "alice", ["bob"]),
        ("namespaces", ["lab", "team"], [7]),
        ("queues", ["hawk-gpus"], ["hawk-runners"]),
        ("kinds", ["Job"], ["Pod", "RayCluster"]),
        ("states", ["queued"], ["running", "held", "idle"]),
        ("labels", {"sweep": 7, "dry": True}, {"sweep": 7, "more": "x"}),
        ("older_than", "2h", "2h1s"),
    ],
)
def test_every_key_must_match(key, matching, other):
    def matches(value):
        selection = Selection.parse({"states": ["waiting"], "users": ["alice"], key: value})
        return selection.matches_but_for_causes(WAITING, NOON)

    assert (matches(matching), matches(other)) == (True, False)


@pytest.mark.parametrize(
    ("select", "asks"),
    [
        ({"ids": ["team/train"]}, True),
        ({"states": ["waiting", "admitted"]}, True),
        ({"ids": ["team/train"], "states": ["waiting"]}, False),
        ({"users": ["alice"], "causes": ["admitted_not_starting"]}, False),
    ],
)
def test_only_ids_and_states_ask_for_running_work(select, asks):
    assert Selection.parse(select).asks_for_running_work is asks


def test_only_its_id_selects_a_submitted_job_that_has_ended():
    ended = replace(WAITING, id="nightly", pieces=[], objects=[], runner_namespace={"metadata": METADATA})
    selections = ({"users": ["alice"]}, {"ids": ["nightly"]})
    assert [Selection.parse(each).matches_but_for_causes(ended, NOON) for each in selections] == [False, True]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"select": {}}, "never means all jobs"),
        *(({"select": {"states": ["held"], "users": empty}}, "users is empty") for empty in (None, "", [])),
        ({"select": {"labels": {}}}, "labels is empty"),
        ({"select": {"user": ["alice"]}}, "Did you mean users?"),
        ({"select": {"users": [""]}}, "users holds ''"),
        ({"select": {"users": [None]}}, "users holds an empty value"),
        ({"select": {"users": {"alice": 1}}}, "Give a list of names"),
        ({"select": {"users": ["x"] * 10_001}}, "at most 10000"),
        ({"select": {"ids": ["team/sweep-*"]}}, "Give exactly namespace/name"),
        ({"select": {"ids": ["team/a/b"]}}, "Give exactly namespace/name"),
        ({"select": {"namespaces": ["Team"]}}, "such as 'team'"),
        ({"select": {"states": ["runing"]}}, "Did you mean running?"),
        ({"select": {"causes": ["exceeds-budget"]}}, "Did you mean exceeds_budget?"),
        ({"select": {"kinds": ["job"]}}, "Did you mean Job?"),
        ({"select": {"labels": "a=b"}}, "Give a mapping"),
        ({"select": {"labels": {"a": None}}}, "not a label's value"),
        ({"select": {"older_than": 60}}, "with its unit"),
        ({"action": "priority"}, "kueue_jobs_priority is empty"),
        ({"action": "hold", "priority": "low"}, "Give kueue_jobs_action=priority"),
        ({"action": "priority", "priority": "3000000000"}, "between -2147483648 and"),
        ({"action": "priority", "priority": "../low"}, "Use lower-case letters"),
        ({"at_most": 0}, "Use 1 or more"),
        ({"user_label": "a user"}, "Give the key of a label"),
    ],
)
def test_bad_input_is_named(options, words):
    with pytest.raises(InvalidInput) as raised:
        Request.parse(OPTIONS | options)
    assert words in str(raised.value)


@pytest.mark.parametrize(("given", "priority"), [("0", 0), ("-5", -5), ("low", "low")])
def test_a_priority_is_a_number_or_a_class(given, priority):
    assert Request.parse(OPTIONS | {"action": "priority", "priority": given}).priority == priority


@pytest.mark.parametrize("role", ["owner", "non-owner"])
def test_the_roles_may_delete_every_kind(role):
    rules = next(yaml.safe_load_all((CHECKOUT / "rbac" / f"{role}.yaml").read_text()))["rules"]
    allowed = {
        (group, plural)
        for rule in rules
        if "delete" in rule["verbs"]
        for group in rule["apiGroups"]
        for plural in rule["resources"]
    }
    assert {(each.group, each.plural) for each in RESOURCES.values()} - allowed == set()


def test_the_report_leaves_out_empty_columns_and_keeps_a_users_text_from_the_terminal():
    def lines(user):
        row = replace(WAITING, user=User(user)).as_result() | {"outcome": "changed", "message": None}
        result = {"jobs": [row], "not_found": [], "of_other_deployments": {}, "failure": None}
        return jobs_lines(result | {"action": "hold", "check_mode": True}, "staging")

    assert lines(None) == [
        "job         kind  was      outcome",
        "team/train  Job   waiting  would be held",
        "",
        "1 job: 1 would be held.",
    ]
    assert r"\x1b[2J" in lines("\x1b[2J")[1]
