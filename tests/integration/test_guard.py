"""The guard and the runner's release, on a cluster that has neither Kueue nor records.

Jobs stay after their test, so each test has ids of its own, and subjects of its own where it counts.
"""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._hawk.job_names import Site
from ansible_collections.gatehouse.kueue.plugins.module_utils._hawk.runners.removal import (
    read_job_objects,
    remove_job_objects,
)
from ansible_collections.gatehouse.kueue.plugins.module_utils._kube import Cluster, Writer
from ansible_collections.gatehouse.kueue.plugins.module_utils._records.names import created_by, submitter_hash

from tests.support import manifests
from tests.support.api_proxy import ApiProxy
from tests.support.kubectl import eventually
from tests.support.submission import Jobs, P, PausedHelm, refused, succeeded, template

# Subject, created-by and submitter, as Hawk's own functions give them.
IDENTITIES = [
    ("auth0|abc123", "auth0_abc123", "ef0e3f35fd0c280f81918756941a9a21ed63ce5f"),
    ("alice@example.org", "alice_example.org", "7a64adf28737ea90719cbdf0b1a87a5effff3753"),
    ("alice+@example.org", "alice_example.org", "b3904ae1c20a11a3dabc08c3adca3c7ec7b64b45"),
    ("__Zoë  Q__", "Zo_Q", "ab2eedb7b474b16a7031955103a02fb075a58150"),
    ("a" * 62 + "|b", "a" * 62, "2e70157fcc069c290a919d911ac0439839820b67"),
]
GUARDED = {"guard_enabled": True, "limit": 1}


@pytest.fixture(scope="module")
def jobs(bare):
    return Jobs(bare)


def hawk_job(name, namespace, labels):
    labels = labels | {"app.kubernetes.io/name": "hawk", "app.kubernetes.io/component": "runner"}
    return manifests.namespace(namespace), manifests.job(name, namespace, labels=labels)


def count(cluster, subject, deployment="staging", **options):
    result = cluster.ansible.succeeds("submission_guard", subject=subject, deployment=deployment, **options)
    return result["observed_count"]


def events_in(log):
    return [json.loads(line) for line in log.read_text().splitlines()]


@pytest.fixture(scope="module")
def hawks_jobs(bare):
    """For each identity, a Job that has the hashed label and an older one that lacks it."""
    objects = [*hawk_job("astray", "old-elsewhere", {P + "created-by": "auth0_abc123"})]
    for number, (_, readable, hashed) in enumerate(IDENTITIES):
        older = {P + "created-by": readable}
        objects += hawk_job(f"older-{number}", f"old-older-{number}", older)
        objects += hawk_job(
            f"new-{number}", f"old-new-{number}", older | {P + "submitter": hashed, P + "deployment": "hawk"}
        )
    bare.kubectl.create(*objects)


@pytest.mark.usefixtures("hawks_jobs")
def test_jobs_are_counted_by_hash_and_older_ones_by_name_and_namespace(bare):
    with bare.nothing_written():
        counts = [count(bare, subject, "hawk", namespace_prefix="old") for subject, _, _ in IDENTITIES]

    # The two Alices share a readable name, so each older Job of either counts for both.
    assert counts == [2, 3, 3, 2, 2]
    assert count(bare, "auth0|abc123", "hawk", namespace_prefix="other") == 1
    assert count(bare, "auth0|abc123", "other", namespace_prefix="other") == 0


@pytest.mark.usefixtures("hawks_jobs")
def test_the_server_leaves_out_the_jobs_of_other_subjects(bare):
    """A selector has no 'or', so there is one list for the hashed label and one for older Jobs."""
    with ApiProxy(bare.lab.kubeconfig) as proxy:
        assert count(bare, "has no jobs", "hawk", namespace_prefix="old", kubeconfig=proxy.kubeconfig) == 0
    assert [request.partition("?")[0] for request in proxy.requests] == ["GET /apis/batch/v1/jobs"] * 2
    assert bare.kubectl.names("jobs")
    assert max(proxy.sizes) < 200


