"""The node labels that Karpenter knows. It makes no node for a Pod that needs any other, unless the NodePool has it.

The names are those of `WellKnownLabels` in Karpenter and in its providers. EKS Auto Mode's come from its manual.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from ..._base.names import HOSTNAME_LABEL
from ..._base.objects import JSON
from .placement import Requirement, label_requirements

POOL_LABEL = "karpenter.sh/nodepool"


class Provider(NamedTuple):
    """What a cloud's provider adds to Karpenter."""

    labels: frozenset[str]
    prefixes: tuple[str, ...]
    """The prefixes of labels that its releases add. Such a label outside `labels` may be newer, or misspelt."""

    def may_know(self, label: str) -> bool:
        return label in _EVERYWHERE or label in self.labels or label.startswith(self.prefixes)


def _under(prefix: str, names: str) -> frozenset[str]:
    return frozenset(prefix + name for name in names.split())


_EVERYWHERE = (
    _under("karpenter.sh/", "nodepool capacity-type")
    | _under("kubernetes.io/", "arch os")
    | _under("node.kubernetes.io/", "instance-type windows-build")
    | _under("topology.kubernetes.io/", "region zone")
)
_OLDER_NAMES = {
    "beta.kubernetes.io/arch": "kubernetes.io/arch",
    "beta.kubernetes.io/os": "kubernetes.io/os",
    "beta.kubernetes.io/instance-type": "node.kubernetes.io/instance-type",
    "failure-domain.beta.kubernetes.io/region": "topology.kubernetes.io/region",
    "failure-domain.beta.kubernetes.io/zone": "topology.kubernetes.io/zone",
}
_EC2_TRAITS = """
    accelerator-count accelerator-manufacturer accelerator-name category cpu cpu-manufacturer
    cpu-sustained-clock-speed-mhz ebs-bandwidth encryption-in-transit-supported family generation gpu-count
    gpu-manufacturer gpu-memory gpu-name hypervisor local-nvme memory network-bandwidth size
"""
_AWS = Provider(
    _under("karpenter.k8s.aws/instance-", f"{_EC2_TRAITS} capability-flex tenancy")
    | _under("karpenter.k8s.aws/capacity-reservation-", "id interruptible type")
    | _under("karpenter.k8s.aws/placement-group-", "id partition")
    | {"topology.k8s.aws/zone-id"},
    # Only the newest releases know nvidia.com/gpu.present. The EBS driver's zone label is another name for the zone.
    ("karpenter.k8s.aws/", "nvidia.com/gpu.present", "topology.ebs.csi.aws.com/zone"),
)
_EKS_AUTO_MODE = Provider(
    _under("eks.amazonaws.com/instance-", _EC2_TRAITS) | {"eks.amazonaws.com/compute-type"},
    ("eks.amazonaws.com/instance-", "eks.amazonaws.com/capacity-", "eks.amazonaws.com/placement-", "topology."),
)
_AZURE = Provider(
    _under("karpenter.azure.com/sku-", "cpu family gpu-count gpu-manufacturer gpu-name memory name series version")
    | _under("karpenter.azure.com/sku-", "networking-accelerated storage-ephemeralos-maxsize storage-premium-capable")
    | _under("kubernetes.azure.com/", "cluster fips_enabled mode os-sku priority scalesetpriority sku-cpu sku-memory")
    | {"karpenter.azure.com/placement-scope"},
    ("karpenter.azure.com/", "kubernetes.azure.com/", "topology."),
)
_PROVIDERS = {"karpenter.k8s.aws": _AWS, "eks.amazonaws.com": _EKS_AUTO_MODE, "karpenter.azure.com": _AZURE}
_UNNAMED = Provider(
    frozenset(label for each in _PROVIDERS.values() for label in each.labels),
    tuple(prefix for each in _PROVIDERS.values() for prefix in each.prefixes),
)
_UNKNOWN = Provider(frozenset(), ("",))


def provider_of(node_class: JSON) -> Provider:
    """The provider behind a NodePool's `nodeClassRef`. In v1beta1 that need not name one."""
    group = _group_of(node_class)
    return _PROVIDERS.get(group, _UNKNOWN) if group else _UNNAMED


def added_requirements(pool: str, node_class: JSON) -> Iterator[Requirement]:
    """The labels that Karpenter gives every node of a pool."""
    yield from label_requirements(
        {
            POOL_LABEL: pool,
            "karpenter.sh/initialized": "true",
            "karpenter.sh/registered": "true",
            HOSTNAME_LABEL: "a name that nobody knows yet",
        }
    )
    if (group := _group_of(node_class)) and node_class.get("kind"):
        yield Requirement(f"{group}/{node_class['kind'].lower()}", "In", (node_class.get("name", ""),))


def by_current_name(requirement: Requirement) -> Requirement:
    """Replace a deprecated label in a requirement with its successor, as Karpenter does."""
    return replace(requirement, key=_OLDER_NAMES.get(requirement.key, requirement.key))


def _group_of(node_class: JSON) -> str:
    return str(node_class.get("group") or node_class.get("apiVersion", "").partition("/")[0])
