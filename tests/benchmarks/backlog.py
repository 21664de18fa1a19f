"""What the benchmarks run against: the lab inventory, rolled out, with work waiting in its shared queues."""

from dataclasses import dataclass

from ansible_collections.gatehouse.kueue.plugins.module_utils._base.resources import (
    CLUSTER_QUEUE,
    LOCAL_QUEUE,
    NAMESPACE,
)
from ansible_collections.gatehouse.kueue.plugins.module_utils._hawk.job_names import Site
from ansible_collections.gatehouse.kueue.plugins.module_utils._hawk.runners.release import Admission, RunnerRelease
from ansible_collections.gatehouse.kueue.plugins.module_utils._hawk.runners.submission import parse_submission
from ansible_collections.gatehouse.kueue.plugins.module_utils._kube import concurrently, wait_until
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.kinds import JOB, POD
from ansible_collections.gatehouse.kueue.plugins.module_utils._records.store import read_cluster_record

from tests.support import manifests

DEPLOYMENT = "staging"
SITE = Site(DEPLOYMENT)
QUEUES = ("hawk-runners", "hawk-sandboxes")
PODS_PER_JOB = 99
SUBMITTERS = 10
PATIENCE = 1800
# The start of the names of what a row makes for itself.
SCRATCH = "bench-"

# All the CPU of one of the lab inventory's queues.
_WHOLE_BUDGET = "4"


@dataclass(frozen=True)
class Backlog:
    """Each job has a suspended runner in one namespace, and gated Pods in another. Two running Pods hold the quota."""

    jobs: int

    @property
    def job_ids(self):
        return [f"job-{number:03}" for number in range(self.jobs)]

    @property
    def waiting(self):
        return dict(zip(QUEUES, (self.jobs, self.jobs * PODS_PER_JOB), strict=True))

    @property
    def workloads(self):
        return sum(self.waiting.values())

    def is_in(self, api):
        return _queue_counts(api, "pendingWorkloads") == self.waiting

    def create(self, api):
        admission = Admission(read_cluster_record(api).published_queues)
        objects = [obj for job_id in self.job_ids for obj in _runner_objects(job_id, admission)]

        def create_all(resource, some):
            concurrently(lambda obj: api.create(resource, obj), some)

        def of_kind(resource):
            return [obj for obj in objects if obj["kind"] == resource.kind]

        create_all(NAMESPACE, of_kind(NAMESPACE))
        create_all(LOCAL_QUEUE, of_kind(LOCAL_QUEUE))
        first = self.job_ids[0]
        homes = (SITE.runner_namespace(first), SITE.sandbox_namespace(first))
        create_all(POD, [_pod("holder", namespace, _WHOLE_BUDGET) for namespace in homes])
        _wait_for_counts(api, "admittedWorkloads", dict.fromkeys(QUEUES, 1))
        create_all(JOB, of_kind(JOB))
        sandboxes = map(SITE.sandbox_namespace, self.job_ids)
        create_all(POD, [_pod(f"service-{number}", name) for name in sandboxes for number in range(PODS_PER_JOB)])
        _wait_for_counts(api, "pendingWorkloads", self.waiting)

    def create_others_jobs(self, api):
        """As many runner Jobs as there are Workloads, in a namespace that is not enrolled."""

        def create(number):
            job = _release(f"other-{number}", f"other-{number % SUBMITTERS}", None).batch_job()
            job["metadata"]["namespace"] = namespace
            # Then Kubernetes' Job controller leaves it alone, which saves two writes for each.
            job["spec"] |= {"suspend": True, "managedBy": "example.org/nobody"}
            api.create(JOB, job)

        namespace = f"{SCRATCH}others"
        api.create(NAMESPACE, manifests.namespace(namespace))
        concurrently(create, range(self.workloads))


def remove_scratch(api):
    def scratch():
        return [each for each in api.list(NAMESPACE) if each["metadata"]["name"].startswith(SCRATCH)]

    concurrently(lambda namespace: api.delete(NAMESPACE, namespace), scratch())
    wait_until("an earlier run's namespaces to go", lambda: "some are left" if scratch() else None, PATIENCE)


def subject_of(job_id):
    return f"user-{int(job_id.rpartition('-')[2]) % SUBMITTERS}"


def _release(job_id, subject, admission):
    job = {"id": job_id, "type": "eval-set", "subject": subject, "template": {"spec": manifests.pod_spec()}}
    return RunnerRelease(SITE, parse_submission(job), admission)


def _runner_objects(job_id, admission):
    """Those of a real submission. Its Helm release is left out, which nothing that is timed reads."""
    objects = _release(job_id, subject_of(job_id), admission).objects()
    release = {"meta.helm.sh/release-name": job_id, "meta.helm.sh/release-namespace": DEPLOYMENT}
    for obj in objects:
        obj["metadata"]["annotations"] = obj["metadata"].get("annotations", {}) | release
    return objects


def _queue_counts(api, key):
    return {name: queue["status"].get(key, 0) for name, queue in api.get_many(CLUSTER_QUEUE, QUEUES).items()}


def _wait_for_counts(api, key, wanted):
    def obstacle():
        counts = _queue_counts(api, key)
        return None if counts == wanted else f"they have {counts}"

    wait_until(f"the queues to have {key} of {wanted}", obstacle, PATIENCE)


def _pod(name, namespace, cpu="100m"):
    return manifests.pod(name, namespace, {manifests.QUEUE: "default"}) | {"spec": manifests.pod_spec(cpu)}
