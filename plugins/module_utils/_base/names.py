"""The labels that all objects share, and Kubernetes' rules for names."""

from __future__ import annotations

import hashlib
import re

from .objects import JSON, labels_of

APP_NAME_LABEL = "app.kubernetes.io/name"
COMPONENT_LABEL = "app.kubernetes.io/component"
MANAGED_BY_LABEL = "app.kubernetes.io/managed-by"
MANAGER = "gatehouse.kueue"
HOSTNAME_LABEL = "kubernetes.io/hostname"
LAST_APPLIED_ANNOTATION = "kubectl.kubernetes.io/last-applied-configuration"
LONGEST_LABEL = 63
_DNS_LABEL = re.compile(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?")
_LABEL_VALUE = re.compile(r"[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?")


def shortened(name: str, length: int) -> str:
    """Cut a name to length, ending it in a digest so that long names stay distinct."""
    if len(name) <= length:
        return name
    return f"{name[: length - 13]}-{hashlib.sha256(name.encode()).hexdigest()[:12]}"


def as_dns_label(text: str) -> str:
    return re.sub(r"[^a-z0-9-]", "-", text.lower()).strip("-")


def as_label_value(value: object) -> str:
    """The text of a label's value, which YAML may have read as a boolean or a number."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def is_dns_name(value: str) -> bool:
    return len(value) <= 253 and all(_DNS_LABEL.fullmatch(part) for part in value.split("."))


def name_faults(variable: str, value: object, longest: int = LONGEST_LABEL) -> list[str]:
    """Why the value cannot name a namespace, if it cannot."""
    if isinstance(value, str) and len(value) <= longest and _DNS_LABEL.fullmatch(value):
        return []
    suggestion = as_dns_label(value)[:longest].strip("-") if isinstance(value, str) else ""
    example = f", such as {suggestion!r}" if suggestion else ""
    return [f"{variable} is {value!r}. Use up to {longest} lower-case letters, digits and inner hyphens{example}."]


def ours() -> JSON:
    """The metadata that marks an object as this collection's."""
    return {"labels": {MANAGED_BY_LABEL: MANAGER}}


def is_ours(obj: JSON) -> bool:
    return labels_of(obj).get(MANAGED_BY_LABEL) == MANAGER


def is_label_value(value: str) -> bool:
    return len(value) <= LONGEST_LABEL and bool(_LABEL_VALUE.fullmatch(value))


def is_label_key(key: str) -> bool:
    domain, slash, word = key.rpartition("/")
    return is_label_value(word) and (not slash or is_dns_name(domain))
