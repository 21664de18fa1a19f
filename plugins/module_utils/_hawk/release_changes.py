"""Report what Helm installs and removes, in the terms of check mode and diff."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from .._base.errors import GatehouseError
from .._base.objects import JSON, name_of
from .._helm.release_mark import StoredRelease
from .._kube import Change, Writer


def note_installed(writer: Writer, objects: Iterable[JSON]) -> None:
    for obj in objects:
        place = "/".join(filter(None, [obj["metadata"].get("namespace"), name_of(obj)]))
        writer.changes.append(Change(f"{obj['kind']} {place}", None, _without_secrets(obj)))


def note_removed(writer: Writer, name: str, namespace: str, release: StoredRelease) -> None:
    before = {"chart": release.chart, "status": release.status}
    writer.changes.append(Change(f"Helm release {namespace}/{name}", before, None))


@contextmanager
def undone_on_failure(undo: Callable[[], object], subject: str) -> Iterator[None]:
    """Undo an installation that fails. If that fails too, the error tells of both."""
    try:
        yield
    except GatehouseError as error:
        try:
            undo()
        except GatehouseError as second:
            message = (
                f"{error} Parts of {subject} may remain, which the same call removes when it is repeated: {second}"
            )
            raise GatehouseError(message, **error.details, changed=True) from None
        raise GatehouseError(f"{error} Nothing of {subject} was left behind.", **error.details) from None


def _without_secrets(obj: JSON) -> JSON:
    hidden = ("data", "stringData") if obj["kind"] == "Secret" else ("binaryData",)
    return obj | {key: "(hidden)" for key in hidden if key in obj}
