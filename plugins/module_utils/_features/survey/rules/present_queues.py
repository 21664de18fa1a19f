"""The variables that declare a cluster's queues as they are, whoever made them."""

from __future__ import annotations

from collections.abc import Iterator

from ...._base.errors import InvalidInput, some_of
from ...._base.names import is_label_value, is_ours
from ...._base.objects import JSON, condition_of, dig, grouped, is_terminating, labels_of, merged
from ...._base.patches import satisfies
from ...._base.resources import CLUSTER_QUEUE, COHORT, Key
from ...._changes.enrollment.rules import foreign_namespace_fault
from ...._changes.queues.objects import as_spelt
from ...._inventory.capacity import on_present_nodes
from ...._inventory.controller.requirements import shares_fairly
from ...._inventory.declaration import Declaration
from ...._inventory.queues.manifests import parse_manifests
from ...._inventory.settings import PREFIX
from ...._kueue.cluster_queue import ClusterQueue, stop_policy
from ...._kueue.cohorts import Cohort
from ...._kueue.kinds import POD
from ...._kueue.labels import DEFAULT_LOCAL_QUEUE
from ...._kueue.objects import CONFIGURATION, references
from ...._records.applied_manifest import applied_manifest, is_from_manifest
from ...._records.names import (
    SERVICES_LABEL,
    STANDING_LABEL,
    QueueNames,
    is_system_namespace,
    queue_key_of,
)
from ...._records.namespaces import EXEMPT, QUEUE
from ...._records.records import PublishedQueues
from .commented import Noted, without_notes
from .entries import cohort_entry, queue_entry
from .first_queue import batch_namespaces
from .seen import Seen, SeenWork
from .shapes import Judged, ShapeJudge, largest_shapes, shapes_variable

_OTHER_PREFIX = "gatehouse"


def their_queue_variables(seen: Seen, judge: ShapeJudge, left_out: list[str]) -> JSON:
    """Draft variables that adopt someone else's queues as manifests, so that all work keeps its way to them."""
    manifests = Noted(
        [*_their_manifests(seen, left_out)],
        "Kueue's objects as they are now. A rollout adds a label and an annotation to each, and leaves its spec as "
        "it is. Stop whatever else writes them, or each will undo the other.",
    )
    variables: JSON = {}
    try:
        declared = Declaration.parse({"manifests": without_notes(manifests)}, PREFIX)
    except InvalidInput:
        declared = Declaration.parse({"manifests": without_notes(manifests), "name_prefix": _OTHER_PREFIX}, PREFIX)
        variables["name_prefix"] = Noted(
            _OTHER_PREFIX,
            "Objects here have names that the default prefix would take, and so change. If they are Hawk's, see "
            "docs/adopting.md.",
        )
    entries = [*_their_namespaces(seen, declared)]
    return variables | {
        "adopt_queues": Noted(
            True, "Take over the objects below. Then uninstall deletes them, and so does removing one from the list."
        ),
        "manifests": manifests,
        "admission_enabled": Noted(
            False,
            "Work reaches its queue as it does today. With true, each namespace below gets a LocalQueue named "
            "default, so that work which names no queue waits for quota too.",
        ),
        "namespaces": Noted(entries, "The namespaces that have a LocalQueue."),
        "shapes": _shapes(seen, declared, without_notes(entries), judge, left_out),
    }


def our_queue_variables(seen: Seen, published: PublishedQueues, judge: ShapeJudge, left_out: list[str]) -> JSON:
    """Draft variables that put each of our objects back where it came from. Other people's stay theirs."""
    names, queues, cohorts, manifests = published.names, {}, {}, []
    for key, live in seen.objects.items():
        applied = applied_manifest(live)
        # Those of kueue_manifests are stored with their labels, even if they have none.
        if key.resource is COHORT and applied and "labels" not in applied["metadata"]:
            cohorts[key.name] = Noted(cohort_entry(live, published.flavor, names), f"From {key}.")
        elif is_from_manifest(live):
            manifests.append(Noted(_manifest(key, live), f"From {key}."))
        elif key.resource is CLUSTER_QUEUE and key.name in published.role_of_queue:
            groups = seen.time_rules.ordinary.get(key.name)
            ordinary = merged(live, {"spec": {"resourceGroups": groups}}) if groups else live
            queues[names.unprefixed(key.name)] = Noted(queue_entry(ordinary, seen.objects, names), f"From {key}.")
        elif key.resource is CLUSTER_QUEUE and not is_ours(live):
            left_out.append(f"{key} is someone else's, and stays so.")
    if seen.time_rules:
        left_out.append(
            "The quota windows, allowances and limits on time are not drafted, and each queue has its ordinary quota. "
            "Copy them from the inventory, or from the ConfigMap gatehouse-kueue/time-rules."
        )
    variables = {
        "name_prefix": Noted(names.prefix, "From the cluster's record."),
        "queues": Noted(queues, "The queues as they are now."),
        "cohorts": cohorts,
        "manifests": manifests,
    }
    entries = [*_standing_namespaces(seen, names)]
    if toggle := seen.toggle:
        variables["admission_enabled"] = Noted(toggle.admission_enabled, f"From the record of {seen.deployment}.")
        variables["local_queue"] = toggle.local_queue
    return variables | {
        "namespaces": Noted(entries, f"The namespaces that {seen.deployment} has enrolled."),
        "shapes": _shapes(seen, Declaration.parse(without_notes(variables), PREFIX), entries, judge, left_out),
    }


