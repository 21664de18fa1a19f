"""Wait for deleted namespaces to go, and say what keeps them."""

from __future__ import annotations

from collections.abc import Iterable

from .._base.objects import JSON, condition_of, name_of, uid_of
from .._base.remedies import kubectl_command
from .._base.resources import API_SERVICE, NAMESPACE
from .._kube import Cluster, Forbidden, TimedOut, wait_until
from .._records.namespaces import why_terminating


def wait_until_gone(cluster: Cluster, namespaces: Iterable[JSON], goal: str, seconds: float) -> None:
    """Wait until the namespaces are deleted.

    A successor of the same name is not waited for. The error of a timeout has those that stay in `staying`.
    """
    staying = {name_of(each): each for each in namespaces}

    def obstacle() -> str | None:
        nonlocal staying
        live = cluster.get_many(NAMESPACE, staying)
        staying = {name: each for name, each in live.items() if uid_of(each) == uid_of(staying[name])}
        return next(map(why_terminating, staying.values()), None)

    try:
        wait_until(goal, obstacle, seconds)
    except TimedOut as error:
        raise TimedOut(" ".join([str(error), *stalling_api_services(cluster)]), staying=[*staying]) from None


def stalling_api_services(cluster: Cluster) -> list[str]:
    """A fault for each APIService that is down. While one is, Kubernetes finishes deleting no namespace."""
    try:
        services = [*cluster.list(API_SERVICE)]
    except Forbidden:
        return [f"An unavailable APIService can be the reason: see '{kubectl_command('get', 'apiservices')}'."]
    return [
        f"APIService {name_of(service)} is unavailable ({available.get('reason')}), and until it answers no namespace "
        "in the cluster finishes deleting. Restore the server behind it, and the namespaces go by themselves."
        for service in services
        if (available := condition_of(service, "Available")).get("status") == "False"
    ]
