"""What the cluster must be and have before the queues can be written."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping

from ..._base.errors import Refused, raise_refusals, some_of
from ..._base.names import is_ours
from ..._base.objects import JSON, condition_of, dig, has_condition, is_terminating
from ..._base.patches import satisfies
from ..._base.remedies import kubectl_command
from ..._base.resources import ADMISSION_CHECK, CLUSTER_QUEUE, PROVISIONING_REQUEST, RESOURCE_FLAVOR, TOPOLOGY, Key
from ..._changes.queues.layout import Layout
from ..._changes.review.rules import check_change_faults, flavor_change_faults, queue_change_faults
from ..._inventory.controller.requirements import needed_gates, shares_fairly, too_old_fault, weighted_by
from ..._inventory.declaration import Declaration
from ..._kube import Cluster, wait_until
from ..._kube.cluster import concurrently
from ..._kube.rehearsal import rehearse
from ..._kueue.chart import DEPLOYMENT_NAME
from ..._kueue.cluster_queue import PROVISIONING_CONTROLLER, ClusterQueue
from ..._live.controller.configuration import read_live_kueue
from ..._records.origin import is_adopted
from ..._records.records import ClusterRecord, PublishedQueues

# A controller that knows of a check marks it within a second.
_CHECK_SECONDS = 30


def require_manageable(
    layout: Layout, found: Mapping[Key, JSON | None], published: PublishedQueues | None, *, adopt: bool
) -> None:
    present = {key: live for key, live in found.items() if live}
    # What is published is ours, and a lost label there is drift like any other.
    known = {*_published_names(layout, published)} if published else set()
    if not adopt and (
        foreign := [str(key) for key, live in present.items() if not (is_ours(live) or key.name in known)]
    ):
        raise Refused(
            f"This collection did not create {some_of(foreign)}. Take them over with kueue_adopt_queues: true, "
            "or choose another kueue_name_prefix."
        )
    if leaving := [str(key) for key, live in present.items() if is_terminating(live)]:
        raise Refused(
            f"Someone deleted {some_of(leaving)}, which stays until no work uses it. Run again when it has gone."
        )
    raise_refusals([*_fixed_field_faults(layout, found)])


def require_gates(cluster: Cluster, declared: Declaration, record: ClusterRecord) -> None:
    """Refuse queues that need a feature gate which is off.

    Kueue would store their field and ignore it, and concurrent admission could never be taken back.
    """
    needed, weighted = needed_gates(declared), weighted_by(declared)
    if not (needed or weighted):
        return
    live = read_live_kueue(cluster)
    is_ours_to_change = record.controller and not record.controller.external
    fix = "Run gatehouse.kueue.rollout, which turns it on." if is_ours_to_change else "Have its owners turn it on."
    faults = [
        too_old_fault(asker, gate, live.version, "Upgrade Kueue")
        or f"{asker} needs Kueue's feature gate {gate}, which is off. {fix}"
        for gate, asker in needed.items()
        if not live.has_gate(gate) or not live.version.knows(gate)
    ]
    if weighted and not shares_fairly(live.config):
        faults.append(f"{weighted} needs fairSharing in Kueue's configuration, which is off. {fix}")
    raise_refusals(faults)


def require_check_controllers(cluster: Cluster, layout: Layout) -> None:
    """Refuse an AdmissionCheck that cannot become Active, since it would stop its whole queue, on every flavor."""
    written = layout.declared.manifests_of(ADMISSION_CHECK)
    provisioning = [name for name, check in layout.checks.items() if check.provisioning]
    provisioning += [
        name for name, check in written.items() if check["spec"]["controllerName"] == PROVISIONING_CONTROLLER
    ]
    if provisioning and not cluster.serves(PROVISIONING_REQUEST):
        raise Refused(
            f"AdmissionCheck {some_of(provisioning)} needs the API {PROVISIONING_REQUEST.api_version} "
            f"{PROVISIONING_REQUEST.kind}, which this cluster does not serve. Install the Cluster Autoscaler with "
            "that API, and restart Kueue if it runs already: it looks for the API only when it starts."
        )
    others = sorted(key.name for key in layout.references - layout.objects.keys() if key.resource is ADMISSION_CHECK)
    live = cluster.get_many(ADMISSION_CHECK, others)
    raise_refusals(
        [
            f"AdmissionCheck {name} {'is not Active' if name in live else 'does not exist'}, and would stop its queue. "
            "Install and start its controller first. For a provisioning check, add 'provisioning: {}' in kueue_queues."
            for name in others
            if not has_condition(live.get(name), "Active")
        ]
    )


def require_references(layout: Layout) -> None:
    """Refuse a queue that names a missing flavor or topology, since it would never be Active."""
    outside = layout.references - layout.objects.keys()
    missing = (key for key in outside if key.resource is not ADMISSION_CHECK and layout.cluster.get(*key) is None)
    raise_refusals(
        sorted(f"The queues need {key}, which does not exist. Add it to kueue_manifests." for key in missing)
    )


def rehearse_manifests(layout: Layout, changed: Collection[Key]) -> None:
    """Have the API server and Kueue's webhooks judge the manifests, in a namespace that is sure to exist."""

    def try_out(key: Key) -> None:
        rehearse(layout.cluster, key.resource, layout.manifests[key], key.namespace and "kube-system")

    concurrently(try_out, [key for key in layout.manifests if key in changed])


