"""Show a long wait's progress. A module cannot print while it runs, so this calls it once for each poll."""

from __future__ import annotations

import time

from ansible.utils.display import Display

from ..module_utils._base.errors import printable
from ..module_utils._base.objects import JSON
from ._module_action import ModuleAction

# An unchanged line is repeated this often, so that a long wait does not look dead.
_HEARTBEAT_SECONDS = 60
_HISTORY_LENGTH = 200


class PollingAction(ModuleAction):
    """The module returns a `cursor` for as long as it wants to be called again, with `progress` and `news` to print."""

    _supports_async = False

    def perform(self, task_vars: JSON) -> JSON:
        host = task_vars.get("inventory_hostname")
        started = shown_at = time.monotonic()
        history: list[str] = []
        changes: list[str] = []
        diffs: list[JSON] = []
        progress, cursor = None, None
        while True:
            result = self.call(self._task.args | {"cursor": cursor}, task_vars)
            changes += result.get("changes", [])
            diffs += result.get("diff", [])
            lines = result.pop("news", [])
            is_due = result.get("progress") != progress or time.monotonic() - shown_at >= _HEARTBEAT_SECONDS
            if is_due and "progress" in result:
                progress, shown_at = result["progress"], time.monotonic()
                lines = [progress, *lines]
            history += [self._shown(f"[{host} {time.monotonic() - started:.0f}s] {line}") for line in lines]
            cursor = result.pop("cursor", None)
            if cursor is None:
                overall = {"changed": bool(changes), "changes": changes, "history": history[-_HISTORY_LENGTH:]}
                return result | overall | ({"diff": diffs} if diffs else {})

    def _shown(self, line: str) -> str:
        if not self._task.no_log:
            Display().display(printable(line))
        return line
