"""Random edits to an inventory under running and waiting work, with Kueue as the judge.

A run without confirmations is refused, or does no harm, and the plan says which. KUEUE_EDIT_SEEDS=0-199 runs those
seeds. Twenty share a cluster, each with a team of its own, and their edits are made one after the other.
"""

import os
import time
from collections import Counter

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._changes.review.harms import Confirmation
from ansible_collections.gatehouse.kueue.plugins.module_utils._live.queues import NOTICE_SECONDS

from tests.support import manifests
from tests.support.ansible import lab_inventory
from tests.support.edited_inventories import QUEUE_VARIABLES, Team, declaring
from tests.support.isolation import stage
from tests.support.kubectl import eventually

FIRST, LAST = map(int, os.environ.get("KUEUE_EDIT_SEEDS", "8-19").split("-"))
AT_ONCE = 20
CONFIRMED = dict.fromkeys(map(str, Confirmation), True)
KEPT_KINDS = ("clusterqueues", "cohorts", "workloadpriorityclasses", "localqueues", "validatingadmissionpolicies")


def inventory_of(variables):
    inventory = lab_inventory(dev=None)
    host = inventory["all"]["hosts"]["staging"]
    del inventory["all"]["vars"]["kueue_admission_enabled"], host["kueue_queues"], host["kueue_shapes"]
    host |= variables
    return inventory


def module_calls(variables):
    """The two modules that apply these variables, each with its options."""
    queues = {name.removeprefix("kueue_"): variables[name] for name in QUEUE_VARIABLES}
    namespaces = variables["kueue_namespaces"]
    return {
        "queues": queues | {"deployment": "staging", "namespaces": {"staging": namespaces}},
        "deployment": {"deployment": "staging", "state": "enabled", "namespaces": namespaces}
        | {"withdraw_unlisted": True, "prove": False},
    }


def restore(lab, variables):
    for module, options in module_calls(variables).items():
        lab.ansible.succeeds(module, **options, **CONFIRMED)


def by_playbooks(lab, variables):
    inventory = inventory_of(variables)
    plan = lab.ansible.playbook("plan", inventory=inventory)
    foretold = bool(plan.code or plan.stats["gatehouse_plan"]["unconfirmed"])
    run = lab.ansible.playbook("rollout", inventory=inventory)
    return foretold, run.code != 0, run.output


def by_module(lab, module, options):
    plan = lab.ansible.module(module, check=True, _mode="plan", **options)
    run = lab.ansible.module(module, **options)
    return bool(plan.get("failed") or plan["review"]["unconfirmed"]), bool(run.get("failed")), run.get("msg")


def attempt(lab, before, after, *, needs_playbooks):
    """Plan and run an edit, and say whether it was refused. An edit for one module alone skips the playbooks."""
    written = len(lab.audit_events())
    changed = {name for name in before if before[name] != after.get(name)}
    if needs_playbooks or ("kueue_namespaces" in changed and len(changed) > 1):
        foretold, is_refused, output = by_playbooks(lab, after)
    else:
        module = "deployment" if "kueue_namespaces" in changed else "queues"
        foretold, is_refused, output = by_module(lab, module, module_calls(after)[module])
    assert foretold == is_refused, output
    if is_refused:
        assert [
            each["requestURI"] for each in lab.audit_events()[written:] if "/leases" not in each["requestURI"]
        ] == []
    return is_refused


def standing(lab):
    """For each Job and Pod: its Workload, the queue whose quota it holds, and how often it was evicted."""
    found = {}
    for workload in lab.kubectl.items("workloads"):
        metadata, status = workload["metadata"], workload.get("status", {})
        evictions = sum(each["count"] for each in status.get("schedulingStats", {}).get("evictions", ()))
        place = metadata["namespace"], metadata["ownerReferences"][0]["name"]
        found[place] = metadata["uid"], status.get("admission", {}).get("clusterQueue"), evictions
    return found


def at_rest(lab, count):
    state, since = None, time.monotonic()

    def has_rested():
        nonlocal state, since
        if (present := standing(lab)) != state:
            state, since = present, time.monotonic()
        return len(present) == count and time.monotonic() - since >= NOTICE_SECONDS

    eventually(has_rested, seconds=180)
    return state


