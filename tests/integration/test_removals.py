"""Nothing goes unasked: not for an empty variable, and not what a person made, edited or held."""

import json
import re
import time
from functools import partial

import pytest
import yaml

from tests.support import manifests
from tests.support.ansible import CHECKOUT, lab_inventory
from tests.support.isolation import stage
from tests.support.roles import kubeconfig_for
from tests.support.specs import BUDGETS
from tests.support.teams import GPU, enrol, queue, quotas, spec_of, team, written

REMOVE = "kueue_confirm_remove"
KINDS = "localqueues,clusterqueues,cohorts,resourceflavors,workloadpriorityclasses"
BY_HAND = [written("ResourceFlavor", "plain"), queue("by-hand", quotas("plain", cpu=1))]
DECLARED = {
    "queues": BUDGETS | {"red": team(1)},
    "cohorts": {"all": {GPU: 2}},
    "priority_classes": {"urgent": {"value": 1000, "namespaces": ["red"]}, "high": {"value": 500}},
    "manifests": BY_HAND,
    "guardrails": "deny",
}
TEAM = [{"name": "team", "role": "runner"}]
JANITOR = {
    "deployment": "staging",
    "schedule": "@yearly",
    "roles": [*yaml.safe_load_all((CHECKOUT / "rbac/janitor.yaml").read_text())],
}
MISSING = object()


@stage
def owner(installed):
    return kubeconfig_for(installed, "owner", "staging")


@pytest.fixture
def lab(installed, owner):
    return installed


@pytest.fixture
def declare(lab, owner):
    """Applies queues under the owner's role, or expects a refusal with these words. It leaves only the lab's own."""

    def declare(*refusal, **options):
        given = {name: value for name, value in options.items() if value is not MISSING}
        options = {"deployment": "staging", "kubeconfig": owner, "queues": BUDGETS} | given
        if not refusal:
            return lab.ansible.succeeds("queues", **options)
        with lab.nothing_written():
            return lab.ansible.fails("queues", *refusal, **options)

    yield declare
    enrol(lab)
    declare(remove=True, overwrite_quotas=True)
    # Kueue can keep the finalizer of a Topology that is deleted in the same moment as its flavor.
    for kinds in (KINDS, "topologies"):
        lab.kubectl("delete", kinds, "--all-namespaces", "--selector", "app.kubernetes.io/managed-by!=gatehouse.kueue")


def marks_on(obj):
    metadata = obj["metadata"]
    return [
        each
        for each in {**metadata.get("labels", {}), **metadata.get("annotations", {})}.items()
        if "gatehouse" in str(each)
    ]


def exists(lab, kind, name, in_namespace="default"):
    found = lab.kubectl.get(kind, name, in_namespace)
    return bool(found) and "deletionTimestamp" not in found["metadata"]


def test_h4_each_of_the_owners_variables_removes_nothing_when_it_is_missing_null_or_empty(lab, declare):
    nothing_listed = "apiVersion: v1\nitems: []\nkind: List\n"
    table = [
        ("guardrails", (MISSING, None, ""), ["the guardrails would be deleted"]),
        ("manifests", (MISSING, None, "", [], "\n", nothing_listed), ["ClusterQueue by-hand, ResourceFlavor plain"]),
        ("cohorts", (MISSING, {}), ["Cohort all would be deleted"]),
        ("priority_classes", (MISSING, {}), ["hawk-urgent would be deleted", "500 to 100", "use any class"]),
    ]
    declare(**DECLARED)
    for name, values, words in table:
        for value in values:
            declare(f"kueue_{name} is missing or empty", *words, REMOVE, **DECLARED | {name: value})
    declare("kueue_queues is missing or empty", "hawk-red", "be deleted", **DECLARED | {"queues": None, "cohorts": {}})
    declare("An entry of kueue_manifests", "ClusterQueue by-hand", **DECLARED | {"manifests": [BY_HAND[0], ""]})
    declare("kueue_cohorts.all is missing", "lose its resourceGroups", **DECLARED | {"cohorts": {"all": None}})
    declare("queues.red", **DECLARED | {"queues": BUDGETS | {"red": None}})

    plan = lab.ansible.succeeds("queues", deployment="staging", queues=BUDGETS, check=True, _mode="plan")["review"]
    refusal = declare(REMOVE)
    assert (plan["confirmations"], plan["unconfirmed"]) == ([REMOVE], refusal["faults"])
    assert str(declare(remove=True)["warnings"]).count(f"Confirmed with {REMOVE}") == len(refusal["faults"])
    assert lab.kubectl.names("cohorts,validatingadmissionpolicies", selector="gatehouse.kueue/record!=closure") == [
        "gatehouse-kueue-unqueued"
    ]


