"""A real Kubernetes control plane and a real Kueue controller, as plain processes on loopback."""

from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent


class LabError(Exception):
    """The lab cannot be set up, started or reached. The message is written for the person at the terminal."""
