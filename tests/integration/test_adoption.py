"""docs/adopting.md: life under a Kueue that someone else installed with the chart's defaults."""

import json

import pytest
import yaml

from tests.support import manifests
from tests.support.charts import delete_visibility_api
from tests.support.docs import commands, example
from tests.support.incidents import install_hawk_job, traces_of, wait_until_turned_down
from tests.support.isolation import stage
from tests.support.kubectl import eventually
from tests.support.manifests import QUEUE
from tests.support.observing import Observer
from tests.support.specs import owner_settings
from tests.support.terminal import Terminal

KUEUE = "kueue.x-k8s.io/v1beta2"
LABELS = {"hawk-admission-managed": "true", "hawk-admission-role": "runner"}
HOST = "fleet/host_vars/production.yml"
BUDGETS = yaml.safe_load(example("adopting-inventory"))["all"]["hosts"]["production"]["kueue_queues"]
PLAYBOOK = "ansible-playbook -i fleet gatehouse.kueue."


def cluster_queue(name):
    quotas = [{"name": "cpu", "nominalQuota": 4}, {"name": "memory", "nominalQuota": "8Gi"}]
    group = {"coveredResources": ["cpu", "memory"], "flavors": [{"name": "their-flavor", "resources": quotas}]}
    spec = {"namespaceSelector": {}, "resourceGroups": [group]}
    return {"apiVersion": KUEUE, "kind": "ClusterQueue", "metadata": {"name": name}, "spec": spec}


def local_queue(namespace, target):
    metadata = {"name": "default", "namespace": namespace}
    return {"apiVersion": KUEUE, "kind": "LocalQueue", "metadata": metadata, "spec": {"clusterQueue": target}}


def broken_by_default(cluster):
    on_by_default = ["waits_for_pods_ready"] * (cluster.kueue_minor >= 19)
    return ["manages_unenrolled_namespaces", "outage_blocks_unenrolled_namespaces", *on_by_default, "no_quota_metrics"]


@pytest.fixture(scope="module")
def theirs(bare):
    """`first` runs in their hawk-runners and `second` waits. A neighbour runs in a queue of its own."""
    kubectl = bare.kubectl
    bare.helm("install", "kueue", bare.env["KUEUE_LAB_CHART_REF"], "--namespace", "platform", "--create-namespace")
    delete_visibility_api(bare.kubectl)
    flavor = json.dumps({"apiVersion": KUEUE, "kind": "ResourceFlavor", "metadata": {"name": "their-flavor"}})
    eventually(lambda: not kubectl.attempt("create", "-f", "-", stdin=flavor).returncode)
    kubectl.create(*map(manifests.namespace, ["team", "neighbour"]), *map(cluster_queue, ["hawk-runners", "other"]))
    kubectl.create(local_queue("team", "hawk-runners"), local_queue("neighbour", "other"))
    kubectl.create(*(manifests.job("first", name, "3", {QUEUE: "default"}) for name in ("team", "neighbour")))
    eventually(lambda: kubectl.running_jobs("team") and kubectl.running_jobs("neighbour"))
    kubectl.create(manifests.job("second", "team", "3", {QUEUE: "default"}))
    return bare


@pytest.fixture(scope="module")
def terminal(theirs, tmp_path_factory):
    terminal = Terminal(tmp_path_factory.mktemp("reader"), production=theirs)
    terminal.save("adopting-inventory")
    terminal.write(HOST, example("adopting-hawk"))
    return terminal


@stage
def labelled(theirs):
    theirs.kubectl.patch("namespace", "team", {"metadata": {"labels": LABELS}})


@stage
def adopted(theirs, terminal, labelled):
    """The install stage has passed, with all but the last broken promise acknowledged."""
    terminal.set_variables(HOST, {"kueue_acknowledge_broken_promises": broken_by_default(theirs)[:-1]})
    terminal.run(PLAYBOOK + "rollout -e kueue_rollout_stage=install -e kueue_chart_ref=/no/such/chart")


