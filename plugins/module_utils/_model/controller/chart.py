"""What Kueue's chart calls its objects."""

from __future__ import annotations

RELEASE = "kueue"
DEPLOYMENT_NAME = "kueue-controller-manager"
CONFIG_MAP_NAME = "kueue-manager-config"
CONFIG_KEY = "controller_manager_config.yaml"
CERTIFICATE_SECRET = "kueue-webhook-server-cert"
MUTATING_WEBHOOKS_NAME = "kueue-mutating-webhook-configuration"
VALIDATING_WEBHOOKS_NAME = "kueue-validating-webhook-configuration"