def _manifest(key: Key, live: JSON) -> JSON:
    """Turn a live object into a manifest.

    Its live labels and annotations are left out, since a rollout keeps those that it was never given.
    """
    applied = applied_manifest(live) or {}
    body = {name: value for name, value in live.items() if name not in ("apiVersion", "kind", "metadata", "status")}
    if applied and satisfies(live, as_spelt(applied, live)):
        body = {name: value for name, value in applied.items() if name != "metadata"}
    metadata = {"name": key.name, "namespace": key.namespace} | applied.get("metadata", {})
    head = {"apiVersion": key.resource.api_version, "kind": key.resource.kind}
    return head | {"metadata": {name: value for name, value in metadata.items() if value}} | body


def _their_manifests(seen: Seen, left_out: list[str]) -> Iterator[Noted]:
    """A manifest for each of Kueue's objects, except those that a rollout would refuse."""
    kept: set[Key] = set()
    ignores_weights = seen.their_kueue is not None and not shares_fairly(seen.their_kueue.config)
    for key, live in sorted(seen.objects.items(), key=lambda item: -CONFIGURATION.index(item[0].resource)):
        manifest, note = _manifest(key, live), f"From {key}."
        if ignores_weights and dig(manifest, "spec", "fairSharing"):
            manifest["spec"] = {name: value for name, value in manifest["spec"].items() if name != "fairSharing"}
            note += " Its weight stays in the cluster, where this Kueue ignores it: fair sharing is off."
        if obstacle := next(_obstacles(key, live, manifest, kept), None):
            left_out.append(f"{key} is not adopted: {obstacle}")
        else:
            kept.add(key)
            yield Noted(manifest, note)


def _obstacles(key: Key, live: JSON, manifest: JSON, kept: set[Key]) -> Iterator[str]:
    if is_terminating(live):
        yield "it is being deleted."
    if missing := sorted(map(str, references(key.resource, live) - kept)):
        yield f"it needs {some_of(missing)}, which is missing or not adopted."
    active = condition_of(live, "Active")
    if key.resource is CLUSTER_QUEUE and active.get("status") == "False" and not stop_policy(live):
        yield f"it is not active. Kueue says: {active.get('message')}"
    try:
        parse_manifests(manifest, "it")
    except InvalidInput as error:
        yield error.faults[0]


def _their_namespaces(seen: Seen, declared: Declaration) -> Iterator[Noted]:
    """The namespaces that could be enrolled, each in the queue of its default LocalQueue, or else of its first."""
    queue_of = {queue.name: name for name, queue in declared.all_queues.items() if is_label_value(name)}
    for name in seen.local_queues.namespaces:
        present = seen.local_queues.in_namespace(name)
        local_queue = DEFAULT_LOCAL_QUEUE if DEFAULT_LOCAL_QUEUE in present else min(present)
        queue, namespace = queue_of.get(present[local_queue].cluster_queue), seen.namespaces.get(name)
        if (
            not (queue and namespace)
            or is_system_namespace(name)
            or foreign_namespace_fault(namespace, seen.deployment)
        ):
            continue
        kueue = seen.their_kueue
        is_ignored = kueue and not kueue.selects(labels_of(namespace) | declared.names.enrollment_labels(queue))
        if declared.all_queues[queue].selects(labels_of(namespace)) and not is_ignored:
            takes_pods = kueue and POD.framework in kueue.frameworks and kueue.manages(labels_of(namespace))
            services = QUEUE if takes_pods and local_queue == DEFAULT_LOCAL_QUEUE else EXEMPT
            yield Noted(
                {"name": name, "queue": queue, "services": services},
                f"From its LocalQueue {local_queue}. Its services {'' if services == QUEUE else 'do not '}queue today.",
            )


def _standing_namespaces(seen: Seen, names: QueueNames) -> Iterator[JSON]:
    for name, namespace in sorted(seen.namespaces.items()):
        labels = labels_of(namespace)
        if labels.get(STANDING_LABEL) == seen.deployment and (role := labels.get(names.role_label)):
            services = {"services": labels[SERVICES_LABEL]} if SERVICES_LABEL in labels else {}
            yield {"name": name, "queue": queue_key_of(role)} | services


def _shapes(seen: Seen, declared: Declaration, entries: list[JSON], judge: ShapeJudge, left_out: list[str]) -> Noted:
    """Draft the shapes of each queue. The quotas stay as they are, so work that does not fit goes to `left_out`."""
    queues = declared.sharing(
        map(ClusterQueue.from_json, seen.objects_of(CLUSTER_QUEUE)), map(Cohort.from_json, seen.objects_of(COHORT))
    )
    queues = on_present_nodes(queues, seen.supply)
    published, entry_of = declared.to_publish, {entry["name"]: entry for entry in entries}
    name_of_queue = {queue: name for name, queue in published.cluster_queues.items()}

    def queue_of(work: SeenWork) -> str | None:
        entry = entry_of.get(work.namespace, {})
        if work.is_service and not work.local_queue and entry.get("services") != QUEUE:
            return None
        target = seen.local_queues.cluster_queue_of(work.namespace, work.local_queue or DEFAULT_LOCAL_QUEUE)
        return name_of_queue.get(target or "") if target or work.local_queue else entry.get("queue")

    shapes: dict[str, list[Judged]] = {}
    for name, work in grouped(seen.work, queue_of).items():
        if name in queues:
            judged = [*judge.judged(work, name, queues[name])]
            left_out += [each.never_admitted for each in judged if each.never_admitted]
            shapes[name] = largest_shapes(each for each in judged if not each.never_admitted)
    if unqueued := [name for name in batch_namespaces(seen) if not any(map(queue_of, seen.work_in[name]))]:
        left_out.append(f"The batch work in these namespaces reaches none of these queues: {some_of(unqueued)}.")
    return shapes_variable(dict(sorted(shapes.items())))
