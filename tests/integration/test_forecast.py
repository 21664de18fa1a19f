"""Where waiting work stands, and when it should start. The benchmark's row `starts` holds that against real starts."""

import re
from datetime import UTC, datetime

import pytest
import valkey

from tests.support.ansible import CHECKOUT
from tests.support.api_proxy import ApiProxy
from tests.support.browser import in_chromium
from tests.support.history import as_if_they_ran_for
from tests.support.incidents import clear_work
from tests.support.isolation import stage
from tests.support.kubectl import eventually
from tests.support.manifests import PRIORITY, QUEUE, job, local_queue
from tests.support.roles import kubeconfig_for
from tests.support.servers import valkey_server
from tests.support.teams import admitted, enrol, explained, leave_waiting, start

NOTHING = {"earliest": None, "expected": None, "latest": None}
HOUR = 3600
TWO_HOURS = r"(1h 5\d|2h 0)m \(5\dm to (3h 5\d|4h 0)m\)"


@stage
def lab(installed):
    enrol(installed, team="runners", other="runners")
    return installed


@pytest.fixture(scope="module")
def reader(lab):
    return kubeconfig_for(lab, "read-only")


@pytest.fixture(autouse=True)
def cleared(lab):
    yield
    clear_work(lab)


def forecasts(lab, reader):
    jobs = lab.ansible.succeeds("admission_info", deployment="staging", forecast=True, kubeconfig=reader)["jobs"]
    return {each["name"]: each["admission"] for each in jobs if each["admission"]}


def figures(admission):
    return {key: admission["starts_in"][key] for key in NOTHING}


def age(admission):
    return (datetime.now(UTC) - datetime.fromisoformat(admission["reserved_at"])).total_seconds()


def test_work_starts_in_the_order_of_its_positions(lab, reader):
    start(lab, job("holder", "team", "4"))
    classes = ["hawk-low", "hawk-medium", "hawk-high", "hawk-medium", "hawk-medium"]
    lab.kubectl.create(*(job(f"job-{n}", "team", "4", {PRIORITY: name}) for n, name in enumerate(classes)))
    eventually(lambda: len(lab.kubectl.items("workloads")) == 6)

    found = forecasts(lab, reader)

    assert found.pop("holder").items() >= {"position": None, "starts_in": None}.items()
    assert all(
        figures(each) == NOTHING and "Nothing says when" in each["starts_in"]["basis"] for each in found.values()
    )
    order = sorted(found, key=lambda name: found[name]["position"])
    assert [found[name]["position"] for name in order] == [1, 2, 3, 4, 5]
    for running, following in zip(["holder", *order], order, strict=False):
        lab.kubectl("delete", "job", running, "--namespace", "team")
        assert eventually(lambda: admitted(lab, "team")) == {following}


@pytest.mark.parametrize("limit", ["activeDeadlineSeconds", "kueue.x-k8s.io/max-exec-time-seconds"])
def test_a_time_limit_gives_the_latest_start_and_no_expected_one(lab, reader, limit):
    holder = job("holder", "team", "4", {limit: str(HOUR)} if "/" in limit else None)
    holder["spec"] |= {} if "/" in limit else {limit: HOUR}
    start(lab, holder)
    for name, cpu in (("first", "4"), ("second", "3"), ("huge", "9")):
        leave_waiting(lab, job(name, "team", cpu, {PRIORITY: "hawk-high" if name == "first" else "hawk-low"}))

    found = forecasts(lab, reader)

    earliest, expected, latest = figures(found["first"]).values()
    assert (earliest, expected) == (0, None)
    assert HOUR + 30 - age(found["holder"]) <= latest <= HOUR + 60
    assert "time limits of 1 " in found["first"]["starts_in"]["basis"]
    assert figures(found["second"]) == figures(found["huge"]) == NOTHING
    assert "quota alone would not" in found["huge"]["starts_in"]["basis"]
    assert "position" not in explained(lab, "team", "first")


