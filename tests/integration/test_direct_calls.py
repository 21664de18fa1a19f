"""On a local connection a module is called inside Ansible's worker. Users must not be able to tell."""

import json
import re

import pytest

_SHIPPED = {"environment": {"SHIP_IT": "yes"}}
_EIGHT_BYTES = {"cpu": 1, "memory": 8}
_PACKED = "Using module file"


def play(*tasks):
    return [{"hosts": "staging", "gather_facts": False, "tasks": [*tasks]}]


def results_of(cluster, task):
    """What the task registers when it is called directly, and when it is shipped."""
    saved = cluster.folder / "results.json"
    save = {"ansible.builtin.copy": {"content": "{{ [direct, shipped] | to_json }}", "dest": str(saved)}}
    both = [task | {"register": "direct"}, task | _SHIPPED | {"register": "shipped"}]
    run = cluster.ansible.playbook(play(*(each | {"ignore_errors": True} for each in both), save), "-vvv").succeeded()
    (name,) = (key.rpartition(".")[2] for key in task if key.startswith("gatehouse"))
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
