"""Life under someone else's Kueue that looks only at namespaces with a label of its owners' choice."""

import json

import pytest
import yaml

from tests.support import manifests
from tests.support.charts import delete_visibility_api
from tests.support.kubectl import eventually
from tests.support.specs import owner_settings

QUEUED = {"queued": "yes"}


def install(cluster, selector):
    config = {"apiVersion": "config.kueue.x-k8s.io/v1beta2", "kind": "Configuration"}
    config |= {"managedJobsNamespaceSelector": selector, "integrations": {"frameworks": ["batch/job"]}}
    values = cluster.folder / "their-values.json"
    values.write_text(json.dumps({"managerConfig": {"controllerManagerConfigYaml": yaml.safe_dump(config)}}))
    chart = cluster.env["KUEUE_LAB_CHART_REF"]
    cluster.helm("upgrade", "--install", "kueue", chart, "-n", "platform", "--create-namespace", "--values", values)
    delete_visibility_api(cluster.kubectl)


@pytest.fixture(scope="module")
def theirs(bare):
    """`first` runs in `team`. Their Kueue does not look at `ignored`, although that has a LocalQueue too."""
    kubectl = bare.kubectl
    install(bare, {"matchLabels": QUEUED})
    flavor = json.dumps(manifests.kueue_object("ResourceFlavor", "plain"))
    eventually(lambda: not kubectl.attempt("create", "-f", "-", stdin=flavor).returncode)
    quotas = [{"name": "cpu", "nominalQuota": 4}, {"name": "memory", "nominalQuota": "8Gi"}]
    group = {"coveredResources": ["cpu", "memory"], "flavors": [{"name": "plain", "resources": quotas}]}
    kubectl.create(manifests.namespace("team", QUEUED), manifests.namespace("ignored"))
    kubectl.create(
        manifests.kueue_object("ClusterQueue", "shared", spec={"namespaceSelector": {}, "resourceGroups": [group]}),
        *(manifests.local_queue("default", name, "shared") for name in ("team", "ignored")),
    )
    kubectl.create(manifests.job("first", "team", "3", {manifests.QUEUE: "default"}))
    eventually(lambda: kubectl.running_jobs("team"))
    return bare


def test_h18_the_surveys_draft_rolls_out_and_an_unselected_namespace_is_named(theirs, tmp_path):
    path = tmp_path / "draft.yml"
    host = {"ansible_connection": "local", "ansible_python_interpreter": "{{ ansible_playbook_python }}"}
    theirs.ansible.playbook(
        "survey", inventory={"all": {"hosts": {"it": host}}}, kueue_survey_path=str(path)
    ).succeeded()
    draft = yaml.safe_load(path.read_text()) | {"kueue_acknowledge_limits": True, "kueue_admission_enabled": True}
    assert [each["name"] for each in draft["kueue_namespaces"]] == ["team"]

    draft["kueue_namespaces"].append({"name": "ignored", "queue": "shared"})
    inventory = {"all": {"hosts": {"it": host | draft}}}
    with theirs.nothing_written():
        for playbook in ("plan", "rollout"):
            run = theirs.ansible.playbook(playbook, inventory=inventory)
            run.failed_with("does not select namespace ignored", "Label it queued=yes")

    theirs.kubectl("label", "namespace", "ignored", "queued=yes")
    pods = theirs.kubectl.names("pods", "team")
    run = theirs.ansible.playbook("rollout", inventory=inventory).succeeded()
    assert run.stats["gatehouse_rollout"]["deployments"]["it"]["stages"]["canary"] == "passed"
    assert theirs.kubectl.names("pods", "team") == pods


@pytest.mark.spoils_cluster
def test_h18_a_selector_that_leaves_no_room_for_the_canary_is_named_first(theirs):
    install(theirs, {"matchLabels": {"kubernetes.io/metadata.name": "team"}})
    external = {"deployment": "it", "controller_external": True}
    with theirs.nothing_written():
        words = ("The canary cannot run", "kueue_rollout_stage=validate")
        theirs.ansible.fails("controller_release", *words, settings=owner_settings(**external), _mode="plan")
        up_to_validate = owner_settings(rollout_stage="validate", **external)
        theirs.ansible.succeeds("controller_release", settings=up_to_validate, _mode="plan")
