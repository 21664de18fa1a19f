"""The library through which a runner installs its sandboxes, and whose chart they have."""

from __future__ import annotations

PACKAGE = "inspect-k8s-sandbox"
# The classifier lists the fields that this version's chart writes. The hook takes any that has what it needs.
VERSION = "0.14.0"
