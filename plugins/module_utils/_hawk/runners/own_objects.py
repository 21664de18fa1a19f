"""The ConfigMaps, Secrets and policies that come and go with a job. No message shows what a Secret holds."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from ..._base.checks import list_of, mapping_of, one_of, record, repeated, shown, text
from ..._base.documents import parse_documents
from ..._base.errors import InvalidInput
from ..._base.names import LAST_APPLIED_ANNOTATION
from ..._base.objects import JSON, annotations_of, dig, labels_of, name_of
from ..._base.resources import CONFIG_MAP, SECRET, Resource
from ..hook.delivery import HOOK
from ..job_names import kueue_key_faults

OWN_KINDS = {
    kind.kind: kind
    for kind in (
        CONFIG_MAP,
        SECRET,
        Resource("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies", namespaced=True),
        Resource("cilium.io/v2", "CiliumNetworkPolicy", "ciliumnetworkpolicies", namespaced=True),
    )
}
# In `metadata.namespace`, this stands for the job's sandbox namespace.
SANDBOXES = "sandboxes"

_SECRET_PARTS = ("data", "stringData")
_TEXTS = mapping_of(text)
_METADATA = record({"name": text, "namespace": text, "labels": _TEXTS, "annotations": _TEXTS}, required=["name"])
# Shorter words would also be masked in names and messages.
_SHORTEST_SECRET = 8


def read_own_objects(raw: object) -> object:
    """Parse and check the objects that a job brings. Text is taken for manifests, as a file lookup gives them."""
    if not isinstance(raw, str):
        return raw
    documents = parse_documents(raw, "kueue_job_resources")
    return documents[0] if len(documents) == 1 and isinstance(documents[0], list) else documents


def own_object_faults(raw: object, path: str) -> Iterator[str]:
    if not isinstance(raw, list):
        yield f"{path}: give a list of manifests."
        return
    if faults := [*list_of(_object_faults)(raw, path)]:
        yield from faults
        return
    subjects = (
        f"{obj['kind']} {name_of(obj)} in {dig(obj, 'metadata', 'namespace', default='one namespace')}" for obj in raw
    )
    yield from (f"{path} has {subject} twice. Keep one." for subject in repeated(subjects))


def placed(obj: JSON, namespaces: Mapping[str, str], labels: Mapping[str, str]) -> JSON:
    """Return an object as it is installed: in one of the job's namespaces, and without what a cluster wrote into it."""
    asked = dig(obj, "metadata", "namespace") or namespaces["runners"]
    namespace = namespaces.get(SANDBOXES) if asked == SANDBOXES else asked
    if namespace not in namespaces.values():
        raise InvalidInput(
            f"{obj['kind']} {name_of(obj)} names the namespace {shown(asked)}, which this job lacks. Leave that "
            f"out; or, for an eval-set's sandboxes, write {SANDBOXES}."
        )
    # kubectl's annotation repeats a Secret's content.
    annotations = {key: value for key, value in annotations_of(obj).items() if key != LAST_APPLIED_ANNOTATION}
    metadata = {"name": name_of(obj), "namespace": namespace, "labels": labels_of(obj) | dict(labels)}
    body = {key: value for key, value in obj.items() if key != "status"}
    return body | {"metadata": metadata | {"annotations": annotations}}


def secret_words(objects: Iterable[object]) -> set[str]:
    parts = (dig(obj, part) for obj in objects if dig(obj, "kind") == SECRET.kind for part in _SECRET_PARTS)
    words = (str(word) for part in parts if isinstance(part, dict) for word in part.values())
    return {word for word in words if len(word) >= _SHORTEST_SECRET}


def _object_faults(obj: object, path: str) -> Iterator[str]:
    kind = OWN_KINDS.get(str(dig(obj, "kind")))
    if not isinstance(obj, dict) or kind is None:
        yield f"{path}.kind: found {shown(dig(obj, 'kind'))}. Use one of {', '.join(OWN_KINDS)}."
        return
    fields = {"apiVersion": one_of(kind.api_version), "metadata": _METADATA}
    if malformed := [*record(fields | ({"data": _TEXTS} if kind is CONFIG_MAP else {}), required=fields)(obj, path)]:
        yield from malformed
        return
    yield from kueue_key_faults(obj, path)
    if (
        name_of(obj) == HOOK
        or name_of(obj).startswith("sh.helm.")
        or any("helm.sh/" in key for key in annotations_of(obj))
    ):
        yield f"{path} has a name or an annotation that is Helm's or the hook's. Change it."
    if any(key.lower() == "items" for key in obj):
        yield f"{path} has items. Give each object as an entry of its own."
    for part in _SECRET_PARTS if kind is SECRET else ():
        values = dig(obj, part, default={})
        if not (isinstance(values, dict) and all(isinstance(each, str) for each in values.values())):
            yield f"{path}.{part}: give a mapping of strings, in quotes if one looks like a number or a boolean."