def objects(lab):
    return {(kind, each["metadata"]["uid"]) for kind in KEPT_KINDS for each in lab.kubectl.items(kind)}


def past_the_quota(lab, before, after):
    """The work that started although neither its queue nor its cohort has the room. Each Job has 2 CPUs."""
    quota, cohort_of = Counter(), {}
    for each in lab.kubectl.items("clusterqueues"):
        name, resources = each["metadata"]["name"], each["spec"]["resourceGroups"][0]["flavors"][0]["resources"]
        quota[name] = next(int(resource["nominalQuota"]) for resource in resources if resource["name"] == "cpu")
        cohort_of[name] = each["spec"].get("cohortName", name)
    used = Counter(queue for _uid, queue, _evictions in after.values())

    def is_over(queues):
        return sum(2 * used[name] - quota[name] for name in queues) > 0

    return [
        place
        for place, (_uid, queue, _evictions) in after.items()
        if queue and not before[place][1]
        if is_over([queue]) and is_over(name for name in quota if cohort_of[name] == cohort_of[queue])
    ]


def open_stopped_queues(lab):
    """Work that waits in a queue which the inventory stops is held as asked, not stranded."""
    for queue in lab.kubectl.items("clusterqueues"):
        if queue["spec"]["stopPolicy"] != "None":
            lab.kubectl.patch("clusterqueue", queue["metadata"]["name"], {"spec": {"stopPolicy": "None"}})


def run_all_to_their_end(lab):
    """End each Job once it is admitted. One that is stranded is left over."""

    def have_all_ended():
        jobs = lab.kubectl.items("jobs")
        started = {each["metadata"]["uid"]: each for each in jobs if not each["spec"]["suspend"]}
        workloads = lab.kubectl.items("workloads")
        # Their Workloads too, since the garbage collector is slow.
        theirs = [each for each in workloads if each["metadata"]["ownerReferences"][0]["uid"] in started]
        lab.kubectl.delete(*started.values(), *theirs)
        return not jobs and len(workloads) == 1

    eventually(have_all_ended)


@stage
def rolled_out(bare):
    bare.ansible.playbook("rollout", inventory=inventory_of(declaring([]))).succeeded()
    bare.kubectl.create(manifests.pod("service", "steady"))
    return bare


@pytest.mark.parametrize("first", range(FIRST, LAST + 1, AT_ONCE))
def test_a_run_without_confirmations_is_refused_or_does_no_harm_and_the_plan_says_which(rolled_out, first):
    lab = rolled_out
    teams = [Team(seed, place) for place, seed in enumerate(range(first, min(first + AT_ONCE, LAST + 1)))]
    variables, jobs = declaring(teams), [job for team in teams for job in team.jobs]
    restore(lab, variables)
    lab.kubectl.create(*jobs)
    before = at_rest(lab, len(jobs) + 1)

    for team in teams:
        edited, edits = team.edited(variables)
        present, began = objects(lab) if team.edits_a_whole_variable else set(), time.monotonic()
        print(f"seed {team.seed}, {team.name}: {', '.join(edits)}", end=": ")
        is_refused = attempt(lab, variables, edited, needs_playbooks=team.edits_a_whole_variable)
        print("refused" if is_refused else "applied", f"in {time.monotonic() - began:.1f} s")
        if is_refused:
            continue
        if not team.edits_a_whole_variable:
            variables = edited
        elif edits[0].endswith("changed"):
            restore(lab, variables)
        else:
            assert objects(lab) == present

    after = at_rest(lab, len(jobs) + 1)
    assert [place for place, state in before.items() if state[1] and after[place] != state] == []
    assert past_the_quota(lab, before, after) == []
    assert [
        name for name in {name for name, _job in before} if lab.kubectl.passes_kueue(manifests.job("x", name))
    ] == []
    declared = {f"hawk-{name}" for name in variables["kueue_queues"]}
    declared |= {each["metadata"]["name"] for each in variables["kueue_manifests"]}
    assert {each["spec"]["clusterQueue"] for each in lab.kubectl.items("localqueues")} <= declared
    open_stopped_queues(lab)
    run_all_to_their_end(lab)
