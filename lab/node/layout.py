"""The node's names and addresses. They exist only inside its namespaces."""

from pathlib import Path

NAME = "node-1"
SERVICE_RANGE = "10.96.0.0/16"
# That of the Service `kubernetes`. The node has it too, so Pods reach the API server without kube-proxy.
ADDRESS = "10.96.0.1"
API_PORT = 443
CONFIGURATION = Path("/run/lab/configuration")
