"""All that a cluster's owner declares about its queues."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Any, Self

from .._base.checks import as_boolean, did_you_mean, one_of, repeated
from .._base.errors import InvalidInput, collecting, raise_faults, some_of
from .._base.objects import JSON
from .._base.resources import (
    ADMISSION_CHECK,
    CLUSTER_QUEUE,
    COHORT,
    RESOURCE_FLAVOR,
    TOPOLOGY,
    WORKLOAD_PRIORITY_CLASS,
    Key,
    Resource,
)
from .._kueue.cluster_queue import ClusterQueue, Groups, with_flavor_names
from .._kueue.cohorts import Cohort, cycle_above, with_cohorts
from .._kueue.flavors import flavors_among
from .._records.names import DEFAULT_NAME_PREFIX, QueueNames, role_of
from .._records.records import PublishedQueues, queues_to_publish
from .._records.time_rules import TimeRules, groups_within
from .queues.budgets import budget_warnings, parse_budgets
from .queues.classes import PriorityClass, parse_classes
from .queues.cohorts import parse_cohorts
from .queues.manifests import has_empty_part, parse_manifests
from .queues.shared_flavors import parse_flavors, with_flavors
from .time_rules import parse_time_rules

OFF, WARN, DENY = "off", "warn", "deny"


@dataclass(frozen=True)
class Declaration:
    """The queues, cohorts, priority classes, manifests and guardrails of one cluster, parsed and checked."""

    names: QueueNames
    queues: dict[str, ClusterQueue]
    """The queues with their ordinary quotas, which they have while no window is open."""
    cohorts: dict[str, Cohort]
    classes: dict[str, PriorityClass]
    manifests: dict[Key, JSON]
    guardrails: str | None
    """OFF, WARN or DENY, or None if it is not set."""
    variable_prefix: str
    empty_variables: dict[str, str] = field(default_factory=dict)
    """The variables and entries that are missing, null or empty, each with the words that a message has for it."""
    time_rules: TimeRules = field(default_factory=TimeRules)

    @classmethod
    def parse(cls, given: Mapping[str, Any], variable_prefix: str = "") -> Self:
        """Parse the variables without their prefix, or a module's options. Raises InvalidInput with every fault."""
        faults: list[str] = []

        def parsed(name: str, parse: Callable[[object, str], Any], default: object) -> Any:
            with collecting(faults):
                return parse(default if given.get(name) in (None, "") else given[name], variable_prefix + name)

        def parse_queues(raw: Any, variable: str) -> dict[str, ClusterQueue]:
            return parse_budgets(with_flavors(raw, flavors or {}, variable_prefix), variable)

        flavors = parsed("flavors", parse_flavors, {})
        declaration = cls(
            QueueNames(given.get("name_prefix") or DEFAULT_NAME_PREFIX),
            parsed("queues", parse_queues, {}),
            parsed("cohorts", parse_cohorts, {}),
            parsed("priority_classes", parse_classes, {}),
            parsed("manifests", parse_manifests, []),
            parsed("guardrails", _parse_guardrails, None),
            variable_prefix,
        )
        raise_faults(faults or [*declaration._cohort_faults(), *declaration._clashes()])
        time_rules = parse_time_rules(given, declaration.queues, variable_prefix)
        return replace(declaration, empty_variables=dict(_empty_variables(given)), time_rules=time_rules)

    def at(self, moment: datetime) -> Self:
        """The declaration of a cluster that always has the quotas which this one has at a moment."""
        windows = self.time_rules.open_windows(moment)
        queues = {
            name: replace(queue, groups=groups_within(windows, name, queue.groups))
            for name, queue in self.queues.items()
        }
        return replace(self, queues=queues, time_rules=replace(self.time_rules, windows=[]))

    def require_queue(self) -> None:
        if not self.all_queues:
            raise InvalidInput(
                f"{self.variable_prefix}queues: missing. Declare at least one queue, such as "
                "{runners: {cpu: 64, memory: 256Gi}}."
            )

    @property
    def kept_classes(self) -> dict[str, list[str]]:
        """The priority classes that only some namespaces may use, with those namespaces."""
        return {name: each.namespaces for name, each in self.classes.items() if each.namespaces is not None}

    @property
    def enforces_classes(self) -> bool:
        return bool(self.kept_classes) and self.guardrails != OFF

    def manifests_of(self, kind: Resource) -> dict[str, JSON]:
        return {key.name: manifest for key, manifest in self.manifests.items() if key.resource is kind}

    @cached_property
    def all_queues(self) -> dict[str, ClusterQueue]:
        """The queues of kueue_queues and of kueue_manifests. The key of the latter is its name without the prefix."""
        flavors = flavors_among(self.manifests_of(RESOURCE_FLAVOR).values(), self.manifests_of(TOPOLOGY))
        return self.queues | {
            self.names.unprefixed(name): ClusterQueue.from_json(manifest, flavors)
            for name, manifest in self.manifests_of(CLUSTER_QUEUE).items()
        }

    @cached_property
    def all_cohorts(self) -> dict[str, Cohort]:
        return self.cohorts | {name: Cohort.from_json(each) for name, each in self.manifests_of(COHORT).items()}

    @cached_property
    def to_publish(self) -> PublishedQueues:
        written = {key: queue.name for key, queue in self.all_queues.items() if key not in self.queues}
        return queues_to_publish(self.names, self.queues, self.classes, written)

    def sharing(
        self, others: Iterable[ClusterQueue] = (), other_cohorts: Iterable[Cohort] = ()
    ) -> dict[str, ClusterQueue]:
        """Return all its queues, each knowing what it can borrow from the rest and from these others in the cluster."""
        queues = {f"/{each.name}": each for each in others if each.name not in self.to_publish.role_of_queue}
        queues = {
            key: replace(each, groups=self._as_declared(each.groups))
            for key, each in (queues | self.all_queues).items()
        }
        found = with_cohorts(queues, self.shared_cohorts(other_cohorts))
        return {key: found[key] for key in self.all_queues}

    def shared_cohorts(self, others: Iterable[Cohort] = ()) -> list[Cohort]:
        """Return its Cohorts and these others, with the names that flavors have in `sharing`."""
        cohorts = {each.name: each for each in others} | self.all_cohorts
        return [replace(each, groups=self._as_declared(each.groups)) for each in cohorts.values()]

    def _as_declared(self, groups: Groups) -> Groups:
        return with_flavor_names(groups, lambda name: self._declared_flavors.get(name, name))

    @cached_property
    def _declared_flavors(self) -> dict[str, str]:
        return {self.names.prefixed(name): name for queue in self.queues.values() for name in queue.budgets}

    def warnings(self) -> Iterator[str]:
        yield from budget_warnings(self.queues, f"{self.variable_prefix}queues")
        if (kept := [*self.kept_classes]) and self.guardrails == OFF:
            yield f"Any namespace can still use the class {some_of(kept)}, because kueue_guardrails is off."

    def _cohort_faults(self) -> Iterator[str]:
        variable = f"{self.variable_prefix}cohorts"
        if cycle := next(filter(None, (cycle_above(name, self.all_cohorts) for name in self.all_cohorts)), None):
            yield cycle_fault(cycle)
        flavors = [*dict.fromkeys(name for queue in self.queues.values() for name in queue.budgets)]
        for name, cohort in self.cohorts.items():
            for flavor in (each.flavor.name for group in cohort.groups for each in group):
                if flavor not in flavors:
                    advice = did_you_mean(
                        flavor, flavors, "Add it to the queues that are to borrow it, with quotas of 0."
                    )
                    yield f"{variable}.{name}: no queue has the flavor {flavor}, so none could borrow it. {advice}"

    def _clashes(self) -> Iterator[str]:
        names, variable = self.names, f"{self.variable_prefix}manifests"
        made = {Key(COHORT, name) for name in self.cohorts} | {Key(RESOURCE_FLAVOR, names.flavor)}
        made |= {Key(WORKLOAD_PRIORITY_CLASS, names.priority_class(name)) for name in self.classes}
        for queue in self.queues.values():
            made |= {Key(RESOURCE_FLAVOR, names.prefixed(each.name)) for each in queue.flavors}
            made |= {Key(TOPOLOGY, names.prefixed(each.name)) for each in queue.flavors if each.topology_levels}
            made |= {Key(ADMISSION_CHECK, names.prefixed(each.name)) for each in queue.checks if each.controller}
        for key in (key for key in self.manifests if key in made):
            yield f"{variable} has {key}, which the other variables make already. Remove or rename it."
        written = map(names.unprefixed, self.manifests_of(CLUSTER_QUEUE))
        for role in repeated(map(role_of, [*self.queues, *written])):
            yield f"{variable} has a ClusterQueue that goes by {role}, and so does another queue. Rename one."


def cycle_fault(cycle: Sequence[str]) -> str:
    return f"The cohorts' parents form a cycle, on which Kueue can hang: {' -> '.join(cycle)}. Remove one parent."


def _empty_variables(given: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for name in ("queues", "flavors", "cohorts", "priority_classes", "guardrails", "quota_windows"):
        if given.get(name) in (None, "", {}, []):
            yield name, f"kueue_{name}"
    for name, entry in (given.get("cohorts") or {}).items():
        if not entry:
            yield f"cohorts.{name}", f"kueue_cohorts.{name}"
    if has_empty_part(manifests := given.get("manifests")):
        is_a_part = isinstance(manifests, list) and len(manifests) > 1
        yield "manifests", "An entry of kueue_manifests" if is_a_part else "kueue_manifests"


def _parse_guardrails(raw: object, variable: str) -> str | None:
    """Parse the level of the guardrails. False stands for `off`, since YAML reads that word so."""
    if raw is None:
        return None
    level = OFF if as_boolean(raw) is False else raw
    raise_faults(one_of(OFF, WARN, DENY)(level, variable))
    return str(level)
