from dataclasses import replace

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.errors import InvalidInput, Refused
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.names import MANAGER
from ansible_collections.gatehouse.kueue.plugins.module_utils._hawk.job_names import RUNNER_CHART, Site
from ansible_collections.gatehouse.kueue.plugins.module_utils._hawk.runners.job_objects import (
    JobConflict,
    JobObjects,
    Step,
)
from ansible_collections.gatehouse.kueue.plugins.module_utils._hawk.runners.release import Admission, RunnerRelease
from ansible_collections.gatehouse.kueue.plugins.module_utils._hawk.runners.submission import parse_submission
from ansible_collections.gatehouse.kueue.plugins.module_utils._helm.release_mark import ReleaseMark, StoredRelease
from ansible_collections.gatehouse.kueue.plugins.module_utils._records.names import JobLabels
from ansible_collections.gatehouse.kueue.plugins.module_utils._records.records import PublishedQueues

P = "inspect-ai.metr.org/"
LONG_ID = "a123456789b123456789c123456789d123456789xyz"
CONTAINER = {"name": "main", "image": "runner:1"}
POD = {"containers": [CONTAINER]}
OPTIONS = {"id": "x", "type": "eval-set", "subject": "auth0|abc123", "template": {"spec": POD}}
SITE = Site("prod")
ADMISSION = Admission(PublishedQueues("hawk", "f", {"runners": "r", "sandboxes": "s"}, {"low": "l", "medium": "m"}))


def submission(**changes):
    return parse_submission(OPTIONS | changes)


def objects_of(release, kind):
    return [obj for obj in release.objects() if obj["kind"] == kind]


def test_names_are_hawks():
    site = Site("prod", "my-long-dev-stack-inspect")

    assert SITE.runner_namespace("demo-eval") == "inspect-demo-eval"
    assert site.runner_namespace(LONG_ID) == "my-long-dev-stack-inspect-a123456789b123456789c1-e9c9f3a82bca"
    assert (
        site.service_account("eval-set", LONG_ID) == "hawk-eval-set-runner-a123456789b123456789c12345678-e9c9f3a82bca"
    )


def test_the_longest_app_name_still_gives_a_valid_service_account():
    assert len(Site("prod", app_name="a" * 40).service_account("scan-resume", LONG_ID)) == 63


def test_jobs_whose_namespaces_can_collide_share_a_lease():
    assert SITE.job_lease("x") == SITE.job_lease("x-s") == SITE.job_lease("x-s-s") != SITE.job_lease("xs")


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"id": None}, "kueue_job_id is missing"),
        ({"id": "My_Job"}, "such as 'my-job'"),
        ({"id": LONG_ID + "z"}, "up to 43"),
        ({"id": "imported-1"}, "reserved"),
        ({"type": "evalset"}, "Use one of eval-set, human-eval, scan"),
        ({"subject": "  "}, "kueue_job_subject is empty"),
        ({"subject": 1234}, "in quotes"),
        ({"priority": "hawk-high"}, "Use one of low, medium, high"),
        ({"force": "maybe"}, "true or false"),
        ({"human": "bob"}, "Use human-eval"),
        ({"template": {"kind": "Job", "spec": {}}}, "a whole 'Job'"),
        ({"template": {"spec": {"containers": []}}}, "containers: missing"),
        ({"template": {"containers": [{"name": "main"}]}}, r"containers\[0\].image: missing"),
        ({"template": {"metadata": {"labels": {"kueue.x-k8s.io/queue-name": "q"}}, "spec": POD}}, "Kueue's keys"),
        ({"template": {"metadata": {"annotations": {"provreq.kueue.x-k8s.io/a": "b"}}, "spec": POD}}, "Kueue's keys"),
        ({"template": {"metadata": {"finalizers": ["a/b"]}, "spec": POD}}, "'finalizers' is not known"),
        ({"template": POD | {"schedulingGates": [{"name": "kueue.x-k8s.io/admission"}]}}, "Kueue's to set"),
        ({"template": POD | {"restartPolicy": "Always"}}, "use Never"),
        ({"template": POD | {"serviceAccountName": "admin"}}, "service account of its own"),
    ],
)
def test_a_bad_submission_gets_one_clear_fault(changes, complaint):
    with pytest.raises(InvalidInput, match=complaint) as caught:
        submission(**changes)

    assert len(caught.value.faults) == 1


