"""kueue_manifests: Kueue's own objects, as people keep them in files or get them from kubectl.

These checks are for what the collection itself reads. The API server judges the rest, before the first write.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, cast

from ..._base.checks import (
    Check,
    anything,
    int32,
    list_of,
    mapping_of,
    object_name_faults,
    one_of,
    record,
    shown,
    text,
    then,
)
from ..._base.documents import parse_documents, require_plain
from ..._base.errors import InvalidInput, collecting, raise_faults
from ..._base.names import LAST_APPLIED_ANNOTATION, MANAGER, as_label_value, name_faults
from ..._base.objects import JSON, dig
from ..._base.patches import without_nulls
from ..._base.quantity import ZERO, Quantity
from ..._base.resources import (
    ADMISSION_CHECK,
    CLUSTER_QUEUE,
    COHORT,
    KUEUE_API,
    LOCAL_QUEUE,
    RESOURCE_FLAVOR,
    TOPOLOGY,
    WORKLOAD_PRIORITY_CLASS,
    Key,
)
from ..._kueue.cluster_queue import groups_from_json
from ..._kueue.cohorts import sharing_faults
from ..._kueue.objects import CONFIGURATION, OLDER_APIS, QUANTITY_FIELDS, upgraded_spec
from .queue import preemption_faults, strategy_faults
from .quotas import weight_faults

_KINDS = {kind.kind: kind for kind in CONFIGURATION}
# Marks of whoever wrote the object last.
_NOT_COPIED = (LAST_APPLIED_ANNOTATION, f"{MANAGER}/")


def parse_manifests(raw: object, variable: str) -> dict[Key, JSON]:
    """Parse manifests into v1beta2, without what the API server adds. Raises InvalidInput with every fault."""
    require_plain(raw, variable)
    manifests: dict[Key, JSON] = {}
    faults: list[str] = []
    for path, given in _objects(raw, variable):
        with collecting(faults):
            key, manifest = _read(given, path)
            if key in manifests:
                faults.append(f"{path}: {key} is given twice. Keep one.")
            manifests[key] = manifest
    raise_faults(faults)
    return manifests


def has_empty_part(raw: object) -> bool:
    """Whether valid manifests hold no object, or list a text or a List that holds none, as a failed export does."""
    parts = raw if isinstance(raw, list) and raw else [raw]
    return not all(any(_objects(part, "")) for part in parts)


def is_parsed_manifest(manifest: JSON) -> bool:
    """Whether a manifest came from `parse_manifests`, which always gives it labels. One of kueue_cohorts has none."""
    return "labels" in manifest["metadata"]


def _objects(raw: object, path: str) -> Iterator[tuple[str, object]]:
    if isinstance(raw, str):
        documents = parse_documents(raw, path)
        raise_faults(
            f"{path}: found {shown(each)}. Give objects or their text, and read a file with lookup('file', ...)."
            for each in documents
            if isinstance(each, str)
        )
        yield from _objects(documents, path)
    elif isinstance(raw, list):
        for index, item in enumerate(raw):
            yield from _objects(item, f"{path}[{index}]")
    elif str(dig(raw, "kind")).endswith("List"):
        yield from _objects(dig(raw, "items", default=[]), f"{path}.items")
    elif raw is not None:
        yield path, raw


def _read(raw: object, path: str) -> tuple[Key, JSON]:
    raise_faults(_HEAD(raw, path))
    given = cast("JSON", raw)
    kind, metadata = _KINDS[given["kind"]], given["metadata"]
    key = Key(kind, metadata["name"], metadata.get("namespace") if kind.namespaced else None)
    body = {name: value for name, value in given.items() if name not in ("apiVersion", "kind", "metadata", "status")}
    if given["apiVersion"] != KUEUE_API and kind is not WORKLOAD_PRIORITY_CLASS:
        body["spec"] = upgraded_spec(kind, body.get("spec") or {})
    manifest = {"metadata": {"name": key.name} | _copied(metadata)} | _without_empty(body)
    path = f"{path} ({key})"
    raise_faults(
        name_faults(f"The namespace of {path}", key.namespace) if kind.namespaced else (),
        _BODY.get(kind, anything)(manifest, path),
    )
    return key, manifest


def _copied(metadata: JSON) -> JSON:
    parts = {part: without_nulls(metadata.get(part) or {}) for part in ("labels", "annotations")}
    return {
        part: {key: as_label_value(value) for key, value in given.items() if not key.startswith(_NOT_COPIED)}
        for part, given in parts.items()
    }


def _without_empty(value: Any, key: str = "") -> Any:
    """Drop empty fields, and write a float quantity as text.

    Kueue drops empty lists and texts, which would then differ at every run, and its API refuses a float.
    """
    if isinstance(value, dict):
        kept = (
            value
            if key in ("nodeLabels", "matchLabels")
            else {k: v for k, v in value.items() if v not in (None, [], "")}
        )
        return {name: _without_empty(item, name) for name, item in kept.items()}
    if isinstance(value, list):
        return [*map(_without_empty, value)]
    return str(value) if key in QUANTITY_FIELDS and isinstance(value, float) else value


def _quantity_faults(value: object, path: str) -> Iterator[str]:
    try:
        if Quantity.parse(value) < ZERO:
            yield f"{path}: {shown(value)} is negative. Give an amount of zero or more."
    except InvalidInput as error:
        yield f"{path}: {error}"


def _group_faults(group: JSON, path: str) -> Iterator[str]:
    for index, flavor in enumerate(group["flavors"]):
        if [each["name"] for each in flavor["resources"]] != group["coveredResources"]:
            covered = ", ".join(group["coveredResources"])
            yield f"{path}.flavors[{index}].resources: Kueue wants those of coveredResources, in order: {covered}."


def _sharing_faults(parent_field: str) -> Callable[[JSON, str], Iterator[str]]:
    def check(manifest: JSON, path: str) -> Iterator[str]:
        has_parent, is_cohort = bool(dig(manifest, "spec", parent_field)), parent_field == "parentName"
        return sharing_faults(groups_from_json(manifest), path, has_parent=has_parent, is_cohort=is_cohort)

    return check


def _older_key(meant: str) -> Check:
    def check(_value: object, path: str) -> Iterator[str]:
        yield f"{path}: v1beta2 calls it {meant}. Rename it, or write the object's apiVersion as it was."

    return check


def _with_spec(fields: Mapping[str, Check], required: Sequence[str] = ()) -> Check:
    return record({"spec": record(fields, required=required)}, required=["spec"] if required else [])


_METADATA = {"name": object_name_faults, "labels": mapping_of(anything), "annotations": mapping_of(anything)}
_HEAD = record(
    {
        "apiVersion": one_of(KUEUE_API, *OLDER_APIS),
        "kind": one_of(*_KINDS),
        "metadata": record(_METADATA, required=["name"]),
        "spec": mapping_of(anything),
    },
    required=("apiVersion", "kind", "metadata"),
)
_AMOUNTS = dict.fromkeys(("nominalQuota", "borrowingLimit", "lendingLimit"), _quantity_faults)
_RESOURCE = record({"name": text, **_AMOUNTS}, required=("name", "nominalQuota"), closed=True)
_FLAVOR = record({"name": object_name_faults, "resources": list_of(_RESOURCE)}, required=("name", "resources"))
_GROUP = record(
    {"coveredResources": list_of(text), "flavors": list_of(_FLAVOR)}, required=("coveredResources", "flavors")
)
_QUOTAS = {"resourceGroups": list_of(then(_GROUP, _group_faults)), "fairSharing": record({"weight": weight_faults})}
_CHECK = record({"name": object_name_faults, "onFlavors": list_of(text)}, required=["name"])
_REQUIREMENT = record({"key": text, "operator": text, "values": list_of(text)}, required=("key", "operator"))
_QUEUE = {
    **_QUOTAS,
    "cohort": _older_key("cohortName"),
    "cohortName": object_name_faults,
    "preemption": preemption_faults,
    "queueingStrategy": strategy_faults,
    "namespaceSelector": record({"matchLabels": mapping_of(text), "matchExpressions": list_of(_REQUIREMENT)}),
    "admissionChecksStrategy": record({"admissionChecks": list_of(_CHECK)}),
}
_NODES = {
    "nodeLabels": mapping_of(text),
    "nodeTaints": list_of(record({"key": text}, required=("key", "effect"))),
    "tolerations": list_of(mapping_of(anything)),
    "topologyName": object_name_faults,
}
_BODY = {
    CLUSTER_QUEUE: then(_with_spec(_QUEUE), _sharing_faults("cohortName")),
    COHORT: then(_with_spec({**_QUOTAS, "parentName": object_name_faults}), _sharing_faults("parentName")),
    LOCAL_QUEUE: _with_spec({"clusterQueue": object_name_faults}, ["clusterQueue"]),
    RESOURCE_FLAVOR: _with_spec(_NODES),
    TOPOLOGY: _with_spec({"levels": list_of(record({"nodeLabel": text}, required=["nodeLabel"]))}, ["levels"]),
    ADMISSION_CHECK: _with_spec({"controllerName": text}, ["controllerName"]),
    WORKLOAD_PRIORITY_CLASS: record({"value": int32}, required=["value"]),
}
