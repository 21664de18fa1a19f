"""Write the backup file."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path

from .._errors import InvalidInput, Refused
from .._helm.static_chart import as_unambiguous_yaml
from .._json import JSON
from .._kube.reconcile import Change, Writer
from .._libraries import yaml
from .._model.backup import Origin, combined, restorable


class Backup:
    """Making one checks the path, and writes nothing."""

    def __init__(self, path: str, origin: Origin, owner: str) -> None:
        given = Path(os.path.expanduser(path)).absolute()
        self.path = given / origin.file_name(owner) if given.is_dir() else given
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
            self._write(self._origin.header() + "---\n" + as_unambiguous_yaml(wanted))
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

    def _write(self, text: str) -> None:
        """All or nothing, and on the disk before anything is deleted."""
        try:
            with tempfile.NamedTemporaryFile("w", dir=self.path.parent, prefix=".kueue-backup-", delete=False) as file:
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
            os.replace(file.name, self.path)
        except OSError as error:
            raise Refused(
                f"{self.path} could not be written: {error.strerror}. Nothing was deleted. Set kueue_backup_path."
            ) from None
