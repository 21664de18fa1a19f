"""What is hard to undo once a draft is rolled out."""

from __future__ import annotations

from collections.abc import Container, Iterator

from ...._base.errors import some_of
from ...._base.objects import JSON, annotations_of, dig, grouped, labels_of
from ...._base.resources import Key
from ...._records.names import QueueNames
from .seen import Seen

# The start of a label, an annotation or a field manager that each tool leaves on what it applies.
_MARKS = {
    "Argo CD": ("argocd.argoproj.io/", "argocd-"),
    "Flux": ("kustomize.toolkit.fluxcd.io/", "helm.toolkit.fluxcd.io/"),
    "Helm": ("meta.helm.sh/release-name",),
}


def cautions(seen: Seen, names: QueueNames, drafted: Container[Key]) -> Iterator[str]:
    """Say what to settle before the first rollout. `drafted` are the objects of kueue_manifests."""
    if not seen.record.published_queues:
        yield (
            f"The name prefix is for good. Labels, classes and new queues will start with {names.prefixed('')}, so "
            "choose kueue_name_prefix before the first rollout."
        )
    tracked = grouped((key for key in seen.objects if key in drafted), lambda key: _tracker_of(seen.objects[key]))
    for tool, keys in tracked.items():
        if tool:
            yield (
                f"{tool} tracks {some_of([*map(str, keys)], 3)}, and would undo what this collection changes there. "
                f"Before the rollout, have {tool} let go of them without deleting them."
            )


def _tracker_of(obj: JSON) -> str | None:
    managers = (each.get("manager", "") for each in dig(obj, "metadata", "managedFields", default=()))
    marks = [*labels_of(obj), *annotations_of(obj), *managers]
    return next((tool for tool, starts in _MARKS.items() if any(mark.startswith(starts) for mark in marks)), None)
