"""The file that keeps Kueue's objects before an upgrade or an uninstall. kubectl can apply it."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import takewhile

from .._json import JSON
from .records import decode, encode

_TITLE = "# Kueue objects saved by gatehouse.kueue. Apply with kubectl, once Kueue is installed.\n"
_COMMENT = "# "
_KEPT_METADATA = ("name", "namespace", "labels", "annotations")
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


@dataclass(frozen=True)
class Origin:
    """Tells the file of an uninstall that was interrupted from any other. It is stored with a format version."""

    cluster_id: str
    installed_at: str

    def header(self) -> str:
        return _TITLE + "".join(_COMMENT + line for line in encode(self).splitlines(keepends=True))

    @classmethod
    def in_file(cls, text: str, path: str) -> Origin | None:
        if not text.startswith(_TITLE):
            return None
        comment = takewhile(lambda line: line.startswith(_COMMENT), text.removeprefix(_TITLE).splitlines())
        return decode(cls, "".join(line.removeprefix(_COMMENT) for line in comment), f"The header of {path}")

    def file_name(self, owner: str) -> str:
        installation = "".join(filter(str.isalnum, self.installed_at)) or self.cluster_id[:8]
        return f"kueue-backup-{owner}-{installation}.yaml"


def restorable(obj: JSON) -> JSON:
    """Without what the old cluster state wrote: status, identity, owners and finalizers."""
    metadata = {key: obj["metadata"][key] for key in _KEPT_METADATA if key in obj["metadata"]}
    if annotations := metadata.pop("annotations", None):
        metadata["annotations"] = {key: value for key, value in annotations.items() if key != _LAST_APPLIED}
    return {key: metadata if key == "metadata" else value for key, value in obj.items() if key != "status"}


def combined(saved: list[JSON], live: list[JSON]) -> list[JSON]:
    """What an interrupted run saved and then deleted stays in the file."""
    by_identity = {
        (obj["kind"], obj["metadata"].get("namespace"), obj["metadata"]["name"]): obj for obj in saved + live
    }
    return [*by_identity.values()]
