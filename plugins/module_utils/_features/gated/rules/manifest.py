"""The object that is created, and whether an object that exists is the one that an order means."""

from __future__ import annotations

from ...._base.errors import Refused
from ...._base.objects import JSON, labels_of, merged
from ...._inventory.projects import ProjectQueue
from ...._kueue.labels import GATED_BY_ANNOTATION, PRIORITY_CLASS_LABEL, QUEUE_LABEL
from ...._records.gated_mark import GATE, GATED_JOB_LABEL, KUEUE_MODE, PLAIN_MODE, PROJECT_LABEL, Mark, mode_of
from .authors_input import AuthorsInput
from .order import ABSENT, GATED, Order


def new_object(order: Order, definition: JSON, queue: ProjectQueue, mode: str) -> tuple[JSON, list[str]]:
    """Make the object to create, and list what was dropped from the definition."""
    # Without a class of its own, a Workload takes its place in line from its Pods' priority.
    keep_pod_priority = mode == PLAIN_MODE or order.priority_class is not None
    authors = AuthorsInput(definition, order.keep_labels, keep_pod_priority=keep_pod_priority)
    labels: JSON = {**order.labels, GATED_JOB_LABEL: mode, PROJECT_LABEL: queue.project}
    annotations = Mark(order.state == GATED, bool(order.held), order.fingerprint).annotations()
    spec = {}
    if mode == KUEUE_MODE:
        _fill_ray_start_params(authors.manifest["spec"])
        labels |= {QUEUE_LABEL: queue.name, PRIORITY_CLASS_LABEL: order.priority_class}
        # There is no Workload to hold yet, so the gate stands in until there is.
        annotations[GATED_BY_ANNOTATION] = GATE if order.starts_closed else None
    elif order.can_wait:
        spec = {"suspend": order.starts_closed}
    metadata = {"name": order.name, "namespace": order.namespace, "labels": labels, "annotations": annotations}
    return merged(authors.manifest, {"kind": order.kind.kind, "metadata": metadata, "spec": spec}), authors.dropped


def _fill_ray_start_params(spec: JSON) -> None:
    """Fill in absent rayStartParams. Kueue's webhook would write them back as null, which is refused."""
    workers = spec.get("workerGroupSpecs")
    for group in (spec.get("headGroupSpec"), *(workers if isinstance(workers, list) else ())):
        if isinstance(group, dict) and group.get("rayStartParams") is None:
            group["rayStartParams"] = {}


def require_same_job(order: Order, live: JSON) -> None:
    mark, mode, labels = Mark.required_on(live), mode_of(live), labels_of(live)
    project = order.project or (order.namespace if order.definition else None)
    if project and project != labels.get(PROJECT_LABEL):
        raise Refused(
            f"{order.subject} belongs to the project {labels.get(PROJECT_LABEL)}, not {project}. "
            "Correct the project, or choose another name."
        )
    if order.can_wait and order.mode not in (None, mode):
        raise Refused(
            f"{order.subject} was started in {mode} mode, and mode is {order.mode}. The two would fight over "
            f"spec.suspend. Go on with mode: {mode}, or remove it in that mode and dispatch it again.",
            reason="ModeChanged",
        )
    if order.state == ABSENT:
        return
    if (QUEUE_LABEL in labels) != (mode == KUEUE_MODE):
        raise Refused(
            f"{order.subject} was started in {mode} mode, and its label {QUEUE_LABEL} was changed since. "
            "Remove it with state: absent, and dispatch it again.",
            reason="ModeChanged",
        )
    if order.definition and order.fingerprint != mark.fingerprint:
        raise Refused(
            f"{order.subject} exists with another spec. Remove it with state: absent, or choose another name."
        )
    if order.state == GATED and not mark.gated:
        raise Refused(
            f"{order.subject} is open, and a job can be gated only when it is created. "
            "To stop it, use state: open with held: true."
        )
