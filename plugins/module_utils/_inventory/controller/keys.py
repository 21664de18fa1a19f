"""Which feature gates, configuration keys and chart values can change without any effect on work.

A key that is in no table here has no rule, so the review takes its effect to be undetermined.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator

from ..._base.objects import JSON, fingerprint
from .spec import MARK

HARMLESS_CONFIG = (
    *("clientConnection", "controller", "health", "internalCertManagement", "metrics", "pprofBindAddress", "tls"),
    *("visibilityServer", "webhook", "integrations.labelKeysToCopy"),
    # Any other change to the election could leave two schedulers at work.
    *(f"leaderElection.{key}" for key in ("leaseDuration", "renewDeadline", "retryPeriod")),
    "objectRetentionPolicies.workloads.afterFinished",
)
HARMLESS_GATES = (
    *("CustomMetricLabels", "LocalQueueMetrics", "MetricForWorkloadCreationLatency", "MetricsForCohorts"),
    *("SparkApplicationIntegration", "TLSOptions", "UnadmittedWorkloadsExplicitStatus"),
    *("UnadmittedWorkloadsObservability", "VisibilityOnDemand"),
)
# The collection sets these from variables of their own.
_OWN_VALUES = (
    *(MARK, "managerConfig"),
    *(f"controllerManager.{key}" for key in ("featureGates", "nodeSelector", "podDisruptionBudget", "replicas")),
    *(f"controllerManager.{key}" for key in ("strategy", "tolerations")),
    *(f"controllerManager.manager.{key}" for key in ("image.repository", "priorityClassName", "resources")),
)
_HARMLESS_VALUES = (
    *_OWN_VALUES,
    *("certManager", "enableCertManager", "enableKueueViz", "enablePrometheus", "enableVisibilityAPF"),
    *("enableVisibilityAuthReaderRoleBinding", "kubernetesClusterDomain", "kueueViz", "metrics", "metricsService"),
    "serviceAccount.annotations",
    *(f"controllerManager.{key}" for key in ("affinity", "dnsPolicy", "hostNetwork", "imagePullSecrets")),
    *(f"controllerManager.{key}" for key in ("livenessProbe", "readinessProbe", "topologySpreadConstraints")),
    *(f"controllerManager.manager.{key}" for key in ("containerSecurityContext", "image.pullPolicy", "logLevel")),
    *(f"controllerManager.manager.{key}" for key in ("podAnnotations", "podSecurityContext")),
)


def settings_beside(document: JSON, known: Collection[str], parent: str = "") -> Iterator[tuple[str, object]]:
    """Yield the dotted name and the value of each setting that is not at or under a known name."""
    for key, value in document.items():
        name = f"{parent}{key}"
        if name in known or value is None:
            continue
        if isinstance(value, dict) and any(each.startswith(f"{name}.") for each in known):
            yield from settings_beside(value, known, f"{name}.")
        else:
            yield name, value


def added_values(values: JSON) -> list[str]:
    """Name the chart values that only kueue_controller_values can have set."""
    return sorted(name for name, _value in settings_beside(values, _OWN_VALUES))


def unruled_values(values: JSON) -> dict[str, str]:
    """Fingerprint each chart value that is not known to be harmless. The values themselves may be secret."""
    return {name: fingerprint(value) for name, value in settings_beside(values, _HARMLESS_VALUES)}
