"""The options with which a task confirms harms."""

from __future__ import annotations

from .._base.objects import JSON
from .._changes.review.harms import Confirmation

CONFIRMATION_OPTIONS: JSON = {
    **{str(each): {"type": "bool", "default": False} for each in Confirmation},
    "_confirmed_in_inventory": {"type": "list", "elements": "str", "default": []},
}
