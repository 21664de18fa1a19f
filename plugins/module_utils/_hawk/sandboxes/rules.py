"""The classifier: which rendered objects a sandbox may hold.

It judges the output of the chart, never the values. The chart pastes many values into YAML unquoted and runs others as
templates, so values can produce any text at all. For the same reason it lists what may pass, and refuses the rest.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from ..._base.checks import list_of, mapping_of, record, shown, text
from ..._base.names import APP_NAME_LABEL
from ..._base.objects import JSON, annotations_of, dig, labels_of, name_of
from ..._kueue.labels import is_kueue_key
from ..._kueue.pods.pod_spec import pod_spec_faults
from ..job_names import kueue_key_faults

SERVICE_LABEL = "inspect/service"
INSTANCE_LABEL = "app.kubernetes.io/instance"


class PassiveKind(NamedTuple):
    """A kind of object that starts no Pod, grants no permission and changes no Pod's charge."""

    group: str
    kind: str
    plural: str
    fields: tuple[str, ...]


PASSIVE_KINDS = (
    PassiveKind("", "ConfigMap", "configmaps", ("data", "binaryData", "immutable")),
    PassiveKind("", "Secret", "secrets", ("data", "stringData", "type", "immutable")),
    PassiveKind("", "Service", "services", ("spec",)),
    PassiveKind("", "PersistentVolumeClaim", "persistentvolumeclaims", ("spec",)),
    PassiveKind("", "ServiceAccount", "serviceaccounts", ("automountServiceAccountToken", "imagePullSecrets")),
    PassiveKind("networking.k8s.io", "NetworkPolicy", "networkpolicies", ("spec",)),
    PassiveKind("cilium.io", "CiliumNetworkPolicy", "ciliumnetworkpolicies", ("spec", "specs")),
)

_STATEFUL_SET = ("apps", "StatefulSet")
_FIELDS_OF_KIND = {(each.group, each.kind): each.fields for each in PASSIVE_KINDS} | {_STATEFUL_SET: ("spec",)}
_ENVELOPE = ("apiVersion", "kind", "metadata")
_METADATA_FIELDS = ("name", "namespace", "labels", "annotations")
# The fields that the standard chart writes. Any other got there through a value with a line break, or an imitation.
_STATEFUL_SET_FIELDS = ("replicas", "selector", "serviceName", "template")
_POD_FIELDS = (
    "automountServiceAccountToken",
    "containers",
    "dnsConfig",
    "dnsPolicy",
    "enableServiceLinks",
    "imagePullSecrets",
    "initContainers",
    "nodeSelector",
    "runtimeClassName",
    "serviceAccountName",
    "terminationGracePeriodSeconds",
    "tolerations",
    "volumes",
)
_SELECTOR_KEYS = {APP_NAME_LABEL, INSTANCE_LABEL, SERVICE_LABEL}
_HELM_ANNOTATIONS = ("helm.sh/", "meta.helm.sh/")
# Kubernetes adds 11 characters to the name in a Pod label. With a longer one the Pod is never made, yet holds quota.
_LONGEST_STATEFUL_SET_NAME = 52

_KEYS = {"labels": mapping_of(text), "annotations": mapping_of(text)}
_OBJECT = record(
    {
        "apiVersion": text,
        "kind": text,
        "metadata": record({"name": text, "namespace": text, **_KEYS}, required=["name"]),
    },
    required=_ENVELOPE,
)
_TEMPLATE = record({"metadata": record(_KEYS, closed=True), "spec": pod_spec_faults}, required=["spec"], closed=True)
_SERVICE = record({"spec": record({"template": _TEMPLATE}, required=["template"])}, required=["spec"])


def declared_services(values: JSON) -> set[str]:
    """Name the services that the values declare. The chart's own values add `default`, and a null removes an entry."""
    services = values.get("services")
    entries = services.items() if isinstance(services, dict) else ()
    return {"default"} | {name for name, service in entries if service is not None}


def is_service(obj: JSON) -> bool:
    return _kind_of(obj) == _STATEFUL_SET


def release_faults(documents: Sequence[object], namespace: str) -> list[str]:
    """What no sandbox may hold, with admission on or off: whatever reaches beyond its own release."""
    faults = [fault for document in documents for fault in _document_faults(document, namespace)]
    if faults:
        return faults
    subjects = Counter(_describe(document) for document in documents if isinstance(document, dict))
    return [f"{subject} is rendered {times} times. Keep one." for subject, times in subjects.items() if times > 1]


def admission_faults(objects: Sequence[JSON], services: Collection[str]) -> list[str]:
    """What could get a Pod past the quota. The objects have passed `release_faults`."""
    faults = [fault for obj in objects for fault in _kind_faults(obj)]
    return faults + list(_roster_faults(filter(is_service, objects), services))


def _document_faults(document: object, namespace: str) -> Iterator[str]:
    if not isinstance(document, dict):
        yield f"The chart renders {shown(document)}, which is not a Kubernetes object. Check additionalResources."
        return
    subject = _describe(document)
    # Kubernetes clients unpack anything that has items, whatever its kind says.
    if any(key.lower() == "items" for key in document):
        yield f"{subject} is a list of objects. Give each object as an entry of additionalResources."
    elif malformed := list(_OBJECT(document, subject)):
        yield from malformed
    else:
        yield from _metadata_faults(document, subject, namespace)
        yield from _impersonation_faults(document, subject)