def test_a_job_file_fills_in_under_short_or_full_names():
    job = parse_submission({"subject": "alice"}, {"id": "x", "kueue_job_type": "scan", "template": POD, "force": "yes"})

    assert (job.id, job.type, job.subject, job.priority, job.force) == ("x", "scan", "alice", "low", True)


@pytest.mark.parametrize(
    ("job_file", "complaint"),
    [
        ({"subject": "mallory"}, "job.yml: subject differs from kueue_job_subject"),
        ({"force": True}, "force differs from kueue_job_force"),
        ({"queue": "fast"}, "'queue' is not known here. A job file takes only id, type"),
        ({"kueue_max_outstanding_jobs_per_user": 999}, "is not known here"),
        ({"priorty": "low"}, "Did you mean priority"),
    ],
)
def test_a_job_file_overrides_nothing(job_file, complaint):
    with pytest.raises(InvalidInput, match=complaint):
        parse_submission(OPTIONS | {"force": False}, job_file, "job.yml")


def test_the_job_has_hawks_labels():
    job = RunnerRelease(SITE, submission(type="human-eval", human="Bob B"), ADMISSION).batch_job()

    on_pod = {
        "app.kubernetes.io/name": "hawk",
        "app.kubernetes.io/component": "runner",
        P + "created-by": "auth0_abc123",
        P + "job-id": "x",
        P + "job-type": "eval-set",
        P + "eval-set-id": "x",
        P + "human": "Bob_B",
    }
    assert job["spec"]["template"]["metadata"]["labels"] == on_pod | {"app": "inspect-eval-set"}
    assert job["metadata"]["labels"] == on_pod | {
        P + "submitter": "ef0e3f35fd0c280f81918756941a9a21ed63ce5f",
        P + "deployment": "prod",
        "kueue.x-k8s.io/queue-name": "default",
        "kueue.x-k8s.io/priority-class": "m",
    }
    assert job["metadata"]["annotations"] == {P + "email": "unknown", P + "image-id": "runner:1"}
    assert (job["spec"]["suspend"], job["spec"]["backoffLimit"]) == (True, 3)


def test_another_platform_gets_none_of_hawks_names():
    site = Site("prod", "jobs", JobLabels("example.org"), "acme")
    admission = Admission(replace(ADMISSION.published_queues, name_prefix="acme"))

    text = str(RunnerRelease(site, submission(), admission).objects())

    assert "hawk" not in text
    assert "metr.org" not in text


def test_a_template_cannot_pose_as_another_job():
    labelled = submission(template={"metadata": {"labels": {P + "job-id": "other"}}, "spec": POD})
    with pytest.raises(InvalidInput, match="job-id, which the submission sets"):
        RunnerRelease(SITE, labelled, None).batch_job()

    env = [{"name": "GATEHOUSE_JOB_ID", "value": "other"}]
    job = RunnerRelease(SITE, submission(template={"containers": [CONTAINER | {"env": env}]}), None).batch_job()
    (container,) = job["spec"]["template"]["spec"]["containers"]
    assert [entry["value"] for entry in container["env"] if entry["name"] == "GATEHOUSE_JOB_ID"] == ["x"]


def test_a_configured_cluster_role_replaces_the_sandbox_role():
    release = RunnerRelease(replace(SITE, sandbox_cluster_role="sandboxer"), submission(), None)

    assert [role["metadata"]["namespace"] for role in objects_of(release, "Role")] == ["inspect-x"]
    granted = {each["metadata"]["namespace"]: each["roleRef"]["name"] for each in objects_of(release, "RoleBinding")}
    assert granted == {"inspect-x": "x-priority-source", "inspect-x-s": "sandboxer"}


