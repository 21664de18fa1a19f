"""What a controller variable that is missing, null or empty would remove from Kueue."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from ..._base.errors import some_of
from ..._base.patches import satisfies
from ..._inventory.controller.keys import settings_beside
from ..._inventory.settings import PREFIX
from ..._kueue.versions import GATED_BY_GATE, NO_PODS_READY_GATE
from ..._records.gated_mark import GATED_KINDS
from .controller_change import ControllerChange
from .harms import Confirmation, Harm


def absence_harms(change: ControllerChange) -> Iterator[Harm]:
    """Yield a harm for each variable that is not given, and that set something which would now go."""
    for variable, going in _going(change).items():
        if variable in change.state.spec.set_by:
            continue
        was_set = change.was_set_by(variable)
        if lost := sorted(name for name in going if was_set is None or name in was_set):
            yield Harm(
                Confirmation.REMOVE,
                f"{PREFIX}{variable} is missing or empty, which would remove from Kueue: {some_of(lost)}.",
                "Give the variable its value again",
            )


def _going(change: ControllerChange) -> dict[str, Collection[str]]:
    """For each variable, what Kueue loses of the things that it can set."""
    before, after, dropped = change.before, change.after, change.dropped_frameworks
    # The collection or the chart sets these by itself.
    derived = ("integrations.frameworks", "managedJobsNamespaceSelector", "internalCertManagement")
    kept = dict(settings_beside(after.config, derived))
    present = settings_beside(before.config, derived)
    keys = {name.partition(".")[0] for name, value in present if not satisfies(kept.get(name), value)}
    gates = {gate for gate in change.changed_gates if gate in before.gates and gate not in after.gates}
    return {
        "controller_config": keys,
        "controller_values": change.was_set_by("controller_values") or (),
        "controller_feature_gates": gates - {NO_PODS_READY_GATE},
        "integrations": dropped,
        "gated_job_kinds": [kind.framework for kind in GATED_KINDS if kind.framework in dropped]
        + [gate for gate in gates if gate == GATED_BY_GATE],
    }
