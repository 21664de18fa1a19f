"""The variables for a cluster that has no queues: one queue, for every namespace that has batch work."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...._base.amounts import total
from ...._base.errors import some_of
from ...._base.objects import JSON, grouped
from ...._base.resources import LOCAL_QUEUE, Key
from ...._base.text import amounts_text
from ...._changes.enrollment.rules import enrolment_faults
from ...._inventory.declaration import Declaration
from ...._inventory.settings import PREFIX
from ...._kueue.labels import DEFAULT_LOCAL_QUEUE
from ...._records.names import DEFAULT_CONTROLLER_NAMESPACE, QueueNames, is_system_namespace
from ...._records.records import queues_to_publish
from .commented import Noted, without_notes
from .counted import with_smaller_work
from .first_flavors import FirstQuota
from .seen import Load, Seen
from .shapes import Judged, ShapeJudge, largest_shapes, shapes_variable

QUEUE_NAME = "batch"


def first_queue_variables(seen: Seen, judge: ShapeJudge, left_out: list[str]) -> JSON:
    """Draft one queue for all batch work, and add a sentence to `left_out` for each thing that is passed over."""
    enrolled: dict[str, list[Judged]] = {}
    candidates = batch_namespaces(seen)
    for name in candidates:
        work = (each for each in seen.work_in[name] if not each.is_service)
        judged = [*judge.judged(work, QUEUE_NAME)]
        if obstacle := next(_obstacles(seen, name, judged), None):
            left_out.append(f"Namespace {name} is not enrolled. {obstacle}")
        else:
            enrolled[name] = [each for each in judged if not each.never_admitted]
    everything = [each for judged in enrolled.values() for each in judged]
    shapes = with_smaller_work(largest_shapes(everything), everything, seen.supply)
    quota = FirstQuota.of(seen, shapes)
    flavors, queues = quota.flavors_variable(), {QUEUE_NAME: quota.entry(enrolled)}
    declared = Declaration.parse(without_notes(flavors | {"queues": queues}), PREFIX)
    for misplaced, why in quota.misplaced(QUEUE_NAME, declared.queues[QUEUE_NAME]):
        shapes = [each for each in shapes if each is not misplaced]
        left_out.append(why)
    loads = grouped(seen.loads, lambda load: load.namespace)
    if idle := sorted(name for name in loads.keys() - candidates if not _is_system(seen, name)):
        left_out.append(f"Namespaces with no batch work are not enrolled: {some_of(idle)}.")
    return {
        "admission_enabled": Noted(True, "From the rollout on, new work in kueue_namespaces waits for quota."),
        **flavors,
        "queues": Noted(
            queues,
            "One queue for all batch work, as large as the nodes allow. Its budget caps what admitted work requests, "
            "and work that requests a resource which is missing here is never admitted. To divide it between teams, "
            "see the collection's docs/teams.md. The amounts are in whole CPUs, GiB and units.",
        ),
        "namespaces": Noted(
            [_namespace_entry(seen, name, loads.get(name, [])) for name in enrolled],
            "The namespaces that have Jobs, CronJobs or Pods that run to an end. Work that is there already goes on "
            "outside the quota, and so do its later Pods. New Deployments and StatefulSets queue.",
        ),
        "shapes": shapes_variable({QUEUE_NAME: shapes}),
    }


def batch_namespaces(seen: Seen) -> list[str]:
    return sorted({work.namespace for work in seen.work if work.is_batch and not _is_system(seen, work.namespace)})


def _is_system(seen: Seen, name: str) -> bool:
    kueues = seen.their_kueue.namespace if seen.their_kueue else seen.record.controller_namespace
    return is_system_namespace(name) or name == (kueues or DEFAULT_CONTROLLER_NAMESPACE)


def _obstacles(seen: Seen, name: str, judged: Sequence[Judged]) -> Iterator[str]:
    """Why a rollout would refuse the namespace, or would stop work there that runs today."""
    if name in seen.critical:
        yield "It has Pods of a system priority, which an outage of Kueue could block."
    local_queue = seen.objects.get(Key(LOCAL_QUEUE, DEFAULT_LOCAL_QUEUE, name))
    published = queues_to_publish(QueueNames(), [QUEUE_NAME])
    yield from enrolment_faults(seen.namespaces[name], local_queue, seen.deployment, QUEUE_NAME, published)
    if name in seen.captured:
        yield f"{seen.captured[name]}. Remove its queue label."
    for work in seen.work_in[name]:
        if work.local_queue not in (None, DEFAULT_LOCAL_QUEUE) and not work.has_ended:
            yield f"{work} names the queue {work.local_queue}, and would wait for it for ever. Remove its queue label."
    yield from (each.never_admitted for each in judged if each.never_admitted and not each.work.has_ended)


def _namespace_entry(seen: Seen, name: str, loads: Sequence[Load]) -> Noted:
    work = [each for each in seen.work_in[name] if each.is_batch]
    note = f"Has {some_of([f'{each.kind} {each.name}' for each in work], 3)}."
    for subject, is_service in (("batch work requests", False), ("services request", True)):
        if charge := total(load.charge for load in loads if load.is_service is is_service):
            note += f" Its {subject} {amounts_text(charge)} now."
    return Noted({"name": name, "queue": QUEUE_NAME}, note)
