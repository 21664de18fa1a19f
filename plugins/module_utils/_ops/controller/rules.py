"""How the installed Kueue charges for work."""

from __future__ import annotations

from ..._errors import Refused
from ..._json import JSON
from ..._kube.cluster import Cluster
from ..._kube.resources import (
    CONFIG_MAP,
)
from ..._model.controller.chart import CONFIG_KEY, CONFIG_MAP_NAME
from ..._model.pods.charge import KueueRules
from ..._model.records import InstalledController
from .status import read_config


def read_kueue_rules(cluster: Cluster, controller: InstalledController) -> KueueRules:
    """How the installed Kueue counts, going by its version and its configuration."""
    return KueueRules.of(controller.version, read_kueue_configuration(cluster, controller))


def read_kueue_configuration(cluster: Cluster, controller: InstalledController) -> JSON:
    where = CONFIG_MAP.describe(CONFIG_MAP_NAME, controller.namespace)
    configuration = read_config(cluster, controller.namespace)
    if not isinstance(configuration, dict):
        raise Refused(
            f"{where} is missing or holds no valid {CONFIG_KEY}, so what Kueue charges is unknown. "
            "Run gatehouse.kueue.rollout for the cluster's owner to restore it."
        )
    return configuration
