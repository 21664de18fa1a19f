"""Which owners count as older work."""

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._changes.enrollment import namespace_work
from ansible_collections.gatehouse.kueue.plugins.module_utils._records.namespaces import OlderWork
from ansible_collections.gatehouse.kueue.plugins.module_utils._records.switch.owners import owner_of_pod

from tests.support import manifests

EARLY, SINCE, LATE = (f"2027-01-0{day}T00:00:00Z" for day in (1, 2, 3))


def reference(api_version, kind, name, **more):
    return {"apiVersion": api_version, "kind": kind, "name": name, "uid": name.upper()} | more


def stored(obj, created=EARLY):
    obj["metadata"] |= {"uid": obj["metadata"]["name"].upper(), "creationTimestamp": created}
    return obj


def pod(*owners, labels=None, name="pod", namespace="team", restart="Never"):
    made = stored(manifests.pod(name, namespace, labels))
    made["metadata"]["ownerReferences"], made["spec"]["restartPolicy"] = [*owners], restart
    return made


class Objects:
    """A cluster that has only the built-in kinds."""

    def __init__(self, *objects):
        self._objects = objects

    def api_groups(self):
        return {"apps", "batch"}

    def list_in(self, kind, namespaces, **_query):
        return [
            each for each in self._objects if each["kind"] == kind.kind and each["metadata"]["namespace"] in namespaces
        ]


WEB = reference("apps/v1", "ReplicaSet", "web-1a")
WEB_LABELS = {"pod-template-hash": "1a"}
DATABASE = reference("db.example/v1", "Cluster", "db")


@pytest.mark.parametrize(
    ("owners", "labels", "named"),
    [
        ([], {}, None),
        ([WEB], WEB_LABELS, "Deployment/web"),
        ([WEB], {"rollouts-pod-template-hash": "1a"}, "Rollout/web"),
        ([WEB], {"pod-template-hash": "other"}, "ReplicaSet/web-1a"),
        ([reference("batch/v1", "Job", "run")], {}, "Job/run/RUN"),
        ([reference("batch/v1", "Job", "set-0")], {"jobset.sigs.k8s.io/jobset-name": "set"}, "JobSet/set"),
        ([reference("batch.volcano.sh/v1alpha1", "Job", "run")], {}, "Job.batch.volcano.sh/run/RUN"),
        ([reference("kubeflow.org/v1", "TFJob", "run")], {}, "TFJob/run"),
        ([WEB, DATABASE | {"controller": True}], {}, "Cluster.db.example/db/DB"),
    ],
)
def test_a_pod_names_the_owner_that_would_make_its_successor(owners, labels, named):
    assert owner_of_pod(pod(*owners, labels=labels)) == named


def deployment(created):
    return stored(manifests.service("Deployment", "web", "team"), created)


@pytest.mark.parametrize(
    ("objects", "search", "owners"),
    [
        ([deployment(LATE)], {}, ["Deployment/web"]),
        ([deployment(EARLY)], {}, []),
        ([deployment(EARLY), pod(WEB, labels=WEB_LABELS)], {}, ["Deployment/web"]),
        ([deployment(LATE), pod(WEB, labels=WEB_LABELS | {manifests.QUEUE: "default"})], {}, []),
        ([deployment(LATE), pod(DATABASE)], {"has_chosen_services": True}, ["Cluster.db.example/db/DB"]),
        ([stored(manifests.job("run", "team"))], {}, ["Job/run/RUN"]),
        ([stored(manifests.job("run", "team", labels={manifests.QUEUE: "default"}))], {}, []),
        ([pod(name="driver"), pod(reference("v1", "Pod", "driver"))], {}, ["Pod.v1/driver/DRIVER"]),
        ([pod(name="hub", restart="Always"), pod(reference("v1", "Pod", "hub"))], {}, []),
        ([], {"known": OlderWork(["Cluster.db.example/db/DB", "Job/run/RUN"])}, ["Cluster.db.example/db/DB"]),
    ],
)
def test_a_resume_lists_what_began_while_admission_was_off(objects, search, owners):
    searches = {
        "team": namespace_work.Search(**{"known": OlderWork([])} | search, looks_for_more=True, unqueued_since=SINCE)
    }
    assert namespace_work.find_older_work(Objects(*objects), searches)["team"].owners == owners


def test_work_that_starts_between_the_search_and_the_switch_is_added():
    searches = {
        name: namespace_work.Search(OlderWork(["Deployment/web"], lists_jobs=True)) for name in ("team", "idle")
    }
    late = namespace_work.find_late_work(Objects(pod(reference("batch/v1", "Job", "run"))), searches)
    assert late == {"team": OlderWork(["Deployment/web", "Job/run/RUN"], lists_jobs=True)}


def test_of_too_many_jobs_those_of_the_fullest_namespace_stay_unlisted():
    counts = {"full": namespace_work.MOST_OLDER_JOBS, "quiet": 1}
    jobs = [stored(manifests.job(f"job-{n}", name)) for name, count in counts.items() for n in range(count)]
    search = namespace_work.Search(OlderWork([]), looks_for_more=True)

    found = namespace_work.find_older_work(Objects(*jobs), dict.fromkeys(counts, search))

    assert found == {"full": OlderWork([]), "quiet": OlderWork(["Job/job-0/JOB-0"], lists_jobs=True)}