def test_h4_a_value_that_says_what_goes_needs_no_confirmation(lab, declare):
    declare(**DECLARED | {"cohorts": {"all": {GPU: 2}, "other": {}}})
    enrol(lab, red="red", team="runners")
    changes = declare(
        cohorts={"other": {}},
        priority_classes={"high": {"value": 500}},
        manifests=BY_HAND[:1],
        guardrails="off",
        namespaces={"staging": TEAM},
    )["changes"]
    gone = ("ClusterQueue hawk-red", "ClusterQueue by-hand", "Cohort all", "WorkloadPriorityClass hawk-urgent")
    assert {f"delete {each}" for each in (*gone, "LocalQueue red/default")} <= {*changes}
    assert lab.kubectl.names("validatingadmissionpolicies", selector="gatehouse.kueue/record!=closure") == [
        "gatehouse-kueue-unqueued"
    ]


def test_h3_the_last_teams_lines_look_like_a_lost_variable_and_need_the_confirmation(lab, declare):
    declare(queues=DECLARED["queues"])
    enrol(lab, red="red")
    declare("kueue_namespaces is missing or empty", "red of staging", REMOVE, namespaces={"staging": []})
    assert "delete LocalQueue red/default" in declare(namespaces={"staging": []}, remove=True)["changes"]


def test_h5_an_adopted_queue_is_let_go_with_all_that_it_needs(lab, declare):
    theirs = [
        queue("theirs", quotas("racked", cpu=4), cohortName="all"),
        manifests.local_queue("main", "old", "theirs"),
    ]
    needed = [
        written("Topology", "racks", levels=[{"nodeLabel": "kubernetes.io/hostname"}]),
        written("ResourceFlavor", "racked", nodeLabels={"kubernetes.io/os": "linux"}, topologyName="racks"),
    ]
    cohorts = {"all": {"parent": "top"}, "top": {}, "stays": {}}
    declare(manifests=needed, cohorts=cohorts)
    lab.kubectl.create(manifests.namespace("old"), *theirs)
    adopted = declare(manifests=[*BY_HAND, *needed, *theirs], cohorts=cohorts, adopt=True)
    assert "Adopting ClusterQueue theirs, LocalQueue old/main" in str(adopted["warnings"])
    before = spec_of(lab, "theirs")
    assert json.loads(
        lab.kubectl.get("clusterqueue", "theirs")["metadata"]["annotations"]["gatehouse.kueue/origin"]
    ) == {
        "adopted": True,
        "version": 1,
    }
    declare("kueue_manifests is missing or empty", "ClusterQueue theirs", "let go", manifests="", cohorts=cohorts)

    rest = {"manifests": BY_HAND[:1], "cohorts": {"stays": {}}}
    plan = declare(**rest, check=True, _mode="plan")["plan"]["changes"]
    assert {"action": "let go of", "object": "ClusterQueue theirs", "details": []} in plan
    assert [each for each in declare(**rest)["changes"] if "delete" in each] == ["delete ClusterQueue by-hand"]
    assert not declare(**rest)["changed"]
    kept = [("clusterqueue", "theirs"), ("localqueue", "main", "old"), ("resourceflavor", "racked")]
    kept += [("topology", "racks"), ("cohort", "all"), ("cohort", "top")]
    assert [marks_on(lab.kubectl.get(*each)) for each in kept] == [[]] * len(kept)
    assert spec_of(lab, "theirs") == before
    declare("did not create", "ClusterQueue theirs", manifests=[*BY_HAND[:1], *theirs], cohorts={"stays": {}})


