"""What a submission and a sandbox ask the cluster before their first write."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from .._base.errors import InvalidInput, Refused, raise_faults
from .._base.objects import JSON
from .._base.resources import WORKLOAD_PRIORITY_CLASS
from .._inventory.shapes import Assessment, Shape, assess
from .._kube import Cluster, Read
from .._kueue.cluster_queue import ClusterQueue
from .._kueue.demand import Demand, PodSet
from .._kueue.fit import misfit
from .._kueue.pods.charge import ChargeContext
from .._live.budgets import read_charge_context, read_later_budgets, read_live_budgets
from .._live.controller.configuration import read_kueue_rules
from .._live.controller.status import require_serving
from .._records.names import PRIORITY_VALUES
from .._records.store import read_cluster_record


def preflight_reads(cluster: Cluster, job_id: str, queue_key: str, queue: str) -> list[Read]:
    """What to prefetch for `require_admissible` and `require_controller`."""
    return [
        partial(read_live_budgets, cluster, {queue_key: queue}),
        lambda: read_kueue_rules(cluster, read_cluster_record(cluster).controller),
        partial(require_controller, cluster, job_id),
    ]


def require_controller(cluster: Cluster, job_id: str) -> None:
    """Refuse a submission while Kueue's controller is down.

    Its webhook would turn the Job away, but only after the namespaces were made and an earlier job was removed.
    """
    if controller := read_cluster_record(cluster).controller:
        require_serving(cluster, controller.namespace, f"submit job {job_id} while admission is on")


def find_priority_class(cluster: Cluster, word: str) -> tuple[str, int]:
    """Give the name and the value of a WorkloadPriorityClass, which may be named without its prefix, as in `low`."""
    if word in PRIORITY_VALUES or cluster.get(WORKLOAD_PRIORITY_CLASS, word) is None:
        word = read_cluster_record(cluster).queues.priority_classes.get(word, word)
    return word, require_priority_class(cluster, word)["value"]


def require_priority_class(cluster: Cluster, name: str) -> JSON:
    found = cluster.get(WORKLOAD_PRIORITY_CLASS, name)
    if found is None:
        raise Refused(
            f"{WORKLOAD_PRIORITY_CLASS.describe(name)} does not exist, so this work would wait for ever. Use a class "
            "that exists, or run gatehouse.kueue.rollout for the cluster's owner to restore it."
        )
    return found


def require_admissible(
    cluster: Cluster, shapes: Sequence[Shape], queue_key: str, queue: str, *, together: bool = False
) -> list[Assessment]:
    """Refuse shapes that could never run, even with the whole budget of that ClusterQueue free."""
    live = read_live_budgets(cluster, {queue_key: queue})[queue_key]
    context = read_charge_context(cluster, shapes, read_kueue_rules(cluster, read_cluster_record(cluster).controller))
    raise_faults(
        f"{shape} names the RuntimeClass {shape.pod.runtime_class}, which this cluster lacks. Use one that it has."
        for shape in shapes
        if shape.pod.runtime_class and shape.pod.runtime_class not in context.runtime_classes
    )
    try:
        return _require_fit(shapes, queue_key, live, context, together=together)
    except InvalidInput:
        # Work that fits only at another time waits for that time.
        for later in read_later_budgets(cluster, live):
            with suppress(InvalidInput):
                return _require_fit(shapes, queue_key, later, context, together=together)
        raise


def _require_fit(
    shapes: Sequence[Shape], queue_key: str, budget: ClusterQueue, context: ChargeContext, *, together: bool
) -> list[Assessment]:
    assessments = [assess(shape, queue_key, budget, context) for shape in shapes]
    raise_faults(fault for assessment in assessments for fault in assessment.faults)
    pod_sets = (PodSet(each.requests, 1, each.shape.pod.placement, each.shape.topology) for each in assessments)
    if together and (found := misfit(budget, Demand(tuple(pod_sets), ignores_uncovered=True), if_empty=True)):
        raise InvalidInput(
            f"The services are admitted as a whole, and can never be. {found.why} Raise that budget, or request less."
        )
    return assessments
