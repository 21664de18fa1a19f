"""The layout of one cluster's state folder."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class State:
    """The files that a cluster's supervisor and its users share."""

    root: Path

    @property
    def kubeconfig(self) -> Path:
        """The administrator's credentials."""
        return self.root / "kubeconfig"

    @property
    def env_file(self) -> Path:
        """The cluster's environment variables, for a shell to source."""
        return self.root / "env"

    @property
    def lock(self) -> Path:
        """The lock that is held while the cluster starts or stops."""
        return self.root / "lock"

    @property
    def logs(self) -> Path:
        """The logs, which stay after the cluster has stopped."""
        return self.root / "logs"

    @property
    def runtime(self) -> Path:
        """The data, keys and caches, which go when the cluster stops."""
        return self.root / "runtime"

    @property
    def processes(self) -> Path:
        """The records of the cluster's processes."""
        return self.runtime / "processes"

    @property
    def pods(self) -> Path:
        """The files of the controller's Pods, in one folder for each UID."""
        return self.runtime / "pods"

    @property
    def ready_marker(self) -> Path:
        """The file that exists while the cluster can be used."""
        return self.runtime / "ready"

    @property
    def outage_marker(self) -> Path:
        """The file that keeps the API server stopped."""
        return self.runtime / "outage"

    def log(self, name: str) -> Path:
        """Return the log of one component."""
        return self.logs / f"{name}.log"

    def log_tail(self, name: str) -> str:
        """Return the end of a component's log, for an error message."""
        return "\n".join(self.log(name).read_text(errors="replace").splitlines()[-20:])
