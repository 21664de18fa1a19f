"""One admission check, as an operator writes it."""

from __future__ import annotations

from collections.abc import Iterator

from ..._base.amounts import likely_resource
from ..._base.checks import at_most, count, list_of, mapping_of, object_name_faults, record, shown, text, then
from ..._base.names import name_faults
from ..._base.objects import JSON, dig
from ..._kueue.cluster_queue import PROVISIONING_CONTROLLER, AdmissionCheck
from ..._records.names import LONGEST_SUFFIX, RESTART_CHECK

_DEFAULT_CLASS = "best-effort-atomic-scale-up.autoscaling.x-k8s.io"
# Each with Kueue's name for it, and Kueue's default.
_RETRY = {
    "count": ("backoffLimitCount", 3),
    "base_seconds": ("backoffBaseSeconds", 60),
    "max_seconds": ("backoffMaxSeconds", 1800),
}
_LARGEST_INT32 = 2**31 - 1


def read_check(raw: JSON) -> AdmissionCheck:
    """Read an admission check from input that has passed `check_faults`."""
    provisioning = raw.get("provisioning")
    return AdmissionCheck(
        name=raw["name"],
        flavors=tuple(dict.fromkeys(raw.get("flavors") or ())),
        controller=None if provisioning is None else PROVISIONING_CONTROLLER,
        provisioning=None if provisioning is None else _provisioning(provisioning),
    )


def provisioning_entry(spec: JSON) -> JSON:
    """The `provisioning` that declares a ProvisioningRequestConfig with this spec."""
    return {
        "class_name": spec["provisioningClassName"],
        "managed_resources": spec.get("managedResources"),
        "parameters": spec.get("parameters"),
        "retry": {key: dig(spec, "retryStrategy", name) for key, (name, _default) in _RETRY.items()},
    }


def _provisioning(raw: JSON) -> JSON:
    return {
        "provisioningClassName": raw.get("class_name") or _DEFAULT_CLASS,
        "managedResources": sorted(set(raw.get("managed_resources") or ())) or None,
        "parameters": dict(raw.get("parameters") or {}) or None,
        "retryStrategy": {_RETRY[key][0]: number for key, number in _retry(raw.get("retry")).items()},
    }


def _retry(raw: JSON | None) -> dict[str, int]:
    return {key: int(dig(raw, key, default=default)) for key, (_name, default) in _RETRY.items()}


def _retry_faults(raw: JSON, path: str) -> Iterator[str]:
    retry = _retry(raw)
    for key, number in retry.items():
        if number > _LARGEST_INT32:
            yield f"{path}.{key}: {number} is more than Kueue can count. Give a smaller number."
    if retry["base_seconds"] > retry["max_seconds"]:
        yield f"{path}: base_seconds, {retry['base_seconds']}, is above max_seconds, {retry['max_seconds']}. Set both."


def _resource_faults(name: object, path: str) -> Iterator[str]:
    if (meant := likely_resource(name, as_quota=True)) is None or meant != name:
        yield f"{path}: {shown(name)} is not a resource name. Did you mean {meant or 'nvidia.com/gpu'}?"


def _parameter_faults(value: object, path: str) -> Iterator[str]:
    yield from text(value, path)
    if isinstance(value, str) and len(value) > 255:
        yield f"{path}: found {len(value)} characters. Kueue takes at most 255."


def _own_name_faults(raw: JSON, path: str) -> Iterator[str]:
    if raw.get("provisioning") is None:
        return
    yield from name_faults(f"{path}.name", raw["name"], LONGEST_SUFFIX)
    if raw["name"] == RESTART_CHECK:
        yield f"{path}.name: {RESTART_CHECK} is the check that gated_jobs adds. Choose another name."


_PROVISIONING = record(
    {
        "class_name": object_name_faults,
        "managed_resources": then(list_of(_resource_faults), at_most(100)),
        "retry": then(record(dict.fromkeys(_RETRY, count), closed=True), _retry_faults),
        "parameters": then(mapping_of(_parameter_faults), at_most(100)),
    },
    closed=True,
)
_FIELDS = {"name": object_name_faults, "flavors": list_of(text), "provisioning": _PROVISIONING}
check_faults = then(record(_FIELDS, required=("name",), closed=True), _own_name_faults)
