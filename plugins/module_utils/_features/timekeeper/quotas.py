"""The timekeeper's duty to give each queue the quotas that the windows and its allowance want now."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from ..._base.errors import ClusterError, some_of
from ..._base.objects import JSON, merged
from ..._base.patches import satisfies
from ..._base.resources import CLUSTER_QUEUE, Key
from ..._base.text import amounts_text
from ..._changes.queues.cuts import join_changes, write_cuts
from ..._changes.queues.objects import as_spelt
from ..._changes.queues.order import QuotaOrder
from ..._kueue.cluster_queue import ClusterQueue, groups_as_json, groups_from_json
from ..._records.applied_budget import applied_annotation, applied_default_flavor, last_applied
from ..._records.time_rules import TimeRules
from ..._records.timetable import Phase, Step
from .passes import Pass

# Kueue sees a cut within seconds. If it does not, the next pass goes on from there.
_WAIT_SECONDS = 45


def keep_quotas(run: Pass) -> None:
    if run.rules.ordinary:
        for name, step in run.in_turn(partial(_take_steps, run)).items():
            if step.edits:
                run.warn(_edit_warning(name, step))


def _take_steps(run: Pass, rules: TimeRules) -> dict[str, Step]:
    """Write the quotas of this moment, the cuts first."""
    timetable = run.timetable(rules)
    phase = timetable.phase_at(run.now)
    found = dict(sorted(run.cluster.get_many(CLUSTER_QUEUE, rules.ordinary).items()))
    steps = timetable.steps(map(ClusterQueue.from_json, found.values()), phase)
    before = {Key(CLUSTER_QUEUE, name): found[name] for name in steps}
    patches = {key: _patch(live, steps[key.name]) for key, live in before.items()}
    due = {key: merged(before[key], patch) for key, patch in patches.items() if not satisfies(before[key], patch)}
    order = QuotaOrder(before, due)

    def checked(key: Key, live: JSON | None) -> JSON:
        """The patch for a queue that is as it was read, or as a write of this pass has left it."""
        known = (before[key], *(obj for written, obj in order.steps if written == key))
        if live is None or _amounts(live) not in map(_amounts, known):
            raise ClusterError(f"Someone changed the quotas of {key} meanwhile.")
        return _patch(live, steps[key.name])

    cut = write_cuts(run.writer, order, checked, _WAIT_SECONDS)
    for key in due:
        run.writer.reconcile(*key, partial(checked, key), cut.get(key, before[key]))
        run.did(_account(ClusterQueue.from_json(before[key]), steps[key.name], phase))
    join_changes(run.writer, cut)
    return steps


def _patch(live: JSON, step: Step) -> JSON:
    """Change the quotas together with the note of what was last applied, so that no run takes them for an edit."""
    applied, flavor = last_applied(live), applied_default_flavor(live)
    marks = applied_annotation(replace(applied, groups=step.applied), flavor, live) if applied and flavor else {}
    spec = as_spelt({"resourceGroups": groups_as_json(step.groups)}, live["spec"])
    return {"metadata": {"annotations": marks}, "spec": spec}


def _amounts(queue: JSON | None) -> object:
    return groups_from_json({"spec": (queue or {}).get("spec")})


def _account(before: ClusterQueue, step: Step, phase: Phase) -> str:
    after = replace(before, groups=step.groups).budget
    changed = {name: amount for name, amount in after.items() if amount != before.budget[name]}
    what = f"now has {amounts_text(changed)}" if changed else "now has other limits"
    if before.name in phase.barred:
        return f"{before.name} {what}, and borrows nothing, since its allowance is spent."
    if names := [window.name for window in phase.windows if before.name in window.queues]:
        return f"{before.name} {what}, in the window {some_of(names)}."
    return (
        f"{before.name} {what}, which is its ordinary quota." if changed else f"{before.name} has its ordinary limits."
    )


def _edit_warning(name: str, step: Step) -> str:
    edits = some_of([f"{each.column.replace('_', ' ')} {each.resource} in {each.flavor}" for each in step.edits])
    return (
        f"ClusterQueue {name} does not follow its rules over time where someone has edited it by hand: {edits}. "
        "Put their value into kueue_queues, or run gatehouse.kueue.budgets with kueue_confirm_overwrite_quotas."
    )
