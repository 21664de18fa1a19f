"""On a local connection a module is called inside Ansible's worker. Users must not be able to tell."""

import json
import re
import subprocess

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
# A callback runs in ansible-playbook's own process, and is imported before any action plugin.
_WITNESS = """
import gc, json, pathlib, sys
from ansible.plugins.callback import CallbackBase

def state():
    hooks = [[repr(each) for each in listed] for listed in (sys.meta_path, sys.path_hooks)]
    return [*hooks, gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()]

def has_loaded():
    return "kubernetes" in sys.modules

BEFORE, HAD_LOADED = state(), has_loaded()

class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "witness"

    def v2_playbook_on_stats(self, stats):
        seen = {"before": BEFORE, "after": state(), "had_loaded": [HAD_LOADED, has_loaded()]}
        from six.moves.urllib.parse import quote
        pathlib.Path("seen.json").write_text(json.dumps(seen | {"six_works": quote(" ") == "%20"}))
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


@pytest.mark.parametrize("misspelt", [{}, {"detial": True}], ids=["a run", "refused arguments"])
def test_a_shipped_module_does_not_echo_a_password_in_the_host_option(bare, misspelt):
    task = {"gatehouse.kueue.queue_info": {"host": "https://admin:hunter2@127.0.0.1:1/a@b"} | misspelt}
    run = bare.ansible.playbook(play(task | _SHIPPED | {"ignore_errors": True}), "-vvv").succeeded()
    assert '"host": "https://********@' in run.output
    assert "hunter2" not in run.output


def test_a_play_leaves_the_import_system_and_the_collector_as_they_were(bare, tmp_path):
    (tmp_path / "callback_plugins").mkdir()
    (tmp_path / "callback_plugins/witness.py").write_text(_WITNESS)
    tasks = [
        {"gatehouse.kueue.deployment_info": {"deployment": "a"}},
        {"ansible.builtin.import_role": {"name": "gatehouse.kueue.controller", "tasks_from": "recover"}, "when": False},
    ]
    connection = {"ansible_connection": "local", "ansible_python_interpreter": "{{ ansible_playbook_python }}"}
    variables = connection | {"kueue_kubeconfig": str(bare.lab.kubeconfig)}
    (tmp_path / "play.yml").write_text(json.dumps(play(*tasks)))
    # The program itself, since the tests' usual way forks from a process that has loaded the collection.
    command = ["ansible-playbook", "play.yml", "-i", "staging,", "-e", json.dumps(variables)]
    run = subprocess.run(command, cwd=tmp_path, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stdout + run.stderr
    seen = json.loads((tmp_path / "seen.json").read_text())
    assert seen["after"] == seen["before"]
    assert seen["had_loaded"] == [False, True]
    assert seen["six_works"]
