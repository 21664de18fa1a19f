"""What is lost when the collection removes Kueue, or lets go of its release."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ..._base.errors import some_of
from ..._base.names import is_ours
from ..._base.objects import JSON, name_of
from ..._base.resources import CLUSTER_QUEUE, LOCAL_QUEUE, Resource
from .harms import Confirmation, Harm


def uninstall_harms(configuration: Mapping[Resource, list[JSON]]) -> Iterator[Harm]:
    """Yield the harm to other people's flavors, classes and checks. Their queues stop an uninstall in any case."""
    others = [
        resource.describe(name_of(obj))
        for resource, objects in configuration.items()
        for obj in objects
        if resource not in (LOCAL_QUEUE, CLUSTER_QUEUE) and not is_ours(obj)
    ]
    if others:
        what = f"These go with Kueue, although this collection did not create them: {some_of(others)}."
        yield Harm(Confirmation.REMOVE, what, "Have their owners delete them")


def handover_harm(release: str) -> Harm:
    return Harm(
        Confirmation.REMOVE,
        f"kueue_controller_external is true, and this collection installed that Kueue. It would let go of {release}, "
        "which no later run upgrades, repairs or removes. Nothing restarts.",
        "Set it to false",
    )
