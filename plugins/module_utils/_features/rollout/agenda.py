"""Who does what in a run of rollout, plan, enroll or budgets. The role rollout reads these types' fields by name."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..._base.objects import JSON

STAGES = ("install", "validate", "canary", "expand")


@dataclass(frozen=True, kw_only=True)
class TogglePart:
    """What a run does with one deployment's admission toggle."""

    applies: bool = False
    switches_on: bool = False
    # Whether it lifts a rollback.
    resumes: bool = False
    needs_rehearsal: bool = False
    # What the owner installs in this run, by which a dry run judges the toggle.
    planned_install: JSON | None = None


@dataclass(frozen=True, kw_only=True)
class OwnerDeclaration:
    """The owner's variables against which a host's shapes are validated. All are None if it is not in the run."""

    queues: JSON | None = None
    flavors: JSON | None = None
    cohorts: JSON | None = None
    manifests: object = None
    name_prefix: str | None = None


@dataclass(frozen=True, kw_only=True)
class Part:
    """One host's part in a run, which tasks know as __kueue_part."""

    # The stages in which it has something to do.
    stages: list[str] = field(default_factory=list)
    toggle: TogglePart = TogglePart()
    declared: OwnerDeclaration = OwnerDeclaration()
    # Whether it is the one deployment that is switched on before all others.
    is_canary: bool = False
    rehearses_canary: bool = False
    rehearses_telemetry: bool = False
    changes_quotas: bool = False
    # The kueue_namespaces of each deployment in its cluster, if the install needs them.
    listed_namespaces: JSON = field(default_factory=dict)
    # For production, what the other clusters try first.
    staging: JSON | None = None


@dataclass(frozen=True)
class Waves:
    """The `hosts` and `serial` of a play."""

    hosts: list[str]
    serial: list[int]


@dataclass(frozen=True, kw_only=True)
class Agenda:
    """A whole run, which tasks know as __kueue_agenda. Only a rollout and its plan have stages and waves."""

    parts: dict[str, Part]
    faults: list[str]
    # What a rollout would refuse until it is confirmed, and a plan only reports.
    unconfirmed: list[str] = field(default_factory=list)
    stages: list[str] = field(default_factory=list)
    cluster_waves: Waves | None = None
    expand_waves: Waves | None = None
