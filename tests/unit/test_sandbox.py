"""The classifier, on what Helm really renders from the real chart. No cluster is involved."""

import json
import subprocess
from importlib import metadata

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.documents import parse_documents
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.errors import InvalidInput, Refused
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.objects import merged
from ansible_collections.gatehouse.kueue.plugins.module_utils._hawk.job_names import Site
from ansible_collections.gatehouse.kueue.plugins.module_utils._hawk.sandboxes import chart as sandbox_chart
from ansible_collections.gatehouse.kueue.plugins.module_utils._hawk.sandboxes.release import Sandbox
from ansible_collections.gatehouse.kueue.plugins.module_utils._helm.command import Helm
from ansible_collections.gatehouse.kueue.plugins.module_utils._helm.static_chart import StaticChart

from tests.support.manifests import PRIORITY, QUEUE
from tests.support.submission import TEMPLATED_POLICY, P

PLAIN_RUNNER = {"metadata": {"labels": {P + "job-id": "x", P + "job-type": "eval-set", P + "deployment": "prod"}}}
RUNNER = merged(PLAIN_RUNNER, {"metadata": {"labels": {QUEUE: "default", PRIORITY: "hawk-low"}}})
POD_SPEC = {"containers": [{"name": "c", "image": "i"}]}
POD = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "extra"}, "spec": POD_SPEC}
CONFIG_MAP = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "extra"}}
IMITATION = {
    "apiVersion": "apps/v1",
    "kind": "StatefulSet",
    "metadata": {"name": "twin", "labels": {"inspect/service": "default"}},
    "spec": {"replicas": 1, "template": {"spec": POD_SPEC}},
}


def judged(values, runner=RUNNER, name="box"):
    sandbox = Sandbox(Site("prod"), "x", name, values)
    return sandbox.objects(sandbox_chart.render_sandbox(Helm(cluster=None), sandbox), runner)


def extra(*resources):
    return {"additionalResources": list(resources)}


def service(**fields):
    return {"services": {"default": fields}}


def with_metadata(obj, **fields):
    return merged(obj, {"metadata": fields})


def of_kind(objects, kind):
    return [obj for obj in objects if obj["kind"] == kind]


def pod_of(objects):
    (stateful_set,) = of_kind(objects, "StatefulSet")
    return stateful_set["spec"]["template"]["spec"]


