"""Read the controller's memory where `kubectl top` does.

Kueue's own metrics want a token, and the API server's proxy strips it.
"""

from __future__ import annotations

from ..._base.errors import ClusterError
from ..._base.resources import Resource
from ..._kube import Cluster, NotFound, NotServed, Request
from ..._live.controller.status import Controller
from .rules.memory import usage_of

_POD_METRICS = Resource("metrics.k8s.io/v1beta1", "PodMetrics", "pods", namespaced=True)


def read_memory(cluster: Cluster, controller: Controller) -> int:
    """The bytes in use by the largest of the controller's Pods. Without a reading it raises, and says why."""
    sizes = [_of_pod(cluster, pod.name, controller.namespace) for pod in controller.pods]
    if not any(sizes):
        raise ClusterError("The cluster's metrics server has no reading of the controller's Pod.")
    return max(filter(None, sizes))


def _of_pod(cluster: Cluster, name: str, namespace: str) -> int | None:
    # One attempt: the next reading is only moments away.
    request = Request("GET", _POD_METRICS.path(name, namespace), f"read the metrics of Pod {name}", attempts=1)
    try:
        return usage_of(cluster.send(request))
    except NotFound:
        return None
    except NotServed:
        raise ClusterError(f"This cluster does not serve {_POD_METRICS.group}. Install metrics-server.") from None
