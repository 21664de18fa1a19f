"""The option of a module whose changes are logged."""

from __future__ import annotations

from .._base.objects import JSON
from .._records.names import NO_REASON

LOG_OPTIONS: JSON = {"reason": {"type": "str", "default": NO_REASON}}
