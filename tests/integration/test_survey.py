"""docs/first-cluster.md: drafts of an untidy cluster and of someone else's queues, rolled out."""

import json

import pytest
import yaml
from ansible.parsing.dataloader import DataLoader

from tests.support import manifests
from tests.support.ansible import CHECKOUT
from tests.support.charts import delete_visibility_api
from tests.support.isolation import stage
from tests.support.kubectl import eventually
from tests.support.manifests import QUEUE, kueue_object, local_queue
from tests.support.roles import kubeconfig_for
from tests.support.teams import GPU, admitted, gpu_job, queue, quotas, start, team, written
from tests.support.terminal import Terminal

DRAFT = "fleet/host_vars/staging.yml"
CONFIGURATION = "clusterqueues,cohorts,localqueues,resourceflavors,workloadpriorityclasses"
HOSTILE = "{{ 6 * 7 }} {% if x %}\n# no: [comment]\u2028kueue_enabled: true"


def node(name, taint, **amounts):
    resources = {"cpu": "8", "memory": "32Gi", "pods": "110"} | amounts
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name},
        "spec": {"taints": [{"key": taint, "effect": "NoSchedule"}]},
        "status": {"capacity": resources, "allocatable": resources},
    }


def cron_job(job):
    spec = {"schedule": "* * * * *", "suspend": True, "jobTemplate": {"spec": job["spec"]}}
    return {"apiVersion": "batch/v1", "kind": "CronJob", "metadata": job["metadata"], "spec": spec}


def running(cluster, in_namespace=None):
    return [pod for pod in cluster.kubectl.items("pods", in_namespace) if pod["status"]["phase"] == "Running"]


def loaded(path):
    return DataLoader().load_from_file(str(path))


def surveyed(cluster, path, **options):
    return cluster.ansible.succeeds("survey", deployment="staging", path=str(path), **options)


def play(cluster, terminal, playbook, *arguments, **variables):
    chart = {f"kueue_chart_{key}": cluster.env[f"KUEUE_LAB_CHART_{key.upper()}"] for key in ("ref", "version")}
    options = {"inventory": terminal.folder / "fleet", "env": {"KUBECONFIG": str(terminal.folder / "kubeconfig")}}
    return cluster.ansible.playbook(
        playbook, *arguments, kueue_acknowledge_limits=True, **options, **chart, **variables
    ).succeeded()


@pytest.fixture(scope="module")
def terminal(bare, tmp_path_factory):
    terminal = Terminal(tmp_path_factory.mktemp("reader"), staging=bare)
    terminal.save("survey-inventory")
    return terminal


@pytest.fixture(scope="module")
def reader(bare):
    """The read-only role, bound as it can be before a first rollout has made the namespace of the records."""
    bare.kubectl.apply(CHECKOUT / "rbac" / "read-only.yaml")
    role = ("--clusterrole=gatehouse-kueue-read-only", "--serviceaccount=default:reader")
    bare.kubectl("create", "clusterrolebinding", "reader", *role)
    return bare.kubeconfig_of("reader")


@stage
def untidy(bare):
    kubectl, names = bare.kubectl, ["vision", "reports", "web", "legacy"]
    kubectl.create(node("gpu-1", GPU, **{GPU: "4"}), node("database-1", "database"), *map(manifests.namespace, names))
    eventually(lambda: all(kubectl.get("serviceaccount", "default", name) for name in names))
    nightly = gpu_job("nightly", "vision", 2)
    nightly["spec"]["parallelism"] = 2
    nightly["spec"]["template"]["spec"]["tolerations"] = [{"key": GPU, "operator": "Exists"}]
    nightly["spec"]["template"]["spec"]["containers"][0]["env"] = [{"name": "PASSWORD", "value": "hunter2"}]
    kubectl.create(
        cron_job(nightly),
        manifests.job("train", "vision", "4"),
        manifests.job("small", "vision", "1"),
        manifests.job("monthly", "reports", "2"),
        manifests.job("giant", "reports", "200"),
        manifests.job("stale", "legacy", labels={QUEUE: "default"}),
        manifests.job("backup", "kube-system"),
        manifests.service("Deployment", "notebook", "vision"),
        manifests.service("StatefulSet", "cache", "reports"),
        manifests.service("DaemonSet", "logs", "reports"),
        manifests.service("Deployment", "shop", "web"),
    )
    eventually(lambda: len(running(bare)) == 11 and len(kubectl.items("pods")) == 12)
    return bare


