# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Private to the playbooks status and doctor: their reports."""

from __future__ import annotations

from collections.abc import Callable

from ..module_utils._features.doctor.report import doctor_failure, doctor_lines
from ..module_utils._features.status.report.lines import status_lines


class FilterModule:
    def filters(self) -> dict[str, Callable[..., object]]:
        return {"doctor_failure": doctor_failure, "doctor_lines": doctor_lines, "status_lines": status_lines}
