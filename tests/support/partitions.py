"""What the tests of further partitions share."""

import json
from datetime import UTC, datetime

from .kubectl import eventually


def has_concurrent_admission(lab):
    return lab.kueue_minor >= 18


def provision(lab, in_namespace, word=""):
    """Answer the namespace's one ProvisioningRequest with that word in its name, as an autoscaler would."""
    (name,) = eventually(
        lambda: [each for each in lab.kubectl.names("provisioningrequests", in_namespace) if word in each]
    )
    done = {"type": "Provisioned", "status": "True", "reason": "Provisioned", "message": ""}
    patch = {"status": {"conditions": [done | {"lastTransitionTime": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"}]}}
    target = ("provisioningrequest", name, "--namespace", in_namespace, "--subresource=status")
    lab.kubectl("patch", *target, "--type=merge", "-p", json.dumps(patch))
