# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

import os

from ..plugin_utils._module_action import ModuleAction
from ..plugin_utils._preloading import preload_module


class ActionModule(ModuleAction):
    module = preload_module("sandbox")

    def options_not_from_host(self) -> set[str]:
        """Leave out the options that the environment gives. In a runner's Pod the host's name means nothing."""
        environment = {*os.environ, *(name for each in self._task.environment or () for name in each)}
        fallbacks = {name: spec["fallback"][1] for name, spec in self.module.OPTIONS.items() if "fallback" in spec}
        return {name for name, variables in fallbacks.items() if environment & {*variables}}
