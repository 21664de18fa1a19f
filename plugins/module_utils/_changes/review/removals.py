"""What the owner's variables would remove unasked: because one is empty, or although a person held or edited it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ..._base.errors import some_of
from ..._base.managed_fields import is_set_only_by_us
from ..._base.objects import JSON, dig, grouped
from ..._base.resources import COHORT, RESOURCE_FLAVOR, WORKLOAD_PRIORITY_CLASS, Key
from ..._inventory.queues.manifests import is_parsed_manifest
from ..._kueue.cluster_queue import ClusterQueue, stop_policy
from ..._records.allowances import is_held_by_allowance
from ..._records.applied_budget import last_applied, sharing_spec
from ..._records.applied_manifest import applied_manifest, is_from_manifest
from ..guardrails.run import Guardrails
from ..queues.layout import Layout
from ..queues.leftovers import Leftovers
from .edits import field_edits, quota_edits
from .empty_variables import emptied
from .harms import Confirmation, Harm


def declaration_harms(
    layout: Layout,
    leftovers: Leftovers,
    guardrails: Guardrails,
    found: Mapping[Key, JSON | None],
    changed: Mapping[Key, JSON | None],
) -> Iterator[Harm]:
    """What the owner's variables would remove unasked. `changed` has each object that changes, as it will be."""
    empty = layout.declared.empty_variables
    fates = [(key, obj, "deleted") for key, obj in leftovers.to_delete.items()]
    fates += [(key, obj, "let go") for key, obj in leftovers.to_let_go.items()]
    for (variable, fate), alike in grouped(fates, lambda each: (_variable_behind(*each[:2]), each[2])).items():
        if variable in empty:
            objects = some_of([str(key) for key, _obj, _fate in alike])
            yield emptied(empty[variable], f"{objects} would be {fate}")
    for key, obj in leftovers.to_delete.items():
        yield from deletion_harms(key, obj)
    for key, after in changed.items():
        if (live := found.get(key)) and after:
            yield from _emptying_harms(empty, key, live, after)
    if "guardrails" in empty and guardrails.removes_any:
        yield emptied(empty["guardrails"], "the guardrails would be deleted", "Set it to deny, warn or off")
    if "priority_classes" in empty and guardrails.opens_classes:
        yield emptied(empty["priority_classes"], "the guardrails would let any namespace use any class")


def deletion_harms(key: Key, live: JSON) -> Iterator[Harm]:
    """The harms of deleting an object that the collection made, and that a person has held or edited since."""
    manifest, budget = applied_manifest(live), last_applied(live)
    keep = "Put it back into the inventory"
    if (policy := stop_policy(live)) and policy != stop_policy(manifest) and not is_held_by_allowance(live):
        yield Harm(Confirmation.REMOVE, f"{key} would be deleted, and someone holds it (stopPolicy {policy}).", keep)
    applied = ClusterQueue.from_json(manifest) if manifest else budget
    edits = [*quota_edits(ClusterQueue.from_json(live), applied, ClusterQueue(key.name, ()))] if applied else []
    nothing = {"spec": dict.fromkeys(live.get("spec") or {}), "value": None}
    known = manifest or {"spec": sharing_spec(budget) if budget else {}}
    edits += field_edits(live, nothing, known, passed_over=["resourceGroups", "stopPolicy"])
    if edits:
        what = f"{key} would be deleted, and someone edited it by hand: {'; '.join(edits)}."
        yield Harm(Confirmation.REMOVE, what, keep)


def _variable_behind(key: Key, obj: JSON) -> str:
    """The variable, without its prefix, that an object was last written from."""
    if manifest := applied_manifest(obj):
        return "manifests" if is_parsed_manifest(manifest) else "cohorts"
    return "priority_classes" if key.resource is WORKLOAD_PRIORITY_CLASS else "queues"


def _emptying_harms(empty: Mapping[str, str], key: Key, live: JSON, after: JSON) -> Iterator[Harm]:
    """The harms of an object that stays, and loses what an empty variable or entry used to give it."""
    lost = sorted(dig(live, "spec", default={}).keys() - dig(after, "spec", default={}).keys())
    if lost and key.resource is COHORT and (entry := empty.get(f"cohorts.{key.name}")):
        yield emptied(entry, f"{key} would lose its {' and '.join(lost)}")
    is_declared_flavor = key.resource is RESOURCE_FLAVOR and not is_from_manifest(after)
    is_blanked = is_declared_flavor and lost and not after.get("spec")
    if is_blanked and "flavors" in empty and all(is_set_only_by_us(live, ["spec", field]) for field in lost):
        effect = f"{key} would lose its {' and '.join(lost)}, and stand for any node"
        yield emptied(empty["flavors"], effect, "Declare the flavor's nodes again")
    is_declared_class = key.resource is WORKLOAD_PRIORITY_CLASS and not is_from_manifest(after)
    # A value that someone else set is drift, which the variable has no part in.
    is_reset = is_declared_class and live["value"] != after["value"] and is_set_only_by_us(live, ["value"])
    if is_reset and "priority_classes" in empty:
        effect = f"the value of {key} would go back from {live['value']} to {after['value']}"
        yield emptied(empty["priority_classes"], effect)
