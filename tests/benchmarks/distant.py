"""Count the round trips of the everyday playbooks, for teams with work in a cluster that is 100 ms away."""

from contextlib import ExitStack

from ansible_collections.gatehouse.kueue.plugins.module_utils._base.objects import dig, namespace_of
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.resources import CLUSTER_QUEUE
from ansible_collections.gatehouse.kueue.plugins.module_utils._kube import concurrently, wait_until
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.kinds import JOB
from ansible_collections.gatehouse.kueue.plugins.module_utils._records.store import read_deployment_record

from tests.support import manifests
from tests.support.ansible import lab_inventory
from tests.support.cluster import lab_cluster
from tests.support.distance import DistantCluster

from .backlog import DEPLOYMENT, PATIENCE
from .table import round_trips, round_trips_within
from .track import Contender, expect, expect_no_change, say

FEW_TEAMS, MANY_TEAMS, CLUSTERS = 20, 200, 3
MOST_GROWTH = 1.5
TARGETS = {
    "unchanged `rollout`": 60,
    "`plan`": 30,
    "`doctor`": 20,
    "`status`": 15,
    "`rollback`, finished": 25,
    "resuming after it": 45,
}
# Two of a team's Jobs fill its quota, and the third waits.
_RUNNING, _WAITING = 2, 1
TEAM_QUEUE = {"cpu": "200m", "memory": "1Gi", "cohort": "all", "preemption": {"reclaimWithinCohort": "Any"}}


def distant(track):
    few = _everyday(track, FEW_TEAMS)
    for (work, most), times in zip(TARGETS.items(), few, strict=True):
        yield round_trips(f"{work}, {FEW_TEAMS} teams", times, most)
    for work, times, base in zip(TARGETS, _everyday(track, MANY_TEAMS), few, strict=True):
        yield round_trips_within(f"{work}, {MANY_TEAMS} teams", times, f"{FEW_TEAMS} teams", base, MOST_GROWTH)


def distant_fleet(track):
    """An unchanged rollout of one cluster, and of that one with two production clusters."""
    with ExitStack() as stack:
        owner = lab_inventory()["all"]["hosts"][DEPLOYMENT]
        folders = [track.cluster.folder / f"production-{number}" for number in range(1, CLUSTERS)]
        for folder in folders:
            folder.mkdir()
        labs = {folder.name: stack.enter_context(lab_cluster(folder)).lab for folder in folders}
        relays = {name: stack.enter_context(DistantCluster(lab.kubeconfig, 0)) for name, lab in labs.items()}
        others = {
            name: owner | {"kueue_production": True, "kueue_kubeconfig": str(relay.kubeconfig)}
            for name, relay in relays.items()
        }
        inventory = track.written("fleet", lab_inventory(dev=None, **others))
        track.cluster.ansible.playbook("rollout", inventory=inventory).succeeded()
        whole = track.playbook("gatehouse.kueue.rollout", inventory=inventory)
        one, fleet = track.race_near_and_far(
            Contender(lambda: [*whole, "--limit", DEPLOYMENT], expect_no_change),
            Contender(lambda: whole, expect_no_change),
            other_relays=relays.values(),
        )
    yield round_trips_within(f"unchanged `rollout` of {CLUSTERS} clusters", fleet, "of one", one, MOST_GROWTH)


def teams_variables(count):
    """The owner's variables for that many teams in one cohort, each with a queue and a namespace."""
    names = [f"team-{number}" for number in range(count)]
    return {
        "kueue_queues": dict.fromkeys(names, TEAM_QUEUE),
        "kueue_namespaces": [{"name": name, "queue": name} for name in names],
        "kueue_shapes": {},
    }


def give_jobs(api, teams):
    """Give their Jobs to the teams that have none, and wait until Kueue has dealt with them."""

    def obstacle():
        queues = [*api.list(CLUSTER_QUEUE)]
        keys = "admittedWorkloads", "pendingWorkloads"
        counts = [sum(dig(each, "status", key, default=0) for each in queues) for key in keys]
        return None if counts == [_RUNNING * len(teams), _WAITING * len(teams)] else f"they have {counts}"

    idle = sorted({*teams} - {*map(namespace_of, api.list(JOB))})
    for number in range(_RUNNING + _WAITING):
        concurrently(lambda job: api.create(JOB, job), [manifests.job(f"job-{number}", name) for name in idle])
    wait_until("the teams' Jobs to run and to wait", obstacle, PATIENCE)


def set_up_teams(track, count):
    say(f"preparing {count} teams")
    owner = teams_variables(count)
    inventory = track.written("teams", lab_inventory(staging=owner, dev=None))
    track.cluster.ansible.playbook("rollout", inventory=inventory).succeeded()
    give_jobs(track.api, owner["kueue_queues"])
    return inventory


def _everyday(track, teams):
    def record():
        return read_deployment_record(track.api, DEPLOYMENT)

    def playbook(name, check=expect_no_change, arguments=tuple):
        return Contender(lambda: track.playbook(f"gatehouse.kueue.{name}", *arguments(), inventory=inventory), check)

    def leaves_admission(is_on):
        return lambda _lap: expect("admission", record().admission_enabled, is_on)

    inventory = set_up_teams(track, teams)
    return track.race_near_and_far(
        *map(playbook, ("rollout", "plan", "doctor", "status")),
        playbook("rollback", leaves_admission(False)),
        playbook(
            "enroll", leaves_admission(True), lambda: ["-e", f"kueue_resume_after_rollback={record().rollback.id}"]
        ),
    )
