"""A rollback or an enroll is green only if new work does what it says. Kueue and the API server are the judges.

KUEUE_SWITCH_SEEDS=0-199 runs those seeds of the last test.
"""

import os
import random
from contextlib import ExitStack

import pytest

from tests.support import manifests
from tests.support.ansible import lab_inventory
from tests.support.breakages import (
    BREAKAGES,
    STANDING_LABEL,
    another_webhook_queues_jobs,
    jobs_are_denied,
    service_accounts_may_do_anything,
)
from tests.support.gated import kueue_configured
from tests.support.kubectl import eventually
from tests.support.roles import RBAC, kubeconfig_for
from tests.support.switches import (
    PLACES,
    doctors_findings,
    follow,
    is_queued,
    roll_back,
    standing,
    store_switches_in,
    strip_conditions,
    switch_on,
)

FIRST, LAST = map(int, os.environ.get("KUEUE_SWITCH_SEEDS", f"0-{len(BREAKAGES) - 1}").split("-"))


@pytest.fixture(scope="module")
def non_owner(installed):
    return kubeconfig_for(installed, "non-owner")


def only(name, **variables):
    """An inventory of one deployment, which has a standing namespace of its own name."""
    inventory = lab_inventory()
    inventory["all"]["hosts"] = {name: {"kueue_namespaces": standing(name)} | variables}
    return inventory


def require_a_new_job_starts(cluster, namespace):
    """It is larger than the whole budget, so it runs only outside the quota."""
    cluster.kubectl.create(job := manifests.job("new", namespace, cpu="5"))
    eventually(lambda: cluster.kubectl.running_jobs(namespace) == {"new"})
    cluster.kubectl.delete(job)


@pytest.mark.parametrize("playbook", ["rollback", "drain"])
def test_a_cluster_that_never_had_the_collection_is_refused_and_left_alone(bare, playbook):
    server = bare.kubeconfig_with()["clusters"][0]["cluster"]["server"]
    with bare.nothing_written():
        run = bare.ansible.playbook(playbook, "--limit", "staging")

    run.failed_with(f"context lab ({server})", "no trace", "It has no deployments")
    assert "Admission is OFF" not in run.output
    assert "DRAINED. No" not in run.output


@pytest.mark.parametrize(
    ("playbook", "variables"),
    [("rollback", {}), ("rollback", {"kueue_run_in_worker": False}), ("drain", {})],
    ids=["rollback", "rollback, shipped", "drain"],
)
def test_a_renamed_host_is_told_the_deployments_that_are_there(installed, playbook, variables):
    roll_back(installed, "earlier")
    with installed.nothing_written():
        run = installed.ansible.playbook(playbook, inventory=only("renamed"), **variables)

    run.failed_with("context lab", "no trace", "earlier, staging", "give it kueue_deployment")
    installed.ansible.playbook(playbook, inventory=only("renamed", kueue_deployment="earlier")).succeeded()


def test_a_rollback_fails_while_the_inventorys_namespaces_queue_for_another_deployment(installed):
    switch_on(installed, "old-name", standing("new-name"))
    roll_back(installed, "new-name")

    installed.ansible.playbook("rollback", inventory=only("new-name")).failed_with("give it kueue_deployment: old-name")

    installed.ansible.playbook("rollback", inventory=only("new-name", kueue_deployment="old-name")).succeeded()
    assert not is_queued(installed, "new-name")


def test_both_playbooks_publish_their_dry_runs_in_a_strict_namespace(installed):
    installed.kubectl.create(manifests.namespace("strict", {"pod-security.kubernetes.io/enforce": "restricted"}))
    limits = {"limits": [{"type": "Container", "min": {"cpu": "1"}}]}
    metadata = {"name": "large", "namespace": "strict"}
    installed.kubectl.create({"apiVersion": "v1", "kind": "LimitRange", "metadata": metadata, "spec": limits})

    for playbook, expected in (("enroll", "queues"), ("rollback", "passes")):
        run = installed.ansible.playbook(playbook, inventory=only("strict")).succeeded()
        proof = run.stats[f"gatehouse_{playbook}"]["strict"]["proof"]
        assert (proof["expected"], proof["by_dry_run"], proof["unproven"]) == (expected, ["strict"], [])
        assert is_queued(installed, "strict") == (expected == "queues")
        assert "A dry run shows" in run.output
        assert "Cluster: context lab (" in run.output
    assert installed.kubectl.names("jobs", "strict") == []


