"""What keeps a published ClusterQueue from admitting as it should."""

from __future__ import annotations

from collections.abc import Iterator

from ...._base.finding import Finding
from ...._base.objects import JSON, dig, labels_of
from ...._kueue.cluster_queue import Queue, flavor_budgets
from ...._site import remedies
from ...._site.queues.inventory.budgets import budget_warnings
from ...._site.queues.partitions import Partition
from ...._site.remedies import REINSTALL
from ...._site.work.facts import Facts
from ...._site.work.routing import inactivity


def queue_findings(facts: Facts) -> Iterator[Finding]:
    for name, role in facts.destinations.role_of_queue.items():
        queue = facts.queues.get(name)
        if queue is None:
            yield Finding("queue_missing", f"ClusterQueue {name} does not exist.", REINSTALL)
            continue
        yield from _state_findings(facts, queue)
        if not queue.selects(facts.destinations.names.enrollment_labels(role)):
            what = f"The namespaceSelector of ClusterQueue {name} does not select enrolled namespaces."
            yield Finding("queue_selector", what, REINSTALL)
        if warnings := [*budget_warnings({name: Partition.plain(queue.budget)}, "ClusterQueue")]:
            yield Finding.warning(
                "tiny_quota", " ".join(warnings), "correct kueue_queues, and run the budgets playbook"
            )


def only_quotas_differ(live: JSON | None, wanted: JSON | None) -> bool:
    """Of two forms of one object. Only a ClusterQueue has any."""

    def rest(obj: JSON | None) -> object:
        return labels_of(obj), [*flavor_budgets(obj)], dig(obj, "spec", default={}) | {"resourceGroups": None}

    return bool(flavor_budgets(live)) and rest(live) == rest(wanted)


def _state_findings(facts: Facts, queue: Queue) -> Iterator[Finding]:
    name = queue.name
    if queue.is_terminating:
        what = f"ClusterQueue {name} was deleted, and stays while {queue.reserving} Workloads hold its quota."
        yield Finding("queue_terminating", what, f"let them end or delete them, then {REINSTALL}")
        return
    if queue.stop_policy:
        yield Finding.warning(
            "queue_held", f"ClusterQueue {name} is held, and admits nothing.", remedies.open_queue(name)
        )
    # A hold is the only reason that Kueue gives, though its message has the others too.
    if not queue.is_active and (queue.stop_policy is None or "is stopped, " in queue.activity):
        finding = inactivity(facts, queue)
        yield Finding("queue_inactive", finding.what, finding.step)