def test_only_rejected_and_forced_decisions_are_events(bare, jobs, tmp_path):
    log = tmp_path / "events.jsonl"
    options = {"job_subject": "eve@example.org", "event_log": str(log), **GUARDED}

    accepted = succeeded(jobs.submit("events-1", **options))
    assert (accepted["decision"], "event" in accepted, log.exists()) == ("accepted", False, False)

    with bare.nothing_written():
        rejected = refused(jobs.submit("events-2", **options), "1 outstanding job.* the limit is 1")
    assert (rejected["decision"], rejected["changed"]) == ("rejected", False)
    wanted = {"status": 429, "code": "outstanding_job_limit", "observed_count": 1, "limit": 1}
    assert rejected["problem"].items() >= wanted.items()

    forced = succeeded(jobs.submit("events-2", job_force=True, **options))
    assert (forced["decision"], forced["observed_count"]) == ("forced", 1)

    asked = {"subject": "eve@example.org", "deployment": "staging", "limit": 2, "event_log": str(log)}
    alone = bare.ansible.fails("submission_guard", "2 outstanding job", **asked)
    assert bare.ansible.fails("submission_guard", check=True, diff=True, **asked)["event"] == alone["event"]

    assert events_in(log) == [rejected["event"], forced["event"], alone["event"]]
    assert [(event["event"], event["decision"]) for event in events_in(log)] == [
        ("hawk_submission_guard", decision) for decision in ("rejected", "forced", "rejected")
    ]
    assert "example.org" not in log.read_text()


@pytest.mark.parametrize("force", [False, True])
def test_a_count_that_is_forbidden_is_a_503(bare, jobs, tmp_path, force):
    log = tmp_path / "events.jsonl"
    common = {"deployment": "staging", "impersonate_user": "nobody", "event_log": str(log)}

    results = [
        bare.ansible.module("submission_guard", subject="bob", force=force, **common),
        jobs.submit("uncounted", job_force=force, **GUARDED, **common),
    ]

    for result in results:
        refused(result, "could not be counted.*cannot list")
        assert (result["problem"]["status"], result.keys() & {"decision", "event", "observed_count"}) == (503, set())
    assert not log.exists()


class FailingSecondPage(BaseHTTPRequestHandler):
    def do_GET(self):
        page = {"kind": "JobList", "items": [], "metadata": {"continue": "next"}}
        status, body = (400, {"kind": "Status", "message": "broken"}) if "continue=" in self.path else (200, page)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


def test_a_count_that_breaks_off_is_a_503(bare):
    with HTTPServer(("127.0.0.1", 0), FailingSecondPage) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        connection = {"host": f"http://127.0.0.1:{server.server_port}", "api_key": "unchecked"}
        result = bare.ansible.module("submission_guard", subject="bob", deployment="staging", force=True, **connection)
        server.shutdown()

    assert refused(result, "could not be counted.*broken")["problem"]["status"] == 503


def test_twenty_submitters_with_a_limit_of_five_make_five_jobs(bare, jobs, tmp_path):
    log = tmp_path / "events.jsonl"
    options = {"job_subject": "crowd", "guard_enabled": True, "limit": 5, "event_log": str(log)}

    with ThreadPoolExecutor(20) as crowd:
        results = [*crowd.map(lambda number: jobs.submit(f"crowd-{number}", **options), range(20))]

    assert len(bare.kubectl.names("jobs", selector=f"{P}submitter={submitter_hash('crowd')}")) == 5
    outcomes = sorted((bool(result.get("failed")), result["decision"]) for result in results)
    assert outcomes == [(False, "accepted")] * 5 + [(True, "rejected")] * 15
    assert [(event["decision"], event["observed"]) for event in events_in(log)] == [("rejected", 5)] * 15
    assert bare.kubectl.names("leases", "staging") == []


def test_the_playbook_publishes_the_decision_and_fails_for_a_rejected_job(bare, tmp_path):
    log = tmp_path / "events.jsonl"
    variables = {
        "kueue_job_type": "scan",
        "kueue_job_subject": "paula",
        "kueue_job_template": template(),
        "kueue_submission_guard_enabled": "true",
        "kueue_max_outstanding_jobs_per_user": "1",
        "kueue_submission_event_log": str(log),
    }

    runs = [bare.ansible.playbook("submit", "-l", "staging", kueue_job_id=f"played-{n}", **variables) for n in (1, 2)]

    outcomes = [(run.code, run.stats["gatehouse_submit"]["staging"]["decision"]) for run in runs]
    assert outcomes == [(0, "accepted"), (2, "rejected")]
    assert [(event["decision"], event["observed"]) for event in events_in(log)] == [("rejected", 1)]


