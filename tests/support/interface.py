"""Read the collection's public interface, and compare it with a released one.

Each comparison yields one sentence for each thing that would break a user of the release. Additions break nobody.
"""

import importlib
import re

import yaml

from .ansible import CHECKOUT

_PLUGINS = "ansible_collections.gatehouse.kueue.plugins"
_OPTION_KEYS = ("type", "elements", "required", "default", "choices", "aliases")


def current_interface():
    """This checkout's interface, in the form of tests/released/interface.yaml, with its private parts too."""
    specs = {path.parents[1].name: _read(path)["argument_specs"] for path in _files("roles/*/meta/argument_specs.yml")}
    findings = re.findall(r"`(\w+)`", (CHECKOUT / "docs" / "findings.md").read_text())
    return {
        "playbooks": [path.stem for path in _files("playbooks/*.yml")],
        "published": _published_names(),
        "action_groups": _read(CHECKOUT / "meta" / "runtime.yml")["action_groups"],
        "causes": findings,
        "doctor_codes": findings,
        "roles": {role: _entry_points(role, spec) for role, spec in specs.items()},
        "variables": _variables(specs),
        "modules": {path.stem: _module(path.stem) for path in _files("plugins/modules/*[a-z].py")},
    }


def interface_breaks(released, current):
    for part in ("playbooks", "published", "action_groups", "causes", "doctor_codes", "roles"):
        yield from _lost_names(part, released[part], current[part])
    yield from _option_breaks("variables", released["variables"], current["variables"])
    for name, module in released["modules"].items():
        if now := current["modules"].get(name):
            yield from _option_breaks(f"modules.{name}.options", module["options"], now["options"])
            yield from _return_breaks(f"modules.{name}.returns", module["returns"], now["returns"])
        else:
            yield f"modules.{name} is gone"


def _lost_names(place, released, current):
    for name in released:
        if name not in current:
            yield f"{place}.{name} is gone"
        elif isinstance(released, dict):
            yield from _lost_names(f"{place}.{name}", released[name], current[name])


def _option_breaks(place, released, current):
    """An option may take a new name, if the old one stays as its alias."""
    by_any_name = {name: option for key, option in current.items() for name in (key, *option.get("aliases", ()))}
    for name, option in released.items():
        if name in by_any_name:
            yield from _changes(f"{place}.{name}", option, by_any_name[name])
            aliases = [alias for alias in option.get("aliases", ()) if by_any_name.get(alias) is not by_any_name[name]]
            yield from (f"{place}.{name}.aliases.{alias} is gone" for alias in aliases)
        else:
            yield f"{place}.{name} is gone"
    for name, option in current.items():
        if option.get("required") and not released.keys() & {name, *option.get("aliases", ())}:
            yield f"{place}.{name} is new and required"


def _changes(place, released, current):
    yield from _differences(place, released, current, "type", "elements", "default")
    if current.get("required") and not released.get("required"):
        yield f"{place} is now required"
    if "choices" in current and "choices" not in released:
        yield f"{place} now takes only {current['choices']}"
    elif "choices" in current:
        yield from _lost_names(f"{place}.choices", released["choices"], current["choices"])
    if "options" in released:
        yield from _option_breaks(place, released["options"], current.get("options", {}))


def _return_breaks(place, released, current):
    for name, value in released.items():
        if now := current.get(name):
            yield from _differences(f"{place}.{name}", value, now, "type", "elements")
            yield from _lost_names(f"{place}.{name}", value.get("names", ()), _all_names(now))
            yield from _return_breaks(f"{place}.{name}", value.get("contains", {}), now.get("contains", {}))
        else:
            yield f"{place}.{name} is gone"


def _differences(place, released, current, *keys):
    for key in keys:
        before, now = released.get(key), current.get(key)
        # In Python, 0 equals False.
        if (type(before), before) != (type(now), now):
            yield f"{place}.{key} is {now!r}, and was {before!r}"


def _all_names(returned):
    """A key that a description named may move into `contains`."""
    inner = returned.get("contains", {})
    return {*returned.get("names", ()), *inner}.union(*map(_all_names, inner.values()))


def _files(pattern):
    return sorted(CHECKOUT.glob(pattern))


def _read(path):
    return yaml.safe_load(path.read_text())


def _entry_points(role, specs):
    tasks = CHECKOUT / "roles" / role / "tasks"
    return {name: [*spec.get("options", {})] for name, spec in specs.items() if (tasks / f"{name}.yml").exists()}


def _variables(specs):
    """The default is the one that a run gets. That of an argument spec only documents it."""
    defaults = {name: value for path in _files("roles/*/defaults/**/*.yml") for name, value in _read(path).items()}
    return {
        name: _option(option) | {"default": defaults.get(name)}
        for entry_points in specs.values()
        for spec in entry_points.values()
        for name, option in spec.get("options", {}).items()
    }


def _published_names():
    """What the roles give to set_stats. A name that ends in a variable is read with each value that a task sets."""
    tasks = "".join(path.read_text() for path in _files("roles/*/tasks/**/*.yml"))
    names = set(re.findall(r"^\s+(gatehouse_\w+):", tasks, re.MULTILINE))
    for variable in re.findall(r"'gatehouse_' ~ (\w+)", tasks):
        names |= {f"gatehouse_{value}" for value in re.findall(rf"{variable}: (\w+)", tasks)}
    return sorted(names)


def _module(name):
    module = importlib.import_module(f"{_PLUGINS}.modules.{name}")
    options = _documented_options(module.DOCUMENTATION) | getattr(module, "OPTIONS", {})
    return {
        "options": {key: _option(option) for key, option in options.items()},
        "returns": _returns(yaml.safe_load(module.RETURN)),
    }


def _documented_options(documentation):
    document = yaml.safe_load(documentation)
    options = document.get("options", {})
    for reference in document.get("extends_documentation_fragment", []):
        file, _, part = reference.removeprefix("gatehouse.kueue.").partition(".")
        fragments = importlib.import_module(f"{_PLUGINS}.doc_fragments.{file}").ModuleDocFragment
        options = _documented_options(getattr(fragments, part.upper() or "DOCUMENTATION")) | options
    return options


def _option(spec):
    option = {key: spec[key] for key in _OPTION_KEYS if key in spec}
    if inner := spec.get("options") or spec.get("suboptions"):
        option["options"] = {name: _option(each) for name, each in inner.items()}
    return option


def _returns(documented):
    """`names` are the keys and values that a description marks with C() or V()."""
    returns = {}
    for key, spec in documented.items():
        names = [*dict.fromkeys(re.findall(r"\b[CV]\((\w+)\)", str(spec["description"])))]
        details = {"elements": spec.get("elements"), "names": names, "contains": _returns(spec.get("contains", {}))}
        returns[key] = {"type": spec["type"]} | {name: value for name, value in details.items() if value}
    return returns
