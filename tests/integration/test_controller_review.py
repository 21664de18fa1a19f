"""Changes to the controller under running and waiting work: what is refused, what is checked, and the hand-over."""

import json

import pytest

from tests.support import manifests
from tests.support.ansible import lab_inventory
from tests.support.isolation import stage
from tests.support.kubectl import eventually
from tests.support.roles import kubeconfig_for
from tests.support.specs import BUDGETS, owner_settings

CONFIG = {"clientConnection": {"qps": 200}}
GATES = {"LocalQueueMetrics": False}
VALUES = {"controllerManager": {"manager": {"logLevel": 3}}}
GIVEN = {
    "controller_config": CONFIG,
    "controller_feature_gates": GATES,
    "controller_values": VALUES,
    "integrations": ["Job", "Pod", "StatefulSet", "Deployment"],
    "gated_job_kinds": ["TrainJob"],
}
CREDITS = {"transformations": [{"input": "cpu", "strategy": "Retain", "outputs": {"example.org/credits": 1}}]}
FAIR = {"preemptionStrategies": ["LessThanOrEqualToFinalShare"]}
RELEASE = ("kueue", "--namespace", "kueue-system")


def settings(cluster, **changes):
    chart = {"chart_ref": cluster.env["KUEUE_LAB_CHART_REF"], "chart_version": cluster.env["KUEUE_LAB_CHART_VERSION"]}
    return owner_settings(**chart | {"backup_path": ".", "controller_lease_seconds": 2} | GIVEN | changes)


def prepare(cluster, options=None, **changes):
    return cluster.ansible.module("controller_release", settings=settings(cluster, **changes), **options or {})


def conclude(cluster, prepared, **changes):
    """Apply the chart and judge the outcome, as the role's tasks after `prepare` do."""
    assert not prepared.get("failed"), prepared["msg"]
    passed_on = {key: prepared[key] for key in ("lease_holder", "work_before")}
    return prepare(cluster, passed_on | {"step": "conclude", "chart_folder": prepared["helm"]["folder"]}, **changes)


def upgrade(cluster, options=None, **changes):
    result = conclude(cluster, prepare(cluster, options, **changes), **changes)
    assert not result.get("failed"), result["msg"]


def pods(cluster, namespace):
    return {pod["metadata"]["uid"]: pod["status"]["phase"] for pod in cluster.kubectl.items("pods", namespace)}


@stage
def busy(bare):
    """The Job `runs` holds 3 of 4 CPUs, and `waits` asks for 3. Returns the read-only role's kubeconfig."""
    upgrade(bare)
    bare.ansible.succeeds("queues", deployment="staging", queues=BUDGETS)
    team = [{"name": "team", "role": "runner"}]
    bare.ansible.succeeds("deployment", deployment="staging", state="enabled", namespaces=team)
    bare.kubectl.create(manifests.job("runs", "team", "3"))
    eventually(lambda: bare.kubectl.running_jobs("team"))
    bare.kubectl.create(manifests.job("waits", "team", "3"))
    eventually(lambda: "insufficient unused quota" in json.dumps(bare.kubectl.items("workloads", "team")))
    return kubeconfig_for(bare, "read-only")


@pytest.fixture
def refusals(bare, busy):
    """Asks a read-only plan and a real run, sees that they agree, and returns the plan's review."""

    def ask(**changes):
        with bare.nothing_written():
            planned = prepare(bare, {"_mode": "plan", "kubeconfig": busy}, **changes)
            assert not planned.get("failed"), planned["msg"]
            run = prepare(bare, {"check": not planned["review"]["unconfirmed"]}, **changes)
        assert (run["faults"] if run.get("failed") else []) == planned["review"]["unconfirmed"]
        return planned["review"]

    return ask


@pytest.mark.parametrize(
    "changes",
    [
        {"controller_replicas": 2, "controller_resources": {"limits": {"memory": "3Gi"}}},
        {"controller_node_selector": {"kubernetes.io/os": "linux"}},
        {"controller_config": {"clientConnection": {"qps": 100}, "metrics": {"enableClusterQueueResources": False}}},
        {"controller_config": CONFIG | {"fairSharing": FAIR}},
        {"controller_feature_gates": {"LocalQueueMetrics": True}},
        {"controller_values": {"controllerManager": {"manager": {"logLevel": 4}}}},
        {"integrations": ["Job", "Pod", "StatefulSet"]},
    ],
)
def test_a_harmless_change_needs_no_confirmation(refusals, changes):
    assert refusals(**changes)["unconfirmed"] == []


