"""Read the kueue_* variables as people type them: in YAML, in INI, or as strings after -e."""

from __future__ import annotations

import difflib
import json
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from ansible.errors import AnsibleError
from ansible.module_utils.common import validation

from ..module_utils._base.checks import did_you_mean, nearest, shown
from ..module_utils._base.documents import parse_documents
from ..module_utils._base.errors import InvalidInput
from ..module_utils._base.objects import JSON
from ..module_utils._inventory.settings import PREFIX

# For each type of an argument spec: Ansible's check, what may be given to it, and what a message asks for. Left alone,
# Ansible would take `no` for the string 'False', and expand a path that is meant for a bastion.
_TYPES: dict[str, tuple[Any, tuple[type, ...], str]] = {
    "bool": (validation.check_type_bool, (bool, str, int), "true or false"),
    "int": (validation.check_type_int, (str, int), "a whole number"),
    "str": (validation.check_type_str, (str, int, float), "a string"),
    "path": (validation.check_type_str, (str, int, float), "a path"),
    "list": (validation.check_type_list, (list, str, int, float), "a list"),
    "dict": (validation.check_type_dict, (dict,), "a mapping"),
}
# Ansible would spend minutes on writing out 1e999999999.
_LARGEST = 10**18
# Below this likeness to every real name, a variable is not a misspelling.
_SIMILAR = 0.5


def evaluated(templar: Any, name: str) -> Any:
    """The variable's value as plain data: no tags, no lazy containers, no dates."""
    try:
        value = templar.template(templar.available_variables[name])
    except AnsibleError as error:
        raise InvalidInput(f"{name} cannot be evaluated: {error.message}") from None
    return json.loads(json.dumps(value, default=str))


def typed(name: str, value: object, spec: JSON) -> Any:
    """The value as the type that its argument spec declares. An empty value means the default."""
    kind = spec["type"]
    if value is None or (value == "" and kind != "str"):
        return spec.get("default")
    if kind == "raw":
        return value
    wanted = _TYPES[kind][2] + {"str": " of strings", "dict": " of mappings"}.get(spec.get("elements", ""), "")
    try:
        # `-e name=[...]` gives a string.
        is_document = kind in ("list", "dict") and isinstance(value, str) and value.lstrip().startswith(("[", "{"))
        result = _converted(parse_documents(str(value), name)[0] if is_document else value, kind)
        if kind == "list":
            result = [_converted(element, spec["elements"]) for element in result]
    except InvalidInput as error:
        raise InvalidInput(f"{error} Give {wanted}.") from None
    except (TypeError, ValueError):
        raise InvalidInput(f"{name} is {shown(value)}. Give {wanted}.") from None
    for each in result if spec["type"] == "list" else [result]:
        if each not in spec.get("choices", [each]):
            advice = did_you_mean(each, spec["choices"], f"Use one of {', '.join(spec['choices'])}.")
            raise InvalidInput(f"{name} is {shown(value)}. {advice}")
    return result


def _converted(value: object, kind: str) -> Any:
    check, accepted, _wording = _TYPES[kind]
    if type(value) not in accepted or (kind == "int" and abs(float(str(value))) > _LARGEST):
        raise TypeError(kind)
    result = check(value)
    return result.strip() if isinstance(result, str) else result


def unknown_variables(given: Iterable[str], known: Collection[str], relevant: Collection[str]) -> Iterator[str]:
    """A fault for each name that looks like ours and is not, if the real name nearest to it is a relevant one."""
    for name in sorted(set(given) - set(known)):
        plain = name.lower().replace("-", "_")
        head, _underscore, tail = plain.partition("_")
        if plain.startswith(PREFIX):
            likeness, meant = max((_likeness(tail, real.removeprefix(PREFIX)), real) for real in known)
        elif PREFIX + tail in known and nearest(head, ["kueue"]) and head != "queue":
            likeness, meant = 1, PREFIX + tail
        else:
            continue
        if meant in relevant:
            advice = (
                f"Did you mean {meant}?" if likeness >= _SIMILAR else f"Rename it: the prefix {PREFIX} is reserved."
            )
            yield f"{name} is not a variable of gatehouse.kueue. {advice}"


def _likeness(one: str, other: str) -> float:
    return difflib.SequenceMatcher(None, one, other).ratio()
