"""The switch: many deployments, many namespaces, clusters that hang, and switches that someone has tampered with."""

import itertools
import re
import select
import socket
from contextlib import ExitStack
from functools import partial

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._changes.review.verdict import Review
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.admission import run as toggle
from ansible_collections.gatehouse.kueue.plugins.module_utils._inventory.namespaces import Standing
from ansible_collections.gatehouse.kueue.plugins.module_utils._kube.cluster import Cluster
from ansible_collections.gatehouse.kueue.plugins.module_utils._kube.reconcile import Writer
from ansible_collections.gatehouse.kueue.plugins.module_utils._records.toggle import DeploymentSettings

from tests.support import manifests
from tests.support.ansible import lab_inventory
from tests.support.kubectl import eventually
from tests.support.roles import kubeconfig_for, outdated_roles
from tests.support.runs import Run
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
    webhook_versions,
)

# A Job that makes no Pod.
PARKED = manifests.job("", "")["spec"] | {"parallelism": 0}
LONG_NAMES = [f"wide-{number:058}" for number in range(1400)]


@pytest.fixture(scope="module")
def non_owner(installed):
    return kubeconfig_for(installed, "non-owner")


@pytest.fixture(scope="module")
def writer(installed):
    return Writer(Cluster({"kubeconfig": str(installed.lab.kubeconfig)}), check_mode=False)


def fleet(hosts):
    inventory = lab_inventory()
    inventory["all"]["hosts"] = hosts
    return inventory


def test_seventy_deployments_are_rolled_back_without_a_write_to_a_webhook(installed, writer, non_owner):
    store_switches_in(installed, "role")
    names = [f"many-{number}" for number in range(70)]
    for name in names:
        options = {"reason": "test", "resume_ids": [], "planned": None, "review": Review(), "warn": pytest.fail}
        toggle.switch_on(writer, DeploymentSettings(name), {name: Standing("runner")}, **options)
    assert is_queued(installed, names[-1])
    versions = webhook_versions(installed)

    with installed.kubectl.controller_stopped():
        inventory = fleet({name: {} for name in names})
        run = installed.ansible.playbook("rollback", inventory=inventory, kueue_kubeconfig=non_owner).succeeded()
        installed.kubectl.create(*(manifests.job("after", name) | {"spec": PARKED} for name in names))
        assert webhook_versions(installed) == versions

    assert len({each["rollback_id"] for each in run.stats["gatehouse_rollback"].values()}) == 1
    assert run.output.count(" changed=0 ") == 0


def test_clusters_that_hang_delay_neither_the_id_nor_a_healthy_one(installed):
    switch_on(installed, "healthy", standing("healthy"))
    sleeper = installed.kubeconfig_with()
    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "command": "sh", "args": ["-c", "sleep 600; true"]}
    sleeper["users"][0]["user"] = {"exec": plugin}
    with ExitStack() as open_sockets:
        silent = [open_sockets.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(6)]
        hosts = {
            f"hung-{number}": {
                "kueue_kubeconfig": installed.kubeconfig_with(server=f"http://127.0.0.1:{each.getsockname()[1]}")
            }
            for number, each in enumerate(silent)
        }
        hosts |= {"plugin": {"kueue_kubeconfig": sleeper, "kueue_request_timeout": 6}, "healthy": {}}
        process = installed.ansible.start("rollback", inventory=fleet(hosts))
        early = ""
        while "[healthy] Admission is off" not in early:
            early += (line := process.stdout.readline())
            assert line, early
        assert not is_queued(installed, "healthy")
        # Each of them is still in its first request, which nobody has accepted.
        assert select.select(silent, [], [], 0)[0] == silent
        assert "fatal" not in early
    rest, _ = process.communicate()
    run = Run(process.returncode, early + rest)

    results = run.stats["gatehouse_rollback"]
    assert re.search(r"rb-[0-9a-f]{8}", early.partition("at once")[0])[0] == results["healthy"]["rollback_id"]
    assert [host for host, result in results.items() if result["succeeded"]] == ["healthy"]
    assert "credential plugin 'sh' failed: no answer within 6 seconds" in results["plugin"]["failure"]


