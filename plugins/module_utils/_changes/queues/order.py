"""The order in which quotas change: cuts first, then moves between cohorts, and raises last.

Until the raises begin, no queue or cohort has more than it had. From then on, none has more than it will have.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial

from ..._base.amounts import Amounts
from ..._base.objects import JSON, dig, merged
from ..._base.patches import without_nulls
from ..._base.quantity import ZERO
from ..._base.resources import CLUSTER_QUEUE, COHORT, Key
from ..._kueue.cluster_queue import Groups, Quota, groups_as_json, groups_from_json, with_quotas
from ..._kueue.flavors import Flavor
from ..._records.applied_budget import applied_annotation, applied_default_flavor, last_applied
from ..._records.applied_manifest import applied_manifest, manifest_annotation
from .layout import Wanted
from .objects import as_spelt

_PARENT_FIELD = {CLUSTER_QUEUE: "cohortName", COHORT: "parentName"}
"""The kinds that have quotas, each with the field that names the cohort above it."""

_NO_QUOTA = Quota(Flavor(""), {})


@dataclass(frozen=True)
class QuotaOrder:
    """The writes that have to come before ClusterQueues and Cohorts are written as they are wanted."""

    before: Mapping[Key, JSON | None]
    after: Mapping[Key, JSON | None]
    """Each object that changes, as it will be, or None if it goes. Parents come first."""

    @cached_property
    def raised(self) -> set[Key]:
        """The objects that get more of something, or move and so bring their quota to another cohort."""

        def gains(key: Key) -> bool:
            groups = _groups(self.after[key])
            return _lowest(groups, _groups(self.before.get(key))) != groups

        return {key for key in self.after if key.resource in _PARENT_FIELD and gains(key)} | {*self._moving}

    @cached_property
    def stages(self) -> list[dict[Key, Wanted]]:
        """The cuts and the moves. Kueue must have seen each stage before the next begins.

        One write is atomic, so an object is not cut ahead for the sake of its own raise.
        """
        present = [key for key in self.after if key.resource in _PARENT_FIELD and self.before.get(key)]
        cuts: dict[Key, Wanted] = {
            key: partial(self._cut, key)
            for key in present
            if self.raised - {key} and self._cut_groups(key, self.before[key]) != _groups(self.before[key])
        }
        moves: dict[Key, Wanted] = {key: partial(self._move, key) for key in self._moving if self.raised - {key}}
        return [stage for stage in (cuts, moves) if stage]

    @property
    def steps(self) -> list[tuple[Key, JSON | None]]:
        """All writes in their order, each as the object will then be."""
        state, ahead = dict(self.before), list[tuple[Key, JSON | None]]()
        for key, decide in (item for stage in self.stages for item in stage.items()):
            live = state[key] or {}
            state[key] = merged(live, decide(live))
            ahead.append((key, state[key]))
        last = [*self.after.items()]
        first = next((index for index, key in enumerate(self.after) if key.resource in _PARENT_FIELD), 0)
        return [*last[:first], *ahead, *last[first:]]

    @property
    def cohorts_left(self) -> set[str]:
        """The cohorts that lose a member to another cohort, or to none."""
        return {parent for key in self._moving if (parent := _parent(key, self.before[key]))}

    @cached_property
    def _moving(self) -> list[Key]:
        """The objects that get another parent. A ClusterQueue that goes keeps its own until then."""
        return [
            key
            for key, obj in self.after.items()
            if key.resource in _PARENT_FIELD
            and self.before.get(key)
            and (obj or key.resource is COHORT)
            and _parent(key, self.before[key]) != _parent(key, obj)
        ]

    @cached_property
    def _regroups(self) -> bool:
        """Whether several objects move between cohorts, which then pass through memberships that nobody asked for."""
        leaves = any(_parent(key, self.before[key]) for key in self._moving)
        joins = any(_parent(key, self.after[key]) for key in self._moving)
        return len(self._moving) > 1 and leaves and joins

    def _cut_groups(self, key: Key, live: JSON | None) -> Groups:
        """The quotas that the object has both now and afterwards."""
        groups = _lowest(_groups(live), _groups(self.after[key]))
        if self._regroups and key in self._moving and key.resource is CLUSTER_QUEUE:
            # It takes no idle quota along, which it may have lent to work that is not in the same cohort just now.
            groups = with_quotas(groups, lambda each: replace(each, nominal=_capped(each.nominal, each.reserved)))
        return groups

    def _cut(self, key: Key, live: JSON | None) -> JSON:
        return _interim(key, live or {}, self._cut_groups(key, live), _parent(key, live))

    def _move(self, key: Key, live: JSON | None) -> JSON:
        return _interim(key, live or {}, self._cut_groups(key, live), _parent(key, self.after[key]))


def _groups(obj: JSON | None) -> Groups:
    return groups_from_json(obj or {})


def _parent(key: Key, obj: JSON | None) -> str | None:
    return dig(obj, "spec", _PARENT_FIELD[key.resource]) or None


def _by_flavor(groups: Groups) -> dict[str, Quota]:
    return {quota.flavor.name: quota for group in groups for quota in group}


def _capped(amounts: Amounts, most: Amounts) -> Amounts:
    return {name: min(amount, most.get(name, ZERO)) for name, amount in amounts.items()}


def _lowest(groups: Groups, others: Groups) -> Groups:
    """These groups, with no quota or limit above that of the others. A missing quota is 0, and a missing limit none."""
    other_quotas = _by_flavor(others)

    def lower(quota: Quota) -> Quota:
        other = other_quotas.get(quota.flavor.name, _NO_QUOTA)

        def stricter(own: Amounts, theirs: Amounts) -> Amounts:
            limits = {name: [each[name] for each in (own, theirs) if name in each] for name in quota.nominal}
            return {name: min(found) for name, found in limits.items() if found}

        return replace(
            quota,
            nominal=_capped(quota.nominal, other.nominal),
            borrowing_limit=stricter(quota.borrowing_limit, other.borrowing_limit),
            lending_limit=stricter(quota.lending_limit, other.lending_limit),
        )

    return with_quotas(groups, lower)


def _interim(key: Key, live: JSON, groups: Groups, parent: str | None) -> JSON:
    """Make the patch for a state on the way, without the limits that mean nothing there and that Kueue refuses."""

    def valid(quota: Quota) -> Quota:
        if parent is None:
            return replace(quota, borrowing_limit={}, lending_limit={})
        lending = {
            name: limit
            for name, limit in quota.lending_limit.items()
            if key.resource is COHORT or limit <= quota.nominal[name]
        }
        return replace(quota, lending_limit=lending)

    groups = with_quotas(groups, valid)
    spec = {"resourceGroups": groups_as_json(groups), _PARENT_FIELD[key.resource]: parent}
    marks = _applied_marks(key, live, groups, parent)
    return {"spec": as_spelt(spec, live.get("spec"))} | ({"metadata": {"annotations": marks}} if marks else {})


def _applied_marks(key: Key, live: JSON, groups: Groups, parent: str | None) -> dict[str, str]:
    """Note the values that this write changes as applied, so that no later run takes them for a hand edit."""
    present, written = _by_flavor(_groups(live)), _by_flavor(groups)

    def noted(applied: Quota) -> Quota:
        def column(name: str) -> Amounts:
            now, then = (getattr(each.get(applied.flavor.name, _NO_QUOTA), name) for each in (present, written))
            kept = {resource: amount for resource, amount in getattr(applied, name).items() if resource in then}
            return kept | {resource: amount for resource, amount in then.items() if amount != now.get(resource)}

        if applied.flavor.name not in present:
            return applied
        return Quota(applied.flavor, column("nominal"), column("borrowing_limit"), column("lending_limit"))

    is_moved = parent != _parent(key, live)
    if manifest := applied_manifest(live):
        spec = {"resourceGroups": without_nulls(groups_as_json(with_quotas(_groups(manifest), noted)))}
        return manifest_annotation(
            merged(manifest, {"spec": spec | ({_PARENT_FIELD[key.resource]: parent} if is_moved else {})})
        )
    if (queue := last_applied(live)) and (flavor := applied_default_flavor(live)):
        queue = replace(queue, groups=with_quotas(queue.groups, noted), cohort=parent if is_moved else queue.cohort)
        return applied_annotation(queue, flavor, live)
    return {}
