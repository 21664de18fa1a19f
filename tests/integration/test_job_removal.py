"""delete_job and the janitor, each with the least permissions that the collection ships for it."""

import json
import time
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.api_proxy import ApiProxy
from tests.support.incidents import (
    clear_work,
    expire_leases,
    finish,
    install_hawk_job,
    install_release,
    kill_module_after,
    start_sandbox,
    submit,
    traces_of,
    unavailable_api_service,
    wait_for_counts,
    wait_until_running,
    wait_until_turned_down,
)
from tests.support.kubectl import eventually
from tests.support.manifests import namespace
from tests.support.roles import kubeconfig_for

SANDBOXES = "hawk-sandboxes"
LONG_AGO = "2001-01-01T00:00:00Z"


@pytest.fixture(scope="module")
def shared(installed):
    """With one release that is no job."""
    installed.ansible.succeeds("deployment", deployment="staging", state="enabled")
    install_release(installed, "monitoring", "monitoring", [namespace("monitoring")])
    return installed


@pytest.fixture
def cluster(shared):
    """Of a test's jobs only empty namespaces stay, which are slow to delete. So no two tests use the same id."""
    yield shared
    clear_work(shared)
    shared.kubectl("delete", "localqueues", "--all-namespaces", "--all")
    shared.kubectl("delete", "roles", "--all-namespaces", "--selector=inspect-ai.metr.org/job-id")
    shared.kubectl("delete", "secrets", "--namespace=staging", "--selector=owner=helm,name!=monitoring")


@pytest.fixture(scope="module")
def operator(shared):
    return kubeconfig_for(shared, "non-owner", "staging")


@pytest.fixture(scope="module")
def janitor(shared):
    return kubeconfig_for(shared, "janitor", "staging")


@pytest.fixture
def delete(cluster, operator):
    def run(*job_ids, **options):
        usual = {"deployment": "staging", "job_ids": job_ids, "kubeconfig": operator}
        return cluster.ansible.module("delete_job", **usual | options)

    return run


def removed(result):
    assert not result.get("failed"), result["msg"]
    return result["removed"]


def running_services(cluster, job_id):
    return [pod for pod in cluster.kubectl.items("pods", f"inspect-{job_id}-s") if pod["status"]["phase"] == "Running"]


def backdate_end(cluster, job_id, moment=LONG_AGO):
    conditions = cluster.kubectl.get("job", job_id, f"inspect-{job_id}")["status"]["conditions"]
    patch = {"status": {"conditions": [each | {"lastTransitionTime": moment} for each in conditions]}}
    place = ("job", job_id, "--namespace", f"inspect-{job_id}")
    cluster.kubectl("patch", *place, "--subresource=status", "--type=merge", "--patch", json.dumps(patch))


def backdate_release(cluster, name, seconds=3700):
    record = f"sh.helm.release.v1.{name}.v1"
    cluster.kubectl(
        "label", "secret", record, "--namespace=staging", "--overwrite", f"modifiedAt={int(time.time()) - seconds}"
    )


def run_job(cluster, job_id, **options):
    submit(cluster, job_id, **options)
    wait_until_running(cluster, job_id)


def test_what_is_not_certainly_a_job_is_refused_with_all_the_other_ids(cluster, delete):
    install_hawk_job(cluster, "site", cpu="4")
    wait_until_running(cluster, "site")
    reader = kubeconfig_for(cluster, "read-only")
    releases = ("--clusterrole=gatehouse-kueue-janitor-releases", "--serviceaccount=default:read-only")
    cluster.kubectl("create", "rolebinding", "reader", "--namespace=staging", *releases)

    with cluster.nothing_written():
        assert "looks like a pattern" in delete("site", "site*")["msg"]
        assert "of the chart 'monitoring'" in delete("site", "monitoring")["msg"]
        assert "Check kueue_label_domain" in delete("site", label_domain="example.org", namespace_prefix="a")["msg"]
        assert "They lack: delete namespaces" in delete("site", kubeconfig=reader)["msg"]
        planned = delete("site", "typo", check=True, diff=True)

    assert (planned["changed"], planned["removed"], planned["not_found"]) == (True, ["site"], ["typo"])
    assert [each["before_header"] for each in planned["diff"]] == [
        "Helm release staging/site",
        "Namespace inspect-site",
    ]


