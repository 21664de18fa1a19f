"""Install a release that holds exactly the given objects."""

from __future__ import annotations

import json
import math
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._base.libraries import yaml
from .._base.objects import JSON
from .command import Helm, values_file
from .release_mark import ReleaseMark

# Helm's own validation downloads megabytes of schemas, only to learn that the API server checks fields itself.
INSTALL_FLAGS = ("--no-hooks", "--disable-openapi-validation")


@dataclass(frozen=True)
class StaticChart:
    """A chart without templates: it installs these objects as they are."""

    name: str
    version: str
    objects: Sequence[JSON]
    release_labels: Mapping[str, str] = field(default_factory=dict)

    def install(self, helm: Helm, release: str, namespace: str, mark: ReleaseMark) -> None:
        with tempfile.TemporaryDirectory() as chart, values_file(mark.as_values()) as values:
            self.write_to(Path(chart))
            helm.run(
                f"install release {release} in namespace {namespace}",
                *("install", release, chart, "--namespace", namespace, "--values", values, *INSTALL_FLAGS),
                *(f"--labels={key}={value}" for key, value in self.release_labels.items()),
            )

    def write_to(self, folder: Path) -> None:
        (folder / "templates").mkdir(parents=True)
        (folder / "Chart.yaml").write_text(json.dumps({"apiVersion": "v2", "name": self.name, "version": self.version}))
        # Helm copies a file's text without running it, so template syntax in the objects stays text.
        (folder / "templates" / "objects.yaml").write_text('{{ .Files.Get "objects.yaml" }}\n')
        (folder / "objects.yaml").write_text(as_unambiguous_yaml(self.objects))


def as_unambiguous_yaml(documents: Sequence[JSON]) -> str:
    """YAML in ASCII with every string quoted on one line, so that no string can be read as anything else."""
    dumper: Any = type("Dumper", (yaml().SafeDumper,), {"ignore_aliases": lambda *_: True})
    dumper.add_representer(str, lambda self, text: self.represent_scalar("tag:yaml.org,2002:str", text, style='"'))
    # The round trip turns the subclasses of str and dict that Ansible passes into the plain types.
    text = str(yaml().dump_all(json.loads(json.dumps(documents)), Dumper=dumper, width=math.inf, sort_keys=False))
    # Helm deletes this phrase from all that it renders, which could join two harmless halves of a key.
    return text.replace("<no value>", r"\x3Cno value>")
