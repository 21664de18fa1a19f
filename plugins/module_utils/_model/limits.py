"""How much one call takes."""

from __future__ import annotations

MOST_NAMESPACES = 10_000
MAX_BYTES = 16 * 2**20
