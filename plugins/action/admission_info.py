# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Show a watch's progress. The module polls as the drain does, so the same loop serves it."""

from __future__ import annotations

from . import drain


class ActionModule(drain.ActionModule):
    pass
