# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from ..module_utils._base.objects import JSON
from ..plugin_utils._host import production_in_inventory
from ..plugin_utils._polling_action import PollingAction
from ..plugin_utils._preloading import preload_module


class ActionModule(PollingAction):
    module = preload_module("sizing")

    def perform(self, arguments: JSON, task_vars: JSON) -> JSON:
        """Tell the module which other deployments are production, since --limit leaves them out of the play."""
        inventory = production_in_inventory(self._templar, self._inventory_host(arguments))
        return super().perform(arguments | {"_inventory": inventory}, task_vars)
