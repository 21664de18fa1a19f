"""The rules for one deployment's variables. Each applies only if the run needs the variables that it reads."""

from collections.abc import Callable, Iterable, Iterator

from ..._base.errors import collecting
from ..._base.names import name_faults
from ..._changes.telemetry.scraping import wanted_telemetry
from ..._inventory.controller.promises import acknowledgement_faults
from ..._inventory.controller.spec import controller_faults
from ..._inventory.declaration import Declaration
from ..._inventory.namespaces import parse_namespaces
from ..._inventory.projects import project_settings_faults
from ..._inventory.queues.budgets import parse_account_limits
from ..._inventory.settings import PREFIX, Settings
from ..._inventory.shapes import check_shapes
from ..._live.controller.memory import memory_faults
from ..._records.names import is_system_namespace, label_domain_faults, name_prefix_faults, namespace_prefix_faults


def _at_least_one(variable: str, value: int) -> list[str]:
    return [] if value >= 1 else [f"{variable} is {value}. Use 1 or more."]


def _deployment_faults(variable: str, value: str) -> list[str]:
    if is_system_namespace(value):
        return [f"{variable} is {value!r}, a system namespace. Choose another name."]
    return [f"{fault} Its default is the host's name." for fault in name_faults(variable, value)]


_CHECKS: dict[str, Callable[..., Iterable[str]]] = {
    "deployment": _deployment_faults,
    "namespace_prefix": namespace_prefix_faults,
    "name_prefix": name_prefix_faults,
    "label_domain": label_domain_faults,
    "local_queue": name_faults,
    "acknowledge_broken_promises": acknowledgement_faults,
    "recover_memory": memory_faults,
    "canary_timeout": _at_least_one,
    "controller_lease_seconds": _at_least_one,
    "controller_timeout": _at_least_one,
    "max_outstanding_jobs_per_user": _at_least_one,
    "request_timeout": _at_least_one,
    "rollout_batch_size": _at_least_one,
    "status_top": _at_least_one,
}
_PARSERS: dict[str, Callable[..., object]] = {"account_limits": parse_account_limits, "namespaces": parse_namespaces}
_FOR_OWNERS = (
    "enabled",
    "controller_external",
    "queues",
    "cohorts",
    "priority_classes",
    "manifests",
    "telemetry_datadog",
    "telemetry_prometheus",
)


def settings_faults(settings: Settings) -> list[str]:
    faults: list[str] = []
    for name, value in sorted(vars(settings).items()):
        with collecting(faults):
            if name in _CHECKS:
                faults += _CHECKS[name](PREFIX + name, value)
            elif name in _PARSERS:
                _PARSERS[name](value, PREFIX + name)
    faults += _ownership_faults(settings)

    budgets = None
    # The controller role reads the budgets too, but can do without.
    needs_budgets = settings.has("shapes") and settings.manages_kueue
    if settings.has("queues") and settings.cluster_owner:
        with collecting(faults):
            declared = Declaration.parse(vars(settings), PREFIX)
            budgets = declared.all_queues
            if needs_budgets:
                declared.require_queue()
    if settings.has("shapes"):
        with collecting(faults):
            check_shapes(budgets if settings.has_default_charges else None, settings.shapes, "kueue_shapes")
    if settings.has("chart_ref") and settings.enabled and not settings.controller_external:
        faults += controller_faults(settings, settings.chart_version)
    if settings.has("projects"):
        faults += project_settings_faults(settings)
    if settings.has("telemetry_datadog"):
        with collecting(faults):
            wanted_telemetry(settings)
    return [*dict.fromkeys(faults)]


def _ownership_faults(settings: Settings) -> Iterator[str]:
    if settings.has("canary_outage_drill") and settings.canary_outage_drill and settings.controller_external:
        yield "kueue_canary_outage_drill would stop someone else's controller. Set it to false."
    if settings.has("cluster_owner") and not settings.cluster_owner:
        for name in filter(vars(settings).get, _FOR_OWNERS):
            yield (
                f"{PREFIX}{name} is set on {settings.deployment}, but kueue_cluster_owner is false. "
                "Set it only on the one deployment that owns the cluster."
            )
    if settings.has("chart_ref") and settings.enabled and settings.controller_namespace == settings.deployment:
        yield (
            f"kueue_controller_namespace is {settings.deployment!r}, which holds this deployment's runner releases. "
            "A janitor would remove Kueue from it. Choose another namespace, such as kueue-system."
        )
