"""What the playbooks budgets and hold print."""

from __future__ import annotations

from ..._base.errors import some_of
from ..._base.objects import JSON
from ..._base.text import SEE_THE_FAILURE, cluster_heading, section, table, wrapped
from ..._inventory.declared import budgets_by_flavor


def budget_lines(result: JSON, *, check_mode: bool) -> list[str]:
    rows = [[queue, name, amount] for queue, budget in budgets_by_flavor(result) for name, amount in budget.items()]
    outcome = "Unchanged"
    if result["changed"]:
        outcome = "Would change to" if check_mode else "Changed to"
    lines = [cluster_heading(result["cluster"]), f"{outcome}:", *table(["queue", "resource", "budget"], rows)]
    if windows := result["windows"]:
        lines += wrapped(f"That is with the open window {some_of(windows)}.")
    for report in result["excess"]:
        beyond = ", ".join(f"{amount} of {name}" for name, amount in report["excess"].items())
        holders = [
            f"{each['kind']} {each['namespace']}/{each['name']}: "
            + ", ".join(f"{each['requests'][name]} {name}" for name in report["excess"] if name in each["requests"])
            for each in report["holders"]
        ]
        lines += section(f"{report['queue']} is {beyond} over. It is held by", holders)
    return lines


def hold_lines(result: JSON, _deployment: str) -> list[str]:
    if result["failure"]:
        return ["NOT DONE. Some queues may be as they were.", SEE_THE_FAILURE]
    return [
        line
        for queue in result["queues"]
        for line in wrapped(
            f"{queue['name']} is {'open' if queue['stop_policy'] == 'None' else 'HELD'}: "
            f"{queue['running']} running, {queue['waiting']} waiting."
        )
    ]