def test_a_submitter_holds_up_only_its_subject_and_not_for_long_once_killed(bare, jobs, tmp_path):
    def renewed_at():
        return bare.kubectl.get("lease", f"submitter-{submitter_hash('kim')}", "staging")["spec"]["renewTime"]

    helm = PausedHelm(tmp_path)
    jobs.start("killed", job_subject="kim", helm_binary=helm.path, **GUARDED)
    helm.wait_until_called()
    try:
        first_renewal = renewed_at()
        succeeded(jobs.submit("other-subject", job_subject="lee", timeout=1, **GUARDED))
        succeeded(jobs.submit("other-place", job_subject="kim", deployment="dev", timeout=1, **GUARDED))
        blocked = refused(jobs.submit("same-subject", job_subject="kim", timeout=1, **GUARDED), "another run holds")
        assert blocked["problem"]["status"] == 503
        eventually(lambda: renewed_at() != first_renewal)
    finally:
        helm.kill_with_its_caller()

    # The next run waits for each Lease to run out. Shorter ones spare the test that wait.
    leases = bare.kubectl.items("leases", "staging")
    assert 0 < sum(lease["spec"]["leaseDurationSeconds"] for lease in leases) < 60
    for lease in leases:
        bare.kubectl.patch("lease", lease["metadata"]["name"], {"spec": {"leaseDurationSeconds": 1}}, "staging")
    assert succeeded(jobs.submit("killed", job_subject="kim", **GUARDED))["decision"] == "accepted"


def test_a_submitter_that_lost_its_lease_withdraws_its_job(bare, jobs, tmp_path):
    helm = PausedHelm(tmp_path)
    slow = jobs.start("slow", job_subject="sam", helm_binary=helm.path, **GUARDED)
    try:
        helm.wait_until_called()
        bare.kubectl("delete", "lease", "--namespace=staging", f"submitter-{submitter_hash('sam')}")
        succeeded(jobs.submit("quick", job_subject="sam", **GUARDED))
    finally:
        helm.release()

    refused(slow.result(), "ran out.* Nothing of job slow was left behind")
    assert jobs.traces_of("slow") == []
    assert count(bare, "sam") == 1


def test_a_resume_is_counted(bare, jobs):
    options = {"job_subject": "rita", **GUARDED}
    succeeded(jobs.submit("again", **options))
    jobs.finish("again")
    assert succeeded(jobs.submit("meanwhile", **options))["observed_count"] == 0

    with bare.nothing_written():
        refused(jobs.submit("again", **options), "the limit is 1")

    resumed = succeeded(jobs.submit("again", **options | {"limit": 2}))
    assert (resumed["resumed"], resumed["observed_count"]) == (True, 1)
    assert jobs.get("again")["metadata"]["labels"][P + "job-type"] == "scan-resume"
    assert count(bare, "rita") == 2


def test_a_repeat_changes_nothing_and_a_live_duplicate_is_refused(bare, jobs):
    options = {"job_subject": "dora", **GUARDED}
    twins = [jobs.start("twice", **options) for _ in range(2)]
    assert sorted(succeeded(twin.result())["changed"] for twin in twins) == [False, True]

    with bare.nothing_written():
        assert succeeded(jobs.submit("twice", **options))["changed"] is False
        duplicate = refused(jobs.submit("twice", job_subject="someone else"), "twice has not finished")
    assert duplicate["problem"]["status"] == 409


def test_an_id_cannot_take_another_jobs_namespace(bare, jobs):
    succeeded(jobs.submit("x", "eval-set"))
    succeeded(jobs.submit("y-s"))

    with bare.nothing_written():
        refused(jobs.submit("x-s"), "namespace inspect-x-s, which belongs to job x of staging")
        refused(jobs.submit("y", "eval-set"), "namespace inspect-y-s, which belongs to job y-s")
        refused(jobs.submit("x", deployment="dev"), "namespace inspect-x, which belongs to job x of staging")
        refused(jobs.submit("system", namespace_prefix="kube"), "kube-system, which exists and is not a job's")


def test_removing_a_job_spares_a_namespace_that_another_job_has_taken_since(bare, jobs):
    succeeded(jobs.submit("z", "eval-set"))
    bare.kubectl("delete", "namespace", "inspect-z-s")
    succeeded(jobs.submit("z-s"))

    cluster = Cluster({"kubeconfig": str(bare.lab.kubeconfig)})
    remove_job_objects(Writer(cluster, check_mode=False), read_job_objects(cluster, Site("staging"), "z"), 180)

    assert jobs.traces_of("z") == []
    assert jobs.traces_of("z-s") == ["inspect-z-s", "sh.helm.release.v1.z-s.v1"]


