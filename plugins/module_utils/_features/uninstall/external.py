"""Take the collection's own objects out of a Kueue that someone else installed, and leave that running."""

from __future__ import annotations

from functools import cached_property

from ..._base.names import is_ours
from ..._base.objects import JSON, dig, name_of
from ..._base.resources import CLUSTER_QUEUE, LOCAL_QUEUE, Resource
from ..._kube import Need
from ..._site.bypass.run import BYPASS_NEEDS, set_bypass
from ..._site.kueue_api import CONFIGURATION, kueue_objects
from ..._site.record_store import require_recorded_owner
from ..._site.work.snapshot import Snapshot
from ..._site.work.work import Work
from .run import Uninstall
from .survey import UninstallSurvey


class ExternalSurvey(UninstallSurvey):
    """Other people's queues and work are no obstacle, unless they depend on ours."""

    @cached_property
    def configuration(self) -> dict[Resource, list[JSON]]:
        return {
            resource: [obj for obj in kueue_objects(self.cluster, resource) if self.is_in_scope(resource, obj)]
            for resource in CONFIGURATION
        }

    def is_in_scope(self, resource: Resource, obj: JSON) -> bool:
        if resource == LOCAL_QUEUE:
            return dig(obj, "spec", "clusterQueue") in self._our_queues
        return (resource == CLUSTER_QUEUE and name_of(obj) in self._our_queues) or is_ours(obj)

    def require_ours(self, owner: str) -> None:
        require_recorded_owner(self.record, owner)

    @property
    def work(self) -> list[Work]:
        return [each for each in super().work if each.namespace.deployments or each.cluster_queue in self._our_queues]

    @property
    def _our_queues(self) -> list[str]:
        return [*self.record.destinations.cluster_queues.values()] if self.record.destinations else []


class ExternalUninstall(Uninstall):
    def _survey(self) -> UninstallSurvey:
        snapshot = Snapshot(self.writer.cluster)
        survey = ExternalSurvey(
            snapshot, snapshot.record.controller.namespace if snapshot.record.controller else "", []
        )
        survey.require_ours(self.owner)
        return survey

    def _remove_chart(self, survey: UninstallSurvey) -> None:
        """All that is ours of their chart is the match conditions on its webhooks."""
        for record in survey.deployments:
            set_bypass(self.writer, record.deployment, [])

    def _verify(self, namespace: str) -> None:
        """The chart is meant to stay."""

    def _chart_needs(self, namespace: str) -> list[Need]:
        return BYPASS_NEEDS
