# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Private to the playbook usage: its report."""

from __future__ import annotations

from collections.abc import Callable

from ..module_utils._features.usage.report import usage_lines


class FilterModule:
    def filters(self) -> dict[str, Callable[..., object]]:
        return {"usage_lines": usage_lines}
