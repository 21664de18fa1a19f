"""Keep the details of a failure out of what the collection's playbooks print.

Ansible's default callback prints a failed task's whole result as JSON, all but its `diff`. So the details travel there
to the tasks that publish them. Other people's tasks and plays may read a result, so they get it as the module gave it.
"""

from __future__ import annotations

from pathlib import Path

from ansible.playbook.task import Task
from ansible.utils.display import Display

from ..module_utils._base.objects import JSON

ANSIBLES_OWN = frozenset(
    {"ansible_facts", "ansible_parsed", "deprecations", "exception", "failed", "invocation", "msg", "warnings"}
)

_COLLECTION = Path(__file__).resolve().parents[2]
_FOLDED = "failure_details"


def folded(result: JSON, task: Task) -> JSON:
    """The result with the details of a failure put away, unless -v asks for them. Flags stay, for `when`."""
    has_crashed = "module_stderr" in result
    if not result.get("failed") or has_crashed or Display().verbosity or not _is_in_our_playbook(task):
        return result
    shown = {
        key: value
        for key, value in result.items()
        if key in ANSIBLES_OWN or key.startswith("_ansible_") or isinstance(value, bool)
    }
    return shown | {"diff": {_FOLDED: {key: value for key, value in result.items() if key not in shown}}}


def unfolded(result: JSON) -> JSON:
    """A registered result with all of its details, whether or not they were put away."""
    diff = result.get("diff")
    if not (isinstance(diff, dict) and _FOLDED in diff):
        return result
    return {key: value for key, value in result.items() if key != "diff"} | dict(diff[_FOLDED])


def is_in_our_role(task: Task) -> bool:
    return Path(task.get_path()).resolve().is_relative_to(_COLLECTION / "roles")


def _is_in_our_playbook(task: Task) -> bool:
    """A user's canary tasks are in our playbook too, but not in our files."""
    return Path(task.get_loader().get_basedir()).resolve() == _COLLECTION / "playbooks" and is_in_our_role(task)
