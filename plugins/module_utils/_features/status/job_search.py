"""Find a deployment's Jobs and services, and what belongs to them."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from ..._base.checks import MOST_NAMESPACES
from ..._base.errors import raise_faults
from ..._base.names import COMPONENT_LABEL, name_faults
from ..._base.objects import JSON, labels_of, name_of, namespace_of
from ..._base.resources import Resource
from ..._kube import Cluster, Labels, concurrently
from ..._kueue.kinds import JOB, STATEFUL_SET
from ..._kueue.workloads import owners_of
from ..._platform.guard.rules import subject_faults
from ..._platform.job_names import Site
from ..._site.gated_mark import GATED_KINDS
from ..._site.kueue_api import served_kinds
from ..._site.names import JobLabels, created_by, submitter_hash
from ..._site.record_store import read_cluster_record, read_deployment_record
from ..._site.records import DeploymentRecord
from ..._site.switch.reads import standing_namespaces
from ..._site.work.related import batches


@dataclass(frozen=True)
class JobSearch:
    deployment: str
    job_ids: Sequence[str] | None = None
    subject: str | None = None
    namespace_prefix: str | None = None
    label_domain: str | None = None
    services: bool = False

    def __post_init__(self) -> None:
        ids = self.job_ids or ()
        if len(ids) > MOST_NAMESPACES:
            raise_faults([f"job_ids has {len(ids)} entries. Give at most {MOST_NAMESPACES} at once."])
        raise_faults(
            name_faults("deployment", self.deployment),
            [] if self.subject is None else subject_faults("subject", self.subject),
            *map(_id_faults, ids),
        )

    def site(self, cluster: Cluster) -> Site:
        """What is not given comes from the deployment's record."""
        known = (
            None if self.namespace_prefix and self.label_domain else read_deployment_record(cluster, self.deployment)
        )
        known = known or DeploymentRecord(self.deployment)
        labels = JobLabels(self.label_domain or known.label_domain)
        return Site(self.deployment, self.namespace_prefix or known.namespace_prefix, labels)

    def find(self, cluster: Cluster, site: Site) -> dict[str, JSON]:
        """By id, in order. Each has its `kind`."""
        found = dict(self._runners(cluster, site)) | dict(self._plain_work(cluster, site))
        return {job_id: found[job_id] for job_id in sorted(found)}

    def _runners(self, cluster: Cluster, site: Site) -> Iterator[tuple[str, JSON]]:
        keys = site.labels
        labelled: dict[str, str | bool] = {keys.deployment: site.deployment}
        older: dict[str, str | bool] = {keys.deployment: False}
        if self.subject is not None:
            labelled[keys.submitter] = submitter_hash(self.subject)
            older[keys.created_by] = created_by(self.subject)
        ids = [True] if self.job_ids is None else batches([each for each in self.job_ids if "/" not in each])
        selectors: list[Labels] = [
            {COMPONENT_LABEL: "runner", keys.job_id: some, **whose} for some in ids for whose in (labelled, older)
        ]
        for jobs in concurrently(lambda labels: [*cluster.list(JOB, labels=labels)], selectors):
            for job in jobs:
                # An older Job does not say whose deployment it is in. Only its namespace can.
                if keys.deployment in labels_of(job) or namespace_of(job) == site.runner_namespace(name_of(job)):
                    yield labels_of(job)[keys.job_id], job | {"kind": JOB.kind}

    def _plain_work(self, cluster: Cluster, site: Site) -> Iterator[tuple[str, JSON]]:
        named = None if self.job_ids is None else {each for each in self.job_ids if "/" in each}
        if named is None:
            namespaces = {*standing_namespaces(cluster, site.deployment)}
        else:
            namespaces = {each.partition("/")[0] for each in named}
        labels = None if self.subject is None else {site.labels.submitter: submitter_hash(self.subject)}
        # Of two kinds with one name, the later is reported.
        for resource in (*self._further_kinds(cluster), JOB) if namespaces else ():
            for obj in cluster.list_in(resource, namespaces, labels):
                job_id = f"{namespace_of(obj)}/{name_of(obj)}"
                if job_id in named if named is not None else not _is_part(obj):
                    yield job_id, obj | {"kind": resource.kind}

    def _further_kinds(self, cluster: Cluster) -> Iterator[Resource]:
        if self.services:
            yield STATEFUL_SET
        frameworks = read_cluster_record(cluster).frameworks
        yield from served_kinds(cluster, {kind.framework for kind in GATED_KINDS if kind is not JOB} & {*frameworks})


def find_services(cluster: Cluster, site: Site, job_ids: Collection[str]) -> dict[str, list[JSON]]:
    """Namespace by namespace, so that no other job's sandboxes are read."""

    def of(job_id: str) -> list[JSON]:
        services = cluster.list(STATEFUL_SET, site.sandbox_namespace(job_id))
        return [service | {"kind": STATEFUL_SET.kind} for service in services]

    return dict(zip(job_ids, concurrently(of, job_ids), strict=True))


def _is_part(obj: JSON) -> bool:
    """The Jobs of a TrainJob are no jobs of their own."""
    return any(owner.kind == "JobSet" for owner in owners_of(obj))


def _id_faults(job_id: str) -> list[str]:
    namespace, slash, name = job_id.partition("/")
    if slash and (not name or "/" in name):
        return [f"job_ids holds {job_id!r}. Give a job's id, or namespace/name for a plain Job."]
    return name_faults("An entry of job_ids" + (", before its slash," if slash else ""), namespace)
