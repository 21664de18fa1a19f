"""All the objects that the declaration calls for, beside those that exist."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property, partial
from typing import Self

from ..._base.objects import JSON, annotations_of, dig
from ..._base.patches import satisfies, without_nulls
from ..._base.resources import (
    ADMISSION_CHECK,
    CLUSTER_QUEUE,
    COHORT,
    PROVISIONING_REQUEST_CONFIG,
    RESOURCE_FLAVOR,
    TOPOLOGY,
    WORKLOAD_PRIORITY_CLASS,
    Key,
)
from ..._inventory.declaration import Declaration
from ..._inventory.declared import flavor_names, in_cluster, in_groups_of
from ..._kube.cluster import Cluster, concurrently
from ..._kube.permissions import needs
from ..._kueue.cluster_queue import AdmissionCheck, ClusterQueue, groups_as_json, with_flavor_names
from ..._kueue.flavors import Flavor
from ..._kueue.objects import CONFIGURATION, references
from ..._records.allowances import is_held_by_allowance
from ..._records.applied_manifest import APPLIED_MANIFEST_ANNOTATION
from ..._records.names import DEFAULT_FLAVOR
from ..._records.origin import origin_annotation
from ..._records.records import PublishedQueues
from ..._records.store import read_timetable
from ..._records.timetable import Timetable
from .objects import (
    check_object,
    flavor_object,
    hold_patch,
    manifest_object,
    priority_class_object,
    provisioning_object,
    queue_object,
    quotas_object,
    topology_object,
)

QUEUE_NEEDS = needs("create patch", RESOURCE_FLAVOR, CLUSTER_QUEUE, WORKLOAD_PRIORITY_CLASS)

Wanted = Callable[[JSON | None], JSON]  # pylint: disable=unsupported-binary-operation
"""What is wanted of an object, given the live one."""


@dataclass(frozen=True)
class Layout:
    cluster: Cluster
    declared: Declaration
    published_queues: PublishedQueues
    wanted: dict[str, ClusterQueue]
    """Those of kueue_queues, with the quotas of `moment`. By the name of the ClusterQueue, like the next three."""
    flavor_names: dict[str, dict[str, str]]
    """The ResourceFlavor that each declared flavor stands for."""
    live: dict[str, JSON]
    """Those of the manifests too."""
    retired: dict[str, JSON]
    """The published queues that are no longer declared."""
    timetable: Timetable
    """The declared rules over time, as they are to be recorded."""
    moment: datetime

    @classmethod
    def read(
        cls, cluster: Cluster, declared: Declaration, published: PublishedQueues | None, moment: datetime | None = None
    ) -> Self:
        """Read what exists of the declaration, and lay it out for a moment, which by default is now."""
        names, published_queues = declared.names, declared.to_publish
        live = cluster.get_many(
            CLUSTER_QUEUE, {*published_queues.role_of_queue, *(published.role_of_queue if published else ())}
        )
        queues = {names.cluster_queue(name): queue for name, queue in declared.queues.items()}
        flavors = {name: flavor_names(queue, names, live.get(name)) for name, queue in queues.items()}
        wanted = {name: in_cluster(queue, names, flavors[name]) for name, queue in queues.items()}
        for name in wanted.keys() & live.keys():
            wanted[name] = in_groups_of(ClusterQueue.from_json(live[name]), wanted[name])
        rules = declared.time_rules.renamed(names.cluster_queue, lambda queue, flavor: flavors[queue][flavor])
        ordinary = {name: without_nulls(groups_as_json(wanted[name].groups)) for name in sorted(rules.changing_queues)}
        timetable, moment = read_timetable(cluster, replace(rules, ordinary=ordinary)), moment or datetime.now(UTC)
        phase = timetable.phase_at(moment)
        wanted |= {name: replace(wanted[name], groups=phase.groups(name, wanted[name].groups)) for name in ordinary}
        defaults = [each[DEFAULT_FLAVOR] for each in flavors.values()] or [names.flavor]
        return cls(
            cluster=cluster,
            declared=declared,
            published_queues=published_queues
            if names.flavor in defaults
            else replace(published_queues, flavor=defaults[0]),
            wanted=wanted,
            flavor_names=flavors,
            live={name: live[name] for name in published_queues.role_of_queue if name in live},
            retired={name: queue for name, queue in live.items() if name not in published_queues.role_of_queue},
            timetable=timetable,
            moment=moment,
        )

    def declared_name(self, queue: str, flavor: str) -> str:
        """What kueue_queues calls, or called, a ResourceFlavor of that queue."""
        names = (name for name, each in self.flavor_names[queue].items() if each == flavor)
        return next(names, self.declared.names.unprefixed(flavor))

    def is_adopted(self, queue: str, flavor: str) -> bool:
        """Whether the flavor came with an adopted queue. It then stays as its makers left it."""
        return flavor != self.declared.names.prefixed(self.declared_name(queue, flavor))

    @cached_property
    def flavors(self) -> dict[str, Flavor]:
        """The ResourceFlavors that kueue_queues makes. The canary needs the default one even if no queue does."""
        plain = self.declared.names.flavor
        listed = {
            flavor.name: flavor
            for queue in self.wanted.values()
            for flavor in queue.flavors
            if not self.is_adopted(queue.name, flavor.name)
        }
        return ({plain: Flavor(plain)} if self.published_queues.flavor == plain else {}) | listed

    @cached_property
    def checks(self) -> dict[str, AdmissionCheck]:
        """The AdmissionChecks that the queues of kueue_queues name."""
        return {check.name: check for queue in self.wanted.values() for check in queue.checks}

    @cached_property
    def manifests(self) -> dict[Key, JSON]:
        """The objects of kueue_manifests and kueue_cohorts.

        Parents come first, so that no change passes through a cycle.
        """
        declared = self.declared
        flavors = {name: each for names in self.flavor_names.values() for name, each in names.items()}
        manifests = dict(declared.manifests)
        for name, cohort in declared.cohorts.items():
            spec = replace(cohort, groups=with_flavor_names(cohort.groups, flavors.__getitem__)).spec()
            manifests[Key(COHORT, name)] = {"metadata": {"name": name}, "spec": without_nulls(spec)}

        def depth(name: str | None) -> int:
            return 1 + depth(declared.all_cohorts[name].parent) if name in declared.all_cohorts else 0

        in_order = sorted(manifests, key=lambda key: depth(key.name) if key.resource is COHORT else 0)
        return {key: manifests[key] for key in in_order}

    @cached_property
    def objects(self) -> dict[Key, Wanted]:
        """All declared objects, in an order in which they can be created."""

        def fixed(obj: JSON) -> Wanted:
            return lambda _live: obj

        wanted: dict[Key, Wanted] = {}
        for name, flavor in self.flavors.items():
            if flavor.topology_levels:
                wanted[Key(TOPOLOGY, name)] = fixed(topology_object(flavor))
            wanted[Key(RESOURCE_FLAVOR, name)] = partial(flavor_object, flavor)
        for name, each in self.declared.classes.items():
            key = Key(WORKLOAD_PRIORITY_CLASS, self.published_queues.priority_classes[name])
            wanted[key] = fixed(priority_class_object(name, each.value))
        for name, check in self.checks.items():
            if check.provisioning:
                wanted[Key(PROVISIONING_REQUEST_CONFIG, name)] = partial(provisioning_object, check.provisioning)
            if check.controller:
                wanted[Key(ADMISSION_CHECK, name)] = fixed(check_object(check))
        for name, queue in self.wanted.items():
            wanted[Key(CLUSTER_QUEUE, name)] = partial(queue_object, queue, self.flavor_names[name][DEFAULT_FLAVOR])
        wanted |= {key: partial(manifest_object, manifest) for key, manifest in self.manifests.items()}
        in_order = sorted(wanted, key=lambda key: -CONFIGURATION.index(key.resource))
        return {key: partial(_with_origin, partial(self._reopened, key, wanted[key])) for key in in_order}

    @cached_property
    def quota_objects(self) -> dict[Key, Wanted]:
        """The declared objects that have quotas, each reduced to those."""

        def quotas_of(manifest: JSON, live: JSON | None) -> JSON:
            whole = manifest_object(manifest, live)
            marks = {APPLIED_MANIFEST_ANNOTATION: annotations_of(whole)[APPLIED_MANIFEST_ANNOTATION]}
            return {"metadata": {"annotations": marks}, "spec": {"resourceGroups": whole["spec"]["resourceGroups"]}}

        written = {key: each for key, each in self.manifests.items() if dig(each, "spec", "resourceGroups")}
        wanted: dict[Key, Wanted] = {key: partial(quotas_of, manifest) for key, manifest in written.items()}
        wanted |= {
            Key(CLUSTER_QUEUE, name): partial(quotas_object, queue, self.flavor_names[name][DEFAULT_FLAVOR])
            for name, queue in self.wanted.items()
        }
        return {key: partial(self._reopened, key, decide) for key, decide in wanted.items()}

    def _reopened(self, key: Key, decide: Wanted, live: JSON | None) -> JSON:
        """What is wanted of an object, without a hold for an allowance that is no longer spent or declared."""
        wanted = decide(live)
        is_held = key.resource is CLUSTER_QUEUE and live is not None and is_held_by_allowance(live)
        if not is_held or self.timetable.holds(key.name, self.moment):
            return wanted
        opening = hold_patch(None)
        marks = annotations_of(wanted) | annotations_of(opening)
        return {"metadata": wanted["metadata"] | {"annotations": marks}, "spec": opening["spec"] | wanted["spec"]}

    def read_objects(self, keys: Iterable[Key]) -> dict[Key, JSON | None]:
        def read(key: Key) -> JSON | None:
            return self.live.get(key.name) if key.resource is CLUSTER_QUEUE else self.cluster.get(*key)

        return dict(concurrently(lambda key: (key, read(key)), keys))

    @cached_property
    def references(self) -> set[Key]:
        """All that the declared objects cannot do without."""
        found = {each for key, manifest in self.manifests.items() for each in references(key.resource, manifest)}
        found |= {Key(RESOURCE_FLAVOR, name) for queue in self.wanted.values() for name in queue.budgets}
        return found | {Key(ADMISSION_CHECK, name) for name in self.checks}


def _with_origin(decide: Wanted, live: JSON | None) -> JSON:
    """What is wanted of an object, with the mark of its origin if it is to be written anyway."""
    wanted = decide(live)
    if live is None or satisfies(live, wanted) or not (mark := origin_annotation(live)):
        return wanted
    return wanted | {"metadata": wanted["metadata"] | {"annotations": annotations_of(wanted) | mark}}
