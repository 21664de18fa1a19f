"""What the operator asks of the controller, checked, and turned into chart values and Kueue's configuration."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ..._base.amounts import amounts_faults, as_strings, read_amounts
from ..._base.checks import as_boolean, did_you_mean, nearest, record, shown
from ..._base.errors import collecting, raise_faults
from ..._base.names import as_label_value, name_faults
from ..._base.objects import JSON, dig, merged
from ..._kueue.kinds import parse_integrations
from ..._kueue.versions import (
    DEFAULT_CHART_VERSION,
    MINORS_OF_GATE,
    NO_PODS_READY_GATE,
    PODS_READY_WARNING,
    KueueVersion,
)
from ..names import QueueNames, is_system_namespace, name_prefix_faults
from .features import Features

# The chart ignores this key. It tells our release from anyone else's, even after the records are lost.
MARK = "gatehouseKueue"
_MARK_VERSION = 1


_RESOURCES = {"requests": {"cpu": "500m", "memory": "1536Mi"}, "limits": {"cpu": "2", "memory": "2Gi"}}
_BASE_CONFIG: JSON = {
    "apiVersion": "config.kueue.x-k8s.io/v1beta2",
    "kind": "Configuration",
    "health": {"healthProbeBindAddress": ":8081"},
    "metrics": {"bindAddress": ":8443", "enableClusterQueueResources": True},
    "webhook": {"port": 9443},
    "leaderElection": {"leaderElect": True, "resourceName": "c1f6bfd2.kueue.x-k8s.io"},
    "clientConnection": {"qps": 300, "burst": 500},
    "controller": {
        # Ten minutes. A new controller exits if it has not read every Workload by then, and two can be too few.
        "cacheSyncTimeout": 600 * 10**9,
        "groupKindConcurrency": {
            "Job.batch": 5,
            "Pod": 5,
            "Workload.kueue.x-k8s.io": 10,
            "LocalQueue.kueue.x-k8s.io": 5,
            "ClusterQueue.kueue.x-k8s.io": 5,
            "ResourceFlavor.kueue.x-k8s.io": 1,
        },
    },
    "manageJobsWithoutQueueName": False,
}
_CONFIG_KEYS = (
    *_BASE_CONFIG,
    *("admissionFairSharing", "fairSharing", "featureGates", "integrations", "internalCertManagement"),
    *("managedJobsNamespaceSelector", "multiKueue", "namespace", "objectRetentionPolicies", "pprofBindAddress"),
    *("resources", "tls", "visibilityServer", "waitForPodsReady"),
)
# The chart has no schema, so Helm takes any key in silence.
_CHART_KEYS = {
    (): (
        *("certManager", "controllerManager", "enableCertManager", "enableKueueViz", "enableMutatingAdmissionPolicy"),
        *("enablePrometheus", "enableVisibilityAPF", "enableVisibilityAuthReaderRoleBinding", "kueueViz", "metrics"),
        *("kubernetesClusterDomain", "metricsService", "mutatingWebhook", "serviceAccount", "webhookService"),
    ),
    ("controllerManager",): (
        *("dnsPolicy", "hostNetwork", "imagePullSecrets", "livenessProbe", "manager", "nodeSelector"),
        *("podDisruptionBudget", "readinessProbe", "strategy", "tolerations", "topologySpreadConstraints"),
    ),
}
_KEEPS_INSTALLING_HARMLESS = "it is what keeps Kueue out of namespaces that are not enrolled"
_RESERVED_CONFIG = {
    ("apiVersion",): "only v1beta2 is supported",
    ("namespace",): "set {p}controller_namespace",
    ("featureGates",): "set {p}controller_feature_gates",
    ("integrations", "frameworks"): "set {p}integrations",
    ("manageJobsWithoutQueueName",): "work that names no queue must stay unmanaged",
    ("managedJobsNamespaceSelector",): _KEEPS_INSTALLING_HARMLESS,
}
_RESERVED_VALUES = {
    (MARK,): "it marks the release as this collection's",
    ("nameOverride",): "the chart's objects are found by their usual names",
    ("fullnameOverride",): "the chart's objects are found by their usual names",
    ("managerConfig",): "set {p}controller_config",
    ("controllerManager", "featureGates"): "set {p}controller_feature_gates",
    ("controllerManager", "replicas"): "set {p}controller_replicas",
}


@dataclass(frozen=True)
class ControllerSpec:
    chart_ref: str
    version: KueueVersion
    namespace: str
    names: QueueNames
    frameworks: list[str]
    config: JSON
    values_without_config: JSON
    warnings: list[str]

    @property
    def replicas(self) -> int:
        return int(self.values_without_config["controllerManager"]["replicas"])


def controller_faults(given: Mapping[str, Any], prefix: str) -> list[str]:
    """`prefix` goes before each name in messages. Without a chart version, the feature gates cannot be judged yet."""
    faults = [*_plain_faults(given, prefix), *_config_faults(given, prefix)]
    with collecting(faults):
        parse_integrations(given["integrations"], f"{prefix}integrations")
    features, gates = Features([], {}), given["controller_feature_gates"]
    with collecting(faults):
        features = Features.of(given, prefix)
    faults += features.conflicts(gates, f"{prefix}controller_feature_gates")
    if given["chart_version"]:
        with collecting(faults):
            version = KueueVersion.parse(given["chart_version"], f"{prefix}chart_version")
            faults += _gate_faults(gates, version, f"{prefix}controller_feature_gates")
            faults += features.version_faults(version, prefix)
    return faults


def parse_controller_spec(
    given: Mapping[str, Any], prefix: str, installed_version: str | None = None
) -> ControllerSpec:
    """The collection's default version is for new clusters only, so that a newer default upgrades nothing."""
    given = {**given, "chart_version": given["chart_version"] or installed_version or DEFAULT_CHART_VERSION}
    raise_faults(controller_faults(given, prefix))
    features = Features.of(given, prefix)
    frameworks = parse_integrations([*given["integrations"], *features.kinds], f"{prefix}integrations")
    version = KueueVersion.parse(given["chart_version"], f"{prefix}chart_version")
    names = QueueNames(given["name_prefix"])
    enforced = {
        "managedJobsNamespaceSelector": {"matchLabels": {names.managed_label: "true"}},
        "integrations": {"frameworks": frameworks},
    }
    config = merged(merged(_BASE_CONFIG, given["controller_config"]), enforced)
    gates = {gate: bool(as_boolean(on)) for gate, on in given["controller_feature_gates"].items()}
    gates |= features.gates_to_set(version)
    if "waitForPodsReady" not in config and version.waits_for_pods_ready(config, {}):
        gates = {NO_PODS_READY_GATE: True} | gates
    return ControllerSpec(
        chart_ref=given["chart_ref"],
        version=version,
        namespace=given["controller_namespace"],
        names=names,
        frameworks=frameworks,
        config=config,
        values_without_config=_values(given, gates),
        warnings=[*_warnings(config, gates, version, prefix), *_unknown_values(given["controller_values"], prefix)],
    )


