"""The few changes that let Kueue's configuration work outside a container. Its mistakes are left as they are."""

from dataclasses import dataclass, field
from pathlib import Path

import yaml

from lab.supervisor.api import Json
from lab.supervisor.ports import LOOPBACK, reserve_port

FEATURE_GATES_FLAG = "--feature-gates="
VISIBILITY_GATE = "VisibilityOnDemand"  # That server writes to /visibility and listens on every interface.


@dataclass(frozen=True)
class LocalSettings:
    """What one run of the controller has in place of a container's own files and network."""

    namespace: str
    certificates: Path
    health_port: int = field(default_factory=reserve_port)
    metrics_port: int = field(default_factory=reserve_port)
    webhook_port: int = field(default_factory=reserve_port)


def localize(config_text: str, arguments: list[str], settings: LocalSettings) -> tuple[str, list[str]]:
    """Return the configuration and the arguments to run the controller with."""
    try:
        config = yaml.safe_load(config_text)
        config.setdefault("namespace", settings.namespace)  # In a Pod, this comes from the service account's volume.
        _listen_on_loopback(config, settings)
        _elect_quickly(config, settings)
        arguments = _turn_visibility_off(config, arguments)
    except (yaml.YAMLError, TypeError, AttributeError):
        # Kueue names the first mistake it meets. The open bracket makes sure that there is one, because it would
        # listen on every interface if it accepted this text.
        return f"{config_text}\n[", arguments
    return yaml.safe_dump(config), arguments


def _listen_on_loopback(config: Json, settings: LocalSettings) -> None:
    _section(config, "health")["healthProbeBindAddress"] = f"{LOOPBACK}:{settings.health_port}"
    _section(config, "metrics")["bindAddress"] = f"{LOOPBACK}:{settings.metrics_port}"
    _section(config, "webhook").update(host=LOOPBACK, port=settings.webhook_port, certDir=str(settings.certificates))
    if config.get("pprofBindAddress"):
        config["pprofBindAddress"] = f"{LOOPBACK}:{reserve_port()}"


def _elect_quickly(config: Json, settings: LocalSettings) -> None:
    election = _section(config, "leaderElection")
    election.setdefault("resourceNamespace", settings.namespace)
    # A leader that stops releases its lease, so only the next one's polling delays a handover. The lease itself stays
    # long: a short one would be lost on a busy machine.
    election.setdefault("retryPeriod", "1s")


def _turn_visibility_off(config: Json, arguments: list[str]) -> list[str]:
    """Set the gate where the others are, since Kueue refuses to have gates in both the flag and the file."""
    flags = [argument for argument in arguments if argument.startswith(FEATURE_GATES_FLAG)]
    if not flags:
        _section(config, "featureGates")[VISIBILITY_GATE] = False
        return arguments
    return [f"{argument},{VISIBILITY_GATE}=false" if argument in flags else argument for argument in arguments]


def _section(config: Json, name: str) -> Json:
    if config.get(name) is None:
        config[name] = {}
    section: Json = config[name]
    return section
