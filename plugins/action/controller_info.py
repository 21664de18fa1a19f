# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

# Ansible itself needs this package. Imported here, it is not imported again by the worker of each host.
import cryptography.x509  # noqa: F401

from ..plugin_utils._module_action import ModuleAction, loaded


class ActionModule(ModuleAction):
    module = loaded("controller_info")