def _metadata_faults(obj: JSON, subject: str, namespace: str) -> Iterator[str]:
    yield from _foreign_field_faults(obj["metadata"], _METADATA_FIELDS, f"{subject}: metadata")
    # Helm reads keys without regard to case, so it would find a hook under `Metadata`.
    yield from (
        f"{subject}: {shown(key)} is not a field. Remove it."
        for key in obj
        if key not in _ENVELOPE and key.casefold() in map(str.casefold, _ENVELOPE)
    )
    yield from kueue_key_faults(obj, subject)
    if (elsewhere := obj["metadata"].get("namespace")) not in (None, "", namespace):
        yield f"{subject} names the namespace {shown(elsewhere)}. A sandbox stays in {namespace}; remove that field."
    for key in annotations_of(obj):
        if key.lower().startswith(_HELM_ANNOTATIONS):
            yield f"{subject} has the annotation {shown(key)}. Hooks and kept objects outlive a release; remove it."


def _impersonation_faults(obj: JSON, subject: str) -> Iterator[str]:
    if is_kueue_key(obj["apiVersion"]):
        yield f"{subject} is one of Kueue's own objects, which only admission creates. Remove it."
    # Helm would take it for a release, and run that release's hooks when it is uninstalled.
    if name_of(obj).startswith("sh.helm.release.") or labels_of(obj).get("owner") == "helm":
        yield f"{subject} poses as a Helm release record. Give it another name, and no label owner=helm."


def _kind_faults(obj: JSON) -> Iterator[str]:
    subject = _describe(obj)
    fields = _FIELDS_OF_KIND.get(_kind_of(obj))
    if fields is None:
        allowed = ", ".join(each.kind for each in PASSIVE_KINDS)
        yield (
            f"{subject} ({obj['apiVersion']}) is not a kind that is known to start no Pod. Declare whatever runs "
            f"under services; besides those, a sandbox under admission may hold only {allowed}."
        )
        return
    yield from _foreign_field_faults(obj, _ENVELOPE + fields, subject)
    if is_service(obj):
        yield from list(_SERVICE(obj, subject)) or _service_faults(obj, subject)


def _service_faults(stateful_set: JSON, subject: str) -> Iterator[str]:
    spec = stateful_set["spec"]
    pod = spec["template"]["spec"]
    yield from _foreign_field_faults(spec, _STATEFUL_SET_FIELDS, f"{subject}: spec")
    yield from _foreign_field_faults(pod, _POD_FIELDS, f"{subject}: its Pod")
    yield from kueue_key_faults(spec["template"], f"{subject}: its Pod")
    if spec.get("replicas") != 1:
        yield f"{subject} has {shown(spec.get('replicas'))} replicas. A service has exactly one."
    # A Pod that its selector stops matching is disowned. It would outlive the release, and Kueue would ungate it.
    if not _is_standard_selector(spec.get("selector")):
        yield f"{subject} does not have the chart's own selector. Check the values for line breaks."
    if pod.get("terminationGracePeriodSeconds") != 0:
        yield f"{subject} has a grace period, in which its Pod could outlast its quota. Leave the chart's 0."
    if len(name_of(stateful_set)) > _LONGEST_STATEFUL_SET_NAME:
        yield (
            f"{subject} has a name of over {_LONGEST_STATEFUL_SET_NAME} characters, so its Pod could not be created. "
            "Shorten the name of the sandbox or of the service."
        )
    yield from list_of(_volume_faults)(dig(pod, "volumes", default=[]), f"{subject}: volumes")


def _is_standard_selector(selector: object) -> bool:
    labels = dig(selector, "matchLabels")
    return isinstance(labels, dict) and labels.keys() == _SELECTOR_KEYS and selector == {"matchLabels": labels}


def _volume_faults(volume: object, path: str) -> Iterator[str]:
    if dig(volume, "hostPath") is not None:
        yield f"{path} is a hostPath, through which a Pod can start others on its node. Use emptyDir or a claim."


def _roster_faults(stateful_sets: Iterable[JSON], services: Collection[str]) -> Iterator[str]:
    unmatched = set(services)
    for stateful_set in stateful_sets:
        service = labels_of(stateful_set).get(SERVICE_LABEL, "")
        if service not in unmatched:
            yield f"{_describe(stateful_set)} is one more than the services declare. Declare it under services."
        unmatched.discard(service)
    for service in sorted(unmatched):
        yield f"Service {shown(service)} is declared, but no StatefulSet is rendered for it. Check its values."


def _foreign_field_faults(mapping: JSON, allowed: Collection[str], subject: str) -> Iterator[str]:
    for key, value in mapping.items():
        if key not in allowed and value is not None:
            yield f"{subject} has the field {shown(key)}, which a sandbox may not set. Remove it."


def _kind_of(obj: JSON) -> tuple[str, str]:
    return obj["apiVersion"].rpartition("/")[0], obj["kind"]


def _describe(document: JSON) -> str:
    words = [word for word in (document.get("kind"), dig(document, "metadata", "name")) if isinstance(word, str)]
    return " ".join(words)[:200] or "A rendered object"
