"""A change to Kueue's controller that is yet to be made, and the work that it meets."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from ..._base.errors import Refused
from ..._base.objects import dig, merged
from ..._inventory.controller.keys import added_values, settings_beside, unruled_values
from ..._live.controller.configuration import read_live_kueue
from ..._live.controller.live_kueue import LiveKueue
from ..._live.work.listing import stream_work
from ..._live.work.snapshot import Snapshot
from ..._live.work.work import Work
from ..release_state import ReleaseState


@dataclass
class ControllerChange:
    """Compares the Kueue that runs with the one that the variables ask for.

    It reads only what the read-only role may. Chart values come from the cluster's record if Helm's was not read.
    """

    state: ReleaseState

    @cached_property
    def running(self) -> LiveKueue | None:
        """The Kueue that runs, or None if its Deployment or its configuration is gone."""
        try:
            return read_live_kueue(self.state.cluster)
        except Refused:
            return None

    @cached_property
    def before(self) -> LiveKueue:
        """The Kueue that runs. Of one that cannot be read, only the recorded integrations are known."""
        recorded = {"integrations": {"frameworks": [*self.state.record.frameworks]}}
        return self.running or replace(self.after, config=merged(self.after.config, recorded))

    @cached_property
    def after(self) -> LiveKueue:
        spec = self.state.spec
        return LiveKueue(spec.version, spec.config, spec.gates, namespace=spec.namespace, webhooks=[])

    @property
    def dropped_frameworks(self) -> list[str]:
        return [each for each in self.before.frameworks if each not in self.after.frameworks]

    @property
    def added_frameworks(self) -> list[str]:
        return [each for each in self.after.frameworks if each not in self.before.frameworks]

    @property
    def changed_gates(self) -> list[str]:
        """The gates that the variables turn on or off. One whose default changes with the version is not among them."""
        before, after = self.before, self.after
        return [gate for gate in _differing(before.gates, after.gates) if before.has_gate(gate) != after.has_gate(gate)]

    def alters(self, *keys: str) -> bool:
        """Whether one of these keys of the configuration changes. Each is a dotted name."""
        paths = (key.split(".") for key in keys)
        return any(dig(self.before.config, *path) != dig(self.after.config, *path) for path in paths)

    def changed_config(self, beside: Collection[str]) -> list[str]:
        """Name the keys of the configuration that change, apart from those at or under the given names."""
        return _differing(*(dict(settings_beside(each.config, beside)) for each in (self.before, self.after)))

    @property
    def changed_values(self) -> list[str] | None:
        """The chart values without a rule that change. None if neither Helm's record nor the cluster's can tell."""
        state, recorded = self.state, self.state.record.controller
        before = recorded.unruled_values if recorded else None
        if state.installed:
            before = unruled_values(state.installed.values)
        return None if before is None else _differing(before, unruled_values(state.values))

    def was_set_by(self, variable: str) -> Collection[str] | None:
        """What a variable set when the release was made. None if an earlier release of the collection made it."""
        state, recorded = self.state, self.state.record.controller
        if recorded and recorded.set_by is not None:
            return recorded.set_by.get(variable, ())
        return added_values(state.installed.values) if state.installed and variable == "controller_values" else None

    @cached_property
    def snapshot(self) -> Snapshot:
        snapshot = Snapshot(self.state.cluster)
        # Reading the record again would refuse a lost one, which this very run rebuilds.
        snapshot.record = self.state.record
        return snapshot

    @cached_property
    def work(self) -> list[Work]:
        return [work for work in stream_work(self.snapshot) if not work.namespace.is_canary]

    @property
    def running_work(self) -> list[Work]:
        return [work for work in self.work if work.holds_quota]


def _differing(before: Mapping[str, object], after: Mapping[str, object]) -> list[str]:
    return sorted(name for name in {*before, *after} if before.get(name) != after.get(name))