@stage
def rolled_out(theirs, terminal, adopted):
    terminal.set_variables(HOST, {"kueue_acknowledge_broken_promises": broken_by_default(theirs)})
    terminal.follow("adopting-rollout")


def test_queues_are_not_taken_over_unasked_or_from_under_their_users(theirs):
    arguments = {"deployment": "inspect", "queues": BUDGETS}
    with theirs.nothing_written():
        theirs.ansible.fails("queues", "ClusterQueue hawk-runners", "kueue_adopt_queues", **arguments)
        theirs.ansible.fails("queues", "admit nothing more from team", adopt=True, **arguments)


@pytest.mark.usefixtures("labelled")
def test_each_broken_promise_is_named_before_the_first_write(theirs, terminal):
    with theirs.nothing_written():
        runs = [terminal.attempt(*commands("adopting-rehearsal")), terminal.attempt(PLAYBOOK + "rollout")]
    for run in runs:
        run.failed_with("kueue_acknowledge_broken_promises", *broken_by_default(theirs))


@pytest.mark.usefixtures("adopted")
def test_adopted_queues_keep_their_flavor_and_enrollment_waits_for_the_last_acknowledgement(theirs):
    spec = theirs.kubectl.get("clusterqueue", "hawk-runners")["spec"]
    assert (spec["resourceGroups"][0]["flavors"][0]["name"], spec["namespaceSelector"]) == (
        "their-flavor",
        {"matchLabels": LABELS},
    )
    with theirs.nothing_written():
        refused = theirs.ansible.fails(
            "enrollment", deployment="inspect", namespaces=[{"name": "new", "role": "runner"}]
        )
    assert refused["broken_promises"] == broken_by_default(theirs)[-1:]


@pytest.mark.usefixtures("rolled_out")
def test_once_acknowledged_the_rollout_passes_and_admits_nothing_beyond_the_budget(theirs):
    assert theirs.ansible.succeeds("deployment_info", deployment="inspect")["admission_enabled"]
    assert theirs.kubectl.running_jobs("team") == {"first"}


@pytest.mark.usefixtures("rolled_out")
def test_hawks_jobs_are_seen_and_deleted(theirs, terminal):
    install_hawk_job(theirs, "scan", deployment="inspect")
    watch = terminal.run(PLAYBOOK + "status -e kueue_job_ids=scan,team/first -e kueue_status_until=running")
    assert "scan: Running" in watch.output
    assert "team/first: Running" in watch.output
    theirs.ansible.succeeds("delete_job", deployment="inspect", job_ids=["scan"])
    assert traces_of(theirs, "scan") == []


@pytest.mark.usefixtures("rolled_out")
def test_a_neighbour_in_a_queue_of_its_own_merely_waits(theirs):
    theirs.kubectl.create(manifests.job("second", "neighbour", "3", {QUEUE: "default"}))
    wait_until_turned_down(theirs, "second", "neighbour")
    (job,) = theirs.ansible.succeeds("admission_info", deployment="inspect", job_ids=["neighbour/second"])["jobs"]
    assert (job["admission"]["cause"], job["admission"]["fault"]) == ("waiting_for_quota", False)
    theirs.kubectl("delete", "job", "second", "--namespace", "neighbour")


@pytest.mark.usefixtures("rolled_out")
def test_their_visibility_api_is_left_alone_and_doctor_warns_of_it(theirs, terminal):
    spec = {"group": "visibility.kueue.x-k8s.io", "version": "v1beta2", "groupPriorityMinimum": 1, "versionPriority": 1}
    spec["service"] = {"name": "kueue-visibility-server", "namespace": "platform"}
    name = "v1beta2.visibility.kueue.x-k8s.io"
    theirs.kubectl.create(
        {"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": {"name": name}, "spec": spec}
    )
    terminal.run(PLAYBOOK + "rollout -e kueue_rollout_stage=install")
    assert name in theirs.kubectl.names("apiservices")
    found = Observer(theirs).doctor(deployment="inspect", controller_external=True)
    delete_visibility_api(theirs.kubectl)
    assert found["visibility_api"]["fault"] is False


