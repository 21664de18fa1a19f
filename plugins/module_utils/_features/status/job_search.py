"""Find a deployment's Jobs and services, and what belongs to them."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from ..._base.checks import MOST_NAMESPACES
from ..._base.errors import raise_faults
from ..._base.names import COMPONENT_LABEL, is_label_value, name_faults
from ..._base.objects import JSON, dig, grouped, has_condition, is_terminating, labels_of, name_of, namespace_of, uid_of
from ..._base.resources import Resource
from ..._hawk.guard.rules import subject_faults
from ..._hawk.job_names import Site
from ..._kube import Cluster, Labels, concurrently
from ..._kube.api_errors import Forbidden
from ..._kueue.jobs import GenericJob, still_needs_kueue
from ..._kueue.kinds import JOB, KINDS, POD, RAY_CLUSTER, STATEFUL_SET, SUCCEEDED, TRAIN_JOB, JobKind
from ..._kueue.labels import POD_GROUP_KEY
from ..._kueue.workloads import owners_of
from ..._live.kueue_api import is_served, served_kinds
from ..._live.work.related import batches
from ..._live.work.snapshot import Snapshot
from ..._live.work.users import Users
from ..._records.gated_mark import GATED_KINDS
from ..._records.names import JobLabels, created_by, submitter_hash
from ..._records.namespaces import NamespaceInfo
from ..._records.records import DeploymentRecord
from ..._records.store import read_cluster_record, read_deployment_record
from ..._records.switch.reads import standing_namespaces
from ..._records.users import user_label_faults

# In this order, since a TrainJob's JobSet has its name. Pods come last.
_BY_NAME = dict.fromkeys(
    [TRAIN_JOB, RAY_CLUSTER, STATEFUL_SET, *(kind for kind in reversed(KINDS.values()) if kind is not JOB)]
)


@dataclass(frozen=True)
class JobSearch:
    deployment: str
    job_ids: Sequence[str] | None = None
    subject: str | None = None
    namespace_prefix: str | None = None
    label_domain: str | None = None
    services: bool = False
    user_label: str | None = None
    """The value of kueue_user_label. Unless it is None, `subject` also finds work of any kind, in any namespace."""

    def __post_init__(self) -> None:
        ids = self.job_ids or ()
        if len(ids) > MOST_NAMESPACES:
            raise_faults([f"job_ids has {len(ids)} entries. Give at most {MOST_NAMESPACES} at once."])
        raise_faults(
            name_faults("deployment", self.deployment),
            [] if self.subject is None else subject_faults("subject", self.subject),
            user_label_faults("user_label", self.user_label or ""),
            *map(_id_faults, ids),
        )

    @property
    def is_narrow(self) -> bool:
        """Whether it asks for some jobs, and not for all."""
        return bool(self.job_ids or self.subject)

    @property
    def is_by_name(self) -> bool:
        """Whether it asks only for namespace/name, which takes no record and nothing outside those namespaces."""
        return self.subject is None and self.job_ids is not None and all("/" in each for each in self.job_ids)

    def site(self, cluster: Cluster) -> Site:
        """What is not given comes from the deployment's record."""
        known = None
        if not (self.namespace_prefix and self.label_domain):
            try:
                known = read_deployment_record(cluster, self.deployment)
            except Forbidden:
                # A researcher may not read the records, and asks by namespace/name.
                if not self.is_by_name:
                    raise
        known = known or DeploymentRecord(self.deployment)
        labels = JobLabels(self.label_domain or known.label_domain)
        return Site(self.deployment, self.namespace_prefix or known.namespace_prefix, labels)

    def find(self, snapshot: Snapshot, site: Site) -> dict[str, JSON]:
        """Find the jobs, sorted by id. Each has its `kind`."""
        labels = None if self.subject is None else {site.labels.submitter: submitter_hash(self.subject)}
        plain = (
            self._standing(snapshot.cluster, site, labels) if self.job_ids is None else self._named(snapshot, labels)
        )
        found = dict(self._of_user(snapshot)) | dict(self._runners(snapshot.cluster, site)) | dict(plain)
        return {job_id: found[job_id] for job_id in sorted(found)}

    def _of_user(self, snapshot: Snapshot) -> Iterator[tuple[str, JSON]]:
        """Find the subject's unfinished work by its user label. Another deployment's is left to that deployment."""
        if self.subject is None or self.user_label is None:
            return
        wanted: dict[str, GenericJob] = {}
        for job in Users(snapshot, self.user_label).jobs_of(self.subject):
            info = snapshot.namespace_info.get(job.namespace, NamespaceInfo())
            is_whole = job.name == info.job_id if info.job_id else not _is_made_by_a_job(job)
            job_id = info.job_id or f"{job.namespace}/{job.pod_group or job.name}"
            if is_whole and self.deployment in (info.deployments or [self.deployment]):
                wanted |= {job_id: job} if self.job_ids is None or job_id in self.job_ids else {}
        for name, jobs in grouped(wanted, lambda job_id: wanted[job_id].kind).items():
            id_of_uid = {wanted[job_id].uid: job_id for job_id in jobs}
            for obj in snapshot.cluster.list_in(KINDS[name], {wanted[job_id].namespace for job_id in jobs}):
                if uid_of(obj) in id_of_uid and still_needs_kueue(KINDS[name], obj):
                    yield id_of_uid[uid_of(obj)], obj | {"kind": name}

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
                if site.has_runner(job):
                    yield labels_of(job)[keys.job_id], job | {"kind": JOB.kind}

    def _standing(self, cluster: Cluster, site: Site, labels: Labels | None) -> Iterator[tuple[str, JSON]]:
        namespaces = {*standing_namespaces(cluster, site.deployment)}
        # Of two kinds with one name, the later is reported.
        for resource in (*self._further_kinds(cluster), JOB) if namespaces else ():
            for obj in cluster.list_in(resource, namespaces, labels):
                if not _is_part(obj):
                    yield id_of(obj), obj | {"kind": resource.kind}

    def _named(self, snapshot: Snapshot, labels: Mapping[str, str] | None) -> Iterator[tuple[str, JSON]]:
        """Find the work that is asked for by namespace/name. Of two kinds with one name, the earlier is reported."""
        cluster, missing = snapshot.cluster, {each for each in self.job_ids or () if "/" in each}
        jobs = cluster.list_in(JOB, {each.partition("/")[0] for each in missing}, labels)
        found = {id_of(job): job | {"kind": JOB.kind} for job in jobs if id_of(job) in missing}
        for kind in _BY_NAME:
            if rest := sorted(missing - found.keys()):
                found |= snapshot.if_allowed(kind.plural, partial(_read_named, cluster, kind, rest)) or {}
        return (each for each in found.items() if (labels or {}).items() <= labels_of(each[1]).items())

    def _further_kinds(self, cluster: Cluster) -> Iterator[Resource]:
        if self.services:
            yield STATEFUL_SET
        frameworks = read_cluster_record(cluster).frameworks
        yield from served_kinds(cluster, {kind.framework for kind in GATED_KINDS if kind is not JOB} & {*frameworks})