def test_deleting_runners_lets_the_next_start_and_spares_the_id_with_s(cluster, delete, operator):
    install_hawk_job(cluster, "web", cpu="4")
    wait_until_running(cluster, "web")
    submit(cluster, "queued", cpu="4", job_priority="high")
    submit(cluster, "web-s", cpu="4")
    wait_for_counts(cluster, 2, 1)

    assert removed(delete("queued")) == ["queued"]
    wait_for_counts(cluster, 1, 1)
    run = cluster.ansible.playbook("delete_job", "--limit", "staging", kueue_job_ids="web", kueue_kubeconfig=operator)

    result = run.succeeded().stats["gatehouse_delete_job"]["staging"]
    assert (result["removed"], result["left_alone"]) == (["web"], ["inspect-web-s"])
    assert traces_of(cluster, "web") == traces_of(cluster, "queued") == []
    assert cluster.kubectl.running_jobs("inspect-web-s") == {"web-s"}
    with cluster.nothing_written():
        assert not delete("web")["changed"]


def test_a_killed_delete_is_finished_by_the_next(cluster, delete, operator):
    run_job(cluster, "app-s", cpu="4")
    submit(cluster, "next", cpu="3")
    for request in ("DELETE .*/jobs/", "DELETE /api/v1/namespaces/inspect-app-s$", "DELETE .*/secrets/"):
        kill_module_after(cluster, request, "delete_job", operator, job_ids=["app-s"])
        expire_leases(cluster, "staging")

    removed(delete("app-s"))

    assert traces_of(cluster, "app-s") == []
    assert cluster.kubectl.running_jobs("inspect-next") == {"next"}


def test_sandboxes_give_their_quota_back_whether_they_wait_or_their_runner_died(cluster, delete):
    run_job(cluster, "large", cpu="3")
    for job_id in ("crashed", "waiting", "patient"):
        submit(cluster, job_id, job_type="eval-set")
        start_sandbox(cluster, job_id, cpu="3")
        eventually(lambda: running_services(cluster, "crashed"))
    cluster.kubectl("delete", "job", "crashed", "--namespace", "inspect-crashed")
    submit(cluster, "behind", cpu="900m")
    wait_for_counts(cluster, 2, 1, SANDBOXES)
    wait_for_counts(cluster, 1, 3)

    assert removed(delete("waiting")) == ["waiting"]
    assert cluster.kubectl.running_jobs("inspect-behind") == {"behind"}
    assert removed(delete("crashed")) == ["crashed"]

    assert running_services(cluster, "patient")
    assert traces_of(cluster, "crashed") == traces_of(cluster, "waiting") == []


def test_quota_is_used_again_even_if_the_local_queue_went_first(cluster, delete):
    # The holder waits first, so that Kueue has no delayed try left that would end the stall.
    run_job(cluster, "forerunner", cpu="3")
    submit(cluster, "holder", cpu="3", job_priority="high")
    submit(cluster, "overlooked", cpu="3")
    wait_for_counts(cluster, 2, 1)
    cluster.kubectl("delete", "job", "forerunner", "--namespace", "inspect-forerunner")
    wait_until_running(cluster, "holder")
    wait_until_turned_down(cluster, "overlooked")
    cluster.kubectl("delete", "localqueue", "default", "--namespace", "inspect-holder")

    result = delete("holder")

    assert "update ClusterQueue hawk-runners" in result["changes"]
    wait_until_running(cluster, "overlooked")


def test_the_janitor_keeps_to_the_grace_period_and_to_runners(cluster, janitor):
    def tidy(**options):
        return cluster.ansible.module("janitor", deployment="staging", kubeconfig=janitor, **options)

    submit(cluster, "live")
    submit(cluster, "vanished")
    submit(cluster, "ended", job_type="eval-set")
    start_sandbox(cluster, "ended", cpu="3")
    eventually(lambda: running_services(cluster, "ended"))
    finish(cluster, "ended")
    cluster.kubectl("delete", "job", "vanished", "--namespace", "inspect-vanished")
    for release in ("monitoring", "live", "ended"):
        backdate_release(cluster, release)

    early = tidy()
    with cluster.nothing_written():
        tidy()
    assert (removed(early), early["in_grace"], early["running"]) == ([], ["ended", "vanished"], 1)
    (orphan,) = early["orphaned_sandboxes"]
    assert (orphan["job_id"], orphan["removed"], orphan["quota"]["cpu"]) == ("ended", False, "3150m")

    backdate_end(cluster, "ended")
    ended = json.dumps({"version": 1, "at": LONG_AGO})
    cluster.kubectl("annotate", "namespace", "inspect-vanished", "--overwrite", f"gatehouse.kueue/ended={ended}")
    backdate_release(cluster, "vanished")  # A killed run can leave only the release, which is older than its end.
    with cluster.nothing_written():
        planned = tidy(check=True, diff=True)
    assert "Namespace inspect-ended-s" in [each["before_header"] for each in planned["diff"]]
    assert cluster.kubectl.names("roles", "inspect-ended") == ["ended-priority-source"]

    for request in ("DELETE .*/jobs/ended", "DELETE /api/v1/namespaces/inspect-ended$"):
        kill_module_after(cluster, request, "janitor", janitor)
        expire_leases(cluster, "staging")
    run = cluster.ansible.playbook("janitor", "--limit", "staging", kueue_kubeconfig=janitor).succeeded()

    result = run.stats["gatehouse_janitor"]["staging"]
    assert ("ended" in result["removed"], result["unrelated"]) == (True, ["monitoring"])
    eventually(lambda: traces_of(cluster, "vanished") == [])
    assert traces_of(cluster, "ended") == cluster.kubectl.names("roles", selector="inspect-ai.metr.org/job-id") == []
    assert [queue["metadata"]["namespace"] for queue in cluster.kubectl.items("localqueues")] == ["inspect-live"]
    assert sorted(cluster.helm("list", "--namespace", "staging", "--short").split()) == ["live", "monitoring"]


