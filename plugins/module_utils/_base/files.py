"""The files that a playbook writes for its user."""

from __future__ import annotations

import os
import platform
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from .errors import InvalidInput, raise_faults

# Reports name users and their work.
PRIVATE_MODE = 0o600


def output_paths(names: Mapping[str, str], writer: str | None = None) -> dict[str, Path]:
    """The file that each variable names. Where several hosts write, `writer` tells their files apart."""
    paths = {variable: Path(os.path.abspath(os.path.expanduser(name))) for variable, name in names.items()}
    raise_faults(
        f"{variable} is {str(path)!r}. Name a file in a folder that exists and can be written on {platform.node()}."
        for variable, path in paths.items()
        if os.path.isdir(path) or not os.access(path.parent, os.W_OK)
    )
    ending = f"-{writer.replace(os.sep, '-')}" if writer else ""
    return {variable: path.with_name(f"{path.stem}{ending}{path.suffix}") for variable, path in paths.items()}


def replace_file(path: Path, text: str | Iterable[str], *, advice: str = "Name another file.") -> None:
    """Write a private file in one step, so that a reader never sees half of it. A narrower mode is kept."""
    staged = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        mode = PRIVATE_MODE & path.stat().st_mode if path.exists() else PRIVATE_MODE
        with open(staged, "x", encoding="utf-8", errors="replace", opener=partial(os.open, mode=mode)) as file:
            file.writelines([text] if isinstance(text, str) else text)
            file.flush()
            os.fsync(file.fileno())
        staged.replace(path)
    except OSError as error:
        with suppress(OSError):
            staged.unlink()
        raise InvalidInput(f"{path} cannot be written: {error.strerror}. {advice}") from None
