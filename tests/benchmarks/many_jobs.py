"""Hold and delete one user's 1,000 Jobs, with the playbook jobs and with kubectl, near and far."""

import json

from ansible_collections.gatehouse.kueue.plugins.module_utils._base.objects import name_of
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.resources import WORKLOAD
from ansible_collections.gatehouse.kueue.plugins.module_utils._kube import concurrently, wait_until
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.kinds import JOB

from tests.support import manifests
from tests.support.ansible import lab_inventory
from tests.support.teams import start

from .backlog import DEPLOYMENT, PATIENCE
from .table import faster, within
from .track import Contender, expect

JOBS = 1000
USER = "example.org/user"
TEAM, COLLEAGUES = "team", "colleagues"
# kubectl at its best: one process, no wait, and no need to tell whose each Workload is.
KUBECTL = {
    "hold": f"kubectl get workloads -n {TEAM} -o name"
    f" | xargs kubectl patch -n {TEAM} --type merge -p 'spec: {{active: false}}'",
    "delete": f"kubectl delete jobs -n {TEAM} --selector {USER}=alice --wait=false",
}


def many_jobs(track):
    api = track.api
    namespaces = [{"name": name, "queue": "runners"} for name in (TEAM, COLLEAGUES)]
    inventory = lab_inventory({"kueue_user_label": USER}, staging={"kueue_namespaces": namespaces}, dev=None)
    track.cluster.ansible.playbook("rollout", inventory=inventory).succeeded()
    start(track.cluster, manifests.job("holder", COLLEAGUES, "4", {USER: "bob"}))

    def workloads():
        return [*api.list(WORKLOAD, TEAM)]

    def wait_for_workloads(count):
        wait_until(f"{count} Workloads", lambda: None if api.count(WORKLOAD) == count + 1 else "not yet", PATIENCE)

    def flood():
        """Have all the Jobs wait, each with an active Workload."""
        if not [*api.list(JOB, TEAM, metadata_only=True)]:
            wait_for_workloads(0)
            jobs = (manifests.job(f"sweep-{number}", TEAM, "1", {USER: "alice"}) for number in range(JOBS))
            concurrently(lambda job: api.create(JOB, job), jobs)
            wait_for_workloads(JOBS)
        held = (each for each in workloads() if not each["spec"]["active"])
        concurrently(lambda each: api.patch(WORKLOAD, name_of(each), TEAM, {"spec": {"active": True}}), held)

    def is_held(_lap):
        expect("the held Workloads", sum(not each["spec"]["active"] for each in workloads()), JOBS)

    def is_deleted(_lap):
        expect("the Jobs that are left", [*map(name_of, api.list(JOB))], ["holder"])

    def after_a_flood(command, check):
        return Contender(lambda: flood() or command, check)

    source = track.written("many-jobs", inventory)
    for action, check in (("hold", is_held), ("delete", is_deleted)):
        variables = {"kueue_jobs_action": action, "kueue_jobs_select": {"users": ["alice"]}, "kueue_jobs_at_most": JOBS}
        playbook = track.playbook(
            "gatehouse.kueue.jobs", "-l", DEPLOYMENT, "-e", json.dumps(variables), inventory=source
        )
        ours, peer = track.race_near_and_far(
            after_a_flood(playbook, check), after_a_flood(["/bin/sh", "-c", KUBECTL[action]], check)
        )
        work = f"`jobs`: {action} {JOBS:,} Jobs"
        yield within(f"{work}, near", ours.near, "kubectl", peer.near)
        yield faster(f"{work}, 100 ms away", ours.far, "kubectl", peer.far, 3)
