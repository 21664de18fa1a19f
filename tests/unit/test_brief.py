"""The callback brief, as the example inventory's configuration turns it on, with other people's tasks."""

import os
import pty
import subprocess
import sys

import pytest
import yaml

from tests.support.ansible import CHECKOUT, Ansible

EXAMPLE = {"ANSIBLE_CONFIG": str(CHECKOUT / "inventories/example/ansible.cfg"), "ANSIBLE_SHOW_CUSTOM_STATS": "0"}
LOCAL = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}
INVENTORY = {"all": {"vars": LOCAL, "hosts": {"a": {}, "b": {}}}}
CONTROLS = "\x1b[2J\x9b\u202e"


def play(*tasks, hosts="a"):
    return [{"hosts": hosts, "gather_facts": False, "tasks": [*tasks]}]


@pytest.fixture
def run(tmp_path):
    ansible = Ansible(dict(os.environ), tmp_path, forked=False)
    return lambda plays, *arguments: ansible.playbook(plays, *arguments, inventory=INVENTORY, env=EXAMPLE)


def test_only_changes_messages_and_the_result_are_shown(run):
    tasks = (
        {"name": "Quiet", "set_fact": {"count": 3}},
        {"name": "Skipped", "debug": {"msg": "never"}, "when": False},
        {"name": "Passes", "assert": {"that": True}},
        {"name": "Restart it", "set_fact": {"done": True}, "changed_when": True},
        {"debug": {"msg": "{{ item }}"}, "loop": ["one", "two"]},
        {"name": "Report", "debug": {"msg": ["name  state", "x     fine"]}, "run_once": True},
        {"debug": {"var": "count"}},
    )
    assert run(play(*tasks, hosts="all"), "--forks", "1").succeeded().output.splitlines() == [
        "a, b: changed: Restart it",
        "a, b: one",
        "a, b: two",
        *("", "name  state", "x     fine"),
        *("", "a, b:", "{", '    "count": 3', "}"),
        *("", "Done: 2 of 2 hosts changed."),
    ]


def test_a_failure_is_its_task_and_its_message(run):
    tasks = (
        {"name": "Try", "fail": {"msg": "It is optional."}, "ignore_errors": True},
        {"name": "Each", "fail": {"msg": "Bad."}, "loop": [1, 2], "when": "item == 2", "ignore_errors": True},
        {"name": "Run", "shell": "echo the disk is full >&2; exit 3", "ignore_errors": True},
        {"name": "Stop", "fail": {"msg": "It broke. Next: mend it"}},
    )
    outcome = run(play(*tasks))
    lines = outcome.output.splitlines()
    assert outcome.code == 2
    assert lines[:2] == ["a: failed, ignored: Try: It is optional.", "a: FAILED for 2: Each: Bad."]
    assert lines[2].startswith("a: failed, ignored: Run: ")
    assert lines[3:] == ["the disk is full", "a: FAILED: Stop: It broke.", "Next: mend it", "", "Failed on a."]


@pytest.mark.parametrize("arguments", [(), ("-v",)])
def test_secrets_stay_hidden_and_control_characters_are_written_out(run, tmp_path, arguments):
    hidden = (
        {"debug": {"msg": "{{ 'HUNTER' | lower }}"}},
        {"copy": {"content": "{{ 'HUNTER' | lower }}", "dest": str(tmp_path / "secret")}},
        {"fail": {"msg": "{{ item }}"}, "loop": ["{{ 'HUNTER' | lower }}"]},
    )
    shown = (
        {"name": "Show {{ text }}", "debug": {"msg": ["{{ text }}"]}, "changed_when": True},
        {"debug": {"var": "text"}},
        {"copy": {"content": "{{ text }}", "dest": str(tmp_path / "plain")}},
        {"fail": {"msg": "{{ item }}"}, "loop": ["{{ text }}"]},
    )
    plays = play({"block": [*hidden], "no_log": True, "ignore_errors": True}, *shown)
    plays[0]["vars"] = {"text": f"before{CONTROLS}after"}
    output = run(plays, "--diff", *arguments).output

    assert "hunter" not in output
    assert "no_log" in output
    assert not {"\x1b", "\x9b", "\u202e"} & set(output)
    assert "+before\\x1b[2J\\x9b\\u202eafter" in output
    assert ("PLAY RECAP" in output) == bool(arguments)


@pytest.mark.parametrize(("variables", "is_coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_a_terminal_gets_colour_unless_it_is_refused(tmp_path, variables, is_coloured):
    (tmp_path / "play.yml").write_text(yaml.safe_dump(play(hosts="localhost")))
    env = {name: value for name, value in os.environ.items() if "COLOR" not in name} | EXAMPLE | {"TERM": "xterm"}
    screen, terminal = pty.openpty()
    with open(screen, "rb", buffering=0) as shown, open(terminal, "wb") as output:
        command = ["ansible-playbook", "-i", "localhost,", tmp_path / "play.yml"]
        subprocess.run(command, env=env | variables, stdin=subprocess.DEVNULL, stdout=output, check=True)
        text = shown.read(4096)
    assert b"Done" in text
    assert (b"\x1b[" in text) == is_coloured