def test_trusted_code_can_choose_the_roles_and_queues():
    site = replace(SITE, namespace_labels={"scratch": "true"})
    admission = replace(ADMISSION, local_queue="q", roles={"runners": "r1", "sandboxes": "r2"})
    release = RunnerRelease(site, submission(), admission)

    labels = [namespace["metadata"]["labels"] for namespace in objects_of(release, "Namespace")]
    assert [(each["hawk-admission-role"], each["scratch"]) for each in labels] == [("r1", "true"), ("r2", "true")]
    queues = objects_of(release, "LocalQueue")
    assert [(each["metadata"]["name"], each["spec"]["clusterQueue"]) for each in queues] == [("q", "r"), ("q", "s")]


LIVE = {"metadata": {}}
FINISHED = {"metadata": {}, "status": {"conditions": [{"type": "Failed", "status": "True"}]}}
SAME = ReleaseMark(submission().fingerprint)


def namespace(name, job_id="x", deployment="prod"):
    annotations = {"meta.helm.sh/release-namespace": deployment}
    return {name: {"metadata": {"name": name, "labels": {P + "job-id": job_id}, "annotations": annotations}}}


def footprint(status=None, mark=SAME, job=None, namespaces=None, chart=RUNNER_CHART, lacks_local_queue=False):
    release = StoredRelease(chart, status, mark) if status else None
    return JobObjects(SITE, "x", release, namespaces or {}, job, lacks_local_queue)


@pytest.mark.parametrize(
    ("found", "step"),
    [
        (footprint(), Step.LAUNCH),
        (footprint("deployed", job=LIVE), Step.NOTHING),
        (footprint("deployed", job=LIVE, lacks_local_queue=True), Step.NOTHING),
        (footprint("deployed", job=FINISHED), Step.RESUME),
        (footprint("deployed", mark=None), Step.RESUME),
        (footprint("pending-install"), Step.LAUNCH),
        (footprint("pending-install", job=LIVE), Step.NOTHING),
        (footprint("failed", job=LIVE), Step.LAUNCH),
        (footprint("pending-install", job=LIVE, lacks_local_queue=True), Step.LAUNCH),
        (footprint(namespaces=namespace("inspect-x")), Step.LAUNCH),
    ],
)
def test_what_is_there_decides_the_step(found, step):
    assert found.step_for(submission(force=True)) is step


@pytest.mark.parametrize(
    ("found", "code"),
    [
        (footprint("deployed", mark=ReleaseMark("other"), job=LIVE), "job_active"),
        (footprint("deployed", mark=None, job=LIVE), "job_active"),
        (footprint("pending-install", mark=None), "job_active"),
        (footprint("deployed", chart="postgresql"), "release_taken"),
        (footprint(namespaces=namespace("inspect-x-s", job_id="x-s")), "namespace_taken"),
        (footprint(namespaces=namespace("inspect-x", deployment="dev")), "namespace_taken"),
        (footprint("deployed", namespaces=namespace("old-prefix-x")), "namespace_taken"),
    ],
)
def test_an_id_in_use_is_a_conflict(found, code):
    with pytest.raises(JobConflict) as caught:
        found.step_for(submission())

    assert caught.value.details["problem"]["code"] == code


def test_a_scan_neither_needs_nor_owns_the_namespace_of_its_neighbour():
    found = footprint(namespaces=namespace("inspect-x-s", job_id="x-s"))

    assert found.step_for(submission(type="scan")) is Step.LAUNCH
    assert found.own_namespaces == []


def test_a_release_of_a_newer_format_is_refused():
    with pytest.raises(Refused, match="format version 2"):
        ReleaseMark.in_values({MANAGER: '{"version": 2}'}, "x")
