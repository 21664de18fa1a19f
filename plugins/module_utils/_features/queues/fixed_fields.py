"""Changes that Kueue turns away, found before the first write. Each fault says how to get there another way."""

from __future__ import annotations

from collections.abc import Iterator

from ..._base.objects import JSON, dig, name_of
from ..._base.patches import satisfies
from ..._site.queues.objects import flavor, topology
from ..._site.queues.partitions import FlavorBudget
from ..._site.queues.queue_plan import QueuePlan


def queue_faults(plan: QueuePlan, live: JSON) -> Iterator[str]:
    policy = dig(live, "spec", "concurrentAdmissionPolicy")
    if not satisfies(policy, plan.concurrent_policy):
        yield (
            f"ClusterQueue {name_of(live)} has {_described(policy)}, and kueue_queues asks for "
            f"{_described(plan.concurrent_policy)}. Kueue cannot change that in an existing queue. Declare a partition "
            "under a new name and move the namespaces there; or drain this queue, delete it with "
            f"'kubectl delete clusterqueue {name_of(live)}', and run again."
        )


def flavor_faults(wanted: FlavorBudget, live: JSON | None, live_topology: JSON | None) -> Iterator[str]:
    spec = flavor(wanted, live)["spec"]
    fixed = {key: spec[key] for key in ("nodeLabels", "tolerations", "topologyName")}
    has_other_nodes = dig(live, "spec", "topologyName") and not satisfies(dig(live, "spec"), fixed)
    has_other_levels = live_topology and not satisfies(live_topology["spec"], topology(wanted.topology)["spec"])
    if has_other_nodes or (wanted.topology and has_other_levels):
        yield (
            f"ResourceFlavor {wanted.name} has a topology, so Kueue cannot change its node_labels, tolerations or "
            "topology. Set them back, and add a flavor under a new name."
        )


def check_faults(wanted: JSON, live: JSON) -> Iterator[str]:
    if (controller := live["spec"]["controllerName"]) != wanted["spec"]["controllerName"]:
        yield (
            f"AdmissionCheck {name_of(live)} belongs to the controller {controller}, and Kueue cannot change that. "
            "Delete it, or choose another name."
        )


def _described(policy: JSON | None) -> str:
    if policy is None:
        return "no concurrent admission"
    last = dig(policy, "migration", "constraints", "lastAcceptableFlavorName")
    return f"concurrent admission with {dig(policy, 'migration', 'mode')}" + (f" as far as {last}" if last else "")