def test_a_queue_that_is_not_the_default_is_proven_with_a_job_that_names_it(installed):
    proof = switch_on(installed, "named", standing("named"), local_queue="main")["proof"]

    assert (proof["by_dry_run"], is_queued(installed, "named")) == (["named"], False)


def test_a_policy_that_refuses_the_probe_leaves_the_dry_run_unproven(installed):
    switch_on(installed, "denied", standing("denied", "allowed"))
    inventory = only("denied", kueue_namespaces=standing("denied", "allowed"))
    with jobs_are_denied(installed, "denied"):
        faults, warnings = doctors_findings(installed, "denied", inventory=inventory)
        run = installed.ansible.playbook("rollback", inventory=inventory).succeeded()

    assert (faults, "Ask the platform team" in warnings["unproven"]["what"]) == ({}, True)
    proof = run.stats["gatehouse_rollback"]["denied"]["proof"]
    assert (proof["by_dry_run"], proof["by_configuration"]) == (["allowed"], ["denied"])
    assert "Ask the platform team" in proof["unproven"][0]


@pytest.mark.parametrize("place", PLACES)
def test_credentials_that_may_not_create_jobs_switch_and_are_told_what_is_unproven(installed, non_owner, place):
    store_switches_in(installed, place)
    options = {"inventory": only(place), "kueue_kubeconfig": non_owner}
    for playbook in ("enroll", "rollback"):
        run = installed.ansible.playbook(playbook, **options).succeeded()
        proof = run.stats[f"gatehouse_{playbook}"][place]["proof"]
        assert (proof["by_dry_run"], proof["by_configuration"]) == ([], [place])
        assert "Unproven:" in run.output
        eventually(lambda playbook=playbook: is_queued(installed, place) == (playbook == "enroll"))


def test_a_full_resource_quota_leaves_the_dry_run_unproven(installed):
    metadata, spec = {"name": "none", "namespace": "full"}, {"hard": {"count/jobs.batch": "0"}}
    quota = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": metadata, "spec": spec}
    installed.kubectl.create(manifests.namespace("full"), quota)
    eventually(lambda: installed.kubectl.get("resourcequota", "none", "full")["status"])

    proof = switch_on(installed, "full", standing("full"))["proof"]

    assert (proof["by_configuration"], "quota" in proof["unproven"][0]) == (["full"], True)


def test_credentials_that_can_get_no_proof_switch_off_and_fail(installed):
    """They may write the switch, but not create Jobs, ask the authorizer or change the webhooks."""
    kubectl, narrow = installed.kubectl, installed.kubeconfig_of("narrow")
    kubectl.apply(RBAC)
    rule = {"apiGroups": ["*"], "resources": ["configmaps", "clusterroles"], "verbs": ["get", "patch", "escalate"]}
    typed = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole"}
    kubectl.create(typed | {"metadata": {"name": "narrow"}, "rules": [rule]})
    kubectl.create(*(manifests.binding(f"narrow-{n}", n, "narrow") for n in ("narrow", "gatehouse-kueue-read-only")))
    switch_on(installed, "narrow", standing("narrow"))
    options = {"deployment": "narrow", "state": "rolled_back", "kubeconfig": narrow}

    for _ in range(2):
        installed.ansible.fails("deployment", "unproven", **options)
        eventually(lambda: not is_queued(installed, "narrow"))


def test_a_rollback_fails_while_kueue_is_told_to_manage_work_without_a_queue(installed):
    switch_on(installed, "everything", standing("everything"))
    with kueue_configured(installed.kubectl, manageJobsWithoutQueueName=True):
        installed.ansible.fails(
            "deployment", "manageJobsWithoutQueueName", deployment="everything", state="rolled_back"
        )


def test_a_rollback_fails_while_something_else_queues_new_jobs(installed):
    switch_on(installed, "second", standing("second"))
    with another_webhook_queues_jobs(installed, "second"):
        run = installed.ansible.playbook("rollback", inventory=only("second"))
        faults, _ = doctors_findings(installed, "second", inventory=only("second"))
        assert is_queued(installed, "second")

    run.failed_with("In second, a new Job is still sent to the queue default", "other mutating webhooks")
    result = run.stats["gatehouse_rollback"]["second"]
    assert (result["succeeded"], result["admission_enabled"], result["proof"]["failed"]) == (False, None, ["second"])
    assert "NOT PROVEN" in run.output
    assert "Admission is OFF" not in run.output
    follow(installed, faults["drift"]["next"], inventory=only("second"))
    assert not is_queued(installed, "second")