def test_h5_what_an_earlier_release_adopted_without_a_mark_is_let_go_too(lab, declare):
    classes = {"ours": {"value": 1}, "theirs": {"value": 2}}
    lab.kubectl.create(BY_HAND[0], queue("hawk-red", quotas("plain", cpu=1)))
    lab.kubectl.create(manifests.kueue_object("WorkloadPriorityClass", "hawk-theirs", value=7))
    declare(priority_classes={"ours": {"value": 0}})
    time.sleep(1)  # Kubernetes notes the time of a write in whole seconds.
    declare(queues=BUDGETS | {"red": {"cpu": 2}}, priority_classes=classes, adopt=True)
    lab.kubectl("annotate", "clusterqueue/hawk-red", "workloadpriorityclass/hawk-theirs", "gatehouse.kueue/origin-")

    changes = declare(priority_classes={"high": {}})["changes"]
    assert [each for each in changes if "delete" in each] == ["delete WorkloadPriorityClass hawk-ours"]
    assert marks_on(lab.kubectl.get("clusterqueue", "hawk-red")) == []
    assert marks_on(lab.kubectl.get("workloadpriorityclass", "hawk-theirs")) == []


def test_h5_a_queue_that_someone_held_or_edited_goes_only_with_the_confirmation(lab, declare):
    more = {name: {"cpu": 1} for name in ("held", "raised", "tuned")}
    declare(queues=BUDGETS | more, priority_classes={"urgent": {"value": 1}})
    lab.ansible.succeeds("queue_hold", name="hawk-held", state="held")
    lab.kubectl.patch("clusterqueue", "hawk-raised", {"spec": {"resourceGroups": [quotas("hawk-default", cpu=9)]}})
    lab.kubectl.patch("clusterqueue", "hawk-tuned", {"spec": {"flavorFungibility": {"whenCanBorrow": "TryNextFlavor"}}})
    lab.kubectl.patch("workloadpriorityclass", "hawk-urgent", {"value": 2})
    words = ("hawk-held would be deleted, and someone holds it", "cpu is 9", "TryNextFlavor", "value is 2", REMOVE)
    declare(*words, priority_classes={"high": {}})
    declare(remove=True)
    assert not any(exists(lab, "clusterqueue", f"hawk-{name}") for name in more)


def test_h5_a_namespace_takes_a_persons_local_queue_along_only_with_the_confirmation(lab):
    lab.kubectl.create(manifests.namespace("theirs"), manifests.local_queue("default", "theirs", "hawk-runners"))
    enrol(lab, theirs="runners", paused="runners", team="runners")
    lab.kubectl.patch("localqueue", "default", {"spec": {"stopPolicy": "Hold"}}, "paused")
    fewer = {"deployment": "staging", "state": "enabled", "namespaces": TEAM, "withdraw_unlisted": True}
    with lab.nothing_written():
        lab.ansible.fails("deployment", "paused/default", "theirs/default", "a person made or holds", REMOVE, **fewer)
    lab.ansible.succeeds("deployment", remove=True, **fewer)
    assert not exists(lab, "localqueue", "default", "theirs")
    enrol(lab)


def test_h4_an_empty_variable_removes_no_scraper(lab):
    scrape = partial(lab.ansible.succeeds, "telemetry", deployment="staging")
    scrape(datadog="default/default")
    # The larger budget would be written before the telemetry.
    larger = lab_inventory(staging={"kueue_queues": BUDGETS | {"runners": {"cpu": 5, "memory": "8Gi"}}}, dev=None)
    with lab.nothing_written():
        refused = lab.ansible.playbook("rollout", inventory=larger, kueue_rollout_stage="install")
    refused.failed_with("kueue_telemetry_datadog is missing or empty", "default/default", REMOVE)
    assert "delete Service kueue-system/gatehouse-kueue-metrics" in scrape(remove=True)["changes"]


