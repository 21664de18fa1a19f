"""Tie what a sandbox's containers can use to what they are charged.

Kueue charges requests, while a container may use all that its limits allow. Left alone, a token request with a large
limit, or with none, would take a node for next to no quota.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ..._base.amounts import Amounts, as_strings, read_amounts
from ..._base.checks import shown
from ..._base.objects import JSON, dig, merged, name_of
from ..._base.quantity import ZERO
from ..._base.text import amounts_text
from ..._kueue.kinds import STATEFUL_SET
from ..._kueue.pods.pod_spec import Resources
from .rules import SERVICE_LABEL

DEFAULT_LIMIT_RATIO = 20

# What the standard chart gives a service, and its DNS sidecar.
_SERVICE_REQUESTS = {"cpu": "500m", "memory": "2Gi"}
_SIDECAR_REQUESTS = {"cpu": "100m", "memory": "128Mi"}


def with_bounded_resources(stateful_set: JSON, ratio: int) -> JSON:
    """Give each container the CPU and memory requests and limits that it lacks. What it states stays."""
    pod = stateful_set["spec"]["template"]["spec"]
    service, *sidecars = pod["containers"]
    service = _bounded(service, read_amounts(_SERVICE_REQUESTS), ratio)
    sidecars = [_bounded(sidecar, read_amounts(_SIDECAR_REQUESTS), ratio) for sidecar in sidecars]
    # An init container runs before the service, so the service's size adds nothing to the charge.
    service_size = {name: _resources_of(service).requests[name] for name in _SERVICE_REQUESTS}
    initial = [_bounded(container, service_size, ratio) for container in dig(pod, "initContainers", default=())]
    containers = {"containers": [service, *sidecars], "initContainers": initial or None}
    return merged(stateful_set, {"spec": {"template": {"spec": containers}}})


def undercharge_faults(stateful_set: JSON, ratio: int) -> Iterator[str]:
    """Refuse containers that may use far more than they are charged, in the result of `with_bounded_resources`."""
    pod = stateful_set["spec"]["template"]["spec"]
    for container in (*dig(pod, "initContainers", default=()), *pod["containers"]):
        subject = f"StatefulSet {name_of(stateful_set)}: container {shown(container.get('name'))}"
        resources = _resources_of(container)
        for name, limit in resources.limits.items():
            request = resources.requests[name]
            if name in _SERVICE_REQUESTS and request == ZERO:
                yield f"{subject} requests no {name}, so the quota would not see it. Request what it needs."
            elif limit > request * ratio:
                yield (
                    f"{subject} is charged {request} of {name} but may use {limit}, over {ratio} times as much. "
                    "Raise the request or lower the limit."
                )


def _bounded(container: JSON, default_requests: Amounts, ratio: int) -> JSON:
    stated = _resources_of(container)
    requests = default_requests | stated.limits | stated.requests
    limits = {name: requests[name] * ratio for name in default_requests} | stated.limits
    return merged(container, {"resources": {"requests": as_strings(requests), "limits": as_strings(limits)}})


def _resources_of(container: JSON) -> Resources:
    return Resources.from_json(container.get("resources"))


def added_resources(rendered: Iterable[object], installed: Iterable[JSON]) -> list[JSON]:
    """List the requests and limits that `with_bounded_resources` added, for each container that it changed."""

    def containers(objects: Iterable[object]) -> dict[tuple[str, str], JSON]:
        return {
            (dig(obj, "metadata", "labels", SERVICE_LABEL), container.get("name")): container
            for obj in objects
            if dig(obj, "kind") == STATEFUL_SET.kind
            for part in ("initContainers", "containers")
            for container in dig(obj, "spec", "template", "spec", part, default=())
        }

    stated, found = containers(rendered), []
    for (service, name), container in containers(installed).items():
        before, after = (dig(each, "resources", default={}) for each in (stated[service, name], container))
        # Kubernetes itself takes a lone limit for the request.
        known = {"requests": {*dig(before, "requests", default=()), *dig(before, "limits", default=())}}
        known["limits"] = {*dig(before, "limits", default=())}
        added = {
            part: {key: each for key, each in dig(after, part, default={}).items() if key not in known[part]}
            for part in known
        }
        if any(added.values()):
            found.append({"service": service, "container": name, **added})
    return found


def added_text(added: JSON) -> str:
    gains = [f"{part} of {amounts_text(added[part])}" for part in ("requests", "limits") if added[part]]
    return (
        f"Container {added['container']} of service {added['service']} was given {' and '.join(gains)}, since the "
        "quota has to see what it can use. State them in its resources to choose others."
    )
