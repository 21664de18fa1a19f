"""What a diagnosis may ask about a cluster."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Protocol

from ..._base.objects import JSON, condition_of, dig, has_condition
from ..._kueue.cluster_queue import Queue
from ..._kueue.demand import Demands
from ..._kueue.fit import Fit
from ..._kueue.pods.nodes import Supply
from ..._kueue.workloads import Owner, Workload
from ..records import Destinations

_PROVISIONING_CONTROLLER = "kueue.x-k8s.io/provisioning-request"


@dataclass(frozen=True)
class AdmissionCheck:
    controller: str
    is_active: bool
    activity: str | None
    """None until its controller has looked at it."""

    @classmethod
    def of(cls, raw: JSON) -> AdmissionCheck:
        activity = condition_of(raw, "Active").get("message")
        return cls(dig(raw, "spec", "controllerName", default=""), has_condition(raw, "Active"), activity)

    @property
    def provisions(self) -> bool:
        return self.controller == _PROVISIONING_CONTROLLER


class Facts(Protocol):
    """Each is asked for only when a finding depends on it."""

    @property
    def owner(self) -> str | None: ...
    @property
    def destinations(self) -> Destinations: ...
    @property
    def controller_fault(self) -> str | None: ...
    @property
    def controller_remedy(self) -> str | None: ...
    @property
    def namespace_labels(self) -> Mapping[str, Mapping[str, str]]: ...
    @property
    def local_queues(self) -> Mapping[str, Mapping[str, JSON]]: ...
    @property
    def queues(self) -> Mapping[str, Queue]: ...
    @property
    def checks(self) -> Mapping[str, AdmissionCheck]: ...
    @property
    def fit(self) -> Fit: ...
    @property
    def demands(self) -> Demands: ...
    @property
    def workload_classes(self) -> Collection[str]: ...
    @property
    def pod_classes(self) -> Collection[str]: ...
    @property
    def supply(self) -> Supply: ...
    def is_gated_job(self, owner: Owner) -> bool: ...
    def is_stalled(self, queue: Queue, workload: Workload) -> bool: ...
