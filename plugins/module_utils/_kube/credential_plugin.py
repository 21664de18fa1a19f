"""Run a kubeconfig's credential plugin, with a time limit.

The kubernetes package works out its command and environment, and does not run it. It would wait for ever, drop a
certificate that comes beside a token, and go on as an anonymous user after a failure.
"""

from __future__ import annotations

import base64
import contextlib
import json
import os
import shlex
import signal
import subprocess
import tempfile
from typing import IO

from .._base.errors import ClusterError
from .._base.libraries import kube_config
from .._base.objects import JSON, dig
from .kubeconfig import Target

_LONGEST_COMPLAINT = 600
# kubectl does not run the plugin of a user who has one of these.
_OWN_CREDENTIALS = ("token", "tokenFile", "username", "client-key", "client-key-data")
_CERTIFICATE_FIELDS = {"client-certificate-data": "clientCertificateData", "client-key-data": "clientKeyData"}
_MEND = "Log in again, or mend the plugin's entry in the kubeconfig"


def with_plugin_credentials(target: Target, authority: bytes, seconds: float) -> JSON:
    """The target's user, with the plugin's answer in the place of its entry. `authority` is the cluster's, as PEM."""
    user = dict(target.user)
    plugin = user.pop("exec", None)
    if not plugin or any(map(user.get, _OWN_CREDENTIALS)):
        return user
    try:
        status = dig(json.loads(_output(plugin, target, authority, seconds)), "status", default={})
        if status.get("token"):
            user["token"] = status["token"]
        if status.get("clientKeyData") or "token" not in user:
            user |= {key: base64.b64encode(status[name].encode()).decode() for key, name in _CERTIFICATE_FIELDS.items()}
    except (AttributeError, KeyError, TypeError, ValueError, kube_config().ConfigException):
        raise _failure(
            plugin, "its entry is incomplete, or it printed no ExecCredential with a token or a key"
        ) from None
    return user


def _output(plugin: JSON, target: Target, authority: bytes, seconds: float) -> bytes:
    if plugin.get("interactiveMode") == "Always":
        raise _failure(
            plugin,
            "its interactiveMode is Always, and an Ansible task has no terminal",
            f"Set that to IfAvailable. {_how_to_log_in(target)}",
        )
    # A file and not a pipe, since a browser that the plugin starts may keep it open.
    with tempfile.TemporaryFile() as stderr, _start(plugin, target, authority, stderr) as process:
        try:
            output, _stderr = process.communicate(timeout=seconds)
        except subprocess.TimeoutExpired:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            why = f"no answer within {seconds:g} seconds, which is kueue_request_timeout"
            raise _failure(plugin, why + _last_words(stderr), _how_to_log_in(target)) from None
        if process.returncode:
            raise _failure(plugin, f"it exited with {process.returncode}{_last_words(stderr)}")
    return output


def _start(plugin: JSON, target: Target, authority: bytes, stderr: IO[bytes]) -> subprocess.Popen[bytes]:
    provider = kube_config().ExecProvider(kube_config().ConfigNode("exec", plugin), cwd=None)
    command, *arguments = map(str, provider.args)
    spec: JSON = {"interactive": False}
    if plugin.get("provideClusterInfo"):
        spec["cluster"] = _cluster_info(target, authority)
    request = {"apiVersion": provider.api_version, "kind": "ExecCredential", "spec": spec}
    variables = {name: str(value) for name, value in provider.env.items()}
    try:
        # In a session of its own, so that it cannot wait on the terminal, and what it starts can be ended with it.
        return subprocess.Popen(
            [target.user_folder / command if os.sep in command else command, *arguments],
            env=variables | {"KUBERNETES_EXEC_INFO": json.dumps(request, default=str)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=stderr,
            start_new_session=True,
        )
    except OSError as error:
        hint = " ".join(str(plugin.get("installHint") or "").split()).rstrip(".")
        raise _failure(plugin, str(error.strerror), hint or "Install it, or mend its entry in the kubeconfig") from None


def _cluster_info(target: Target, authority: bytes) -> JSON:
    extensions = {each["name"]: each["extension"] for each in target.cluster.get("extensions") or ()}
    return target.cluster | {
        "certificate-authority-data": base64.b64encode(authority).decode(),
        "config": extensions.get("client.authentication.k8s.io/exec"),
    }


def _last_words(stderr: IO[bytes]) -> str:
    """The plugin's prompt or complaint. Its standard output is never shown, since that may hold a credential."""
    stderr.seek(0)
    said = " ".join(stderr.read().decode(errors="replace").split())[-_LONGEST_COMPLAINT:]
    return f'. It said: "{said}"' if said else ""


def _how_to_log_in(target: Target) -> str:
    command = shlex.join(["kubectl", "--context", target.context, "version"])
    return f"If it needs a login, run '{command}' in a terminal, with the same kubeconfig, and then run this again"


def _failure(plugin: JSON, why: str, advice: str = _MEND) -> ClusterError:
    return ClusterError(f"The credential plugin {dig(plugin, 'command')!r} failed: {why}. {advice}.")
