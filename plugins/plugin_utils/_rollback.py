"""The options with which the module deployment rolls back a host, for the playbook rollback and for the role alike."""

from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleError

from ..module_utils._base.errors import InvalidInput
from ..module_utils._base.objects import JSON
from ._settings import checked_settings, variable_value


def rollback_options(templar: Any, settings: JSON, rollback_id: str | None, *, prove: bool) -> JSON:
    """Build the options from the host's checked settings. A fault in any other variable stops no rollback."""
    options = {
        "deployment": settings["deployment"],
        "state": "rolled_back",
        "rollback_id": rollback_id,
        "external_submitter": settings["external_submitter"],
        "external_submitter_off": settings["confirm_external_submitter_off"],
        "must_exist": _expects_admission(templar),
        "prove": prove,
    }
    if settings["reason"]:
        options["reason"] = settings["reason"]
    if prove:
        options["namespaces"] = _expected_namespaces(templar)
    return options


def _expects_admission(templar: Any) -> bool:
    """Whether the inventory has admission on. A value that cannot be read counts as on."""
    try:
        return bool(variable_value(templar, "kueue_admission_enabled"))
    except (AnsibleError, InvalidInput):
        return True


def _expected_namespaces(templar: Any) -> list[JSON]:
    """The namespaces that the inventory has under admission, or none if they cannot be read."""
    try:
        expected = checked_settings(templar, ["admission/expected"], strict=False, is_local=False)
    except (AnsibleError, InvalidInput):
        return []
    return [*expected["namespaces"]] if expected["admission_enabled"] else []
