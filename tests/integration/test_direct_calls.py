"""On a local connection a module is called inside Ansible's worker. Users must not be able to tell."""

import json
import re

import pytest

_SHIPPED = {"vars": {"kueue_run_in_worker": False}}
_EIGHT_BYTES = {"cpu": 1, "memory": 8}
_PACKED = "Using module file"

# No option of the collection is deprecated, so another collection's module is built as ours are.
_AGEING_MODULE = """
from ansible_collections.gatehouse.kueue.plugins.module_utils._boundary.task import run_module

OPTIONS = {"old": {"type": "str", "removed_in_version": "9.0.0", "removed_from_collection": "test.ageing"}}

def run(task):
    return {}

if __name__ == "__main__":
    run_module(OPTIONS, run)
"""
_AGEING_ACTION = """
from ansible_collections.gatehouse.kueue.plugins.plugin_utils._module_action import ModuleAction
from ..modules import relic

class ActionModule(ModuleAction):
    module = relic
"""


def play(*tasks):
    return [{"hosts": "staging", "gather_facts": False, "tasks": [*tasks]}]


def results_of(cluster, task):
    """What the task registers when it is called directly, and when it is shipped."""
    saved = cluster.folder / "results.json"
    save = {"ansible.builtin.copy": {"content": "{{ [direct, shipped] | to_json }}", "dest": str(saved)}}
    both = [task | {"register": "direct"}, task | _SHIPPED | {"register": "shipped"}]
    run = cluster.ansible.playbook(play(*(each | {"ignore_errors": True} for each in both), save), "-vvv").succeeded()
    (name,) = (key.rpartition(".")[2] for key in task if "." in key)
    assert sum(_PACKED in line and name in line for line in run.output.splitlines()) == 1
    return [comparable(result) for result in json.loads(saved.read_text())]


def comparable(result):
    kept = {key: value for key, value in result.items() if key not in ("invocation", "exception")}
    return re.sub(r"\d{4}-\d\d-\d\dT[\d:]+Z", "now", json.dumps(kept, sort_keys=True))


@pytest.mark.parametrize(
    ("task", "expected"),
    [
        pytest.param(
            {
                "gatehouse.kueue.deployment": {"deployment": "a", "state": "rolled_back", "rollback_id": "rb-1"},
                "check_mode": True,
                "diff": True,
            },
            "before_header",
            id="check mode and diff",
        ),
        pytest.param(
            {"gatehouse.kueue.budget_info": {"queues": {"runners": _EIGHT_BYTES, "sandboxes": _EIGHT_BYTES}}},
            "Did you mean 8Gi?",
            id="a warning",
        ),
        pytest.param(
            {"gatehouse.kueue.deployment_info": {"deployment": "a", "validate_certs": True, "verify_ssl": True}},
            "Both option validate_certs and its alias verify_ssl are set.",
            id="a warning of Ansible's own",
        ),
        pytest.param(
            {"gatehouse.kueue.queue_info": {"detial": True}}, "Unsupported parameters", id="a misspelt option"
        ),
        pytest.param(
            {"gatehouse.kueue.queue_info": {"cluster_id": "hunter2-hunter2", "password": "hunter2-hunter2"}},
            '"failed": true',
            id="a failure",
        ),
    ],
)
def test_a_direct_call_gives_what_a_shipped_module_gives(bare, task, expected):
    direct, shipped = results_of(bare, task)
    assert expected in direct
    assert "hunter2" not in direct
    assert direct == shipped


def test_a_direct_call_reports_a_deprecated_option(bare):
    for kind, source in (("modules", _AGEING_MODULE), ("action", _AGEING_ACTION)):
        folder = bare.folder / "collections/ansible_collections/test/ageing/plugins" / kind
        folder.mkdir(parents=True)
        (folder / "relic.py").write_text(source)
    direct, shipped = results_of(bare, {"test.ageing.relic": {"old": "value"}})
    assert "Param 'old' is deprecated" in direct
    assert direct == shipped


@pytest.mark.parametrize(
    ("keywords", "arguments"),
    [({"environment": {"ANY": "value"}}, []), ({}, ["-e", "kueue_run_in_worker=no"])],
    ids=["an environment", "the variable as a string"],
)
def test_what_else_ships_a_module(bare, keywords, arguments):
    task = {"gatehouse.kueue.deployment_info": {"deployment": "a"}} | keywords
    assert _PACKED in bare.ansible.playbook(play(task), "-vvv", *arguments).succeeded().output


def test_a_switch_that_is_no_boolean_is_refused(bare):
    run = bare.ansible.playbook(play({"gatehouse.kueue.queue_info": {}}), kueue_run_in_worker="never")
    run.failed_with("kueue_run_in_worker is 'never'. Give true or false.")
