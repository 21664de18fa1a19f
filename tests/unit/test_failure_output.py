"""What Ansible's default callback prints of a failure, and who still gets its details.

`Ansible.playbook` also looks for walls of JSON in every run of one of the collection's playbooks.
"""

import os
from types import SimpleNamespace

import pytest
import yaml
from ansible_collections.gatehouse.kueue.plugins.plugin_utils._failures import folded, unfolded

from tests.support.ansible import CHECKOUT, Ansible
from tests.support.runs import Run
from tests.support.specs import ROLES

FAILURE = {"failed": True, "msg": "No.", "switched_on": True, "work": ["a", "b"], "diff": [{"after": {}}]}
OUR_FOLDER, OUR_FILE = CHECKOUT / "playbooks", ROLES / "rollout/tasks/stage_validate.yml"


def task(playbook_folder=OUR_FOLDER, file=OUR_FILE):
    loader = SimpleNamespace(get_basedir=lambda: str(playbook_folder))
    return SimpleNamespace(get_loader=lambda: loader, get_path=lambda: f"{file}:2")


def test_a_failure_keeps_its_message_and_flags_in_sight_and_loses_nothing():
    result = folded(FAILURE, task())
    assert result.keys() == {"failed", "msg", "switched_on", "diff"}
    assert unfolded(result) == FAILURE


@pytest.mark.parametrize(
    ("result", "where"),
    [
        pytest.param(FAILURE | {"failed": False}, {}, id="a success"),
        pytest.param(FAILURE | {"module_stderr": "Killed"}, {}, id="a crash"),
        pytest.param(FAILURE, {"playbook_folder": "/home/ada"}, id="our role in another playbook"),
        pytest.param(FAILURE, {"file": "/home/ada/canary.yml"}, id="another task in our playbook"),
    ],
)
def test_other_results_are_left_alone(result, where):
    assert folded(result, task(**where)) == unfolded(result) == result


def test_a_mistyped_variable_gets_its_message_and_details_only_when_asked(tmp_path):
    def drain(*arguments):
        run = Ansible(dict(os.environ), tmp_path).playbook("drain", *arguments, kueue_drain_timeout="soon")
        return run.failed_with("kueue_drain_timeout is 'soon'. Give a whole number.").output

    assert '"faults"' not in drain()
    assert '"faults"' in drain("-v")


@pytest.mark.parametrize("path", sorted(OUR_FOLDER.glob("*.yml")), ids=lambda path: path.stem)
def test_a_playbook_leaves_the_check_of_variables_to_its_role(path):
    """Ansible's own check prints the role's whole argument spec when it fails."""
    for each in (each for play in yaml.safe_load(path.read_text()) for each in play["tasks"]):
        if call := each.get("ansible.builtin.import_role"):
            role, entry_point = call["name"].removeprefix("gatehouse.kueue."), call.get("tasks_from", "main")
            specs = ROLES / role / "meta/argument_specs.yml"
            if specs.exists() and entry_point in yaml.safe_load(specs.read_text())["argument_specs"]:
                assert call.get("rolespec_validate") is False
                assert f"{role}/{entry_point}" in (ROLES / role / f"tasks/{entry_point}.yml").read_text()


@pytest.mark.parametrize(
    ("printed", "is_wall"),
    [
        ('fatal: [a]: FAILED! => {"changed": false, "msg": "LONG"}', False),
        ('ok: [a] => {\n    "msg": [\n        "LONG"\n    ]\n}', False),
        ('fatal: [a]: FAILED! => {"msg": "No.", "work": ["LONG"]}', True),
        ('ok: [a] => {\n    "msg": {\n        "work": "LONG"\n    }\n}', True),
        ('failed: [a] (item=LONG) => {"msg": "No."}', True),
    ],
)
def test_what_counts_as_a_wall(printed, is_wall):
    assert bool(Run(0, printed.replace("LONG", "word " * 50)).walls) == is_wall
