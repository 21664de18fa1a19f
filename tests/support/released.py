"""Put what a release stored into a lab, with kubectl and Helm alone. tests/released/README.md describes the data."""

import base64
import gzip
import json

import yaml

from tests.support.manifests import job

from .ansible import CHECKOUT
from .charts import delete_visibility_api
from .kubectl import CONTROLLER

RELEASED = CHECKOUT / "tests" / "released"
RECORDS = "gatehouse-kueue"
_MANAGER = "gatehouse.kueue"
_WEBHOOK_CONFIGURATIONS = "mutatingwebhookconfigurations,validatingwebhookconfigurations"


def stored(name):
    return yaml.load((RELEASED / f"{name}.yaml").read_text(), yaml.CSafeLoader)


def load_installation(cluster, release):
    """Kueue is the lab's, so whatever named its version, its revision or its Pods' labels follows the lab."""
    kubectl, version = cluster.kubectl, cluster.env["KUEUE_LAB_CHART_VERSION"].removeprefix("v")
    _install_kueue(cluster, version, stored(f"{release}/kueue_release"))
    selector = json.loads(kubectl("get", *CONTROLLER, "-o", "json"))["spec"]["selector"]["matchLabels"]
    objects = stored(f"{release}/installation")
    for obj in objects:
        if (obj["kind"], obj["metadata"]["name"]) == ("ConfigMap", "cluster"):
            record = json.loads(obj["data"]["record.json"])
            record["controller"] |= {"version": version, "revision": 1}
            obj["data"]["record.json"] = json.dumps(record, indent=2, sort_keys=True) + "\n"
        elif obj["kind"] == "Service":
            obj["spec"]["selector"] = selector
    _create(kubectl, _MANAGER, objects)
    for check in (obj for obj in objects if obj["kind"] == "AdmissionCheck"):
        status = json.dumps({"status": check["status"]})
        kubectl(
            "patch", "admissioncheck", check["metadata"]["name"], "--subresource=status", "--type=merge", "-p", status
        )
    kubectl("wait", "--for=condition=Active", "clusterqueues", "--all", "--timeout=90s")


def load_toggle(kubectl, moment):
    """Make the record of `staging` and the webhooks' match conditions what they were at that moment."""
    state = stored("0.1.0/toggles")[moment]
    manager = f"--field-manager={state['field_manager']}"
    record = json.dumps({"data": {"record.json": state["record"]}})
    kubectl("patch", "configmap", "deployment-staging", "--namespace", RECORDS, manager, "--type=merge", "-p", record)
    kubectl("delete", "clusterroles,clusterrolebindings", "--selector", f"{_MANAGER}/record=switch")
    marks = {kind: {"annotations": {}, "match_conditions": each} for kind, each in state["match_conditions"].items()}
    _mark_webhooks(kubectl, manager, marks)


def load_webhooks(kubectl, name):
    _mark_webhooks(kubectl, f"--field-manager={_MANAGER}", stored(name))


def _mark_webhooks(kubectl, manager, marks_of_kind):
    """Replace the collection's annotations and match conditions on Kueue's webhook configurations."""
    configurations = kubectl.items(_WEBHOOK_CONFIGURATIONS)
    for configuration in configurations:
        marks, metadata = marks_of_kind[configuration["kind"]], configuration["metadata"]
        of_others = {key: text for key, text in metadata.get("annotations", {}).items() if _MANAGER not in key}
        metadata["annotations"] = of_others | marks["annotations"]
        for hook in _hooks_for_work(configuration):
            of_the_chart = [each for each in hook.get("matchConditions", []) if _MANAGER not in each["name"]]
            hook["matchConditions"] = of_the_chart + marks["match_conditions"]
    kubectl("replace", "--validate=false", manager, "-f", "-", stdin="\n".join(map(json.dumps, configurations)))


def switched_off(kubectl):
    """The deployments in whose standing namespaces a new Job goes past both kinds of webhook."""

    def passes(namespace):
        # Only the validating webhook refuses this annotation, and only the mutating one suspends.
        probe = job("probe", namespace["metadata"]["name"])
        probe["metadata"]["annotations"] = {"kueue.x-k8s.io/job-min-parallelism": "none"}
        return kubectl.passes_kueue(probe)

    label = f"{_MANAGER}/standing-for"
    return {each["metadata"]["labels"][label] for each in kubectl.items("namespaces", selector=label) if passes(each)}


def load_release(kubectl, name):
    """Helm's record of a runner or a sandbox, and the objects of its manifest."""
    secret = stored(name)
    release = secret["data"]["release"]
    if isinstance(release, str):
        release = json.loads(gzip.decompress(base64.b64decode(base64.b64decode(release))))
    objects = [obj for obj in yaml.load_all(release["manifest"], yaml.CSafeLoader) if obj]
    owner = {"meta.helm.sh/release-name": release["name"], "meta.helm.sh/release-namespace": release["namespace"]}
    for metadata in (obj["metadata"] for obj in objects):
        metadata.setdefault("namespace", release["namespace"])
        metadata["labels"] = metadata.get("labels", {}) | {"app.kubernetes.io/managed-by": "Helm"}
        metadata["annotations"] = (metadata.get("annotations") or {}) | owner
    _create(kubectl, "helm", [*objects, _packed(secret)])


def load_objects(kubectl, name):
    objects = stored(name)
    _create(kubectl, _MANAGER, [_packed(obj) if obj["kind"] == "Secret" else obj for obj in objects])


def load_backup(cluster):
    """The file, in the folder where modules run. Its header must name this cluster."""
    (source,) = (RELEASED / "0.1.0").glob("kueue-backup-*.yaml")
    text = source.read_text()
    captured_on = text.partition('"cluster_id": "')[2].partition('"')[0]
    path = cluster.folder / source.name
    path.write_text(text.replace(captured_on, cluster.kubectl.get("namespace", "kube-system")["metadata"]["uid"]))
    return path


def _install_kueue(cluster, version, release):
    gates = release["feature_gates"]
    newest = [*gates.values()][-1]
    release["values"]["controllerManager"]["featureGates"] = gates.get(version.rpartition(".")[0], newest)
    values = cluster.folder / "released-values.json"
    values.write_text(json.dumps(release["values"]))
    chart = cluster.env["KUEUE_LAB_CHART_REF"]
    cluster.helm("install", "kueue", chart, "--namespace=kueue-system", "--create-namespace", f"--values={values}")
    delete_visibility_api(cluster.kubectl)
    cluster.kubectl.wait_for_controller(seconds=180)


def _hooks_for_work(configuration):
    hooks = configuration["webhooks"]
    return [hook for hook in hooks if not any("kueue.x-k8s.io" in rule["apiGroups"] for rule in hook["rules"])]


def _packed(secret):
    """The Secret as Helm stores its record: compressed, with the chart's files in base64."""
    release = secret["data"].get("release")
    if not isinstance(release, dict):
        return secret
    for file in [*release["chart"]["templates"], *release["chart"]["files"]]:
        file["data"] = base64.b64encode(file["data"].encode()).decode()
    packed = base64.b64encode(base64.b64encode(gzip.compress(json.dumps(release).encode())))
    return secret | {"data": {"release": packed.decode()}}


def _create(kubectl, manager, objects):
    documents = "\n".join(map(json.dumps, objects))
    kubectl("create", "--validate=false", f"--field-manager={manager}", "-f", "-", stdin=documents)
