# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

import os

from ..plugin_utils._module_action import ModuleAction, loaded


class ActionModule(ModuleAction):
    module = loaded("sandbox")

    def options_not_from_host(self) -> set[str]:
        """In a runner's Pod the environment names the deployment, and the host's name means nothing."""
        environment = {*os.environ, *(name for each in self._task.environment or () for name in each)}
        fallbacks = {name: spec["fallback"][1] for name, spec in self.module.OPTIONS.items() if "fallback" in spec}
        return {name for name, variables in fallbacks.items() if environment & {*variables}}