def charges_plainly(given: Mapping[str, Any]) -> bool:
    """If the configuration changes what Kueue charges, only `validate` can hold shapes against budgets."""
    is_ours = "controller_config" in given and not given["controller_external"]
    return is_ours and "resources" not in given["controller_config"]


def _values(given: Mapping[str, Any], gates: dict[str, bool]) -> JSON:
    manager = {
        "resources": _resources(given["controller_resources"]),
        "image": {"repository": given["controller_image_repository"]} if given["controller_image_repository"] else None,
        "priorityClassName": given["controller_priority_class"] or None,
    }
    controller = {
        "replicas": given["controller_replicas"],
        "featureGates": [{"name": gate, "enabled": on} for gate, on in sorted(gates.items())],
        "podDisruptionBudget": {"enabled": given["controller_disruption_budget"], "minAvailable": 1},
        "nodeSelector": {key: as_label_value(value) for key, value in given["controller_node_selector"].items()}
        or None,
        "tolerations": given["controller_tolerations"] or None,
        "manager": manager,
    }
    if dig(given["controller_values"], "controllerManager", "hostNetwork"):
        # A surge Pod could not bind the host's ports while the old one runs.
        controller["strategy"] = {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}
    ours = merged({}, {MARK: {"version": _MARK_VERSION}, "controllerManager": controller})
    return merged(ours, given["controller_values"])


def _resources(given: JSON) -> JSON:
    resources = merged(_RESOURCES, given)
    return {part: as_strings(read_amounts(resources[part])) for part in resources}


