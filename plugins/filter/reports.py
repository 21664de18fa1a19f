# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Private to the playbooks doctor, sizing, status, survey and usage: their reports."""

from __future__ import annotations

from collections.abc import Callable

from ..module_utils._features.doctor.report import doctor_failure, doctor_lines
from ..module_utils._features.sizing.report import sizing_lines
from ..module_utils._features.status.report.lines import status_lines
from ..module_utils._features.survey.report import survey_lines
from ..module_utils._features.usage.report import usage_lines


class FilterModule:
    def filters(self) -> dict[str, Callable[..., object]]:
        reports = (doctor_failure, doctor_lines, sizing_lines, status_lines, survey_lines, usage_lines)
        return {report.__name__: report for report in reports}
