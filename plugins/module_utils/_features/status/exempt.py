"""What the services that are exempt from the quota use."""

from __future__ import annotations

from ..._base.amounts import Amounts, as_strings, total
from ..._base.objects import JSON, dig
from ..._kueue.jobs import GenericJob
from ..._kueue.kinds import POD
from ..._kueue.labels import KUEUE_MANAGED_LABEL
from ..._kueue.pods.charge import pod_charge
from ..._kueue.pods.pod_spec import PodSpec
from ..._site.namespaces import EXEMPT
from ..._site.work.snapshot import Snapshot


def exempt_services(snapshot: Snapshot) -> list[JSON]:
    """For each namespace that exempts its services, the requests of their Pods that have a node."""
    exempting = {name: each for name, each in snapshot.namespace_info.items() if each.services == EXEMPT}
    charges: dict[str, list[Amounts]] = {name: [] for name in sorted(exempting)}
    for raw in snapshot.cluster.list_in(POD, exempting, {KUEUE_MANAGED_LABEL: False}):
        pod = GenericJob.of(POD, raw)
        if exempting[pod.namespace].exempts(pod) and dig(raw, "spec", "nodeName") and not POD.ending(raw):
            charges[pod.namespace].append(pod_charge(PodSpec.from_json(raw["spec"]), snapshot.rules))
    return [
        {"namespace": name, "pods": len(pods), "requests": as_strings(total(pods))} for name, pods in charges.items()
    ]