NEVER_ALLOWED = {
    "a list": (extra({"apiVersion": "v1", "kind": "List", "items": [POD]}), "list of objects"),
    "items in a harmless kind": (extra(CONFIG_MAP | {"items": [POD]}), "list of objects"),
    "a hook": (extra(with_metadata(POD, annotations={"helm.sh/hook": "pre-install"})), "'helm.sh/hook'"),
    "a hook on everything": ({"annotations": {"helm.sh/hook": "post-delete"}}, "'helm.sh/hook'"),
    "a hook under another case": (extra(CONFIG_MAP | {"Metadata": {"annotations": {}}}), "'Metadata' is not a field"),
    "a kept object": ({"annotations": {"helm.sh/resource-policy": "keep"}}, "outlive a release"),
    "another namespace": (extra(with_metadata(CONFIG_MAP, namespace="kube-system")), "namespace 'kube-system'"),
    "a finalizer": (extra(with_metadata(CONFIG_MAP, finalizers=["a.io/b"])), "'finalizers'"),
    "an owner": (extra(with_metadata(CONFIG_MAP, ownerReferences=[{"kind": "Job"}])), "'ownerReferences'"),
    "a queue": ({"labels": {QUEUE: "fast"}}, "queue-name' in its labels"),
    "a class": ({"labels": {PRIORITY: "hawk-high"}}, "priority-class' in its labels"),
    "a prebuilt workload": ({"labels": {"kueue.x-k8s.io/prebuilt-workload-name": "w"}}, "prebuilt-workload-name"),
    "a foreign parent": ({"annotations": {"kueue.x-k8s.io/pod-suspending-parent": "x"}}, "pod-suspending-parent"),
    "a class after a line break": ({"labels": {f"a: b\n{PRIORITY}": "hawk-high"}}, "priority-class' in its labels"),
    "a repeated key": ({"labels": {"inspect/service": "other"}}, "'inspect/service' twice"),
    "a LocalQueue": (extra(CONFIG_MAP | {"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "LocalQueue"}), "Kueue's own"),
    "a forged release": (
        extra(with_metadata(CONFIG_MAP | {"kind": "Secret"}, name="sh.helm.release.v1.box.v2")),
        "poses as a Helm release",
    ),
    "one object twice": (extra(CONFIG_MAP, CONFIG_MAP), "rendered 2 times"),
    "no kind": (extra({"apiVersion": "v1", "metadata": {"name": "extra"}}), "kind: missing"),
    "no name": (extra(CONFIG_MAP | {"metadata": {"generateName": "a-"}}), "name: missing"),
    "a custom chart": ({"chart": "./mine"}, "Only the standard chart"),
    "an unknown value": ({"replicas": 3}, "could not render"),
    "a broken template": (extra("{{ fail"), "could not render"),
}
NOT_UNDER_ADMISSION = {
    "a Pod": (extra(POD), r"Pod extra \(v1\) is not a kind"),
    "a computed kind": (extra(json.dumps(POD).replace("Pod", "{{ print `P` `od` }}")), r"Pod extra \(v1\)"),
    "a second document": (extra(f"{json.dumps(CONFIG_MAP)}\n---\n{json.dumps(POD)}"), r"Pod extra \(v1\)"),
    "a Pod in a volume's name": (
        {"volumes": {f'v"\n---\n{json.dumps(POD)}\n---\napiVersion: v1\nkind: Service\nmetadata:\n  name: "s': None}},
        r"Pod extra \(v1\)",
    ),
    "a Job": (extra(POD | {"apiVersion": "batch/v1", "kind": "Job"}), "is not a kind"),
    "a Service of another group": (
        extra(POD | {"apiVersion": "serving.knative.dev/v1", "kind": "Service"}),
        "not a kind",
    ),
    "a RoleBinding": (extra(POD | {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "RoleBinding"}), "not a kind"),
    "a LimitRange": (extra(POD | {"kind": "LimitRange"}), "is not a kind"),
    "an imitation of a service": (extra(IMITATION), "one more than the services declare"),
    "a service added by a template": (
        extra(json.dumps(with_metadata(IMITATION, labels={"inspect/service": "new"}))),
        "one more than the services declare",
    ),
    "replicas": (extra(merged(IMITATION, {"spec": {"replicas": 50}})), "has 50 replicas"),
    "a class on the Pod alone": (
        extra(merged(IMITATION, {"spec": {"template": {"metadata": {"labels": {PRIORITY: "hawk-high"}}}}})),
        "its Pod has 'kueue.x-k8s.io/priority-class'",
    ),
    "a Pod that disowns itself": (
        extra(merged(IMITATION, {"spec": {"selector": {"matchExpressions": [{"key": "controller-revision-hash"}]}}})),
        "not have the chart's own selector",
    ),
    "a Pod that lingers": (extra(IMITATION), "twin has a grace period"),
    "a node": (service(runtimeClassName="gvisor\n      nodeName: n1"), "'nodeName'"),
    "a Pod priority": (service(runtimeClassName="gvisor\n      priorityClassName: top"), "'priorityClassName'"),
    "a zero overhead": (service(runtimeClassName="gvisor\n      overhead: {cpu: 0}"), "'overhead'"),
    "pod-level requests": (service(runtimeClassName="gvisor\n      resources: {requests: {cpu: 1m}}"), "'resources'"),
    "claimed devices": (service(runtimeClassName="gvisor\n      resourceClaims: [{name: g}]"), "'resourceClaims'"),
    "the node's files": (service(volumes=[{"name": "n", "hostPath": {"path": "/"}}]), "is a hostPath"),
    "a zero request": (service(resources={"requests": {"cpu": 0}, "limits": {"cpu": 64}}), "requests no cpu"),
    "a zero limit": (service(resources={"limits": {"memory": "0"}}), "requests no memory"),
    "a token request": (
        service(resources={"requests": {"cpu": "1m"}, "limits": {"cpu": 64}}),
        "1m of cpu but may use 64",
    ),
    "a free sidecar": (
        {"extraContainers": [{"name": "e", "image": "i", "resources": {"requests": {"memory": 0}}}]},
        "container 'e' requests no memory",
    ),
    "a negative request": (service(resources={"requests": {"cpu": "-1"}}), "requests.cpu"),
    "a name too long for a Pod": ({"services": {"s" * 40: {"image": "i"}}}, "over 52 characters"),
}


@pytest.mark.parametrize(("values", "complaint"), NEVER_ALLOWED.values(), ids=NEVER_ALLOWED)
def test_nothing_may_reach_beyond_its_release(values, complaint):
    with pytest.raises(InvalidInput, match=complaint):
        judged(values, PLAIN_RUNNER)


@pytest.mark.parametrize(("values", "complaint"), NOT_UNDER_ADMISSION.values(), ids=NOT_UNDER_ADMISSION)
def test_nothing_gets_past_the_quota(values, complaint):
    with pytest.raises(InvalidInput, match=complaint):
        judged(values)


def test_without_admission_extra_compute_passes_and_nothing_is_queued():
    objects = judged(extra(POD) | service(resources={"limits": {"cpu": 1}}), PLAIN_RUNNER)

    assert len(of_kind(objects, "Pod")) == 1
    assert pod_of(objects)["containers"][0]["resources"] == {"limits": {"cpu": 1}}
    assert "kueue" not in str(objects)


def test_ordinary_values_pass_and_only_services_are_queued():
    values = extra(CONFIG_MAP | {"data": {"a": "b"}}, TEMPLATED_POLICY) | {
        "services": {
            "default": {"volumes": ["work:/work"], "networks": ["n"]},
            "db": {"image": "i", "dnsRecord": True},
        },
        "volumes": {"work": None},
        "networks": {"n": {}},
        "allowDomains": ["example.org"],
        "labels": {"team": "a", P + "job-id": "another"},
        "serviceAccountCreate": True,
        "serviceAccountName": "agent",
    }

    objects = judged(values)

    kinds = {"StatefulSet", "Service", "ConfigMap", "PersistentVolumeClaim", "CiliumNetworkPolicy", "ServiceAccount"}
    assert {obj["kind"] for obj in objects} == kinds
    assert {obj["metadata"]["labels"][P + "job-id"] for obj in objects} == {"x"}
    queued = [obj for obj in objects if QUEUE in obj["metadata"]["labels"]]
    assert [obj["metadata"]["name"] for obj in queued] == ["agent-env-box-db", "agent-env-box-default"]
    assert {obj["spec"]["template"]["metadata"]["labels"][PRIORITY] for obj in queued} == {"hawk-low"}


def test_a_lookup_is_judged_and_applied_by_the_same_branch():
    template = "{{ if lookup `v1` `Namespace` `` `default` }}" + json.dumps(POD) + "{{ else }}"

    objects = judged(extra(f"{template}{json.dumps(CONFIG_MAP)}{{{{ end }}}}"))

    assert [obj["kind"] for obj in objects if obj["metadata"]["name"] == "extra"] == ["ConfigMap"]


def test_every_container_is_charged_and_bounded():
    values = service(
        resources={"limits": {"nvidia.com/gpu": 1, "cpu": 2}}, initContainers=[{"name": "i", "image": "i"}]
    )

    pod = pod_of(judged(values | {"extraContainers": [{"name": "e", "image": "i"}]}))

    resources = {each["name"]: each["resources"] for each in pod["containers"] + pod["initContainers"]}
    assert resources["default"] == {
        "requests": {"cpu": "2", "memory": "2Gi", "nvidia.com/gpu": "1"},
        "limits": {"cpu": "2", "memory": "40Gi", "nvidia.com/gpu": "1"},
    }
    assert resources["e"] == {
        "requests": {"cpu": "100m", "memory": "128Mi"},
        "limits": {"cpu": "2", "memory": "2560Mi"},
    }
    assert resources["i"]["requests"] == {"cpu": "2", "memory": "2Gi"}


def test_helm_passes_the_judged_objects_through_unchanged(tmp_path):
    awkward = ["{{ fail 1 }}", "a\n---\nkind: Pod", "kueue<no value>.x-k8s.io/a", "y", "0o17", "1e3", "\x85\U0001f600"]
    objects = [CONFIG_MAP | {"data": {text: text for text in awkward}}]
    StaticChart("agent-env", "1.0.0", objects).write_to(tmp_path)

    rendered = subprocess.run(["helm", "template", tmp_path], capture_output=True, text=True, check=True).stdout

    assert parse_documents(rendered, "the release") == objects


@pytest.mark.parametrize(
    ("job", "complaint"),
    [
        (None, "does not exist"),
        (with_metadata(RUNNER, labels={PRIORITY: None}), "no priority class"),
        (with_metadata(RUNNER, labels={P + "job-id": None}), "Check label_domain"),
        (with_metadata(RUNNER, labels={P + "deployment": "dev"}), "belongs to the deployment dev"),
        (with_metadata(RUNNER, labels={P + "job-type": "scan"}), "no sandbox namespace"),
        (RUNNER | {"status": {"conditions": [{"type": "Complete", "status": "True"}]}}, "has ended"),
    ],
)
def test_a_sandbox_needs_its_own_live_runner(job, complaint):
    with pytest.raises(Refused, match=complaint):
        Sandbox(Site("prod"), "x", "box", {}).require_runner(job)


@pytest.mark.parametrize(("name", "complaint"), [("My Box", "such as 'my-box'"), ("1234", "Add a letter")])
def test_a_name_that_the_chart_cannot_take_is_refused(name, complaint):
    with pytest.raises(InvalidInput, match=complaint):
        judged({}, name=name)


def test_the_optional_package_is_named_when_it_is_absent(monkeypatch):
    assert sandbox_chart.has_sandbox_chart()
    monkeypatch.setattr(sandbox_chart, "PACKAGE", "a-package-that-is-not-installed")

    assert not sandbox_chart.has_sandbox_chart()
    with pytest.raises(sandbox_chart.SandboxChartMissing, match=r"has no such package\. Run .* pip install --no-deps"):
        judged({})


def test_another_version_of_the_chart_is_refused(monkeypatch):
    monkeypatch.setattr(sandbox_chart, "VERSION", "0.1.0")

    with pytest.raises(
        sandbox_chart.SandboxChartMissing, match=f"has version {metadata.version(sandbox_chart.PACKAGE)}"
    ):
        sandbox_chart.find_sandbox_chart()
