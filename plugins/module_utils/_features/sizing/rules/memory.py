"""From the controller's measured memory to the settings that it should have."""

from __future__ import annotations

from fractions import Fraction

from ...._base.amounts import MEBIBYTE
from ...._base.objects import JSON, dig
from ...._base.quantity import Notation, Quantity

# With these, Hawk's published peak of 1,155 MiB gives the collection's defaults of 1536Mi and 2Gi.
_HEADROOM = {"requests": Fraction(5, 4), "limits": Fraction(7, 4)}
_STEP = 256 * MEBIBYTE
# What Kueue's own chart gives.
_LEAST = 512 * MEBIBYTE
_TOO_CLOSE = Fraction(9, 10)


def usage_of(pod_metrics: JSON) -> int | None:
    """The controller's own bytes, without a sidecar's."""
    containers = dig(pod_metrics, "containers", default=())
    amount = dig(next((each for each in containers if each["name"] == "manager"), None), "usage", "memory")
    return None if amount is None else int(Quantity.parse(amount).value)


def in_mebibytes(size: int) -> str:
    return f"{-(-size // MEBIBYTE)}Mi"


def recommended_resources(peak: int) -> JSON:
    """The memory to give the controller for this peak, in the form of kueue_controller_resources."""
    return {
        part: {"memory": str(Quantity(max(peak * factor, Fraction(_LEAST)), Notation.BINARY).rounded_up(_STEP))}
        for part, factor in _HEADROOM.items()
    }


def is_too_close(size: int, limit: Quantity | None) -> bool:
    """Whether the controller is so near its memory limit that a run must give up. A dead one lets no Pod go."""
    return limit is not None and size >= limit.value * _TOO_CLOSE