def test_enroll_fails_and_says_so_in_its_result_while_kueue_is_down(installed):
    switch_on(installed, "outage", standing("outage"), withdraw_unlisted=True)
    with installed.kubectl.controller_stopped():
        run = installed.ansible.playbook("enroll", inventory=only("outage"))

    run.failed_with("fails on Kueue's webhook", "gatehouse.kueue.recover")
    result = run.stats["gatehouse_enroll"]["outage"]
    assert (result["succeeded"], result["proof"]["holds"]) == (False, False)


def test_a_second_rollback_lists_the_namespaces_once_the_authorizer_allows_anything(installed):
    inventory = only("anything")
    switch_on(installed, "anything", standing("anything"))
    roll_back(installed, "anything")
    with service_accounts_may_do_anything(installed, "anything"):
        faults, _ = doctors_findings(installed, "anything", inventory=inventory)
        with installed.kubectl.controller_stopped():
            follow(installed, faults["drift"]["next"], inventory=inventory)
            require_a_new_job_starts(installed, "anything")
            with installed.nothing_written():
                installed.ansible.playbook("rollback", inventory=inventory).succeeded()


@pytest.mark.parametrize("lost", ["conditions", "authorizer"])
def test_the_doctor_fails_while_older_work_would_be_gated_and_enroll_mends_that(installed, lost):
    kubectl, name = installed.kubectl, f"older-{lost}"
    kubectl.create(manifests.namespace(name), manifests.job("older", name, cpu="5"))
    eventually(lambda: kubectl.running_jobs(name))
    switch_on(installed, name, standing(name))
    with ExitStack() as broken:
        if lost == "conditions":
            strip_conditions(installed)
        else:
            broken.enter_context(service_accounts_may_do_anything(installed, name))

        faults, _ = doctors_findings(installed, name, inventory=only(name))
        follow(installed, faults["drift"]["next"], inventory=only(name))

        kubectl.delete_pods(name, "job-name=older")
        eventually(lambda: kubectl.running_jobs(name) == {"older"})
        assert is_queued(installed, name)
    kubectl("delete", "job", "older", "--namespace", name)


def test_the_inventory_names_a_namespace_that_has_lost_its_label_and_its_switch(installed):
    switch_on(installed, "forgotten", standing("forgotten"))
    installed.kubectl("label", "namespace", "forgotten", f"{STANDING_LABEL}-")
    installed.kubectl("delete", "clusterrole", "gatehouse-kueue-switch-forgotten")

    installed.ansible.playbook("rollback", inventory=only("forgotten")).succeeded()

    assert not is_queued(installed, "forgotten")


def test_a_rollback_is_the_same_with_the_free_strategy_and_an_unreadable_toggle(installed):
    inventory = only("free-a", kueue_admission_enabled="perhaps", kueue_namespaces="{{ undefined_thing }}")
    inventory["all"]["hosts"]["free-b"] = {"kueue_run_in_worker": False}
    for name in ("free-a", "free-b"):
        switch_on(installed, name, standing(name))

    run = installed.ansible.playbook("rollback", inventory=inventory, env={"ANSIBLE_STRATEGY": "free"}).succeeded()

    assert len({each["rollback_id"] for each in run.stats["gatehouse_rollback"].values()}) == 1
    assert run.output.count("This rollback is") == 1
    assert "WARNING" not in run.output
    assert (is_queued(installed, "free-a"), is_queued(installed, "free-b")) == (False, False)


@pytest.mark.parametrize("seed", range(FIRST, LAST + 1))
def test_new_jobs_start_after_a_rollback_whatever_was_broken(installed, non_owner, seed):
    """The seeds go through the breakages in turn. The module is not told the namespace, as by a stale inventory."""
    chance, name = random.Random(seed), f"seed-{seed}"
    way = [*BREAKAGES][seed % len(BREAKAGES)]
    credentials = chance.choice([{}, {"kubeconfig": non_owner}])
    was_rolled_back, kueue_is_down = chance.random() < 0.5, chance.random() < 0.3
    print(f"{way}; {credentials=}, {was_rolled_back=}, {kueue_is_down=}")
    store_switches_in(installed, "role")
    switch_on(installed, name, standing(name))
    if was_rolled_back:
        roll_back(installed, name)

    with ExitStack() as broken:
        broken.enter_context(BREAKAGES[way](installed, name))
        if kueue_is_down:
            broken.enter_context(installed.kubectl.controller_stopped())

        roll_back(installed, name, must_exist=True, **credentials)

        eventually(lambda: installed.kubectl.passes_kueue(manifests.job("probe", name)), seconds=2)
        require_a_new_job_starts(installed, name)
