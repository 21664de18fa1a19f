# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from ..plugin_utils._module_action import ModuleAction, loaded


class ActionModule(ModuleAction):
    module = loaded("project_queue_info")

    def options_not_from_host(self) -> set[str]:
        """A task gives the deployment only if that deployment's toggle is to decide."""
        return {"deployment"}
