"""Run a kubeconfig's credential plugin, with a time limit. The kubernetes package would wait for it for ever."""

import base64
import json
import os
import signal
import subprocess

from .._base.errors import ClusterError
from .._base.objects import JSON, dig
from .kubeconfig import Target

_LONGEST_COMPLAINT = 600


def plugin_credentials(target: Target, seconds: float) -> JSON:
    """The kubeconfig user that the plugin's answer amounts to."""
    plugin = target.user["exec"]
    try:
        status = dig(json.loads(_output(plugin, target, seconds)), "status", default={})
        if "token" in status:
            return {"token": status["token"]}
        return {
            "client-certificate-data": base64.b64encode(status["clientCertificateData"].encode()).decode(),
            "client-key-data": base64.b64encode(status["clientKeyData"].encode()).decode(),
        }
    except (AttributeError, KeyError, TypeError, ValueError):
        raise _failure(
            plugin, "its entry is incomplete, or it printed no ExecCredential with a token or a key"
        ) from None


def _output(plugin: JSON, target: Target, seconds: float) -> bytes:
    spec: JSON = {"interactive": False}
    if plugin.get("provideClusterInfo"):
        extensions = {each["name"]: each["extension"] for each in target.cluster.get("extensions") or ()}
        spec["cluster"] = target.cluster | {"config": extensions.get("client.authentication.k8s.io/exec")}
    request = {"apiVersion": plugin["apiVersion"], "kind": "ExecCredential", "spec": spec}
    variables = {each["name"]: str(each["value"]) for each in plugin.get("env") or ()}
    try:
        # In a group of its own, so that what it starts can be ended with it.
        process = subprocess.Popen(
            [plugin["command"], *map(str, plugin.get("args") or ())],
            env=os.environ | variables | {"KUBERNETES_EXEC_INFO": json.dumps(request, default=str)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            process_group=0,
        )
    except OSError as error:
        raise _failure(plugin, str(error.strerror)) from None
    with process:
        try:
            output, complaint = process.communicate(timeout=seconds)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            raise _failure(plugin, f"no answer within {seconds:g} seconds, which is kueue_request_timeout") from None
    if process.returncode:
        said = complaint.decode(errors="replace").strip()[-_LONGEST_COMPLAINT:]
        raise _failure(plugin, f"it exited with {process.returncode}. {said}".rstrip(". "))
    return output


def _failure(plugin: JSON, why: str) -> ClusterError:
    return ClusterError(
        f"The credential plugin {plugin.get('command')!r} failed: {why}. "
        "Log in again, or mend the plugin's entry in the kubeconfig."
    )
