"""The library through which a runner installs its sandboxes, and whose chart they have."""

from __future__ import annotations

PACKAGE = "inspect-k8s-sandbox"
# The classifier lists the fields that this version's chart writes, and the hook wraps this version's code.
VERSION = "0.14.0"
