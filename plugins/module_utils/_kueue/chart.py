"""What Kueue's chart calls its objects."""

from __future__ import annotations

from .._base.objects import JSON
from .._base.resources import CLUSTER_ROLE, CLUSTER_ROLE_BINDING, CRD, MUTATING_WEBHOOKS, VALIDATING_WEBHOOKS
from .labels import KUEUE_GROUP

RELEASE = "kueue"
DEPLOYMENT_NAME = "kueue-controller-manager"
CONFIG_MAP_NAME = "kueue-manager-config"
CONFIG_KEY = "controller_manager_config.yaml"
CERTIFICATE_SECRET = "kueue-webhook-server-cert"
MUTATING_WEBHOOKS_NAME = "kueue-mutating-webhook-configuration"
VALIDATING_WEBHOOKS_NAME = "kueue-validating-webhook-configuration"
VISIBILITY_GROUP = f"visibility.{KUEUE_GROUP}"
VISIBILITY_PORT = 8082


WEBHOOK_CONFIGURATIONS = ((MUTATING_WEBHOOKS, MUTATING_WEBHOOKS_NAME), (VALIDATING_WEBHOOKS, VALIDATING_WEBHOOKS_NAME))
CLUSTER_WIDE_KINDS = (CRD, CLUSTER_ROLE, CLUSTER_ROLE_BINDING, MUTATING_WEBHOOKS, VALIDATING_WEBHOOKS)


def is_for_work(hook: JSON) -> bool:
    """Whether a webhook is for jobs and Pods. The others are for Kueue's own kinds."""
    return not any(KUEUE_GROUP in rule["apiGroups"] for rule in hook.get("rules", []))
