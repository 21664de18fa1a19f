"""What a diff or a plan may show of Kueue's release. Free-form values can hold anything, such as a password."""

from __future__ import annotations

from contextlib import suppress

from .._base.libraries import yaml
from .._base.objects import JSON, dig
from .._base.private import private_except
from .._inventory.controller.spec import BASE_CONFIG, MARK

# The values that the collection sets, from variables of their own.
_PUBLIC_VALUES = (
    (MARK,),
    *(("controllerManager", key) for key in ("featureGates", "nodeSelector", "podDisruptionBudget", "replicas")),
    *(("controllerManager", key) for key in ("strategy", "tolerations")),
    *(("controllerManager", "manager", key) for key in ("priorityClassName", "resources")),
    ("controllerManager", "manager", "image", "repository"),
)
_PUBLIC_CONFIG = (*((key,) for key in BASE_CONFIG), ("integrations", "frameworks"), ("managedJobsNamespaceSelector",))


def shown_release(chart_version: str, values: JSON) -> JSON:
    """The release with its configuration parsed, so that a change names the key that changes."""
    config = dig(values, "managerConfig", "controllerManagerConfigYaml", default="")
    with suppress(yaml().YAMLError):
        config = yaml().safe_load(str(config))
    others = {key: value for key, value in values.items() if key != "managerConfig"}
    return {
        "chart_version": chart_version,
        "values": private_except(others, _PUBLIC_VALUES),
        "config": shown_config(config),
    }


def shown_config(config: object) -> object:
    return private_except(config, _PUBLIC_CONFIG)