def test_like_work_gives_a_range_which_status_and_its_page_show(lab, reader):
    as_if_they_ran_for(lab, [job(f"past-{number}", "other", "4") for number in range(5)], HOUR)
    start(lab, job("holder", "team", "4"))
    unlike = job("unlike", "team", "4")
    unlike["spec"]["template"]["spec"]["containers"][0]["image"] = "another"
    leave_waiting(lab, job("first", "team", "4", {PRIORITY: "hawk-high"}))
    lab.kubectl.create(unlike, job("last", "team", "4", {PRIORITY: "hawk-low"}))
    eventually(lambda: len(lab.kubectl.items("workloads", "team")) == 4)

    found = forecasts(lab, reader)

    for name, runs in (("first", 1), ("unlike", 2)):
        earliest, expected, latest = figures(found[name]).values()
        slack = age(found["holder"]) + 40
        assert (earliest, expected, latest) == pytest.approx((runs * HOUR / 2, runs * HOUR, runs * HOUR * 2), abs=slack)
    assert figures(found["last"]) | {"earliest": None} == NOTHING
    assert all(words in found["first"]["starts_in"]["basis"] for words in ("5 like jobs", "higher priority"))

    run = lab.ansible.playbook("status", "--limit", "staging", kueue_kubeconfig=reader, kueue_status_html="page.html")
    first, *_ = run.succeeded().stats["gatehouse_status"]["staging"]["queues"][0]["next"]
    assert (first["name"], first["position"]) == ("first", 1)
    assert "Next in line" in run.output
    script = """
        document.querySelectorAll("th button")[7].click();
        const rows = [...document.querySelectorAll("#rows tr")];
        return rows.map((row) => [0, 7, 8].map((at) => row.cells[at].textContent));
    """
    rows = in_chromium(lab.folder / "page.html", script)["value"]
    assert [row[:2] for row in rows] == [
        ["team/first", "1"],
        ["team/unlike", "2"],
        ["team/last", "3"],
        ["team/holder", ""],
    ]
    assert re.fullmatch(TWO_HOURS, rows[1][2])
    named = lab.ansible.playbook("status", "--limit", "staging", kueue_job_ids="team/unlike").succeeded()
    assert re.search(rf"Position 2\. Starts in: {TWO_HOURS}", named.output)


def test_a_forecast_for_a_named_job_reads_only_the_namespaces_that_share_its_quota(lab, reader):
    enrol(lab, team="runners", other="runners", apart="sandboxes")
    holder = job("holder", "other", "4", {QUEUE: "leaving"})
    holder["spec"]["activeDeadlineSeconds"] = HOUR
    lab.kubectl.create(local_queue("leaving", "other", "hawk-runners"))
    start(lab, holder)
    start(lab, job("unrelated", "apart"))
    leave_waiting(lab, job("mine", "team", "4"))

    def latest_start_and_places_read():
        with ApiProxy(reader) as proxy:
            admission = explained(lab, "team", "mine", forecast=True, kubeconfig=proxy.kubeconfig)
        lists = filter(
            None, (re.search(r"(?:/namespaces/([^/]+))?/(?:workloads|jobs)\?", path) for path in proxy.requests)
        )
        latest = figures(admission)["latest"]
        return latest == pytest.approx(HOUR, abs=600), {each[1] for each in lists}

    eventually(lambda: latest_start_and_places_read() == (True, {"team", "other"}))

    lab.kubectl("delete", "localqueues", "--all", "--namespace", "other")
    assert latest_start_and_places_read() == (True, {"team", None})
    enrol(lab, team="runners", other="runners", apart="sandboxes")


def test_status_keeps_named_jobs_in_the_cache_and_shows_no_password(lab, tmp_path):
    start(lab, job("cached", "team"))

    def status(url, *arguments):
        return lab.ansible.playbook(
            "status", "--limit", "staging", *arguments, kueue_job_ids="team/cached", kueue_status_cache_url=url
        )

    with valkey_server(tmp_path) as (_, url):
        client = valkey.Valkey.from_url(url)
        client.config_set("requirepass", "a-password")
        run = status(url.replace("//", "//:a-password@"), "-vvv").succeeded()
        assert client.info("commandstats")["cmdstat_set"]["calls"] == 1

    assert "a-password" not in run.output
    assert "The cache failed" in status(url).succeeded().output
    status("cache:6379").failed_with("kueue_status_cache_url must start with")


def test_a_researcher_is_told_why_there_is_no_forecast(lab):
    start(lab, job("holder", "team", "4"))
    leave_waiting(lab, job("mine", "team", "4"))
    kubeconfig, role = lab.kubeconfig_of("researcher"), "--clusterrole=gatehouse-kueue-researcher"
    lab.kubectl.apply(CHECKOUT / "rbac")
    lab.kubectl("create", "rolebinding", "researcher", "-n", "team", role, "--serviceaccount=default:researcher")

    admission = explained(lab, "team", "mine", forecast=True, kubeconfig=kubeconfig)

    assert (admission["cause"], admission["position"], figures(admission)) == ("waiting_for_quota", None, NOTHING)
    assert "needs all the queues" in admission["starts_in"]["basis"]