def _plain_faults(given: Mapping[str, Any], prefix: str) -> Iterator[str]:
    namespace, replicas = given["controller_namespace"], given["controller_replicas"]
    yield from name_prefix_faults(f"{prefix}name_prefix", given["name_prefix"])
    yield from name_faults(f"{prefix}controller_namespace", namespace)
    if is_system_namespace(namespace):
        yield f"{prefix}controller_namespace is {namespace!r}. Give Kueue a namespace of its own, such as kueue-system."
    if not given["chart_ref"].strip() or given["chart_ref"].startswith("-") or "'" in given["chart_ref"]:
        yield f"{prefix}chart_ref is {given['chart_ref']!r}. Give a chart's address or path, without quotes in it."
    if replicas < 1:
        yield f"{prefix}controller_replicas is {replicas}. Use 1 or more."
    elif replicas == 1 and given["controller_disruption_budget"]:
        yield (
            f"{prefix}controller_disruption_budget is on with one replica, so its node could never be drained. "
            f"Set {prefix}controller_replicas to 2."
        )
    yield from _resource_faults(given["controller_resources"], f"{prefix}controller_resources")


def _resource_faults(given: JSON, variable: str) -> Iterator[str]:
    if faults := [*record({"requests": amounts_faults, "limits": amounts_faults}, closed=True)(given, variable)]:
        yield from faults
        return
    resources = merged(_RESOURCES, given)
    limits = read_amounts(resources.get("limits", {}))
    for name, request in read_amounts(resources.get("requests", {})).items():
        if name in limits and request > limits[name]:
            yield f"{variable}: the {name} request, {request}, is above the limit, {limits[name]}. Set both."


def _config_faults(given: Mapping[str, Any], prefix: str) -> Iterator[str]:
    config, values = given["controller_config"], given["controller_values"]
    for key in config:
        if key not in _CONFIG_KEYS:
            advice = did_you_mean(key, _CONFIG_KEYS, "Remove it.")
            yield f"{prefix}controller_config.{key} is not a key of Kueue's configuration, and would stop it. {advice}"
    for option, reserved in (("controller_config", _RESERVED_CONFIG), ("controller_values", _RESERVED_VALUES)):
        for path, why in reserved.items():
            if _touches(given[option], path) and dig(given[option], *path, default=()) != dig(_BASE_CONFIG, *path):
                yield f"{prefix}{option}.{'.'.join(path)} cannot be set: {why.format(p=prefix)}."
    if values.get("enableCertManager") and dig(config, "internalCertManagement", "enable"):
        yield (
            f"{prefix}controller_values.enableCertManager and {prefix}controller_config.internalCertManagement "
            "are both on, and would overwrite each other's certificates. Keep one."
        )


def _touches(document: object, path: tuple[str, ...]) -> bool:
    """Whether merging the document would set, remove or replace what is at the path."""
    if not path or not isinstance(document, dict):
        return True
    return path[0] in document and _touches(document[path[0]], path[1:])


def _gate_faults(gates: JSON, version: KueueVersion, variable: str) -> Iterator[str]:
    for gate, value in gates.items():
        minors = MINORS_OF_GATE.get(gate)
        if as_boolean(value) is None:
            yield f"{variable}.{gate} is {shown(value)}. Use true or false."
        elif minors and version.minor not in minors:
            releases = " and ".join(f"0.{minor}" for minor in minors)
            yield f"{variable}.{gate} exists only in Kueue {releases}, and would stop {version.text}. Remove it."
        elif not minors and (nearest(gate, MINORS_OF_GATE) or not version.has_unknown_gates):
            advice = did_you_mean(gate, MINORS_OF_GATE, "Remove it.")
            yield f"{variable}.{gate} is not a feature gate of Kueue {version.text}, and would stop it. {advice}"
        elif gate == "VisibilityOnDemand" and not as_boolean(value):
            yield (
                f"{variable}.{gate} is off. The chart still registers that API, and no namespace could be deleted. "
                "Remove it."
            )


def _warnings(config: JSON, gates: dict[str, bool], version: KueueVersion, prefix: str) -> Iterator[str]:
    if version.waits_for_pods_ready(config, gates):
        yield PODS_READY_WARNING
    for gate in gates.keys() - MINORS_OF_GATE.keys():
        yield f"{prefix}controller_feature_gates.{gate} is newer than this collection, and was not checked."


def _unknown_values(values: JSON, prefix: str) -> Iterator[str]:
    """Only a warning, since a mirror may hold a chart with more keys."""
    for path, known in _CHART_KEYS.items():
        given = dig(values, *path)
        for key in given if isinstance(given, dict) else ():
            if key not in known:
                name, advice = ".".join([*path, key]), did_you_mean(key, known, "")
                yield f"{prefix}controller_values.{name} is not a value of Kueue's chart. {advice}".rstrip()
