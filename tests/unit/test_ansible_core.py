"""plugin_utils/_ansible_core.py lists every private part of ansible-core that the collection uses."""

import ast
import re

from ansible_collections.gatehouse.kueue.plugins.plugin_utils import _ansible_core

from tests.support.ansible import CHECKOUT

_FOLDERS = ("action", "callback", "filter", "lookup", "modules", "plugin_utils", "module_utils/_boundary")
# Plugins assign these, so they would pass for their own.
_ASSIGNED_FOR_ANSIBLE = {"_supports_async", "_requires_connection", "_display", "_play"}
_OF_NAMED_TUPLES = {"_asdict", "_fields", "_replace"}
_NODES = [
    node
    for folder in _FOLDERS
    for path in (CHECKOUT / "plugins" / folder).glob("*.py")
    for node in ast.walk(ast.parse(path.read_text()))
]


def defined_names():
    for node in _NODES:
        if isinstance(node, ast.FunctionDef):
            yield node.name
        elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            yield node.attr
        elif isinstance(node, ast.Name) and node.id in _ASSIGNED_FOR_ANSIBLE:
            yield node.id


def private_parts_in_use():
    defined = set(defined_names())
    yield from defined & _ASSIGNED_FOR_ANSIBLE
    for node in _NODES:
        if isinstance(node, ast.Attribute) and re.match("_[a-z]", node.attr):
            is_our_own = node.attr in defined and ast.unparse(node.value) == "self"
            if not is_our_own:
                yield node.attr
        elif isinstance(node, ast.Constant) and re.fullmatch(r"_ansible_\w+", str(node.value)):
            yield node.value
        elif isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                path = f"{getattr(node, 'module', '')}.{alias.name}".lstrip(".")
                if path.startswith("ansible.") and "._" in path:
                    yield path


def test_the_private_parts_of_ansible_core_that_are_used_are_those_listed():
    assert set(private_parts_in_use()) - _OF_NAMED_TUPLES == set(re.findall(r"`(_\w+)`", _ansible_core.__doc__))
