"""Turn the results that the role rollout registers into the types of its feature, and those back into data."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import asdict

from ..module_utils._base.errors import InvalidInput
from ..module_utils._base.objects import JSON
from ..module_utils._features.rollout.agenda import STAGES, Waves
from ..module_utils._features.rollout.report import Outcome, rollout_result
from ..module_utils._features.rollout.rules import Host, agenda_of, unseen
from ..module_utils._features.rollout.settled import Rehearsal, settled_hosts, with_one_wave_of
from ..module_utils._inventory.settings import RolloutSettings
from ._failures import unfolded


def agenda(hosts: Mapping[str, JSON], playbook: str, *, check_mode: bool) -> JSON:
    """The playbook's Agenda, with its faults worded as one `refusal`."""
    decided = agenda_of(playbook, [_host(name, **each) for name, each in hosts.items()], check_mode=check_mode)
    return asdict(decided) | {"refusal": str(InvalidInput(*decided.faults)) if decided.faults else None}


def regrouped(hosts: Mapping[str, JSON], agenda: JSON) -> JSON:
    """A rollout's agenda in which the clusters whose rehearsal would change nothing share a wave."""

    def is_settled(host: str) -> bool:
        part, results = (
            agenda["parts"][host],
            {key: each or {} for key, each in hosts[host].items() if key != "settings"},
        )
        return Rehearsal(stages=part["stages"], applies_toggle=part["toggle"]["applies"], **results).is_settled

    waves = {key: Waves(**agenda[key]) for key in ("cluster_waves", "expand_waves")}
    settled = settled_hosts(waves["cluster_waves"], {*filter(is_settled, hosts)})
    production = {host for host, each in hosts.items() if each["settings"]["production"]}
    return agenda | {key: asdict(with_one_wave_of(each, settled, production)) for key, each in waves.items()}


def stages_begun(includes: Mapping[str, JSON | None]) -> list[str]:
    """The stages that began, given the result of the task that includes each."""
    return [stage for stage in STAGES if "include" in (includes[stage] or {})]


def summed_up_rollout(hosts: JSON, agenda: JSON, *, active_hosts: Collection[str], check_mode: bool) -> JSON:
    """What a rollout publishes, from each host's results."""
    outcomes = {
        host: Outcome(
            wants_admission=results["settings"]["admission_enabled"] is True,
            stages_due=[*agenda["parts"][host]["stages"]],
            stages_begun=stages_begun(results),
            is_active=host in active_hosts,
            seen=results["seen"],
            validation=unfolded(results["validation"] or {}),
            live_checks=unfolded(results["live_checks"] or {}),
            toggle=unfolded(results["toggle"] or {}),
            undo=unfolded(results["undo"] or {}),
            failure=results["failure"] or {},
        )
        for host, results in hosts.items()
    }
    return rollout_result(agenda["stages"], outcomes, check_mode=check_mode)


def _host(name: str, settings: JSON, seen: JSON) -> Host:
    if settings.get("plan_offline"):
        seen = unseen(settings["cluster_id"] or f"the same connection, {settings['connection_fingerprint']}")
    return Host(name, RolloutSettings.of(settings), seen)