def test_h3_lost_variables_take_no_team_out_and_switch_nothing_off(lab, tmp_path):
    def inventory(**variables):
        found = lab_inventory(staging=variables, dev=None)
        del found["all"]["vars"]["kueue_admission_enabled"]
        return found

    def is_on():
        return lab.ansible.succeeds("deployment_info", deployment="staging")["admission_enabled"]

    play, path = lab.ansible.playbook, tmp_path / "plan.json"
    enrol(lab, team="runners")
    with lab.nothing_written():
        emptied = inventory(kueue_admission_enabled=True, kueue_namespaces=None)
        play("enroll", inventory=emptied).failed_with("kueue_namespaces is missing or empty", "team of staging", REMOVE)
        refused = play("rollout", inventory=inventory(kueue_admission_enabled=""), kueue_confirm_remove=True)
        refused.failed_with("kueue_admission_enabled is missing or empty, and admission is on for staging")
        play("plan", inventory=inventory(), kueue_plan_json=str(path)).succeeded()
        assert json.loads(path.read_text())["unconfirmed"] == refused.failures
        assert "kueue_admission_enabled is missing" in re.sub(
            r'"?,?\s+"?', " ", play("doctor", inventory=inventory()).output
        )
    assert not lab.kubectl.passes_kueue(manifests.job("large", "team", "12"))

    play("rollback", inventory=inventory(kueue_confirm_remove="{{ undefined }}")).succeeded()
    assert not is_on()
    with lab.nothing_written():
        play("enroll", inventory=inventory(kueue_admission_enabled=None)).succeeded()
        play("drain", inventory=inventory(kueue_deployment="never-on")).succeeded()
        never = lab.ansible.succeeds("deployment", deployment="never-on", state="unstated")
    assert (never["admission_enabled"], never["recorded"]) == (False, False)
    rollback_id = lab.ansible.succeeds("deployment_info", deployment="staging")["rollback_id"]
    lab.ansible.succeeds("deployment", deployment="staging", state="enabled", resume_after_rollback=rollback_id)
    play("enroll", inventory=inventory(kueue_admission_enabled=False)).succeeded()
    assert not is_on()


@pytest.fixture
def janitor(lab):
    yield partial(lab.ansible.module, "janitor_schedule", **JANITOR)
    lab.ansible.succeeds("janitor_schedule", **JANITOR, image="", remove=True)


def janitors_pod(lab):
    return lab.kubectl.get("cronjob", "gatehouse-janitor", "staging")["spec"]["jobTemplate"]["spec"]["template"]["spec"]


def test_h14_a_key_that_leaves_the_janitors_pod_goes_and_a_persons_stays(lab, janitor):
    toleration = {"key": "spot", "operator": "Exists"}
    pod = {"nodeSelector": {"a": "1", "b": "2"}, "priorityClassName": "p", "dnsPolicy": "Default"}
    janitor(image="any", pod=pod | {"tolerations": [toleration | {"effect": "NoSchedule"}]})
    by_hand = {"spec": {"jobTemplate": {"spec": {"template": {"spec": {"runtimeClassName": "theirs"}}}}}}
    lab.kubectl.patch("cronjob", "gatehouse-janitor", by_hand, "staging")

    smaller = {"nodeSelector": {"a": "1"}, "tolerations": [toleration]}
    assert [janitor(image="any", pod=smaller)["changed"] for _ in range(2)] == [True, False]
    left = janitors_pod(lab)
    assert smaller.items() <= left.items()
    assert (left.get("priorityClassName"), left["dnsPolicy"], left["runtimeClassName"]) == (
        None,
        "ClusterFirst",
        "theirs",
    )

    with lab.nothing_written():
        assert "kueue_janitor_pod is missing or empty" in janitor(image="any")["msg"]
        assert "kueue_janitor_image is missing or empty, so CronJob staging/" in janitor(image="", pod=smaller)["msg"]
    janitor(image="any", remove=True)
    assert janitors_pod(lab).keys().isdisjoint(smaller)


