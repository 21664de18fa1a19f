# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Show a drain's progress. A module cannot print while it runs, so this calls it once for each poll."""

from __future__ import annotations

import time

from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils._json import JSON

# An unchanged line is repeated this often, so that a long drain does not look dead.
_HEARTBEAT_SECONDS = 60
_HISTORY_LENGTH = 200


class ActionModule(ActionBase):  # type: ignore[misc]
    def run(self, tmp: None = None, task_vars: JSON | None = None) -> JSON:
        super().run(tmp, task_vars)
        host = (task_vars or {}).get("inventory_hostname")
        started = shown_at = time.monotonic()
        history: list[str] = []
        changes: list[str] = []
        diffs: list[JSON] = []
        progress, cursor = None, None
        try:
            while True:
                result: JSON = self._execute_module(
                    module_args=self._task.args | {"cursor": cursor}, task_vars=task_vars
                )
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
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)

    def _shown(self, line: str) -> str:
        if not self._task.no_log:
            Display().display(line)
        return line
