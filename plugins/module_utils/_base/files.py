"""The files that a playbook writes for its user."""

import os
import platform
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from .errors import InvalidInput, raise_faults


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


def replace_file(
    path: Path, text: str | Iterable[str], *, mode: int = 0o666, advice: str = "Name another file."
) -> None:
    """Write it to the disk in one step, so that a reader, such as a web server, never sees half of it."""
    staged = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        with open(staged, "x", encoding="utf-8", errors="replace", opener=partial(os.open, mode=mode)) as file:
            file.writelines([text] if isinstance(text, str) else text)
            file.flush()
            os.fsync(file.fileno())
        staged.replace(path)
    except OSError as error:
        with suppress(OSError):
            staged.unlink()
        raise InvalidInput(f"{path} cannot be written: {error.strerror}. {advice}") from None
