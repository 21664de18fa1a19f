# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Check a host's kueue_* variables. A module could see neither the misspelt ones nor the unevaluated ones."""

from __future__ import annotations

from ansible.plugins.action import ActionBase
from ansible.plugins.loader import filter_loader, test_loader

from ..module_utils._base.errors import InvalidInput
from ..module_utils._base.objects import JSON
from ..plugin_utils._failures import folded
from ..plugin_utils._host import require_confirmations_from_run
from ..plugin_utils._settings import checked_settings, is_local_connection

# Every role begins with this action. Loaded here, before the workers fork, the filters are not loaded again by each.
filter_loader.get("ansible.builtin.combine")
filter_loader.get("gatehouse.kueue._agenda")
test_loader.get("ansible.builtin.skipped")


class ActionModule(ActionBase):  # type: ignore[misc]
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: JSON | None = None) -> JSON:
        _validation, arguments = self.validate_argument_spec(
            {"entry_points": {"type": "list", "required": True}, "strict": {"type": "bool", "default": False}}
        )
        is_local = is_local_connection(self._connection.transport)
        try:
            settings = checked_settings(self._templar, **arguments, is_local=is_local)
            require_confirmations_from_run(self._templar, self._task, settings)
        except InvalidInput as error:
            return folded({"failed": True, "msg": str(error), **error.details}, self._task)
        # As with facts, -v leaves the result out: free-form values such as a chart's may be secret.
        return {"changed": False, "settings": settings, "_ansible_verbose_override": True}
