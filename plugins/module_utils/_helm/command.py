"""Run Helm against the same cluster, and as the same user, as the API client."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Literal

from .._base.errors import ClusterError, InvalidInput
from .._base.objects import JSON
from .._kube import Cluster, read_afresh
from .._kube.kubeconfig import Target
from .relay import Relay
from .releases import contents, history

# Left in the environment, these would send Helm elsewhere.
_REDIRECTING = ("HELM_KUBE", "HELM_NAMESPACE")
_SECONDS = 300


class HelmError(ClusterError):
    pass


class Helm:
    def __init__(self, cluster: Cluster, binary: str | None = None) -> None:
        found = shutil.which(os.path.expanduser(binary or "helm"))
        if found is None:
            raise InvalidInput(f"{binary or 'helm'} was not found. Install Helm 3 or 4, or set kueue_helm_binary.")
        self.binary = found
        self._cluster = cluster

    @cached_property
    def major_version(self) -> int:
        version = self.run("report its version", "version", "--template", "{{.Version}}")
        major = version.removeprefix("v").partition(".")[0]
        if major not in ("3", "4"):
            raise InvalidInput(f"{self.binary} is Helm {version}. Install Helm 3 or 4, or set kueue_helm_binary.")
        return int(major)

    def run(self, action: str, *arguments: str, seconds: float = _SECONDS) -> str:
        """Return what Helm prints. `action` completes the sentence 'Helm could not ...'."""
        read_afresh()
        with tempfile.TemporaryDirectory() as private, Relay(self._cluster).running() as relay:
            kubeconfig = Path(private, "kubeconfig")
            kubeconfig.write_text(json.dumps(relay.as_kubeconfig()))
            environment = {name: value for name, value in os.environ.items() if not name.startswith(_REDIRECTING)}
            # Helm keeps a discovery cache for each address, and the relay's is new each time.
            environment |= {"KUBECONFIG": str(kubeconfig), "KUBECACHEDIR": private, "HELM_DRIVER": "secret"}
            try:
                done = subprocess.run(
                    [self.binary, *arguments],
                    env=environment,
                    stdin=subprocess.DEVNULL,
                    capture_output=True,
                    encoding="utf-8",
                    errors="replace",
                    timeout=seconds,
                    check=False,
                )
            except subprocess.TimeoutExpired:
                raise HelmError(f"Helm could not {action} within {seconds:g} seconds.") from None
        if done.returncode:
            said = done.stderr.replace(relay.url, "")
            raise HelmError(f"Helm could not {action}: {complaint(said)}.")
        if relay.failures:
            raise HelmError(f"Helm could not {action} in full. {relay.failures[0]}")
        return done.stdout

    def upgrade(self, action: str, release: str, namespace: str, chart_ref: str, version: str, values: JSON) -> None:
        """Install or upgrade, over any edits."""
        with values_file(values) as path:
            self.run(
                action,
                *("upgrade", release, chart_ref, "--install", "--version", version, "--namespace", namespace),
                *("--create-namespace", "--reset-values", "--values", path),
                *self._take_back_fields(release, namespace),
            )

    def roll_back(self, release: str, namespace: str, revision: int) -> None:
        """Apply a stored revision again, over any edits. It needs no chart registry."""
        self.run(
            f"apply revision {revision} of release {release}",
            *("rollback", release, str(revision), "--namespace", namespace),
            *self._take_back_fields(release, namespace),
        )

    def server_side(self, release: str, namespace: str) -> Literal["true", "false"] | None:
        """The value of --server-side, a flag that only Helm 4 has.

        Once Helm 3 has patched a release from the client, Helm 4 does the same. Server-side apply can leave behind
        the fields that such a revision set and the next one drops.
        """
        if self.major_version < 4:
            return None
        revisions = history(self._cluster, release, namespace)
        return "true" if not revisions or contents(self._cluster, revisions[-1]).is_server_side else "false"

    def _take_back_fields(self, release: str, namespace: str) -> list[str]:
        """The flags that overwrite other people's edits. A patch from the client does so by itself."""
        server_side = self.server_side(release, namespace)
        return [f"--server-side={server_side}", f"--force-conflicts={server_side}"] if server_side else []


@contextmanager
def values_file(values: JSON) -> Iterator[str]:
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        json.dump(values, file)
        file.flush()
        yield file.name


def complaint(stderr: str) -> str:
    """Helm's error on one line, without the warnings before it."""
    return " ".join(stderr.split("Error: ", 1)[-1].split()).rstrip(".")[:800]


def ambient_environment(target: Target) -> dict[str, str] | None:
    """The environment variables, none of them secret, that point kubernetes.core.helm at the target's kubeconfig files.

    None if those files do not say it all. That module has no way to take a proxy or a client certificate, and it lays
    a token over whichever kubeconfig is current, so Helm then has to run through the relay.
    """
    if not target.files:
        return None
    # The module's own kubeconfig option takes one file and copies it, which breaks path lists and relative paths.
    cleared = {name: "" for name in os.environ if name.startswith((*_REDIRECTING, "K8S_AUTH_KUBECONFIG"))}
    files = os.pathsep.join(target.files)
    return cleared | {"HELM_DRIVER": "secret", "HELM_KUBECONTEXT": target.context, "KUBECONFIG": files}
