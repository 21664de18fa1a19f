"""The rules for one deployment's variables. Each applies only if the run needs the variables that it reads."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from ...._base.errors import collecting
from ...._base.names import name_faults
from ...._base.objects import JSON
from ...._site.controller.memory import memory_faults
from ...._site.controller.promises import acknowledgement_faults
from ...._site.controller.spec import charges_plainly, controller_faults
from ...._site.enrollment.rules import parse_namespaces
from ...._site.names import is_system_namespace, label_domain_faults, name_prefix_faults, namespace_prefix_faults
from ...._site.projects.naming import project_settings_faults
from ...._site.queues.inventory.account_limits import parse_account_limits
from ...._site.queues.inventory.budgets import parse_budgets
from ...._site.queues.shapes import check_shapes
from ...._site.settings import PREFIX, manages_kueue
from ...._site.telemetry.scraping import parse_telemetry


def _at_least_one(variable: str, value: int) -> list[str]:
    return [] if value >= 1 else [f"{variable} is {value}. Use 1 or more."]


def _deployment_faults(variable: str, value: str) -> list[str]:
    if is_system_namespace(value):
        return [f"{variable} is {value!r}, a system namespace. Choose another name."]
    return [f"{fault} Its default is the host's name." for fault in name_faults(variable, value)]


def _raising(parse: Callable[[object, str], object]) -> Callable[[str, object], list[str]]:
    def check(variable: str, value: object) -> list[str]:
        parse(value, variable)
        return []

    return check


_CHECKS: dict[str, Callable[..., Iterable[str]]] = {
    "deployment": _deployment_faults,
    "namespace_prefix": namespace_prefix_faults,
    "name_prefix": name_prefix_faults,
    "label_domain": label_domain_faults,
    "local_queue": name_faults,
    "namespaces": _raising(parse_namespaces),
    "account_limits": _raising(parse_account_limits),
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


def settings_faults(settings: JSON) -> list[str]:
    """`settings` holds the needed variables, typed, and named without their prefix."""
    faults: list[str] = []
    for name in sorted(_CHECKS.keys() & settings.keys()):
        with collecting(faults):
            faults += _CHECKS[name](PREFIX + name, settings[name])
    faults += _ownership_faults(settings)

    budgets = None
    # The controller role reads the budgets too, but can do without.
    needs_budgets = "shapes" in settings and manages_kueue(settings)
    if "queues" in settings and settings["cluster_owner"] and (settings["queues"] or needs_budgets):
        with collecting(faults):
            budgets = parse_budgets(settings["queues"], f"{PREFIX}queues")
    if "shapes" in settings:
        with collecting(faults):
            check_shapes(budgets if charges_plainly(settings) else None, settings["shapes"], f"{PREFIX}shapes")
    if "chart_ref" in settings and settings["enabled"] and not settings["controller_external"]:
        faults += controller_faults(settings, PREFIX)
    if "projects" in settings:
        faults += project_settings_faults(settings, PREFIX)
    if "telemetry_datadog" in settings:
        with collecting(faults):
            parse_telemetry(settings, "telemetry_")
    return [*dict.fromkeys(faults)]


def _ownership_faults(settings: JSON) -> Iterator[str]:
    if settings.get("controller_external") and settings.get("canary_outage_drill"):
        yield "kueue_canary_outage_drill would stop someone else's controller. Set it to false."
    if settings.get("cluster_owner") is False:
        for name in ("enabled", "controller_external", "queues", "telemetry_datadog", "telemetry_prometheus"):
            if settings.get(name):
                yield (
                    f"{PREFIX}{name} is set on {settings['deployment']}, but kueue_cluster_owner is false. "
                    "Set it only on the one deployment that owns the cluster."
                )
    if settings.get("enabled") and settings.get("controller_namespace") == settings["deployment"]:
        yield (
            f"kueue_controller_namespace is {settings['deployment']!r}, which holds this deployment's runner releases. "
            "A janitor would remove Kueue from it. Choose another namespace, such as kueue-system."
        )
