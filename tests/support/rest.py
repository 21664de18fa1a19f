"""The commonest things that tests ask of kubectl, as plain requests. Starting kubectl costs far more than they do."""

import base64
import ssl
from dataclasses import dataclass
from pathlib import Path

import urllib3
import yaml

from lab.supervisor.api import AGGREGATED_DISCOVERY


class AskKubectl(Exception):
    """Nothing was changed, and kubectl will know better, or say what is wrong."""


class Refusal(AssertionError):
    """The API server has turned a write down."""


@dataclass(frozen=True)
class Resource:
    api_version: str
    kind: str
    plural: str
    is_namespaced: bool

    def path(self, namespace):
        root = "apis" if "/" in self.api_version else "api"
        place = f"/namespaces/{namespace}" if namespace and self.is_namespaced else ""
        return f"/{root}/{self.api_version}{place}/{self.plural}"

    def as_shown(self, obj):
        obj["metadata"].pop("managedFields", None)
        return {"apiVersion": self.api_version, "kind": self.kind} | obj


class Rest:
    def __init__(self, kubeconfig):
        config = yaml.safe_load(Path(kubeconfig).read_text())
        cluster = config["clusters"][0]["cluster"]
        tls = ssl.create_default_context(cadata=base64.b64decode(cluster["certificate-authority-data"]).decode())
        self._headers = {"Authorization": f"Bearer {config['users'][0]['user']['token']}"}
        self._pool = urllib3.connection_from_url(cluster["server"], ssl_context=tls, maxsize=8, retries=False)
        self._resources = {}

    def get(self, kind, name, namespace):
        resource = self._resource(kind.lower())
        response = self._read(f"{resource.path(namespace)}/{name}")
        if response.status == 404 and b'"NotFound"' in response.data and f'"name":"{name}"'.encode() in response.data:
            return None
        return resource.as_shown(self._body(response))

    def items(self, kinds, namespace, selector):
        return [
            resource.as_shown(item)
            for resource in [self._resource(kind.lower()) for kind in kinds.split(",")]
            for item in self._body(self._read(resource.path(namespace), {"labelSelector": selector}))["items"]
        ]

    def create(self, obj):
        self._write("POST", f"{self._collection(obj)}?fieldManager=kubectl-create&fieldValidation=Ignore", obj)

    def dry_run(self, obj):
        return self._write("POST", f"{self._collection(obj)}?dryRun=All&fieldValidation=Strict", obj)

    def token(self, account, namespace):
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token"
        return self._write("POST", path, {})["status"]["token"]

    def delete(self, obj):
        path = f"{self._collection(obj)}/{obj['metadata']['name']}"
        response = self._send("DELETE", path, {"propagationPolicy": "Background"})
        assert response.status < 300 or response.status == 404, response.data.decode()

    def patch(self, kind, name, patch, namespace):
        path = f"{self._resource(kind.lower()).path(namespace)}/{name}?fieldManager=kubectl-patch"
        self._write("PATCH", path, patch, "application/merge-patch+json")

    def _collection(self, obj):
        return self._resource((obj["apiVersion"], obj["kind"])).path(obj["metadata"].get("namespace") or "default")

    def _write(self, *request):
        response = self._send(*request)
        if response.status >= 300:
            raise Refusal(response.data.decode())
        return response.json()

    def _send(self, method, path, body, content_type="application/json"):
        return self._pool.request(method, path, json=body, headers=self._headers | {"Content-Type": content_type})

    def _read(self, path, query=None, accept="application/json"):
        try:
            return self._pool.request("GET", path, fields=query, headers=self._headers | {"Accept": accept})
        except urllib3.exceptions.HTTPError as error:
            raise AskKubectl from error

    def _body(self, response):
        if response.status != 200:
            self._resources = {}
            raise AskKubectl
        return response.json()

    def _resource(self, name):
        """By one of kubectl's names for it, or by its API version and kind."""
        resources = self._resources
        if name not in resources:
            # Groups and versions come in order of preference, so the first to claim a name keeps it.
            resources = self._resources = dict(reversed([*self._discover()]))
        if name not in resources:
            raise AskKubectl
        return resources[name]

    def _discover(self):
        for root in ("/api", "/apis"):
            for group in self._body(self._read(root, accept=AGGREGATED_DISCOVERY))["items"]:
                group_name = group["metadata"].get("name", "")
                for version in group["versions"]:
                    api_version = f"{group_name}/{version['version']}".removeprefix("/")
                    for entry in version.get("resources", []):
                        kind = entry.get("responseKind", {}).get("kind", "")
                        resource = Resource(api_version, kind, entry["resource"], entry["scope"] == "Namespaced")
                        yield (api_version, kind), resource
                        for name in (resource.plural, kind.lower(), *entry.get("shortNames", [])):
                            yield from ((name, resource), (f"{name}.{group_name}", resource))
