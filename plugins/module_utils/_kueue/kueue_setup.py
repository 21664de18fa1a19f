"""The version, configuration and feature gates of one Kueue, which decide how it schedules."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from .._base.objects import JSON, dig
from .versions import DEFAULT_CHART_VERSION, KueueVersion


@dataclass(frozen=True, eq=False)
class KueueSetup:
    """How one Kueue is set up. The defaults describe the default release with nothing configured."""

    version: KueueVersion = field(default=KueueVersion.of(DEFAULT_CHART_VERSION))
    config: JSON = field(default_factory=dict)
    flag_gates: Mapping[str, bool] = field(default_factory=dict)

    @cached_property
    def gates(self) -> dict[str, bool]:
        """The feature gates that are set, by a flag or in the configuration."""
        return {**self.flag_gates, **(self.config.get("featureGates") or {})}

    def has_gate(self, gate: str) -> bool:
        return self.gates.get(gate, self.version.has_on_by_default(gate))

    @property
    def waits_for_pods_ready(self) -> bool:
        return self.version.waits_for_pods_ready(self.config, self.gates)

    @property
    def blocks_admission(self) -> bool:
        """Whether it admits nothing while admitted work has unready Pods, which is the default only in v1beta1."""
        by_default = str(self.config.get("apiVersion")).endswith("/v1beta1")
        return self.waits_for_pods_ready and bool(
            dig(self.config, "waitForPodsReady", "blockAdmission", default=by_default)
        )