@pytest.mark.parametrize(
    ("changes", "key"),
    [
        ({"controller_config": CONFIG | {"waitForPodsReady": {"timeout": "1h"}}}, "waitForPodsReady"),
        ({"controller_config": CONFIG | {"leaderElection": {"leaderElect": False}}}, "leaderElection.leaderElect"),
        ({"controller_feature_gates": GATES | {"PartialAdmission": False}}, "feature_gates.PartialAdmission"),
        ({"controller_values": {"controllerManager": {"manager": {"image": {"tag": "mine"}}}}}, "manager.image.tag"),
    ],
)
def test_a_change_that_may_evict_names_the_work_and_the_key(refusals, changes, key):
    review = refusals(**changes)
    assert review["confirmations"] == ["kueue_confirm_evict_work"]
    assert [each["may_be_preempted"] for each in review["undetermined"]] == [["team/runs"]]
    assert key in review["unconfirmed"][0]


def test_a_new_charge_names_the_work_that_it_strands(refusals):
    review = refusals(controller_config=CONFIG | {"resources": CREDITS})
    assert (review["confirmations"], review["would_strand"]) == (["kueue_confirm_strand_work"], ["team/waits"])


@pytest.mark.parametrize(
    ("changes", "lost"),
    [
        ({"controller_config": {}}, "clientConnection"),
        ({"controller_feature_gates": {}}, "LocalQueueMetrics"),
        ({"controller_values": {}}, "controllerManager"),
        ({"integrations": None}, "deployment"),
        ({"gated_job_kinds": []}, "trainjob"),
    ],
)
def test_a_missing_variable_removes_nothing_unasked(refusals, changes, lost):
    (refusal,) = refusals(**changes)["unconfirmed"]
    assert f"kueue_{next(iter(changes))} is missing or empty" in refusal
    assert lost in refusal
    assert refusal.endswith("kueue_confirm_remove=true")


def test_the_record_of_an_earlier_release_is_judged_by_what_runs(bare, refusals):
    stored = bare.kubectl.get("configmap", "cluster", "gatehouse-kueue")["data"]
    earlier = json.loads(stored["record.json"])
    del earlier["controller"]["set_by"], earlier["controller"]["unruled_values"]
    bare.kubectl.patch("configmap", "cluster", {"data": {"record.json": json.dumps(earlier)}}, "gatehouse-kueue")
    assert refusals(controller_replicas=2)["unconfirmed"] == []
    assert refusals(controller_config={})["confirmations"] == ["kueue_confirm_remove"]
    assert "kueue_controller_values is missing" in prepare(bare, controller_values={})["msg"]
    bare.kubectl.patch("configmap", "cluster", {"data": stored}, "gatehouse-kueue")


@pytest.mark.parametrize(
    ("value", "kind"), [("enablePrometheus", "ServiceMonitor"), ("enableCertManager", "Certificate")]
)
def test_h17_a_value_whose_crd_is_missing_is_refused_first(bare, busy, value, kind):
    with bare.nothing_written():
        for options in ({}, {"_mode": "plan", "kubeconfig": busy}):
            message = prepare(bare, options, controller_values={value: True})["msg"]
            assert f"kueue_controller_values.{value}" in message
            assert kind in message


def test_h6_an_integration_stays_while_its_kind_has_workloads(bare, refusals):
    big = manifests.pod("big", "team") | {"spec": manifests.pod_spec("3")}
    bare.kubectl.create(manifests.pod("small", "team"), big)
    eventually(lambda: len(bare.kubectl.items("workloads", "team")) == 4)
    (refusal,) = refusals(integrations=["Job"])["unconfirmed"]
    assert "Pod team/big, Pod team/small" in refusal
    assert "would run outside the quota in team" in refusal
    everything = dict.fromkeys(("evict_work", "strand_work", "exceed_budget", "remove"), True)
    assert prepare(bare, everything, integrations=["Job"])["msg"] == refusal

    bare.kubectl("delete", "pod", "small", "big", "--namespace", "team")
    eventually(lambda: len(bare.kubectl.items("workloads", "team")) == 2)
    assert refusals(integrations=["Job"])["unconfirmed"] == []