def wait_for_checks(cluster: Cluster, layout: Layout, record: ClusterRecord, timeout: int) -> None:
    """Wait until the AdmissionChecks are Active, before any queue names them."""
    namespace = record.controller_namespace or "<its namespace>"

    def obstacle() -> str | None:
        for name in sorted(key.name for key in layout.references if key.resource is ADMISSION_CHECK):
            active = condition_of(cluster.get(ADMISSION_CHECK, name), "Active")
            if not active and name not in layout.checks:
                return f"The controller of AdmissionCheck {name} does not answer, so no queue was changed. Start it"
            if not active:
                restart = kubectl_command("rollout", "restart", "deployment", DEPLOYMENT_NAME, "--namespace", namespace)
                return (
                    f"Kueue does not answer for AdmissionCheck {name}, so no queue was changed. It looks for the "
                    f"{PROVISIONING_REQUEST.kind} API only when it starts. Restart it with '{restart}', then run again"
                )
            if active["status"] != "True":
                return f"AdmissionCheck {name} is not Active, so no queue was changed: {active.get('message')}"
        return None

    wait_until("the admission checks to be Active", obstacle, min(timeout, _CHECK_SECONDS))


def adoption_warnings(layout: Layout, found: Mapping[Key, JSON | None]) -> Iterator[str]:
    """Name what is adopted, and where a queue differs from its entry, against which shapes are checked."""
    if taken := [str(key) for key, live in found.items() if live and not is_ours(live) and is_adopted(live)]:
        yield f"Adopting {some_of(taken)}, which someone else created. From now on the inventory manages that."
    flavors = [
        flavor
        for name, queue in layout.wanted.items()
        for flavor in queue.flavors
        if layout.is_adopted(name, flavor.name)
    ]
    live = layout.cluster.get_many(RESOURCE_FLAVOR, {flavor.name for flavor in flavors})
    for flavor in flavors:
        given = {key: value for key, value in flavor.spec.items() if value}
        if not satisfies(dig(live, flavor.name, "spec", default={}), given):
            yield (
                f"ResourceFlavor {flavor.name} came with an adopted queue, and stays as its makers left it. "
                "kueue_queues describes other nodes for it: correct that, since shapes are checked against it."
            )
    for name, declared in layout.declared.queues.items():
        queue = layout.wanted[layout.declared.names.cluster_queue(name)]
        if len(queue.groups) > len(declared.groups):
            yield (
                f"ClusterQueue {queue.name} keeps its {len(queue.groups)} resource groups. Write them as "
                f"kueue_queues.{name}.resource_groups, since shapes are checked against that."
            )


def _published_names(layout: Layout, published: PublishedQueues) -> Iterator[str]:
    yield from (published.flavor, *published.priority_classes.values(), *published.cluster_queues.values())
    for name in layout.live.keys() & published.cluster_queues.values():
        yield from ClusterQueue.from_json(layout.live[name]).references


def _fixed_field_faults(layout: Layout, found: Mapping[Key, JSON | None]) -> Iterator[str]:
    written = {name: ClusterQueue.from_json(each) for name, each in layout.declared.manifests_of(CLUSTER_QUEUE).items()}
    for name, queue in layout.live.items():
        yield from queue_change_faults(written.get(name) or layout.wanted[name], ClusterQueue.from_json(queue))
    for name, flavor in layout.flavors.items():
        yield from flavor_change_faults(flavor, found[Key(RESOURCE_FLAVOR, name)], found.get(Key(TOPOLOGY, name)))
    for name, check in layout.checks.items():
        yield from check_change_faults(check, found.get(Key(ADMISSION_CHECK, name)))
