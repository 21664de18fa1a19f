"""Time every playbook and public module near and far, in the order of one cluster's life, from survey to uninstall."""

import json

from ansible_collections.gatehouse.kueue.plugins.module_utils._kube import concurrently
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.kinds import JOB

from tests.support import manifests
from tests.support.ansible import lab_inventory
from tests.support.specs import BUDGETS

from .backlog import DEPLOYMENT
from .distant import TEAM_QUEUE, give_jobs, teams_variables
from .table import round_trips
from .track import Contender

TEAMS = (3, 45)
_JOB_ID, _GATED = "timed", "training"
_SUBMISSION = {
    "kueue_job_id": _JOB_ID,
    "kueue_job_type": "eval-set",
    "kueue_job_subject": "someone",
    "kueue_job_template": {"spec": manifests.pod_spec()},
}


def lifetime(track):
    """The rows of each size, the widest gap between near and far first."""
    for count in TEAMS:
        steps = life(track, count)
        timed = zip(steps, track.race_near_and_far(*steps.values()), strict=True)
        for work, times in sorted(timed, key=lambda pair: -pair[1].round_trips):
            yield round_trips(f"{work}, {count} teams", times)


def life(track, count):
    """The steps by name. Each needs the one before it, and the last leaves the cluster without Kueue."""
    teams = teams_variables(count)
    names = [*teams["kueue_queues"]]
    shared = BUDGETS | {_GATED: BUDGETS["runners"] | {"gated_jobs": True}}
    owner = teams | {
        "kueue_queues": teams["kueue_queues"] | shared,
        "kueue_namespaces": [*teams["kueue_namespaces"], {"name": _GATED, "queue": _GATED}],
        "kueue_gated_job_kinds": ["Job"],
    }
    inventory = track.written("life", lab_inventory(staging=owner, dev=None))
    more_memory = dict.fromkeys(names, TEAM_QUEUE | {"memory": "2Gi"}) | shared

    def playbook(name, before=lambda: None, **variables):
        def command():
            before()
            return track.playbook(f"gatehouse.kueue.{name}", "-e", json.dumps(variables), inventory=inventory)

        return Contender(command)

    def module(name, /, **arguments):
        return Contender(lambda: track.play({f"gatehouse.kueue.{name}": arguments}))

    def end_the_jobs():
        concurrently(lambda job: track.api.delete(JOB, job), [*track.api.list(JOB)])

    projects = {"projects": {name: ["alpha"] for name in (*names, _GATED)}}
    gated = {"definition": manifests.job("gated", _GATED), "namespace": _GATED}
    return {
        "first `rollout`": playbook("rollout"),
        "`survey`": playbook("survey", lambda: give_jobs(track.api, names), kueue_survey_overwrite=True),
        "`plan` of new quotas": playbook("plan", kueue_queues=more_memory),
        "`budgets`": playbook("budgets", kueue_queues=more_memory),
        "`hold`": playbook("hold"),
        "opening the queues": playbook("hold", kueue_hold=False),
        "unchanged `enroll`": playbook("enroll"),
        "unchanged `telemetry`": playbook("telemetry"),
        "`recover`, with nothing to mend": playbook("recover"),
        "`submission_guard`": module("submission_guard", subject="someone"),
        "`submit`": playbook("submit", **_SUBMISSION),
        "`sandbox`": module("sandbox", name="box", job_id=_JOB_ID, values={"services": {"default": {"image": "idle"}}}),
        "`admission_info`": module("admission_info", job_ids=[_JOB_ID]),
        "`status` of one job": playbook("status", kueue_job_ids=[f"{names[0]}/job-2"]),
        "`workload_priority`": module("workload_priority", job_id=f"{names[0]}/job-2", priority_class="high"),
        "`queue_info`": module("queue_info"),
        "`queue_info` with `detail`": module("queue_info", detail=True),
        "`budget_info`": module("budget_info", check_cluster=True),
        "`controller_info`": module("controller_info"),
        "`deployment_info`": module("deployment_info"),
        "`project_queues`": module("project_queues", **projects),
        "`project_queue_info`": module("project_queue_info", project="alpha", namespace=names[0]),
        "`gated_job`": module("gated_job", state="gated", project="alpha", **gated),
        "`enrollment`": module("enrollment", namespaces=[{"name": "extra", "queue": names[0]}]),
        "`jobs`, which lists": playbook("jobs", kueue_jobs_select={"kinds": ["Job"]}),
        "`timekeeper`, with no rule": playbook("timekeeper"),
        "`janitor`": playbook("janitor"),
        "`janitor_schedule`": playbook("janitor_schedule", kueue_janitor_image="python"),
        "`stop_job`": playbook("stop_job", kueue_job_ids=[_JOB_ID]),
        "`delete_job`": playbook("delete_job", kueue_job_ids=[_JOB_ID]),
        "`rollback`": playbook("rollback", end_the_jobs),
        "`drain`": playbook("drain"),
        "`uninstall`": playbook("uninstall", kueue_uninstall_confirm=[DEPLOYMENT]),
    }
