"""The private folder in which Kueue's chart and its values wait for Helm, between two tasks.

Kueue's chart has no value that leaves out the APIServices of the visibility API. So Helm gets a copy without their
templates, and they never exist, wherever a run is killed. The values go in a file because Ansible prints a task's
result and arguments.
"""

from __future__ import annotations

import io
import json
import tarfile
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ..._base.objects import JSON
from ..._base.resources import API_SERVICE
from ..._helm.command import Helm
from ..._helm.releases import kinds_in
from ..._inventory.controller.spec import ControllerSpec


@dataclass(frozen=True)
class StagedChart:
    folder: Path

    @classmethod
    def create(cls, helm: Helm, spec: ControllerSpec, values: JSON) -> Self:
        with tempfile.TemporaryDirectory() as downloads:
            source = _archive_of(helm, spec, downloads)
            staged = cls(Path(tempfile.mkdtemp(prefix="gatehouse-kueue-")))
            copy_chart(source, staged.archive, with_api_services=spec.visibility_api)
        staged.values_file.write_text(json.dumps(values, ensure_ascii=False), encoding="utf-8")
        return staged

    @property
    def archive(self) -> Path:
        return self.folder / "kueue.tgz"

    @property
    def values_file(self) -> Path:
        return self.folder / "values.json"

    def remove(self) -> None:
        with suppress(FileNotFoundError):
            self.archive.unlink()
            self.values_file.unlink()
            self.folder.rmdir()


def copy_chart(source: Path, target: Path, *, with_api_services: bool) -> None:
    """Copy a chart's archive, with or without the templates that hold only APIServices."""
    with tarfile.open(source) as original, tarfile.open(target, "w:gz") as copy:
        for member in original:
            if file := original.extractfile(member):
                content = file.read()
                if with_api_services or kinds_in(content.decode(errors="replace")) != {API_SERVICE.kind}:
                    copy.addfile(member, io.BytesIO(content))


def _archive_of(helm: Helm, spec: ControllerSpec, downloads: str) -> Path:
    """The chart as an archive, whether kueue_chart_ref is one, a folder or an address."""
    local = Path(spec.chart_ref)
    if local.is_file():
        return local
    command = (
        ("package", spec.chart_ref) if local.is_dir() else ("pull", spec.chart_ref, "--version", spec.version.text)
    )
    helm.run("fetch the chart", *command, "--destination", downloads, seconds=60)
    return next(Path(downloads).iterdir())
