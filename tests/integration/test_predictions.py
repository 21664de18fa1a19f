"""Kueue as the judge of what a plan and status say: of Jobs with several Pods, and in seeded worlds.

KUEUE_PREDICTION_SEEDS=0-299 runs those seeds, the odd ones under fair sharing. Up to 50 share a run, and `-s` shows how
much was certain. No world is played twice.
"""

import json
import os
from contextlib import contextmanager

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.versions import KueueVersion

from tests.support import manifests
from tests.support.incidents import clear_work
from tests.support.isolation import stage
from tests.support.kubectl import eventually
from tests.support.kueue_worlds import ELASTIC, MIN_PARALLELISM, KueueWorld
from tests.support.manifests import PRIORITY
from tests.support.teams import admitted, enrol, explained, leave_waiting, start
from tests.support.world_game import Game

FIRST, LAST = map(int, os.environ.get("KUEUE_PREDICTION_SEEDS", "6-11").split("-"))
AT_ONCE = 50
ELASTIC_GATE = "ElasticJobsViaWorkloadSlices"


def play(lab, seeds, *, weights):
    elastic = KueueVersion.of(lab.env["KUEUE_LAB_CHART_VERSION"]).has_on_by_default(ELASTIC_GATE)
    game = Game(lab, [KueueWorld(seed, weights=weights, elastic=elastic) for seed in seeds])
    game.begin()
    game.judge_the_plan()
    game.judge_the_causes()
    clear_work(lab)
    enrol(lab)
    print(json.dumps(game.tally), *game.wrong, sep="\n")
    assert game.wrong == []
    assert min(game.tally[key] for key in ("would start", "said waiting_for_quota", "steps followed")) > 0


def batches(parity):
    seeds = [seed for seed in range(FIRST, LAST + 1) if seed % 2 == parity]
    return [pytest.param(seeds[n : n + AT_ONCE], id=str(seeds[n])) for n in range(0, len(seeds), AT_ONCE)]


def parallel_job(name, pods, priority="hawk-medium", **annotations):
    made = manifests.job(name, "team", "1", {PRIORITY: priority})
    made["metadata"]["annotations"] = annotations
    made["spec"] |= {"parallelism": pods, "completions": pods}
    return made


def set_budget(lab, cpu, *, check=False, **settings):
    """Returns the plan, or makes the change with no confirmation but to evict."""
    queues = {"team": {"cpu": cpu, "memory": "8Gi"} | settings}
    options = {"check": True, "_mode": "plan"} if check else {"evict_work": bool(settings)}
    review = lab.ansible.succeeds("queues", deployment="staging", queues=queues, remove=True, **options).get("review")
    return check and [review[key] for key in ("would_start", "would_be_preempted", "would_strand", "undetermined")]


def running_pods(lab, name):
    pods = lab.kubectl.items("pods", "team", f"job-name={name}")
    return [each["metadata"]["name"] for each in pods if each["status"]["phase"] == "Running"]


def rows(lab):
    file = lab.folder / "status.json"
    lab.ansible.playbook("status", "--limit", "staging", kueue_status_json=str(file)).succeeded()
    return json.loads(file.read_text())["work"]


@contextmanager
def a_team_with(lab, cpu, **settings):
    set_budget(lab, cpu, **settings)
    enrol(lab, team="team")
    yield
    clear_work(lab)
    enrol(lab)


def test_a_job_that_can_start_with_fewer_pods_is_planned_with_those(installed):
    lab, preempting = installed, {"preemption": {"withinClusterQueue": "LowerPriority"}}
    with a_team_with(lab, 20):
        start(lab, manifests.job("holder", "team", "20", {PRIORITY: "hawk-low"}))
        leave_waiting(lab, parallel_job("wide", 20, "hawk-high", **{MIN_PARALLELISM: "5"}))
        set_budget(lab, 5)
        admission = explained(lab, "team", "wide")
        assert (admission["cause"], admission["fault"]) == ("waiting_for_quota", False)
        assert set_budget(lab, 4, check=True) == [[], [], ["team/wide"], []]

        assert set_budget(lab, 6, check=True, **preempting) == [["team/wide"], ["team/holder"], [], []]
        set_budget(lab, 6, **preempting)
        eventually(lambda: len(running_pods(lab, "wide")) == 6 and admitted(lab, "team") == {"wide"})
        eventually(lambda: explained(lab, "team", "wide")["cause"] is None)


def test_pods_that_have_finished_hold_no_quota(installed):
    lab = installed
    with a_team_with(lab, 8):
        start(lab, parallel_job("first", 8))
        for pod in eventually(lambda: running_pods(lab, "first")[7:] and running_pods(lab, "first"))[:6]:
            lab.kubectl.patch("pod", pod, {"metadata": {"annotations": {"lab.gatehouse/ends-after": "0s"}}}, "team")
        start(lab, parallel_job("second", 6))
        leave_waiting(lab, parallel_job("third", 4))

        assert {row["name"]: row["requests"]["cpu"] for row in rows(lab)} == {"first": "2", "second": "6", "third": "4"}
        assert set_budget(lab, 12, check=True) == [["team/third"], [], [], []]
        set_budget(lab, 12)
        eventually(lambda: "third" in admitted(lab, "team"))


@pytest.mark.parametrize("seeds", batches(0))
def test_what_is_called_certain_happens_and_each_step_clears_its_fault(installed, seeds):
    play(installed, seeds, weights=False)


@stage
def sharing_fairly(installed):
    strategies = ["LessThanOrEqualToFinalShare", "LessThanInitialShare"]
    installed.ansible.playbook(
        [{"hosts": "staging", "gather_facts": False, "roles": ["gatehouse.kueue.controller"]}],
        kueue_controller_config={"fairSharing": {"preemptionStrategies": strategies}},
        kueue_controller_feature_gates={ELASTIC_GATE: True},
    ).succeeded()
    return installed


def test_an_elastic_job_that_grows_has_one_row_and_lacks_the_difference(sharing_fairly):
    lab, elastic = sharing_fairly, parallel_job("elastic", 2, **{ELASTIC: "true"})
    elastic["spec"]["completions"] = 100
    with a_team_with(lab, 4):
        start(lab, elastic)
        start(lab, parallel_job("other", 1))
        lab.kubectl.patch("job", "elastic", {"spec": {"parallelism": 4}}, "team")
        eventually(lambda: len(lab.kubectl.items("workloads")) == 3 and len(lab.kubectl.items("pods", "team")) == 5)

        (row,) = (each for each in rows(lab) if each["name"] == "elastic")
        assert (row["requests"]["cpu"], row["cause"], row["fault"]) == ("2", "waiting_for_quota", False)
        assert "runs with 2 Pods, and waits to grow to 4. It needs 2 of cpu" in row["why"]
        assert explained(lab, "team", "elastic")["why"] == row["why"]
        assert set_budget(lab, 5, check=True) == [["team/elastic"], [], [], []]
        set_budget(lab, 5)
        eventually(lambda: len(running_pods(lab, "elastic")) == 4)


@pytest.mark.parametrize("seeds", batches(1))
def test_the_same_under_fair_sharing(sharing_fairly, seeds):
    play(sharing_fairly, seeds, weights=True)
