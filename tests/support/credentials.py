"""One service account's credentials, in each form that people give them."""

import json
import secrets
import sys

import yaml

_PLUGIN = """
import json, os
status = {"token": os.environ["SESSION_KEY"]}
print(json.dumps({"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": status}))
"""


class Credentials:
    """The context is named `staging`, like the deployment, so that masking too much would show in the results."""

    def __init__(self, cluster, folder):
        kubectl = cluster.kubectl
        kubectl("create", "serviceaccount", "robot")
        kubectl(
            "create", "clusterrolebinding", "robot", "--clusterrole=cluster-admin", "--serviceaccount=default:robot"
        )
        self.token = kubectl.token("robot")
        self.expired_token = secrets.token_hex()
        self.cluster = cluster.kubeconfig_with()["clusters"][0]["cluster"]
        self._bystander = {"token": secrets.token_hex(), "client-key-data": secrets.token_hex()}
        self._folder = folder
        (folder / "plugin.py").write_text(_PLUGIN)

    def with_token(self, token=None):
        return self._kubeconfig({"token": token or self.token})

    def with_plugin(self, token=None):
        """As for EKS: a program makes the token, from a key in the environment that the kubeconfig gives it."""
        plugin = {
            "apiVersion": "client.authentication.k8s.io/v1",
            "interactiveMode": "Never",
            "command": sys.executable,
            "args": [str(self._folder / "plugin.py")],
            "env": [{"name": "SESSION_KEY", "value": token or self.token}],
        }
        return self._kubeconfig({"exec": plugin})

    def written(self, name, kubeconfig):
        (self._folder / name).write_text(yaml.safe_dump(kubeconfig))
        return str(self._folder / name)

    def split(self, kubeconfig):
        """The paths of two files, of which neither is enough."""
        users = {"apiVersion": "v1", "kind": "Config", "users": kubeconfig["users"]}
        return [self.written("clusters", kubeconfig | {"users": []}), self.written("users", users)]

    def leaked_in(self, output):
        """The lines that hold either end of a secret. Ansible shortens long values."""
        secret = [self.token, self.expired_token, self.cluster["certificate-authority-data"], *self._bystander.values()]
        pieces = {piece for value in secret for piece in (value[:24], value[-24:])}
        return [line for line in output.splitlines() if any(piece in line for piece in pieces)]

    def _kubeconfig(self, user):
        kubeconfig = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "staging",
            "contexts": [{"name": "staging", "context": {"cluster": "lab", "user": "robot"}}],
            "clusters": [{"name": "lab", "cluster": self.cluster}],
            "users": [{"name": "robot", "user": user}, {"name": "bystander", "user": self._bystander}],
        }
        return json.loads(json.dumps(kubeconfig))
