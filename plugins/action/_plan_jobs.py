# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from ..plugin_utils._module_action import ModuleAction
from ..plugin_utils._preloading import preload_module


class ActionModule(ModuleAction):
    module = preload_module("_plan_jobs")
