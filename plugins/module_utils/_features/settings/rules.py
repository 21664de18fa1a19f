"""The rules for one deployment's variables. Each applies only if the run needs the variables that it reads."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime

from ..._base.errors import collecting
from ..._base.moments import parse_moment
from ..._base.names import name_faults
from ..._base.objects import JSON
from ..._changes.telemetry.scraping import wanted_telemetry
from ..._inventory.controller.promises import acknowledgement_faults
from ..._inventory.controller.spec import controller_faults
from ..._inventory.declaration import Declaration
from ..._inventory.namespaces import parse_namespaces
from ..._inventory.projects import project_settings_faults
from ..._inventory.queues.budgets import parse_account_limits
from ..._inventory.settings import (
    PREFIX,
    AdmissionSettings,
    ControllerSettings,
    OwnerSettings,
    QueueSettings,
    RolloutSettings,
    TelemetrySettings,
    TimekeeperSettings,
)
from ..._inventory.shapes import check_shapes
from ..._inventory.timekeeper import timekeeper_faults
from ..._live.controller.memory import memory_faults
from ..._records.names import is_system_namespace, label_domain_faults, name_prefix_faults, namespace_prefix_faults
from ..._records.users import user_label_faults


def _at_least_one(variable: str, value: int) -> list[str]:
    return [] if value >= 1 else [f"{variable} is {value}. Use 1 or more."]


def _not_negative(variable: str, value: int) -> list[str]:
    return [] if value >= 0 else [f"{variable} is {value}. Use 0 or more."]


def _deployment_faults(variable: str, value: str) -> list[str]:
    if is_system_namespace(value):
        return [f"{variable} is {value!r}, a system namespace. Choose another name."]
    return [f"{fault} Its default is the host's name." for fault in name_faults(variable, value)]


def _parse_plan_at(value: str, variable: str) -> datetime | None:
    return parse_moment(value, variable) if value else None


_CHECKS: dict[str, Callable[..., Iterable[str]]] = {
    "deployment": _deployment_faults,
    "namespace_prefix": namespace_prefix_faults,
    "name_prefix": name_prefix_faults,
    "label_domain": label_domain_faults,
    "user_label": user_label_faults,
    "local_queue": name_faults,
    "acknowledge_broken_promises": acknowledgement_faults,
    "recover_memory": memory_faults,
    "canary_timeout": _at_least_one,
    "controller_lease_seconds": _at_least_one,
    "controller_timeout": _at_least_one,
    "max_outstanding_jobs_per_user": _at_least_one,
    "request_timeout": _at_least_one,
    "rollout_batch_size": _at_least_one,
    "status_changes": _not_negative,
    "status_publish_limit": _at_least_one,
    "status_top": _at_least_one,
}
_PARSERS: dict[str, Callable[..., object]] = {
    "account_limits": parse_account_limits,
    "namespaces": parse_namespaces,
    "plan_at": _parse_plan_at,
}
_FOR_OWNERS = (
    "enabled",
    "controller_external",
    "queues",
    "flavors",
    "cohorts",
    "quota_windows",
    "priority_classes",
    "manifests",
    "telemetry_datadog",
    "telemetry_prometheus",
)


def settings_faults(values: JSON) -> list[str]:
    """All that is wrong with the variables that a run evaluated. Each value has its declared type."""
    faults: list[str] = []
    for name, value in sorted(values.items()):
        with collecting(faults):
            if name in _CHECKS:
                faults += _CHECKS[name](PREFIX + name, value)
            elif name in _PARSERS:
                _PARSERS[name](value, PREFIX + name)
    faults += _ownership_faults(values)
    faults += _queue_faults(values)
    controller = ControllerSettings.if_evaluated(values)
    if controller and controller.enabled and not controller.controller_external:
        faults += controller_faults(controller, controller.chart_version)
    if admission := AdmissionSettings.if_evaluated(values):
        faults += project_settings_faults(admission)
    if timekeeper := TimekeeperSettings.if_evaluated(values):
        faults += timekeeper_faults(timekeeper, PREFIX)
    if telemetry := TelemetrySettings.if_evaluated(values):
        with collecting(faults):
            wanted_telemetry(telemetry)
    return [*dict.fromkeys(faults)]


def _queue_faults(values: JSON) -> list[str]:
    """The faults of the owner's declaration, and of the shapes. The controller role alone can do without a queue."""
    faults: list[str] = []
    owner, queues = OwnerSettings.if_evaluated(values), QueueSettings.if_evaluated(values)
    budgets = None
    if owner and owner.cluster_owner:
        with collecting(faults):
            declared = Declaration.parse(values, PREFIX)
            budgets = declared.all_queues
            if queues and queues.manages_kueue:
                declared.require_queue()
    if queues:
        controller = ControllerSettings.if_evaluated(values)
        with collecting(faults):
            check_shapes(
                budgets if controller and controller.has_default_charges else None, queues.shapes, "kueue_shapes"
            )
    return faults


def _ownership_faults(values: JSON) -> Iterator[str]:
    rollout = RolloutSettings.if_evaluated(values)
    if rollout and rollout.canary_outage_drill and rollout.controller_external:
        yield "kueue_canary_outage_drill would stop someone else's controller. Set it to false."
    if values.get("cluster_owner") is False:
        for name in filter(values.get, _FOR_OWNERS):
            yield (
                f"{PREFIX}{name} is set on {values['deployment']}, but kueue_cluster_owner is false. "
                "Set it only on the one deployment that owns the cluster."
            )
    controller = ControllerSettings.if_evaluated(values)
    if controller and controller.enabled and controller.controller_namespace == controller.deployment:
        yield (
            f"kueue_controller_namespace is {controller.deployment!r}, which holds this deployment's runner releases. "
            "A janitor would remove Kueue from it. Choose another namespace, such as kueue-system."
        )
