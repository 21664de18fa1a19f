"""Every printed command leads to the cluster that its report is about."""

import os
import re
import shlex
from dataclasses import replace

import pytest
from ansible.parsing.dataloader import DataLoader
from ansible_collections.gatehouse.kueue.plugins.module_utils._base import remedies
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.addressing import (
    Addressing,
    InventoryHost,
    extra_variable,
)
from ansible_collections.gatehouse.kueue.plugins.module_utils._kube import concurrently

from tests.support.ansible import CHECKOUT

DEFAULT = [os.path.expanduser("~/.kube/config")]
HOST = InventoryHost(
    "eu", ["/fleet"], "eu", hosts={"prod": "eu", "dev": "eu-dev", "ops": "far"}, connected_alike=["eu", "eu-dev"]
)


@pytest.fixture
def reached():
    tokens = []

    def reach(files, host=HOST, context="eu"):
        addressing = Addressing(context, "https://eu.example.org", files, lambda: host, lambda: "uid")
        tokens.append(remedies.addressing.set(lambda: addressing))

    yield reach
    remedies.addressing.reset(tokens[0])


@pytest.mark.parametrize(
    ("files", "context", "command"),
    [
        (DEFAULT, "eu", "kubectl get pods --context eu"),
        (["/my config"], "eu", "kubectl get pods --context eu --kubeconfig '/my config'"),
        (["/a", "/b"], "eu", "env KUBECONFIG=/a:/b kubectl get pods --context eu"),
        ([], "eu", "kubectl get pods --context eu --server https://eu.example.org"),
        ([], "", "kubectl get pods --server https://eu.example.org"),
    ],
)
def test_kubectl_is_told_the_cluster(reached, files, context, command):
    reached(files, context=context)
    assert remedies.kubectl_command("get", "pods") == command


@pytest.mark.parametrize(
    ("files", "host", "deployments", "arguments"),
    [
        (DEFAULT, HOST, "prod", "eu -i /fleet"),
        (DEFAULT, HOST, ["prod", "dev"], "eu,eu-dev -i /fleet"),
        (DEFAULT, replace(HOST, context=""), "dev", "eu-dev -i /fleet -e kueue_context=eu"),
        (["/a"], HOST, "prod", "eu -i /fleet -e kueue_kubeconfig=/a"),
        (["/a"], replace(HOST, names_kubeconfig=True), "prod", "eu -i /fleet"),
        ([], replace(HOST, names_kubeconfig=True), "prod", "eu -i /fleet"),
        ([], HOST, "prod", "eu -i /fleet -e kueue_cluster_id=uid"),
        (["/a"], HOST, "ops", "far -i /fleet -e kueue_cluster_id=uid"),
        (DEFAULT, HOST, "stranger", "stranger -i /fleet -e kueue_cluster_id=uid"),
        (
            DEFAULT,
            replace(HOST, extra_variables={"kueue_deployment": "prod"}),
            "prod",
            "eu -i /fleet -e kueue_deployment=prod",
        ),
        (DEFAULT, replace(HOST, extra_variables={"kueue_deployment": "prod"}), "dev", "eu-dev -i /fleet"),
        (["/a"], InventoryHost(), "prod", "prod -e kueue_context=eu -e kueue_kubeconfig=/a"),
    ],
)
def test_a_playbook_is_told_all_that_the_inventory_does_not_say(reached, files, host, deployments, arguments):
    reached(files, host)
    assert remedies.playbook("drain", deployments) == f"ansible-playbook gatehouse.kueue.drain --limit {arguments}"


def test_a_command_that_is_made_in_another_thread_is_addressed_too(reached):
    reached(DEFAULT)
    assert concurrently(remedies.kubectl_command, ["version"] * 20) == ["kubectl version --context eu"] * 20


@pytest.mark.parametrize("value", ["a b", "/a b/c", "{{ 1 + 1 }}", "it's", 'a"b', "a=b", "né\n"])
def test_a_value_after_e_stays_text(value):
    (word,) = shlex.split(shlex.join([extra_variable("kueue_context", value)]))
    assert DataLoader().load(word) == {"kueue_context": value}


def test_no_message_spells_out_a_command_by_itself():
    kubectl = r"kubectl (get|delete|describe \w+ \{|logs|label|patch|rollout)"
    spelt = re.compile(rf"""(["'] ?|: |with |run )({kubectl}|helm uninstall|ansible-playbook )| --limit \{{""")
    sources = [*(CHECKOUT / "plugins" / "module_utils").rglob("*.py")]
    lines = (line.strip() for path in sources for line in path.read_text().splitlines())
    assert [line for line in lines if spelt.search(line) and not line.startswith(("#", '"""'))] == []
