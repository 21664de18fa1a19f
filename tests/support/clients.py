"""kubectl and the collection's client, side by side with the same kubeconfig and environment."""

import base64
import json
import os
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from lab.setup import conda, python
from lab.setup.collections import collections_path
from lab.setup.versions import NEWEST, OLDEST

from .proxies import require_own_names, resolving

# Every client resolves this name to loopback.
DIRECT = "api.lab.test"
_DRIVER = Path(__file__).with_name("client_driver.py")
_MOUNT_RUN = 'mount --bind "$0" /var/run && exec "$@"'


class Clients:
    """The collection's client runs on the oldest and on the newest versions of Python and of its packages."""

    def __init__(self, folder, prefix, drivers):
        self._folder, self._prefix, self._drivers = folder, prefix, drivers
        self.kubeconfig = folder / "kubeconfig"

    def use(self, cluster, user):
        self.kubeconfig.write_text(
            json.dumps(
                {
                    "current-context": "it",
                    "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
                    "clusters": [{"name": "it", "cluster": cluster}],
                    "users": [{"name": "it", "user": user}],
                }
            )
        )
        return self

    @contextmanager
    def in_a_pod(self, cluster, token):
        """Give the clients a service account of that cluster. Yields the Pod's variables."""
        require_own_names()
        account = self._folder / "run/secrets/kubernetes.io/serviceaccount"
        account.mkdir(parents=True, exist_ok=True)
        (account / "ca.crt").write_bytes(base64.b64decode(cluster["certificate-authority-data"]))
        (account / "token").write_text(token)
        server = urlsplit(cluster["server"])
        try:
            yield {"KUBERNETES_SERVICE_HOST": server.hostname, "KUBERNETES_SERVICE_PORT": str(server.port)}
        finally:
            (account / "token").unlink()

    def run(self, *command, env=None, stdin=subprocess.DEVNULL):
        """Run a command with the clients' names, files and environment."""
        command = [*self._prefix, *command]
        return subprocess.run(command, env=self._environment(env), stdin=stdin, capture_output=True, text=True)

    def kubectl(self, *arguments, **options):
        return self.run(conda.kubectl() / "kubectl", *arguments, **options)

    def errors(self, env=None, **options):
        """The message of each of the collection's clients, or None if it read kube-system."""
        for driver in self._drivers:
            print(json.dumps([options, self._environment(env)]), file=driver.stdin, flush=True)
        return [json.loads(driver.stdout.readline()) for driver in self._drivers]

    def all_connect(self, env=None):
        judge = self._judge(env)
        assert judge.returncode == 0, judge.stderr
        assert self.errors(env) == [None, None]

    def all_fail(self, *words, env=None):
        """kubectl fails too. Returns the collection's messages, each of which has all the words."""
        assert self._judge(env).returncode != 0
        errors = self.errors(env)
        assert all(word in (error or "") for word in words for error in errors), errors
        return errors

    def _judge(self, env):
        return self.kubectl("get", "--raw", "/api/v1/namespaces/kube-system", env=env)

    def _environment(self, env):
        return {"HOME": str(self._folder), "PATH": os.defpath, "KUBECONFIG": str(self.kubeconfig)} | (env or {})


@contextmanager
def clients_side_by_side(folder):
    prefix = resolving(folder, DIRECT)
    if prefix:
        # In their own mount namespace, the clients find a Pod's service account there.
        (folder / "run").mkdir()
        prefix += ["sh", "-c", _MOUNT_RUN, folder / "run"]
    env = {"PATH": os.defpath, "PYTHONPATH": str(collections_path()), "TMPDIR": str(folder)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with ExitStack() as running:
        commands = [[*prefix, python.user_environment(stack) / "python", "-P", _DRIVER] for stack in (OLDEST, NEWEST)]
        drivers = [running.enter_context(subprocess.Popen(command, env=env, **pipes)) for command in commands]
        yield Clients(folder, prefix, drivers)
