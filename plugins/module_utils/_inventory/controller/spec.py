"""What the operator asks of the controller, checked, and turned into chart values and Kueue's configuration."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from ..._base.amounts import amounts_faults, as_strings, exceeding, read_amounts
from ..._base.checks import as_boolean, did_you_mean, record, shown, then
from ..._base.errors import collecting, raise_faults
from ..._base.names import as_label_value, name_faults
from ..._base.objects import JSON, dig, merged
from ..._kueue.kinds import KINDS, JobKind, parse_integrations
from ..._kueue.pods.devices import DRA_GATE, FIRST_DRA_GATE
from ..._kueue.versions import (
    DEFAULT_CHART_VERSION,
    GATED_BY_GATE,
    LATER_CHART_VALUES,
    NO_PODS_READY_GATE,
    PODS_READY_WARNING,
    KueueVersion,
    Trait,
)
from ..._records.names import QueueNames, is_system_namespace, name_prefix_faults
from ..settings import ControllerSettings
from .compatibility import GATE_OF_KIND, chart_value_faults, gate_faults, integration_faults, reserved_resource_faults
from .requirements import Requirements

# The chart ignores this key. It tells our release from anyone else's, even after the records are lost.
MARK = "gatehouseKueue"
_MARK_VERSION = 1


_RESOURCES = {"requests": {"cpu": "500m", "memory": "1536Mi"}, "limits": {"cpu": "2", "memory": "2Gi"}}
BASE_CONFIG: JSON = {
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
    *BASE_CONFIG,
    *("admissionFairSharing", "fairSharing", "featureGates", "integrations", "internalCertManagement"),
    *("managedJobsNamespaceSelector", "multiKueue", "namespace", "objectRetentionPolicies", "pprofBindAddress"),
    *("resources", "tls", "visibilityServer", "waitForPodsReady"),
)
# The chart has no schema, so Helm takes any key in silence.
_CHART_VALUES = (
    *("certManager", "controllerManager", "enableCertManager", "enableKueueViz", "enablePrometheus"),
    *("enableVisibilityAPF", "kubernetesClusterDomain", "kueueViz", "metrics", "metricsService", "mutatingWebhook"),
    *("serviceAccount", "webhookService"),
    *(f"controllerManager.{key}" for key in ("imagePullSecrets", "livenessProbe", "manager", "nodeSelector")),
    *(f"controllerManager.{key}" for key in ("podDisruptionBudget", "readinessProbe", "tolerations")),
    "controllerManager.topologySpreadConstraints",
    *LATER_CHART_VALUES,
)
_KEEPS_INSTALLING_HARMLESS = "it is what keeps Kueue out of namespaces that are not enrolled"
_RESERVED_CONFIG = {
    ("apiVersion",): "only v1beta2 is supported",
    ("namespace",): "set kueue_controller_namespace",
    ("featureGates",): "set kueue_controller_feature_gates",
    ("integrations", "frameworks"): "set kueue_integrations",
    ("manageJobsWithoutQueueName",): "work that names no queue must stay unmanaged",
    ("managedJobsNamespaceSelector",): _KEEPS_INSTALLING_HARMLESS,
}
# The keys of v1beta1 that v1beta2 lacks, each with what to do.
_FORMER_CONFIG = {
    ("waitForPodsReady", "enable"): "Remove it: waitForPodsReady is on whenever it is given",
    ("fairSharing", "enable"): "Remove it: fairSharing is on whenever it is given",
    ("integrations", "podOptions"): "Remove it: Kueue takes the Pods of enrolled namespaces only",
}
_RESERVED_VALUES = {
    (MARK,): "it marks the release as this collection's",
    ("nameOverride",): "the chart's objects are found by their usual names",
    ("fullnameOverride",): "the chart's objects are found by their usual names",
    ("managerConfig",): "set kueue_controller_config",
    ("controllerManager", "featureGates"): "set kueue_controller_feature_gates",
    ("controllerManager", "replicas"): "set kueue_controller_replicas",
}


@dataclass(frozen=True)
class ControllerSpec:
    """The Helm release that the variables ask for: chart, version, values, and Kueue's configuration."""

    chart_ref: str
    version: KueueVersion
    namespace: str
    names: QueueNames
    config: JSON
    values_without_config: JSON
    visibility_api: bool
    warnings: list[str]
    gates: dict[str, bool]
    set_by: dict[str, list[str]]
    """The names of what each controller variable sets. One that is missing, null or empty has no entry."""

    @property
    def replicas(self) -> int:
        return int(self.values_without_config["controllerManager"]["replicas"])


