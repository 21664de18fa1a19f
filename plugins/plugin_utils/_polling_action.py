"""Show a long wait's progress. A shipped module cannot print while it runs, so this calls it once for each poll."""

from __future__ import annotations

import time

from ..module_utils._base.objects import JSON
from ..module_utils._kube.waiting import HEARTBEAT_SECONDS
from ._module_action import ModuleAction

_HISTORY_LENGTH = 200


class PollingAction(ModuleAction):
    """The action plugin of a module that waits for long.

    The module returns a `cursor` for as long as it wants to be called again, with `progress` and `news` to print.
    """

    _supports_async = False

    def perform(self, arguments: JSON, task_vars: JSON) -> JSON:
        shown_at = time.monotonic()
        history: list[str] = []
        changes: list[str] = []
        diffs: list[JSON] = []
        progress, cursor = None, None
        while True:
            result = self.call(arguments | {"cursor": cursor}, task_vars)
            changes += result.get("changes", [])
            diffs += result.get("diff", [])
            lines = result.pop("news", [])
            is_due = result.get("progress") != progress or time.monotonic() - shown_at >= HEARTBEAT_SECONDS
            if is_due and "progress" in result:
                progress, shown_at = result["progress"], time.monotonic()
                lines = [progress, *lines]
            history += map(self.show, lines)
            cursor = result.pop("cursor", None)
            if cursor is None:
                overall = {"changed": bool(changes), "changes": changes, "history": history[-_HISTORY_LENGTH:]}
                return result | overall | ({"diff": diffs} if diffs else {})
