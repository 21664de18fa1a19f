# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from ..modules import controller_info
from ..plugin_utils._module_action import ModuleAction


class ActionModule(ModuleAction):
    module = controller_info