def find_services(cluster: Cluster, site: Site, job_ids: Collection[str]) -> dict[str, list[JSON]]:
    """List each job's sandbox services, namespace by namespace, so that no other job's are read."""

    def of(job_id: str) -> list[JSON]:
        services = cluster.list(STATEFUL_SET, site.sandbox_namespace(job_id))
        return [service | {"kind": STATEFUL_SET.kind} for service in services]

    return dict(zip(job_ids, concurrently(of, job_ids), strict=True))


def id_of(obj: JSON) -> str:
    return f"{namespace_of(obj)}/{name_of(obj)}"


def _read_named(cluster: Cluster, kind: JobKind, ids: list[str]) -> dict[str, JSON]:
    """Read the objects of one kind by namespace/name.

    A Pod group goes by its name too, and one of its Pods stands for it.
    """

    def read(job_id: str) -> JSON | None:
        namespace, _slash, name = job_id.partition("/")
        found = cluster.get(kind, name, namespace)
        if found is None and kind is POD and is_label_value(name):
            return least_advanced(cluster.list(POD, namespace, labels={POD_GROUP_KEY: name}))
        return found

    objects = concurrently(read, ids) if is_served(cluster, kind) else []
    return {job_id: obj | {"kind": kind.kind} for job_id, obj in zip(ids, objects, strict=False) if obj}


def stand_in(cluster: Cluster, raw: JSON) -> JSON:
    """The object whose status is reported for this one.

    A service whose Pods are admitted one by one, or group by group, is as far as its hindmost Pod.
    """
    kind = KINDS[raw["kind"]]
    if kind in (POD, STATEFUL_SET) or not kind.is_managed_through_pods:
        return raw
    labels = {kind.pod_label: name_of(raw)} if kind.pod_label else dig(raw, "spec", "selector", "matchLabels")
    pods = cluster.list(POD, namespace_of(raw), labels=labels)
    own = (pod for pod in pods if kind.pod_label or GenericJob.of(POD, pod).source == (kind.kind, name_of(raw)))
    pod = least_advanced(pod for pod in own if not POD.ending(pod))
    return pod | {"kind": POD.kind} if pod else raw


def least_advanced(pods: Iterable[JSON]) -> JSON | None:
    def progress(pod: JSON) -> tuple[bool, ...]:
        return is_terminating(pod), POD.ending(pod) == SUCCEEDED, has_condition(pod, "Ready"), not POD.is_suspended(pod)

    return min(pods, key=progress, default=None)


def _is_part(obj: JSON) -> bool:
    """Whether a JobSet made it. The Jobs of a TrainJob are no jobs of their own."""
    return any(owner.kind == "JobSet" for owner in owners_of(obj))


def _is_made_by_a_job(job: GenericJob) -> bool:
    """Whether other work stands for it, as a Deployment does for its Pods and a RayJob for its RayCluster."""
    return job.source[0] in KINDS.keys() - {job.kind} or any(owner.kind in KINDS for owner in job.owners)


def _id_faults(job_id: str) -> list[str]:
    namespace, slash, name = job_id.partition("/")
    if slash and (not name or "/" in name):
        return [f"job_ids holds {job_id!r}. Give a job's id, or namespace/name for any other work."]
    return name_faults("An entry of job_ids" + (", before its slash," if slash else ""), namespace)
