"""Ways to break one thing that a deployment's switch rests on.

Each is a context manager, and takes the name that a deployment and its standing namespace share.
"""

import json
from contextlib import contextmanager

from tests.support import manifests
from tests.support.kubectl import eventually
from tests.support.switches import strip_conditions

RECORDS, STANDING_LABEL = "gatehouse-kueue", "gatehouse.kueue/standing-for"
MUTATING = ("mutatingwebhookconfiguration", "kueue-mutating-webhook-configuration")
VALIDATING = ("validatingwebhookconfiguration", "kueue-validating-webhook-configuration")


def _role(name):
    return f"gatehouse-kueue-switch-{name}"


def _lasting(act):
    """A breakage that harms no other deployment, or that the next rollback or enroll must mend."""

    @contextmanager
    def breakage(cluster, name):
        act(cluster.kubectl, name)
        yield

    return breakage


def _label(labels):
    return _lasting(lambda kubectl, name: kubectl.patch("namespace", name, {"metadata": {"labels": labels}}))


def _delete(kind):
    return _lasting(lambda kubectl, name: kubectl("delete", kind, _role(name)))


def _patch(kind, patch):
    return _lasting(lambda kubectl, name: kubectl.patch(kind, _role(name), patch))


def _bind_another_role(kubectl, name):
    kubectl("delete", "clusterrolebinding", _role(name))
    kubectl("create", "clusterrolebinding", _role(name), "--clusterrole=view", f"--serviceaccount={RECORDS}:switch")


def _edit_record(edit):
    def act(kubectl, name):
        record = json.loads(kubectl.get("configmap", f"deployment-{name}", RECORDS)["data"]["record.json"])
        kubectl.patch("configmap", f"deployment-{name}", {"data": {"record.json": edit(record)}}, RECORDS)

    return _lasting(act)


def _make_conditions_true(configuration):
    def act(kubectl, _name):
        hooks = kubectl.get(*configuration)["webhooks"]
        for condition in (each for hook in hooks for each in hook.get("matchConditions", [])):
            condition["expression"] = "true"
        kubectl.patch(*configuration, {"webhooks": hooks})

    return _lasting(act)


@contextmanager
def conditions_stripped(cluster, _name):
    strip_conditions(cluster)
    yield


@contextmanager
def service_accounts_may_do_anything(cluster, _name):
    kubectl, binding = cluster.kubectl, ("clusterrolebinding", "anything")

    def is_in_force():
        return kubectl.attempt("auth", "can-i", "*", "*", "--as=system:serviceaccount:a:b").returncode == 0

    kubectl("create", *binding, "--clusterrole=cluster-admin", "--group=system:serviceaccounts")
    eventually(is_in_force)
    yield
    kubectl("delete", *binding)
    eventually(lambda: not is_in_force())


@contextmanager
def jobs_are_denied(cluster, name):
    """Someone else's policy, which refuses each Job in the namespace."""
    api, metadata = "admissionregistration.k8s.io/v1", {"name": f"no-jobs-{name}"}
    rule = {"apiGroups": ["batch"], "apiVersions": ["*"], "operations": ["CREATE"], "resources": ["jobs"]}
    spec = {
        "matchConstraints": {"resourceRules": [rule]},
        "validations": [{"expression": f"request.namespace != '{name}'", "message": "Ask the platform team first."}],
    }
    bound = {"policyName": metadata["name"], "validationActions": ["Deny"]}
    policy = {"apiVersion": api, "kind": "ValidatingAdmissionPolicy", "metadata": metadata, "spec": spec}
    binding = {"apiVersion": api, "kind": "ValidatingAdmissionPolicyBinding", "metadata": metadata, "spec": bound}
    cluster.kubectl.create(policy, binding)
    dry_run = ("create", "--dry-run=server", "--validate=false", "-f", "-")
    eventually(lambda: cluster.kubectl.attempt(*dry_run, stdin=json.dumps(manifests.job("x", name))).returncode)
    yield
    cluster.kubectl("delete", "validatingadmissionpolicybinding,validatingadmissionpolicy", metadata["name"])


@contextmanager
def another_webhook_queues_jobs(cluster, name):
    """A second configuration that calls Kueue for the namespace, and knows nothing of the switch."""
    kubectl = cluster.kubectl
    (hook,) = (each for each in kubectl.get(*MUTATING)["webhooks"] if each["name"] == "mjob.kb.io")
    hook |= {"matchConditions": [], "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}}}
    typed = {"apiVersion": "admissionregistration.k8s.io/v1", "kind": "MutatingWebhookConfiguration"}
    kubectl.create(typed | {"metadata": {"name": name}, "webhooks": [hook]})
    yield
    kubectl("delete", MUTATING[0], name)


_ROLLBACK = {"id": "rb-edited", "at": "2026-01-01T00:00:00Z", "reason": "by hand"}
BREAKAGES = {
    "standing label removed": _label({STANDING_LABEL: None}),
    "standing label misspelt": _label({STANDING_LABEL: "nobody"}),
    "role label removed": _label({"hawk-admission-role": None}),
    "managed label removed": _label({"hawk-admission-managed": None}),
    "binding deleted": _delete("clusterrolebinding"),
    "binding without subjects": _patch("clusterrolebinding", {"subjects": None}),
    "binding for another role": _lasting(_bind_another_role),
    "role deleted": _delete("clusterrole"),
    "role without rules": _patch("clusterrole", {"rules": None}),
    "role aggregated": _patch(
        "clusterrole", {"aggregationRule": {"clusterRoleSelectors": [{"matchLabels": {"none": "none"}}]}}
    ),
    "conditions stripped": conditions_stripped,
    "mutating conditions always true": _make_conditions_true(MUTATING),
    "validating conditions always true": _make_conditions_true(VALIDATING),
    "service accounts may do anything": service_accounts_may_do_anything,
    "record deleted": _lasting(lambda kubectl, name: kubectl("delete", "cm", f"deployment-{name}", "-n", RECORDS)),
    "record damaged": _edit_record(lambda _: "{"),
    "record on and rolled back": _edit_record(
        lambda record: json.dumps(record | {"admission_enabled": True, "rollback": _ROLLBACK})
    ),
}