def test_a_terminating_namespace_is_named(bare, jobs):
    succeeded(jobs.submit("stuck"))
    bare.kubectl.patch("job", "stuck", {"metadata": {"finalizers": ["example.org/hold"]}}, "inspect-stuck")
    bare.kubectl("delete", "namespace", "inspect-stuck", "--wait=false")

    result = refused(jobs.submit("stuck"), "namespace inspect-stuck is still terminating")
    assert result["problem"]["code"] == "namespace_terminating"
    bare.kubectl.patch("job", "stuck", {"metadata": {"finalizers": None}}, "inspect-stuck")


@pytest.mark.parametrize(
    ("job_id", "subject"),
    [
        ("text-1", " {{ 7 * 7 }} {% raw %} \"Zoë\", 'Q'=a,b!=c $(id) \\ \N{GRINNING FACE}\n---\n{{ .Release.Name }} "),
        ("text-2", "山田太郎"),
    ],
    ids=["templates and quotes", "no ASCII"],
)
def test_text_in_a_job_file_stays_text(bare, job_id, subject):
    pod = template()
    pod["spec"]["containers"][0]["args"] = [subject, "<no value>"]
    job = {"id": job_id, "type": "human-eval", "subject": subject, "email": subject, "template": pod}
    (bare.folder / "job.json").write_text(json.dumps(job))

    bare.ansible.playbook("submit", "--limit", "staging", kueue_job_file="job.json").succeeded()

    made = bare.kubectl.get("job", job_id, f"inspect-{job_id}")
    assert made["metadata"]["labels"][P + "submitter"] == submitter_hash(subject)
    assert made["metadata"]["labels"][P + "created-by"] == created_by(subject)
    assert made["metadata"]["annotations"][P + "email"] == subject
    assert made["spec"]["template"]["spec"]["containers"][0]["args"] == [subject, "<no value>"]
    assert count(bare, subject) == 1


def test_the_playbook_wants_to_know_which_deployment(bare):
    bare.ansible.playbook("submit", kueue_job_id="everywhere").failed_with("--limit staging")


def test_a_template_that_the_api_server_refuses_writes_nothing(bare, jobs):
    with bare.nothing_written():
        refused(jobs.submit("typo", job_template=template(nodeSelecter={"a": "b"})), "unknown field.*nodeSelecter")


def test_a_submission_that_fails_half_way_leaves_nothing(bare, jobs):
    policy = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": "no-doomed-job"}}
    new_jobs = {"apiGroups": ["batch"], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["jobs"]}
    rule = {"expression": "object.metadata.name != 'doomed'", "message": "not this one"}
    spec = {"matchConstraints": {"resourceRules": [new_jobs]}, "validations": [rule]}
    binding = {"policyName": "no-doomed-job", "validationActions": ["Deny"]}
    bare.kubectl.create(
        policy | {"kind": "ValidatingAdmissionPolicy", "spec": spec},
        policy | {"kind": "ValidatingAdmissionPolicyBinding", "spec": binding},
    )
    eventually(lambda: bare.kubectl.attempt("create", "job", "doomed", "--image=i", "--dry-run=server").returncode)

    result = jobs.submit("doomed", "eval-set", job_subject="don", **GUARDED)

    refused(result, "not this one.* Nothing of job doomed was left behind")
    assert any("inspect-doomed-s" in event["requestURI"] for event in bare.audit_events())
    assert (result["changed"], jobs.traces_of("doomed")) == (False, [])


def test_check_mode_shows_the_release_and_writes_nothing(bare, jobs, tmp_path):
    log = tmp_path / "events.jsonl"
    options = {"deployment": "fresh", "job_force": True, "event_log": str(log), **GUARDED}

    with bare.nothing_written():
        planned = succeeded(jobs.submit("planned", "eval-set", check=True, diff=True, **options))

    assert (planned["changed"], planned["decision"], log.exists()) == (True, "forced", False)
    (job,) = [diff for diff in planned["diff"] if diff["after_header"] == "Job inspect-planned/planned"]
    assert (job["before"], "image: idle" in job["after"]) == ("", True)
    assert succeeded(jobs.submit("planned", "eval-set", **options))["changes"] == planned["changes"]
