"""The file that keeps Kueue's objects before an upgrade or an uninstall. kubectl can apply it."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Self

from .._base.errors import InvalidInput, Refused
from .._base.files import replace_file
from .._base.libraries import yaml
from .._base.names import LAST_APPLIED_ANNOTATION
from .._base.objects import JSON, name_of, now
from .._base.stored import decode, encode
from .._helm.static_chart import as_unambiguous_yaml
from .._kube import Change, Writer

_TITLE = "# Kueue objects saved by gatehouse.kueue. Apply with kubectl, once Kueue is installed.\n"
_COMMENT = "# "
_KEPT_METADATA = ("name", "namespace", "labels", "annotations")


@dataclass(frozen=True)
class Origin:
    """The installation that a backup is of. It is in the file's header, so that a repeated run knows its file."""

    cluster_id: str
    installed_at: str

    def header(self) -> str:
        return _TITLE + "".join(_COMMENT + line for line in encode(self).splitlines(keepends=True))

    @classmethod
    def in_file(cls, text: str, path: str) -> Self | None:
        if not text.startswith(_TITLE):
            return None
        comment = takewhile(lambda line: line.startswith(_COMMENT), text.removeprefix(_TITLE).splitlines())
        return decode(cls, "".join(line.removeprefix(_COMMENT) for line in comment), f"The header of {path}")


def restorable(obj: JSON) -> JSON:
    """The object as it can be applied again: without its status, UID, owners and finalizers."""
    metadata = {key: obj["metadata"][key] for key in _KEPT_METADATA if key in obj["metadata"]}
    if annotations := metadata.pop("annotations", None):
        metadata["annotations"] = {key: value for key, value in annotations.items() if key != LAST_APPLIED_ANNOTATION}
    return {key: metadata if key == "metadata" else value for key, value in obj.items() if key != "status"}


def combined(saved: list[JSON], live: list[JSON]) -> list[JSON]:
    """The saved objects, updated with the live ones. What an interrupted run saved and then deleted stays."""
    by_identity = {(obj["kind"], obj["metadata"].get("namespace"), name_of(obj)): obj for obj in saved + live}
    return [*by_identity.values()]


def _file_in(folder: Path, origin: Origin, owner: str) -> Path:
    """The file that an interrupted run has begun for this installation, or else a new one, named for the time."""
    earlier = (path for path in sorted(folder.glob(f"kueue-backup-{owner}-*.yaml")) if _is_earlier_file(path, origin))
    return next(earlier, folder / f"kueue-backup-{owner}-{''.join(filter(str.isalnum, now()))}.yaml")


def _is_earlier_file(path: Path, origin: Origin) -> bool:
    with suppress(OSError, Refused):
        return Origin.in_file(path.read_text(errors="replace"), str(path)) == origin
    return False


class Backup:
    """One backup file. Making this object checks the path and reads what is there; only `save` writes."""

    def __init__(self, path: str, origin: Origin, owner: str) -> None:
        given = Path(os.path.expanduser(path)).absolute()
        self.path = _file_in(given, origin, owner) if given.is_dir() else given
        self._origin = origin
        self._saved = self._read()
        if not os.access(self.path.parent, os.W_OK | os.X_OK):
            raise InvalidInput(
                f"kueue_backup_path is {path!r}, and the folder {self.path.parent} is missing or cannot be written to. "
                "Create it, or give another path."
            )

    def as_result(self) -> JSON:
        return {"backup_path": str(self.path) if self._saved else None}

    def save(self, writer: Writer, objects: list[JSON]) -> None:
        wanted = combined(self._saved, [*map(restorable, objects)])
        if wanted == self._saved:
            return
        if not writer.check_mode:
            text = self._origin.header() + "---\n" + as_unambiguous_yaml(wanted)
            replace_file(self.path, text, advice="Nothing was deleted. Set kueue_backup_path.")
        before = {"objects": len(self._saved)} if self._saved else None
        writer.changes.append(Change(f"file {self.path}", before, {"objects": len(wanted)}))
        self._saved = wanted

    def _read(self) -> list[JSON]:
        try:
            text = self.path.read_text(errors="replace") if self.path.exists() else ""
            if not text or Origin.in_file(text, str(self.path)) == self._origin:
                return [obj for obj in yaml().safe_load_all(text) if obj]
        except (OSError, yaml().YAMLError):
            pass
        raise Refused(
            f"kueue_backup_path leads to {self.path}, which exists and is not a readable backup of this installation. "
            "It is never overwritten. Move it, or give another path."
        )