def test_h14_someone_elses_cron_job_of_that_name_is_left_alone(lab, janitor):
    lab.kubectl.attempt("create", "namespace", "staging")
    theirs = ("cronjob", "gatehouse-janitor", "--namespace", "staging")
    lab.kubectl("create", *theirs, "--image=theirs", "--schedule=@yearly")
    with lab.nothing_written():
        assert "this collection did not make it" in janitor(image="any")["msg"]
        assert janitor(image="", remove=True)["changes"] == []
    assert janitors_pod(lab)["containers"][0]["image"] == "theirs"
    lab.kubectl("delete", *theirs)


@pytest.mark.parametrize("callback", ["default", "gatehouse.kueue.brief"])
def test_h13_only_the_runs_confirmation_counts_and_each_use_is_printed(lab, declare, callback, tmp_path):
    """Each host is given the confirmation in another place, and tries to overwrite the same hand edit."""
    name, given = "kueue_confirm_overwrite_quotas", {"kueue_confirm_overwrite_quotas": True}
    standing = ("in-hosts", "in-host-vars", "in-group-vars")
    hosts = {host: {} for host in (*standing, "by-fact", "by-file")} | {
        host: dict(given) for host in ("in-hosts", "by-play", "by-task")
    }
    groups = {"all": {"vars": lab_inventory()["all"]["vars"], "hosts": hosts}, "some": {"hosts": {"in-group-vars": {}}}}
    files = {"hosts.yml": groups, "host_vars/in-host-vars.yml": given, "group_vars/some.yml": given, "ok.yml": given}
    for path, document in files.items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text(json.dumps(document))
    apply = {"gatehouse.kueue.queues": {"deployment": "staging", "queues": BUDGETS}}

    def play(pattern, *tasks, **more):
        return {"hosts": pattern, "gather_facts": False, "tasks": [*tasks], **more}

    def run(plays, *arguments, **variables):
        options = {"inventory": tmp_path / "hosts.yml", "env": {"ANSIBLE_STDOUT_CALLBACK": callback}}
        output = lab.ansible.playbook(plays, *arguments, **options, **variables).output
        return " ".join(output.split())

    def edit(cpu):
        groups = [quotas("hawk-default", cpu=cpu, memory="8Gi")]
        lab.kubectl.patch("clusterqueue", "hawk-runners", {"spec": {"resourceGroups": groups}})

    def cpu():
        return str(spec_of(lab, "hawk-runners")["resourceGroups"][0]["flavors"][0]["resources"][0]["nominalQuota"])

    cost = f"Confirmed with {name}: Someone edited ClusterQueue hawk-runners by hand"
    edit(9)
    with lab.nothing_written():
        for host in standing:
            refused = run([play(host, apply)])
            assert f"{name} is in the inventory" in refused
            assert cost not in refused
        counting = [
            play("by-play", apply, vars=given),
            play("by-task", apply | {"vars": given}),
            play("by-fact", {"ansible.builtin.set_fact": given}, apply),
            play("by-file", {"ansible.builtin.include_vars": str(tmp_path / "ok.yml")}, apply),
        ]
        checked = run(counting, "--check")
    assert cost in checked
    assert "is in the inventory" not in checked
    assert "go on with -e" not in checked
    assert re.search(f"{cost}.* cpu is 9", run([play("in-hosts", apply)], **given))
    assert cpu() == "4"


@pytest.mark.parametrize("playbook", ["uninstall", "sizing"])
def test_h13_a_confirmation_by_name_is_refused_in_an_inventory(lab, playbook):
    inventory = lab_inventory(staging={f"kueue_{playbook}_confirm": "staging"}, dev=None)
    with lab.nothing_written():
        lab.ansible.playbook(playbook, inventory=inventory).failed_with(f"kueue_{playbook}_confirm is in the inventory")
