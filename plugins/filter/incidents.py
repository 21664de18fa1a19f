# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Private to the collection's incident playbooks: their reports."""

from __future__ import annotations

from collections.abc import Callable

from ..module_utils._model.incidents.incident_reports import incident_lines, incident_result


class FilterModule:
    def filters(self) -> dict[str, Callable[..., object]]:
        return {"incident_lines": incident_lines, "incident_result": incident_result}