@pytest.mark.usefixtures("rolled_out")
def test_recover_leaves_their_controller_alone(theirs):
    with theirs.nothing_written():
        theirs.ansible.fails("controller_recovery", "did not install it", deployment="inspect", memory="4Gi")


@pytest.mark.parametrize(
    ("label", "image", "words"),
    [("v0.99.0", None, "Kueue 0.99.0"), (None, f"mirror.example.org:5000/kueue@sha256:{'0' * 64}", "cannot be told")],
)
@pytest.mark.usefixtures("rolled_out")
def test_their_kueue_of_an_untested_version_can_be_worked_under(theirs, label, image, words):
    ansible, controller = theirs.ansible, ("deployment", "kueue-controller-manager")
    was = theirs.kubectl.get(*controller, "platform")
    (manager,) = was["spec"]["template"]["spec"]["containers"]

    def deploy(version_label, its_image):
        spec = {"template": {"spec": {"containers": [manager | {"image": its_image}]}}}
        labels = {"app.kubernetes.io/version": version_label}
        theirs.kubectl.patch(*controller, {"metadata": {"labels": labels}, "spec": spec}, "platform")

    def adopting(**more):
        acknowledged = broken_by_default(theirs)
        return owner_settings(
            deployment="inspect", controller_external=True, acknowledge_broken_promises=acknowledged, **more
        )

    deploy(label, image or manager["image"])
    with theirs.nothing_written():
        ansible.fails("controller_release", words, "kueue_allow_untested_version", settings=adopting())
    allowed = ansible.succeeds("controller_release", settings=adopting(allow_untested_version=True))
    assert words in str(allowed["warnings"])
    (job,) = ansible.succeeds("admission_info", deployment="inspect", job_ids=["team/second"])["jobs"]
    assert job["admission"]["cause"] == "waiting_for_quota"

    deploy(was["metadata"]["labels"]["app.kubernetes.io/version"], manager["image"])
    ansible.succeeds("controller_release", settings=adopting())


@pytest.mark.spoils_cluster
@pytest.mark.usefixtures("rolled_out")
def test_rollback_and_uninstall_leave_their_controller_and_their_work_running(theirs, terminal):
    kubectl = theirs.kubectl
    theirs.ansible.succeeds(
        "deployment", deployment="inspect", state="rolled_back", external_submitter=True, external_submitter_off=True
    )
    kubectl.create(manifests.job("unqueued", "team", "3"))
    eventually(lambda: kubectl.running_jobs("team") == {"first", "unqueued"})
    theirs.ansible.fails("uninstall", "team/second", deployment="inspect", confirm=["inspect"], backup_path=".")

    kubectl("delete", "jobs", "--all", "--namespace", "team")
    eventually(lambda: not kubectl.items("workloads", "team"))
    uninstall = PLAYBOOK + "uninstall -e kueue_uninstall_confirm=inspect"
    with theirs.nothing_written():
        terminal.attempt(uninstall).failed_with("LocalQueue team/default", "-e kueue_confirm_remove=true")
    terminal.run(uninstall, "-e kueue_confirm_remove=true")

    assert (kubectl.names("clusterqueues"), kubectl.names("resourceflavors")) == (["other"], ["their-flavor"])
    assert kubectl.running_jobs("neighbour") == {"first"}
    assert theirs.ansible.succeeds("controller_info")["healthy"]
    assert kubectl.names("secrets", "platform", "owner=helm") == ["sh.helm.release.v1.kueue.v1"]
    assert "gatehouse" not in kubectl(
        "get", "mutatingwebhookconfigurations,validatingwebhookconfigurations", "-o", "json"
    )
    assert kubectl.get("namespace", "gatehouse-kueue") is None
    with theirs.nothing_written():
        terminal.run(uninstall)
