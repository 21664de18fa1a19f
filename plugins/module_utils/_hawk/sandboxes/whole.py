"""Make a sandbox's services one Pod group, which Kueue admits together or not at all."""

from __future__ import annotations

from collections.abc import Sequence

from ..._base.errors import InvalidInput
from ..._base.names import MANAGER
from ..._base.objects import JSON, dig, fingerprint, merged
from ..._kueue.labels import (
    KUEUE_MANAGED_LABEL,
    POD_GROUP_KEY,
    POD_GROUP_SERVING_ANNOTATION,
    POD_GROUP_SIZE_ANNOTATION,
    PRIORITY_CLASS_LABEL,
    QUEUE_LABEL,
    SUSPENDING_PARENT_ANNOTATION,
)
from .rules import is_service

# Kueue 0.17 makes no Workload for a group with more kinds of Pod, and a runner cannot see Kueue's version.
MOST_SHAPES = 8
_SHAPE_FIELDS = ("nodeSelector", "tolerations", "runtimeClassName")


def as_one_group(objects: Sequence[JSON], group: str) -> list[JSON]:
    """Turn services that would be admitted one by one into a Pod group. Kueue needs a new `group` for each install."""
    services = [*filter(is_service, objects)]
    if (shapes := len({_shape(each["spec"]["template"]["spec"]) for each in services})) > MOST_SHAPES:
        raise InvalidInput(
            f"The sandbox has services of {shapes} different sizes or placements, and Kueue admits at most "
            f"{MOST_SHAPES} as a whole. Give more of them the same resources, ports and node selector."
        )
    pods = {
        "labels": {KUEUE_MANAGED_LABEL: "true", POD_GROUP_KEY: group},
        "annotations": {
            POD_GROUP_SIZE_ANNOTATION: str(len(services)),
            POD_GROUP_SERVING_ANNOTATION: "true",
            # Any parent but Kueue's own makes its StatefulSet integration stand aside, and spares the Pods a finalizer.
            SUSPENDING_PARENT_ANNOTATION: MANAGER,
        },
    }
    unqueued = {"labels": {QUEUE_LABEL: None, PRIORITY_CLASS_LABEL: None}}
    grouping = {"metadata": unqueued, "spec": {"template": {"metadata": pods}}}
    return [merged(obj, grouping) if is_service(obj) else obj for obj in objects]


def _shape(pod: JSON) -> str:
    """Fingerprint the fields by which Kueue tells the Pods of a group apart."""
    containers = [
        [dig(container, "resources", "requests"), container.get("ports")]
        for container in (*dig(pod, "initContainers", default=()), *pod["containers"])
    ]
    return fingerprint(containers, *map(pod.get, _SHAPE_FIELDS))