def controller_faults(settings: ControllerSettings, chart_version: str) -> list[str]:
    """All that is wrong with the controller's variables. Some of it depends on the chart version, if there is one."""
    faults = [*_plain_faults(settings), *_config_faults(settings), *_gate_faults(settings)]
    frameworks: list[str] = []
    with collecting(faults):
        frameworks = parse_integrations(settings.wanted_integrations, "kueue_integrations")
    required = Requirements([], {})
    with collecting(faults):
        required = Requirements.of(settings)
    faults += required.conflicts(settings.controller_feature_gates)
    if chart_version:
        with collecting(faults):
            version = KueueVersion.parse(chart_version, "kueue_chart_version")
            faults += gate_faults(_given_gates(settings), version, allow_untested=settings.allow_untested_version)
            faults += integration_faults(frameworks, _given_gates(settings), version)
            faults += chart_value_faults(settings.controller_values, version)
            faults += reserved_resource_faults(settings.controller_config, version)
            faults += required.version_faults(version)
    return faults


def parse_controller_spec(
    settings: ControllerSettings, installed_version: str | None = None, served: Collection[JobKind] = ()
) -> ControllerSpec:
    """Check the variables, and work out the release. `served` are the batch kinds that the cluster has."""
    # The default version is for new clusters only, so that a newer default upgrades nothing.
    chart_version = settings.chart_version or installed_version or DEFAULT_CHART_VERSION
    raise_faults(controller_faults(settings, chart_version))
    required = Requirements.of(settings)
    found = [kind.kind for kind in served if settings.integrations is None]
    found = [kind for kind in found if _given_gates(settings).get(GATE_OF_KIND.get(kind, ""), True)]
    frameworks = parse_integrations([*settings.wanted_integrations, *required.kinds, *found], "kueue_integrations")
    version = KueueVersion.parse(chart_version, "kueue_chart_version")
    names = QueueNames(settings.name_prefix)
    enforced = {
        "managedJobsNamespaceSelector": {"matchLabels": {names.managed_label: "true"}},
        "integrations": {"frameworks": frameworks},
    }
    config = merged(merged(BASE_CONFIG | required.config, settings.controller_config), enforced)
    gates = _given_gates(settings) | required.gates_to_set(version)
    kinds_gates = (GATE_OF_KIND[kind] for kind in found if kind in GATE_OF_KIND)
    gates |= {gate: True for gate in kinds_gates if not version.has_on_by_default(gate)}
    if dig(config, "resources", "deviceClassMappings") and not version.knows(DRA_GATE):
        gates = {FIRST_DRA_GATE: True} | gates
    if "waitForPodsReady" not in config and version.waits_for_pods_ready(config, {}):
        gates = {NO_PODS_READY_GATE: True} | gates
    return ControllerSpec(
        # Through a bastion, only the machine that runs Helm knows what `~` is.
        chart_ref=os.path.expanduser(settings.chart_ref),
        version=version,
        namespace=settings.controller_namespace,
        names=names,
        config=config,
        values_without_config=_values(settings, gates),
        visibility_api=settings.visibility_api,
        warnings=[*_warnings(config, gates, version), *_unknown_values(settings.controller_values)],
        gates=gates,
        set_by={name: sorted(names) for name, names in _set_by(settings, required).items() if names},
    )


def _set_by(settings: ControllerSettings, required: Requirements) -> dict[str, Collection[str]]:
    gated = [KINDS[kind].framework for kind in required.kinds]
    return {
        "controller_config": settings.controller_config,
        "controller_values": settings.controller_values,
        "controller_feature_gates": settings.controller_feature_gates,
        "integrations": parse_integrations(settings.integrations, "kueue_integrations")
        if settings.integrations
        else [],
        "gated_job_kinds": [*gated, GATED_BY_GATE] if gated else [],
    }


def _given_gates(settings: ControllerSettings) -> dict[str, bool]:
    typed = {gate: as_boolean(value) for gate, value in settings.controller_feature_gates.items()}
    return {gate: is_on for gate, is_on in typed.items() if is_on is not None}


def _values(settings: ControllerSettings, gates: dict[str, bool]) -> JSON:
    node_selector = {key: as_label_value(value) for key, value in settings.controller_node_selector.items()}
    manager = {
        "resources": _resources(settings.controller_resources),
        "image": {"repository": settings.controller_image_repository} if settings.controller_image_repository else None,
        "priorityClassName": settings.controller_priority_class or None,
    }
    controller = {
        "replicas": settings.wanted_replicas,
        "featureGates": [{"name": gate, "enabled": on} for gate, on in sorted(gates.items())],
        "podDisruptionBudget": {"enabled": settings.wants_disruption_budget, "minAvailable": 1},
        "nodeSelector": node_selector or None,
        "tolerations": settings.controller_tolerations or None,
        "manager": manager,
    }
    if dig(settings.controller_values, "controllerManager", "hostNetwork"):
        # A surge Pod could not bind the host's ports while the old one runs.
        controller["strategy"] = {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}
    ours = merged({}, {MARK: {"version": _MARK_VERSION}, "controllerManager": controller})
    return merged(ours, settings.controller_values)


def _resources(given: JSON) -> JSON:
    resources = merged(_RESOURCES, given)
    return {part: as_strings(read_amounts(resources[part])) for part in resources}