@pytest.mark.usefixtures("busy")
def test_h17_any_other_crash_quotes_the_log(bare):
    changes = {"controller_config": CONFIG | {"webhook": {"prot": 1}}}
    message = conclude(bare, prepare(bare, **changes), **changes)["msg"]
    assert "Its log says" in message
    assert 'unknown field "webhook.prot"' in message
    assert "went back" in message


@pytest.mark.usefixtures("busy")
def test_h6_a_pod_that_arrives_after_the_review_brings_its_integration_back(bare):
    prepared = prepare(bare, integrations=["Job"])
    bare.kubectl.create(manifests.pod("late", "team"))
    eventually(lambda: len(bare.kubectl.items("workloads", "team")) == 3)
    message = conclude(bare, prepared, integrations=["Job"])["msg"]
    assert "arrived meanwhile: Pod team/late" in message
    assert "went back" in message
    bare.kubectl("delete", "pod", "late", "--namespace", "team", "--timeout=90s")


@pytest.mark.usefixtures("busy")
def test_h19_the_next_run_makes_the_check_that_a_killed_upgrade_skipped(bare):
    changes = {"controller_config": {"clientConnection": {"qps": 100}}}
    helm = prepare(bare, **changes)["helm"]
    bare.helm("upgrade", *RELEASE, helm["chart_ref"], "--values", helm["values_file"])
    assert (
        json.loads(bare.kubectl.get("configmap", "upgrade", "gatehouse-kueue")["data"]["record.json"])["version"] == 1
    )
    bare.kubectl.evict("runs", "team")

    message = prepare(bare, **changes)["msg"]
    assert "Admitted work was evicted: Job team/runs" in message
    assert "went back" in message
    assert bare.kubectl.get("configmap", "upgrade", "gatehouse-kueue") is None
    with bare.nothing_written():
        assert not prepare(bare)["changed"]


@pytest.mark.usefixtures("busy")
def test_an_eviction_that_was_confirmed_does_not_undo_the_upgrade(bare):
    changes = {"controller_config": CONFIG | {"waitForPodsReady": {"timeout": "1h"}}}
    (running,) = eventually(lambda: bare.kubectl.running_jobs("team"))
    prepared = prepare(bare, {"evict_work": True}, **changes)
    assert f"Confirmed with kueue_confirm_evict_work: Job team/{running}" in str(prepared["warnings"])
    bare.kubectl.evict(running, "team")
    assert not conclude(bare, prepared, **changes).get("failed")
    upgrade(bare)


@pytest.mark.spoils_cluster
def test_the_release_is_handed_over_while_work_runs(bare, refusals):
    external = {"controller_external": True, "enabled": False}
    bare.ansible.succeeds("controller_recovery", deployment="staging", memory="3Gi")
    eventually(lambda: [*pods(bare, "team").values()] == ["Running"])
    before = pods(bare, "team"), pods(bare, "kueue-system")
    assert refusals(**external)["confirmations"] == ["kueue_confirm_remove"]
    with bare.nothing_written():
        assert prepare(bare, {"remove": True, "check": True}, **external)["changed"]

    # A damaged revision stops the hand-over halfway, as a kill would.
    last = max(bare.kubectl.names("secrets", "kueue-system", "owner=helm"))
    intact = bare.kubectl.get("secret", last, "kueue-system")["data"]
    bare.kubectl.patch("secret", last, {"data": {"release": "AAAA"}}, "kueue-system")
    assert "is damaged" in prepare(bare, {"remove": True}, **external)["msg"]
    bare.kubectl.patch("secret", last, {"data": intact}, "kueue-system")
    assert "was handed over" in prepare(bare)["msg"]
    assert prepare(bare, **external)["changed"]

    assert (pods(bare, "team"), pods(bare, "kueue-system")) == before
    assert "gatehouseKueue" not in bare.helm("get", "values", *RELEASE)
    with bare.nothing_written():
        again = prepare(bare, **external)
        assert (again.get("failed", False), again["changed"]) == (False, False)
        assert "set kueue_controller_external to true" in prepare(bare)["msg"]

    chart = bare.env["KUEUE_LAB_CHART_REF"]
    bare.helm("upgrade", *RELEASE, chart, "--reset-then-reuse-values", "--set", "controllerManager.manager.logLevel=4")
    host = {"kueue_controller_external": True, "kueue_queues": BUDGETS, "kueue_shapes": {}}
    inventory = lab_inventory({"kueue_rollout_stage": "install"}, staging=host, dev=None)
    bare.ansible.playbook("rollout", inventory=inventory).succeeded()
    assert pods(bare, "team") == before[0]