def test_the_variables_and_conditions_of_an_importing_playbook_hold_for_the_whole_fleet(installed):
    for name in ("chosen", "spared", "named-otherwise"):
        switch_on(installed, name, [])
    imported = {"ansible.builtin.import_playbook": "gatehouse.kueue.rollback"}
    inventory = fleet({"chosen": {}, "spared": {}})

    installed.ansible.playbook([imported | {"when": "inventory_hostname == 'chosen'"}], inventory=inventory).succeeded()
    renamed = imported | {"vars": {"kueue_deployment": "named-otherwise"}}
    installed.ansible.playbook([renamed], "--limit", "spared", inventory=inventory).succeeded()

    read = partial(installed.ansible.succeeds, "deployment_info")
    assert [read(deployment=name)["admission_enabled"] for name in ("chosen", "spared", "named-otherwise")] == [
        False,
        True,
        False,
    ]


@pytest.mark.parametrize("result_format", ["json", "yaml"])
def test_an_escape_character_in_the_reason_is_shown_as_text(installed, result_format):
    name, env = f"loud-{result_format}", {"ANSIBLE_CALLBACK_RESULT_FORMAT": result_format}
    switch_on(installed, name, [])
    options = {"inventory": fleet({name: {}}), "env": env}
    runs = [
        installed.ansible.playbook(each, "--diff", kueue_reason="\x1b[2J\x9b1m", **options)
        for each in ("rollback", "enroll", "doctor")
    ]

    # The published result is data, and holds the reason as it was given.
    shown = [run.output.partition("CUSTOM STATS")[0] for run in runs]
    assert all("x1b[2J" in text and not {"\x1b", "\x9b"} & {*text} for text in shown), shown


@pytest.mark.parametrize(("old", "new"), itertools.product(PLACES, repeat=2))
def test_a_namespace_does_not_inherit_the_switch_of_an_earlier_one_of_its_name(installed, non_owner, old, new):
    name = f"{old}-to-{new}"
    store_switches_in(installed, old)
    switch_on(installed, f"old-{name}", standing(name), kubeconfig=non_owner)
    roll_back(installed, f"old-{name}", kubeconfig=non_owner)
    installed.kubectl("delete", "namespace", name)

    store_switches_in(installed, new)
    switch_on(installed, f"new-{name}", standing(name), kubeconfig=non_owner)

    eventually(lambda: is_queued(installed, name))


def test_each_place_of_the_switch_undoes_the_other_and_the_doctor_shows_the_way_to_the_role(installed, non_owner):
    inventory = lab_inventory(dev={"kueue_namespaces": standing("mixed")})
    narrow = {"kubeconfig": non_owner}
    store_switches_in(installed, "webhooks")
    installed.ansible.playbook("enroll", inventory=inventory).succeeded()

    for off, on in (({}, narrow), (narrow, {}), (narrow, narrow)):
        rollback_id = roll_back(installed, "dev", **off)
        eventually(lambda: not is_queued(installed, "mixed"))
        switch_on(installed, "dev", standing("mixed"), resume_after_rollback=rollback_id, **on)
        eventually(lambda: is_queued(installed, "mixed"))

    faults, warnings = doctors_findings(installed, "dev", inventory=inventory)
    assert faults == {}
    assert "can be written and is obeyed, then run gatehouse.kueue.enroll" in warnings["old_switch"]["next"]
    store_switches_in(installed, "role")
    installed.ansible.playbook("enroll", "--limit", "dev", inventory=inventory, kueue_kubeconfig=non_owner).succeeded()
    assert doctors_findings(installed, "dev", inventory=inventory) == [{}, {}]