@stage
def drafted(untidy, terminal):
    with untidy.nothing_written():
        return terminal.follow("survey")[-1]


@stage
def rolled_out(untidy, terminal, drafted):
    """The rest of docs/first-cluster.md. Returns what each of its three steps printed last."""
    with untidy.nothing_written():
        (plan,) = terminal.follow("first-plan")
    (installed,) = terminal.follow("first-install")
    assert "hawk-admission-managed" not in str(untidy.kubectl.items("namespaces"))
    return plan.output, installed.output, terminal.follow("first-job")[-1].output


def test_a_file_is_written_once_and_replaced_only_when_asked(untidy, reader, tmp_path):
    path = tmp_path / "draft.yml"
    rehearsed = surveyed(untidy, path, kubeconfig=reader, check=True, diff=True)
    assert (rehearsed["changed"], rehearsed["survey"]["written"], path.exists()) == (True, False, False)
    assert [surveyed(untidy, path, kubeconfig=reader)["changed"] for _ in range(2)] == [True, False]
    draft = path.read_text()
    assert yaml.safe_load(rehearsed["diff"][0]["after"])["text"] == draft

    path.write_text("mine")
    advice = "-e kueue_survey_overwrite=true"
    untidy.ansible.fails("survey", str(path), advice, deployment="staging", path=str(path))
    assert path.read_text() == "mine"
    assert surveyed(untidy, path, overwrite=True)["changed"]
    assert path.read_text() == draft
    untidy.ansible.fails("survey", "kueue_survey_path", deployment="staging", path=str(tmp_path / "no" / "x.yml"))


def test_each_host_writes_a_file_of_its_own(untidy, tmp_path):
    (tmp_path / "draft-b.yml").write_text("mine")
    hosts = {"a": {}, "b": {"kueue_survey_overwrite": True}}
    shared = {"kueue_deployment": "same", "ansible_python_interpreter": "{{ ansible_playbook_python }}"}
    inventory = {"all": {"vars": shared, "hosts": hosts}}
    run = untidy.ansible.playbook("survey", inventory=inventory, kueue_survey_path=str(tmp_path / "draft.yml"))
    published = run.succeeded().stats["gatehouse_survey"]
    assert [published[host]["path"] for host in hosts] == [str(tmp_path / f"draft-{host}.yml") for host in hosts]
    assert all(loaded(path)["kueue_queues"] for path in tmp_path.glob("draft*"))
    assert "a, b are one cluster" in run.output


def test_a_forbidden_read_fails_the_survey(untidy, tmp_path):
    path = tmp_path / "draft.yml"
    nobody = untidy.kubeconfig_of("nobody")
    untidy.ansible.fails("survey", "Grant that permission", deployment="a", path=str(path), kubeconfig=nobody)
    assert not path.exists()


def test_the_draft_of_an_untidy_cluster_says_what_it_saw(untidy, terminal, drafted, tmp_path):
    text, draft = (terminal.folder / DRAFT).read_text(), loaded(terminal.folder / DRAFT)
    # The database node does not count. Eight Pods of 100m and 64Mi will not queue.
    assert draft["kueue_queues"] == {"batch": {"cpu": 55, "memory": "223Gi", "ephemeral-storage": "600Gi", GPU: 4}}
    assert "(gpu-1, node-1, node-2 and 1 more): 56, less 0.8 for Pods that will not queue" in text
    assert [each["name"] for each in draft["kueue_namespaces"]] == ["reports", "vision"]
    assert [each["metadata"]["name"] for each in draft["kueue_shapes"]["batch"]] == ["nightly", "train"]
    assert "hunter2" not in text
    budgets = {name: draft[f"kueue_{name}"] for name in ("queues", "shapes")}
    assert untidy.ansible.succeeds("budget_info", check_cluster=True, **budgets)["capacity"] == []
    stale, giant, web = drafted.stats["gatehouse_survey"]["staging"]["left_out"]
    assert stale.startswith("Namespace legacy is not enrolled. Job legacy/stale names a queue")
    assert giant.startswith("Job reports/giant can never run")
    assert web.endswith("are not enrolled: web.")
    assert "Next: ansible-playbook gatehouse.kueue.plan --limit staging -e @" in drafted.output

    assert "set kueue_node_autoscaler: true" in giant
    grown = surveyed(untidy, tmp_path / "grown.yml", node_autoscaler=True)["survey"]
    assert grown["queues"]["batch"]["cpu"] == "200"