def test_k3_the_grace_counts_from_a_jobs_end_also_when_its_job_is_gone(cluster, janitor):
    def tidy(hours):
        return cluster.ansible.module("janitor", deployment="staging", kubeconfig=janitor, grace_seconds=hours * 3600)

    for job_id in ("seen", "unseen"):
        submit(cluster, job_id, job_type="eval-set")
        backdate_release(cluster, job_id, 48 * 3600)
    start_sandbox(cluster, "seen")
    finish(cluster, "seen")
    assert "ttlSecondsAfterFinished" not in cluster.kubectl.get("job", "seen", "inspect-seen")["spec"]
    backdate_end(cluster, "seen", f"{datetime.now(UTC) - timedelta(hours=5):%FT%TZ}")

    variables = {"kueue_kubeconfig": janitor, "kueue_janitor_grace_seconds": 24 * 3600}
    run = cluster.ansible.playbook("janitor", "--limit", "staging", **variables).succeeded()
    assert run.stats["gatehouse_janitor"]["staging"]["freed"] == ["seen"]
    for job_id in ("seen", "unseen"):
        cluster.kubectl("delete", "job", job_id, "--namespace", f"inspect-{job_id}")

    assert tidy(hours=6)["in_grace"] == ["seen", "unseen"]
    later = tidy(hours=4)
    assert (removed(later), later["in_grace"]) == (["seen"], ["unseen"])


def test_the_janitor_leaves_its_sandboxes_to_a_runner_that_outlives_its_job(cluster, janitor):
    run_job(cluster, "saving", job_type="eval-set")
    start_sandbox(cluster, "saving")
    eventually(lambda: cluster.kubectl.names("pods", "inspect-saving"))
    cluster.kubectl("delete", "job", "saving", "--namespace", "inspect-saving", "--cascade=orphan")
    options = {"deployment": "staging", "kubeconfig": janitor, "free_sandboxes": True}

    assert cluster.ansible.succeeds("janitor", **options)["freed"] == []
    cluster.kubectl("delete", "pods", "--all", "--namespace", "inspect-saving")
    assert cluster.ansible.succeeds("janitor", **options)["freed"] == ["saving"]


def test_the_janitor_spares_a_job_that_was_resumed_while_it_looked(cluster, janitor):
    submit(cluster, "resumed")
    finish(cluster, "resumed")
    backdate_end(cluster, "resumed")
    backdate_release(cluster, "resumed")

    with ApiProxy(janitor, before=("POST .*/leases", lambda: submit(cluster, "resumed"))) as proxy:
        result = cluster.ansible.module(
            "janitor", deployment="staging", kubeconfig=proxy.kubeconfig, request_timeout=200
        )

    assert removed(result) == []
    wait_until_running(cluster, "resumed")


def test_the_janitor_needs_no_further_permission_while_work_waits(cluster, janitor):
    run_job(cluster, "first", cpu="4")
    submit(cluster, "second", cpu="4")
    wait_until_turned_down(cluster, "second")

    assert removed(cluster.ansible.module("janitor", deployment="staging", kubeconfig=janitor)) == []


def test_an_unavailable_api_service_is_named_as_the_reason_that_a_namespace_stays(cluster, delete):
    run_job(cluster, "lingering")
    with unavailable_api_service(cluster):
        result = delete("lingering", timeout=10)
        assert cluster.kubectl.get("namespace", "inspect-lingering")

    assert result["failed"]
    assert "APIService v1.metrics.example.org is unavailable" in result["not_removed"]["lingering"]
    assert "namespace inspect-lingering is still terminating" in result["msg"]
    wait_for_counts(cluster, 0, 0)


def test_with_kueue_down_the_work_is_stopped_and_the_next_run_finishes(cluster, delete):
    run_job(cluster, "outage")
    with cluster.kubectl.controller_stopped():
        result = delete("outage", timeout=3)
        assert cluster.kubectl.names("jobs", "inspect-outage") == []
    assert "Check that Kueue's controller runs" in result["msg"]
    assert removed(delete("outage")) == ["outage"]