def test_outdated_roles_still_roll_back_and_switch_on_once_rbac_is_applied_again(installed, non_owner):
    store_switches_in(installed, "role")
    on = {"deployment": "outdated", "state": "enabled", "namespaces": standing("outdated"), "kubeconfig": non_owner}
    advice = "apply its rbac/ folder again"
    installed.ansible.succeeds("deployment", **on)

    with outdated_roles(installed, "non-owner", "get", "clusterroles"):
        with installed.nothing_written():
            installed.ansible.fails("deployment", "cannot get", advice, **on)
        on["resume_after_rollback"] = roll_back(installed, "outdated", kubeconfig=non_owner)
        eventually(lambda: not is_queued(installed, "outdated"))
        with installed.nothing_written():
            installed.ansible.fails("deployment", "They lack", "clusterroles", advice, **on)

    installed.ansible.succeeds("deployment", **on)
    assert is_queued(installed, "outdated")


@pytest.mark.parametrize("spoil", ["conditions", "clusterrole", "clusterrolebinding"])
def test_the_doctor_names_rollback_when_the_switch_does_not_follow_the_record(installed, spoil):
    name = f"lost-{spoil}"
    inventory = fleet({name: {"kueue_namespaces": standing(name)}})
    switch_on(installed, name, standing(name))
    roll_back(installed, name)
    if spoil == "conditions":
        strip_conditions(installed)
    else:
        installed.kubectl("delete", spoil, f"gatehouse-kueue-switch-{name}")
    eventually(lambda: is_queued(installed, name))

    step = doctors_findings(installed, name, inventory=inventory)[0]["drift"]["next"]

    assert "gatehouse.kueue.rollback" in step
    follow(installed, step, inventory=inventory)
    eventually(lambda: not is_queued(installed, name))


def test_a_cluster_that_allows_service_accounts_anything_still_queues_and_rolls_back(installed):
    kubectl = installed.kubectl
    switch_on(installed, "permissive", standing("permissive"))
    kubectl(
        "create", "clusterrolebinding", "permissive", "--clusterrole=cluster-admin", "--group=system:serviceaccounts"
    )
    eventually(lambda: kubectl.attempt("auth", "can-i", "*", "*", "--as=system:serviceaccount:a:b").returncode == 0)

    assert is_queued(installed, "permissive")
    roll_back(installed, "permissive")
    eventually(lambda: not is_queued(installed, "permissive"))
    kubectl("delete", "clusterrolebinding", "permissive")


def test_credentials_that_could_not_roll_so_many_namespaces_back_may_not_enrol_them(installed, non_owner):
    store_switches_in(installed, "webhooks")
    before = len(installed.audit_events())
    options = {"deployment": "wide", "state": "enabled", "namespaces": standing(*LONG_NAMES), "kubeconfig": non_owner}

    installed.ansible.fails("deployment", "no room for 1400", "rbac/", **options)

    assert [event["objectRef"]["resource"] for event in installed.audit_events()[before:]] == ["clusterroles"]
    assert installed.kubectl.get("clusterrole", "gatehouse-kueue-switch-wide") is None


@pytest.mark.spoils_cluster
def test_more_namespaces_than_the_webhooks_could_list_are_switched_off(installed, non_owner):
    """They are only labelled, since the lab takes minutes over their LocalQueues. `make bench` enrols 10,000."""
    store_switches_in(installed, "role")
    last, labels = LONG_NAMES[-1], {"gatehouse.kueue/standing-for": "wide"}
    switch_on(installed, "wide", standing(last))
    installed.kubectl.create(*(manifests.namespace(name, labels) for name in LONG_NAMES[:-1]))
    assert is_queued(installed, last)

    installed.ansible.playbook("rollback", inventory=fleet({"wide": {}}), kueue_kubeconfig=non_owner).succeeded()

    assert not is_queued(installed, last)
    (rule,) = installed.kubectl.get("clusterrole", "gatehouse-kueue-switch-wide")["rules"]
    assert rule["resourceNames"] == LONG_NAMES