def test_it_rolls_out_unedited_and_the_cron_job_is_admitted_later(untidy, rolled_out):
    kubectl, (plan, installed, status) = untidy.kubectl, rolled_out
    assert all(words in plan for words in ("create ClusterQueue hawk-batch", "enrol Namespace reports, vision"))
    assert "staging passed passed not run not run off" in " ".join(installed.split())
    assert "reports/hello: Running" in status
    kubectl("create", "job", "tonight", "--from=cronjob/nightly", "--namespace", "vision")
    eventually(lambda: kubectl.running_jobs("vision") == {"train", "small", "tonight"})
    (workload,) = kubectl.items("workloads", "vision")
    assert workload["status"]["admission"]["clusterQueue"] == "hawk-batch"
    assert workload["status"]["admission"]["podSetAssignments"][0]["resourceUsage"][GPU] == "4"


@pytest.mark.usefixtures("rolled_out")
def test_the_plan_of_what_was_rolled_out_is_empty(terminal):
    _, _, offline = terminal.follow("plan")
    assert json.loads((terminal.folder / "plan.json").read_text())["changes"] == []
    assert "The inventory is valid" in offline.output


@pytest.mark.spoils_cluster
@pytest.mark.usefixtures("rolled_out")
def test_queues_of_this_collection_go_back_into_their_variables(untidy, tmp_path):
    spot = {"name": "spot", "node_labels": {"spot": "true"}, "budget": {"cpu": 4}, "lending_limit": {"cpu": 1}}
    declared = {
        "queues": {
            "batch": team(4, preemption={"reclaimWithinCohort": "Any"}, borrowing_limit={GPU: 1}),
            "mixed": {"cohort": "all", "resource_groups": [{"memory": "8Gi"}, {"flavors": [spot]}]},
        },
        "cohorts": {"all": {"parent": "top", GPU: 2}},
        "manifests": [written("ResourceFlavor", "plain"), queue("by-hand", quotas("plain", cpu=1))],
    }
    untidy.ansible.succeeds("queues", deployment="staging", **declared)
    path = tmp_path / "draft.yml"
    untidy.ansible.succeeds("survey", deployment="dev", path=str(path), kubeconfig=kubeconfig_for(untidy, "read-only"))

    draft = yaml.safe_load(path.read_text())
    assert (draft["kueue_deployment"], draft["kueue_admission_enabled"]) == ("staging", True)
    assert draft["kueue_namespaces"] == [{"name": name, "queue": "batch"} for name in ("reports", "vision")]
    again = {name: draft[f"kueue_{name}"] for name in declared}
    assert untidy.ansible.succeeds("queues", deployment="staging", check=True, **again)["changes"] == []


