"""What the operator asked for, in the kueue_* variables."""

from __future__ import annotations

from .._base.objects import JSON

PREFIX = "kueue_"


def manages_kueue(settings: JSON) -> bool:
    """Under someone else's controller there is nothing to install, so kueue_enabled has no say."""
    return bool(settings.get("enabled") or settings.get("controller_external"))