def _plain_faults(settings: ControllerSettings) -> Iterator[str]:
    namespace, replicas = settings.controller_namespace, settings.wanted_replicas
    yield from name_prefix_faults("kueue_name_prefix", settings.name_prefix)
    yield from name_faults("kueue_controller_namespace", namespace)
    if is_system_namespace(namespace):
        yield f"kueue_controller_namespace is {namespace!r}. Give Kueue a namespace of its own, such as kueue-system."
    if not settings.chart_ref.strip() or settings.chart_ref.startswith("-") or "'" in settings.chart_ref:
        yield f"kueue_chart_ref is {settings.chart_ref!r}. Give a chart's address or path, without quotes in it."
    if replicas < 1:
        yield f"kueue_controller_replicas is {replicas}. Use 1 or more."
    elif replicas == 1 and settings.wants_disruption_budget:
        yield (
            "kueue_controller_disruption_budget is on with one replica, so its node could never be drained. "
            "Set kueue_controller_replicas to 2."
        )
    well_formed = record({"requests": amounts_faults, "limits": amounts_faults}, closed=True)
    yield from then(well_formed, _request_faults)(settings.controller_resources, "kueue_controller_resources")


def _request_faults(given: JSON, variable: str) -> Iterator[str]:
    resources = merged(_RESOURCES, given)
    requests, limits = read_amounts(resources.get("requests")), read_amounts(resources.get("limits"))
    for name in exceeding(requests, limits):
        yield f"{variable}: the {name} request, {requests[name]}, is above the limit, {limits[name]}. Set both."


def _config_faults(settings: ControllerSettings) -> Iterator[str]:
    config, values = settings.controller_config, settings.controller_values
    for key in config:
        if key not in _CONFIG_KEYS:
            advice = did_you_mean(key, _CONFIG_KEYS, "Remove it.")
            yield f"kueue_controller_config.{key} is not a key of Kueue's configuration, and would stop it. {advice}"
    for former, advice in _FORMER_CONFIG.items():
        if dig(config, *former) is not None:
            yield f"kueue_controller_config.{'.'.join(former)} is a key of v1beta1, and would stop Kueue. {advice}."
    for option, given, reserved in (("config", config, _RESERVED_CONFIG), ("values", values, _RESERVED_VALUES)):
        for path, why in reserved.items():
            if _touches(given, path) and dig(given, *path, default=()) != dig(BASE_CONFIG, *path):
                yield f"kueue_controller_{option}.{'.'.join(path)} cannot be set: {why}."
    if values.get("enableCertManager") and dig(config, "internalCertManagement", "enable"):
        yield (
            "kueue_controller_values.enableCertManager and kueue_controller_config.internalCertManagement "
            "are both on, and would overwrite each other's certificates. Keep one."
        )


def _touches(document: object, path: tuple[str, ...]) -> bool:
    """Whether merging the document would set, remove or replace what is at the path."""
    if not path or not isinstance(document, dict):
        return True
    return path[0] in document and _touches(document[path[0]], path[1:])


def _gate_faults(settings: ControllerSettings) -> Iterator[str]:
    variable = "kueue_controller_feature_gates"
    for gate, value in settings.controller_feature_gates.items():
        if as_boolean(value) is None:
            yield f"{variable}.{gate} is {shown(value)}. Use true or false."
        elif gate == "VisibilityOnDemand" and not as_boolean(value) and settings.visibility_api:
            yield (
                f"{variable}.{gate} is off, and kueue_visibility_api is true. Nothing would serve that API, and no "
                "namespace could be deleted. Remove one of them."
            )


def _warnings(config: JSON, gates: dict[str, bool], version: KueueVersion) -> Iterator[str]:
    if version.waits_for_pods_ready(config, gates):
        yield PODS_READY_WARNING
    if version.has(Trait.NEEDS_TRAINER_2_3) and KINDS["TrainJob"].framework in config["integrations"]["frameworks"]:
        yield f"Kueue {version.text} needs Kubeflow Trainer 2.3 or newer for TrainJobs, which was not checked."
    for gate in sorted(gates.keys() - version.gates.keys()):
        yield f"kueue_controller_feature_gates.{gate} is not a known gate of Kueue {version.text}, and was not checked."


def _unknown_values(values: JSON) -> Iterator[str]:
    """Warn of values that Kueue's chart lacks. They are no fault, since a mirror may hold a chart with more keys."""
    for path in ((), ("controllerManager",)):
        known = [name.split(".")[-1] for name in _CHART_VALUES if (*name.split(".")[:-1],) == path]
        given = dig(values, *path)
        for key in given if isinstance(given, dict) else ():
            if key not in known:
                name, advice = ".".join([*path, key]), did_you_mean(key, known, "")
                yield f"kueue_controller_values.{name} is not a value of Kueue's chart. {advice}".rstrip()
