"""Run Helm against the same cluster, and as the same user, as the API client."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import tempfile
from functools import cached_property
from pathlib import Path

from .._errors import ClusterError, InvalidInput
from .._kube.kubeconfig import Target

# Left in the environment, these would send Helm elsewhere.
_REDIRECTING = ("HELM_KUBE", "HELM_NAMESPACE")


class HelmError(ClusterError):
    pass


class Helm:
    def __init__(self, target: Target, binary: str | None = None) -> None:
        found = shutil.which(binary or "helm")
        if found is None:
            raise InvalidInput(f"{binary or 'helm'} was not found. Install Helm 3 or 4, or set kueue_helm_binary.")
        self.binary = found
        self._target = target

    @cached_property
    def major_version(self) -> int:
        version = self.run("report its version", "version", "--template", "{{.Version}}")
        major = version.removeprefix("v").partition(".")[0]
        if major not in ("3", "4"):
            raise InvalidInput(f"{self.binary} is Helm {version}. Install Helm 3 or 4, or set kueue_helm_binary.")
        return int(major)

    def run(self, action: str, *arguments: str, seconds: float = 300) -> str:
        """Return what Helm prints. `action` completes the sentence 'Helm could not ...'."""
        with tempfile.TemporaryDirectory() as private:
            kubeconfig = Path(private, "kubeconfig")
            kubeconfig.write_text(json.dumps(self._target.as_kubeconfig()))
            environment = {name: value for name, value in os.environ.items() if not name.startswith(_REDIRECTING)}
            try:
                done = subprocess.run(
                    [self.binary, *arguments],
                    env=environment | {"KUBECONFIG": str(kubeconfig), "HELM_DRIVER": "secret"},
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
            raise HelmError(f"Helm could not {action}: {complaint(done.stderr)}.")
        return done.stdout

    def roll_back(self, release: str, namespace: str, revision: int) -> None:
        """Apply a stored revision again, over any edits. It needs no chart registry."""
        take_back_fields = ["--force-conflicts"] if self.major_version >= 4 else []
        self.run(
            f"apply revision {revision} of release {release}",
            *("rollback", release, str(revision), "--namespace", namespace, *take_back_fields),
        )


def complaint(stderr: str) -> str:
    """Helm's error on one line, without the warnings before it."""
    return " ".join(stderr.split("Error: ", 1)[-1].split()).rstrip(".")[:800]


def ambient_environment(target: Target) -> dict[str, str]:
    """Variables, none of them secret, that point kubernetes.core.helm at the target.

    Its kubeconfig option takes one file and copies it, which breaks path lists and relative certificate paths.
    """
    environment = {"HELM_DRIVER": "secret", "HELM_KUBECONTEXT": target.context, "HELM_KUBEAPISERVER": target.server}
    if target.files:
        environment |= {"KUBECONFIG": os.pathsep.join(target.files), "K8S_AUTH_KUBECONFIG": ""}
    if target.user.get("as"):
        environment["HELM_KUBEASUSER"] = target.user["as"]
        environment["HELM_KUBEASGROUPS"] = ",".join(target.user.get("as-groups") or [])
    return environment
