# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from ..plugin_utils._module_action import loaded
from ..plugin_utils._polling_action import PollingAction


class ActionModule(PollingAction):
    module = loaded("stop_job")
