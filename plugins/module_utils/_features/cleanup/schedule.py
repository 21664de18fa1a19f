"""Put a deployment's janitor on a schedule."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ..._base.errors import some_of
from ..._base.objects import JSON
from ..._changes.cron_jobs import Installation, Schedule, remove
from ..._changes.review.empty_variables import emptied
from ..._changes.review.verdict import Review
from ..._kube import Writer
from . import in_cluster


@dataclass(frozen=True)
class JanitorSchedule:
    image: str
    """The janitor's image, or empty for no janitor."""
    schedule: str
    pod: JSON
    """Laid over the Pod's spec."""
    roles: Sequence[JSON]
    """The two of rbac/janitor.yaml: for the cluster, and for the deployment's namespace."""
    settings: JSON
    """What `in_cluster.main` is given."""

    def apply(self, writer: Writer, review: Review, warn: Callable[[str], None]) -> JSON:
        deployment = self.settings["deployment"]
        installation = Installation("janitor", deployment, cluster_role=f"gatehouse-janitor-{deployment}")
        if not self.image:
            if own := installation.removable(writer.cluster):
                review.conclude([emptied("kueue_janitor_image", f"{some_of([*map(str, own)])} would be deleted")])
            remove(writer, own)
            return {"cron_job": None}
        everywhere, among_releases = (role["rules"] for role in self.roles)
        write = Schedule(
            installation,
            entry_point=in_cluster.__name__,
            arguments=[json.dumps(self.settings, sort_keys=True)],
            image=self.image,
            cron=self.schedule,
            pod=self.pod,
            cluster_rules=everywhere,
            namespace_rules=among_releases,
            memory_limit="512Mi",
            longest_run_seconds=1800,
        ).prepare(writer, review, warn)
        review.conclude()
        write()
        return {"cron_job": f"{deployment}/{installation.name}"}
