# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Private to the playbook survey: its report."""

from __future__ import annotations

from collections.abc import Callable

from ..module_utils._features.survey.report import survey_lines


class FilterModule:
    def filters(self) -> dict[str, Callable[..., object]]:
        return {"survey_lines": survey_lines}
