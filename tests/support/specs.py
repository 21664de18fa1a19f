"""The roles' argument specs, and settings made from their defaults."""

import yaml

from .ansible import CHECKOUT

ROLES = CHECKOUT / "roles"
BUDGETS = {"runners": {"cpu": 4, "memory": "8Gi"}, "sandboxes": {"cpu": 4, "memory": "8Gi"}}

DECLARED = [
    (name, option)
    for path in sorted(ROLES.glob("*/meta/argument_specs.yml"))
    for entry_point in yaml.safe_load(path.read_text())["argument_specs"].values()
    for name, option in entry_point.get("options", {}).items()
]


def settings(**overrides):
    defaults = {name.removeprefix("kueue_"): option.get("default") for name, option in DECLARED}
    return defaults | {"deployment": "staging"} | overrides


def owner_settings(**overrides):
    return settings(**{"cluster_owner": True, "enabled": True, "production": False, "queues": BUDGETS} | overrides)
