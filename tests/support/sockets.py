"""Loopback addresses that misbehave."""

import socket
from contextlib import contextmanager


def closed_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def stalling_webhook(kubectl, group, resource, operation="CREATE"):
    """Hold writes of that resource at the API server. Yields a function that returns once one is held."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(300)
        webhook = {
            "name": "stall.example.org",
            "clientConfig": {"url": f"https://127.0.0.1:{server.getsockname()[1]}"},
            "rules": [{"apiGroups": [group], "apiVersions": ["*"], "resources": [resource], "operations": [operation]}],
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "timeoutSeconds": 30,
        }
        kind = {"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration"}
        kubectl.create(kind | {"metadata": {"name": "stall"}, "webhooks": [webhook]})
        held = []
        try:
            yield lambda: held.append(server.accept()[0])
        finally:
            for connection in held:
                connection.close()
            kubectl("delete", "validatingwebhookconfiguration", "stall")
