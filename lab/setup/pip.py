"""Makes virtual environments, and installs packages from PyPI into them."""

from pathlib import Path

from lab import CHECKOUT
from lab.setup.cache import run_quietly

REQUIREMENTS = CHECKOUT / "lab" / "requirements.txt"


def pins() -> list[str]:
    """Return the requirements of the lab's tools."""
    return [line for line in REQUIREMENTS.read_text().splitlines() if line and not line.startswith("#")]


def create_environment(folder: Path, python: Path) -> None:
    """Make an empty virtual environment on that Python."""
    run_quietly(python, "-m", "venv", folder)


def install(folder: Path, *arguments: str | Path) -> None:
    """Run `pip install` in the virtual environment."""
    run_quietly(folder / "bin" / "python", "-m", "pip", "install", *arguments)