@stage
def theirs(bare):
    kubectl, names = bare.kubectl, ["vision", "speech"]
    bare.helm("install", "kueue", bare.env["KUEUE_LAB_CHART_REF"], "--namespace", "platform", "--create-namespace")
    delete_visibility_api(bare.kubectl)
    flavor = json.dumps(kueue_object("ResourceFlavor", "any"))
    eventually(lambda: not kubectl.attempt("create", "-f", "-", stdin=flavor).returncode)
    limited = {"nominalQuota": 2, "borrowingLimit": 4, "lendingLimit": 1}
    two = quotas("linux", cpu=limited, memory="8Gi")
    two["flavors"] += quotas("any", cpu="1500m", memory="1Gi")["flavors"]
    preemption = {"reclaimWithinCohort": "Any", "withinClusterQueue": "LowerPriority"}
    kubectl.create(
        *map(manifests.namespace, names),
        written("ResourceFlavor", "linux", nodeLabels={"kubernetes.io/os": "linux"}),
        written("Cohort", "research", resourceGroups=[quotas("linux", cpu=2)]),
        queue("vision", two, cohortName="research", preemption=preemption, fairSharing={"weight": 2}),
        queue("speech", quotas("linux", cpu=4, memory="8Gi"), cohortName="research", queueingStrategy="StrictFIFO"),
        queue("broken", quotas("gone", cpu=1)),
        kueue_object("WorkloadPriorityClass", "urgent", value=1000, description=HOSTILE),
        local_queue("main", "vision", "vision"),
        local_queue("default", "speech", "speech"),
        local_queue("old", "speech", "broken"),
    )
    start(bare, manifests.job("borrower", "vision", "5", {QUEUE: "main"}))
    kubectl.create(manifests.job("too-large", "speech", "15", {QUEUE: "default"}))
    return bare


def test_queues_under_a_kueue_that_is_not_recognised_are_refused(theirs, tmp_path):
    config = theirs.kubectl.get("configmap", "kueue-manager-config", "platform")["data"]
    theirs.kubectl.patch("configmap", "kueue-manager-config", {"data": dict.fromkeys(config)}, "platform")
    theirs.ansible.fails("survey", "cannot be adopted", "usual names", deployment="a", path=str(tmp_path / "draft.yml"))
    theirs.kubectl.patch("configmap", "kueue-manager-config", {"data": config}, "platform")


def test_a_role_that_may_not_read_cohorts_gets_no_draft_without_them(theirs, tmp_path):
    role, _ = yaml.safe_load_all((CHECKOUT / "rbac/read-only.yaml").read_text())
    for rule in role["rules"]:
        rule["resources"] = [each for each in rule["resources"] if each != "cohorts"]
    theirs.kubectl.create(role | {"metadata": {"name": "no-cohorts"}})
    theirs.kubectl("create", "clusterrolebinding", "old", "--clusterrole=no-cohorts", "--serviceaccount=default:old")
    arguments = {"deployment": "a", "path": str(tmp_path / "draft.yml"), "kubeconfig": theirs.kubeconfig_of("old")}
    theirs.ansible.fails("survey", "cannot list", "cohorts", "Grant that permission", **arguments)


@pytest.mark.spoils_cluster
def test_someone_elses_queues_are_adopted_as_they_are(theirs, terminal, reader):
    def as_they_are():
        parts = ("spec", "value", "description")
        found = theirs.kubectl.items(CONFIGURATION)
        return {(each["kind"], each["metadata"]["uid"]): [*map(each.get, parts)] for each in found}

    before, path = as_they_are(), terminal.folder / "kueue-survey.yml"
    as_advised = ("--limit", "staging", "-e", f"@{path}")
    (terminal.folder / "kubeconfig").write_text(theirs.lab.kubeconfig.read_text())  # With the reader's context.
    with theirs.nothing_written():
        survey = surveyed(theirs, path, kubeconfig=reader)["survey"]
        run = play(theirs, terminal, "plan", *as_advised, kueue_kubeconfig=reader)
    plan = run.stats["gatehouse_plan"]
    assert (survey["found"], [*survey["queues"]], survey["shapes"]) == ("theirs", ["speech", "vision"], {"vision": 1})
    assert [" ".join(each.split()[:2]) for each in survey["left_out"]] == [
        "ClusterQueue broken",
        "LocalQueue speech/old",
        "Job speech/too-large",
    ]
    assert {"ClusterQueue vision", "ClusterQueue speech", "Cohort research"} < {*plan["marked"]}
    assert {each["action"] for each in plan["changes"]} == {"create"}
    assert [plan[key] for key in ("would_start", "would_be_preempted", "would_strand", "undetermined")] == [[]] * 4

    play(theirs, terminal, "rollout", *as_advised)
    after = as_they_are()
    assert {key: after[key] for key in before} == before
    assert theirs.kubectl.names("clusterqueues", selector="gatehouse.kueue/manifest") == ["speech", "vision"]
    assert admitted(theirs, "vision") == {"borrower"}
