"""What the cluster must be and have before the queues can be written."""

from collections.abc import Iterator, Mapping

from ..._base.errors import Refused, raise_refusals, some_of
from ..._base.names import is_ours
from ..._base.objects import JSON, condition_of, has_condition, is_terminating
from ..._base.patches import satisfies
from ..._base.resources import ADMISSION_CHECK, CLUSTER_QUEUE, PROVISIONING_REQUEST, RESOURCE_FLAVOR, TOPOLOGY
from ..._kube import Cluster, wait_until
from ..._kueue.chart import DEPLOYMENT_NAME
from ..._kueue.cluster_queue import ClusterQueue
from ..._kueue.flavors import Flavor
from ..._site.controller.configuration import read_live_kueue
from ..._site.controller.requirements import needed_gates, too_old_fault
from ..._site.queues.layout import Key, Layout
from ..._site.records import ClusterRecord, PublishedQueues
from .rules import check_change_faults, flavor_change_faults, queue_change_faults

# A controller that knows of a check marks it within a second.
_CHECK_SECONDS = 30


def require_manageable(
    layout: Layout, found: Mapping[Key, JSON | None], published: PublishedQueues | None, *, adopt: bool
) -> None:
    present = {key: live for key, live in found.items() if live}
    present |= {Key(CLUSTER_QUEUE, name): live for name, live in layout.live.items()}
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


def require_gates(cluster: Cluster, partitions: Mapping[str, ClusterQueue], record: ClusterRecord) -> None:
    """With its gate off Kueue stores a field and ignores it, and concurrent admission could never be taken back."""
    needed = needed_gates(partitions, "kueue_queues")
    if not needed:
        return
    live = read_live_kueue(cluster)
    is_ours_to_change = record.controller and not record.controller.external
    fix = "Run gatehouse.kueue.rollout, which turns it on." if is_ours_to_change else "Have its owners turn it on."
    raise_refusals(
        [
            too_old_fault(asker, gate, live.version, "Upgrade Kueue")
            or f"{asker} needs Kueue's feature gate {gate}, which is off. {fix}"
            for gate, asker in needed.items()
            if not live.has_gate(gate) or not live.version.knows(gate)
        ]
    )


def require_check_controllers(cluster: Cluster, layout: Layout) -> None:
    """One check that is not Active stops its whole queue, on every flavor."""
    provisioning = [name for name, check in layout.checks.items() if check.provisioning]
    if provisioning and not cluster.serves(PROVISIONING_REQUEST):
        raise Refused(
            f"AdmissionCheck {some_of(provisioning)} needs the API {PROVISIONING_REQUEST.api_version} "
            f"{PROVISIONING_REQUEST.kind}, which this cluster does not serve. Install the Cluster Autoscaler with "
            "that API, and restart Kueue if it runs already: it looks for the API only when it starts."
        )
    others = [name for name, check in layout.checks.items() if not check.controller]
    live = cluster.get_many(ADMISSION_CHECK, others)
    raise_refusals(
        [
            f"AdmissionCheck {name} {'is not Active' if name in live else 'does not exist'}, and would stop its queue. "
            "Install and start its controller first. For a provisioning check, add 'provisioning: {}' in kueue_queues."
            for name in others
            if not has_condition(live.get(name), "Active")
        ]
    )


def wait_for_checks(cluster: Cluster, layout: Layout, record: ClusterRecord, timeout: int) -> None:
    """Before any queue names them."""
    namespace = record.controller_namespace or "<its namespace>"

    def obstacle() -> str | None:
        for name in layout.checks:
            active = condition_of(cluster.get(ADMISSION_CHECK, name), "Active")
            if not active:
                return (
                    f"Kueue does not answer for AdmissionCheck {name}, so no queue was changed. It looks for the "
                    f"{PROVISIONING_REQUEST.kind} API only when it starts. Restart it with 'kubectl rollout restart "
                    f"deployment {DEPLOYMENT_NAME} --namespace {namespace}', then run again"
                )
            if active["status"] != "True":
                return f"AdmissionCheck {name} is not Active, so no queue was changed: {active.get('message')}"
        return None

    wait_until("the admission checks to be Active", obstacle, min(timeout, _CHECK_SECONDS))


def adopted_flavor_warnings(layout: Layout, live: Mapping[str, Flavor]) -> Iterator[str]:
    for name, flavor in ((name, flavor) for name, queue in layout.wanted.items() for flavor in queue.flavors):
        given = {key: value for key, value in flavor.spec.items() if value}
        if layout.is_adopted(name, flavor.name) and not satisfies(live.get(flavor.name, Flavor("")).spec, given):
            yield (
                f"ResourceFlavor {flavor.name} came with an adopted queue, and stays as its makers left it. "
                "kueue_queues describes other nodes for it: correct that, since shapes are checked against it."
            )


def _published_names(layout: Layout, published: PublishedQueues) -> Iterator[str]:
    yield from (published.flavor, *published.priority_classes.values(), *published.cluster_queues.values())
    for name in layout.live.keys() & published.cluster_queues.values():
        yield from ClusterQueue.from_json(layout.live[name]).references


def _fixed_field_faults(layout: Layout, found: Mapping[Key, JSON | None]) -> Iterator[str]:
    for name, queue in layout.live.items():
        yield from queue_change_faults(layout.wanted[name], ClusterQueue.from_json(queue))
    for name, flavor in layout.flavors.items():
        yield from flavor_change_faults(flavor, found[Key(RESOURCE_FLAVOR, name)], found.get(Key(TOPOLOGY, name)))
    for name, check in layout.checks.items():
        yield from check_change_faults(check, found.get(Key(ADMISSION_CHECK, name)))
