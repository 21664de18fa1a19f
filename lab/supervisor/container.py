"""A controller Pod's container, as a local process with the Pod's arguments, volumes and service account."""

import base64
import subprocess
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path

import psutil
import urllib3
from kubernetes.utils import parse_quantity

from lab.supervisor.api import A_YEAR_IN_SECONDS, Json
from lab.supervisor.children import Child, Children
from lab.supervisor.control_plane import ControlPlane
from lab.supervisor.controller_config import LocalSettings, localize
from lab.supervisor.ports import LOOPBACK

CERTIFICATE_MOUNT = "/tmp/k8s-webhook-server/serving-certs"
CONFIG_MOUNT = "/controller_manager_config.yaml"
BINARY_ANNOTATION = "lab.gatehouse/binary"  # Stands for another image, so that a test can upgrade between two builds.
SIGNAL_EXIT_CODE_BASE = 128


class Container:
    """Starts, probes and stops the Kueue binary for one Pod. The Pod's image is not looked at."""

    _process: Child
    _settings: LocalSettings
    _output_starts: int

    def __init__(self, pod: Json, control_plane: ControlPlane, children: Children, binary: Path, folder: Path) -> None:
        """Keep the container's files in `folder`."""
        self._pod = pod
        self._spec = pod["spec"]["containers"][0]
        self._namespace = pod["metadata"]["namespace"]
        self._api = control_plane.api
        self._credentials = control_plane.credentials
        self._children = children
        self._binary = Path(pod["metadata"].get("annotations", {}).get(BINARY_ANNOTATION, binary))
        self._folder = folder
        self._certificates: Json = {}
        self.out_of_memory = False

    def start(self) -> None:
        """Start the process on fresh ports. Raises ApiError while something that the Pod refers to is missing."""
        config_map = self._read("configmaps", self._volume_at(CONFIG_MOUNT)["configMap"]["name"])
        self.refresh_certificates()
        kubeconfig = self._write_kubeconfig()

        self._settings = LocalSettings(self._namespace, self._folder / "certificates")
        config, arguments = localize(config_map[Path(CONFIG_MOUNT).name], self._spec["args"], self._settings)
        config_file = self._folder / "config.yaml"
        config_file.write_text(config)
        arguments = [argument.replace(CONFIG_MOUNT, str(config_file)) for argument in arguments]
        self.out_of_memory = False
        self._output_starts = self._children.log("kueue").stat().st_size
        self._process = self._children.start("kueue", [self._binary, *arguments], {"KUBECONFIG": str(kubeconfig)})

    def refresh_certificates(self) -> None:
        """Bring the Secret's volume up to date. Kueue writes its certificate there, then waits for the files."""
        certificates = self._read("secrets", self._volume_at(CERTIFICATE_MOUNT)["secret"]["secretName"])
        if certificates == self._certificates:
            return
        volume = self._folder / "certificates"
        volume.mkdir(parents=True, exist_ok=True)
        # Kueue takes tls.crt as the sign that all are there, so it comes last and whole.
        for name in sorted(certificates, key=lambda name: name == "tls.crt"):
            staged = self._folder / "staged"
            staged.write_bytes(base64.b64decode(certificates[name]))
            staged.replace(volume / name)
        self._certificates = certificates

    def output(self) -> bytes:
        """Return the controllers' shared log, from the moment at which this process started."""
        with self._children.log("kueue").open("rb") as log:
            log.seek(self._output_starts)
            return log.read()

    def is_running(self) -> bool:
        """Tell whether the process runs."""
        return self._process.poll() is None

    def memory_in_use(self) -> int:
        """Return the process's resident bytes. Mapped files do not count, since they can be dropped."""
        try:
            memory = psutil.Process(self._process.pid).memory_info()
        except psutil.NoSuchProcess:
            return 0
        return int(memory.rss - memory.shared)

    def enforce_memory_limit(self) -> None:
        """Kill a process that is above the Pod's limit."""
        limit = self._spec.get("resources", {}).get("limits", {}).get("memory")
        if limit and self.memory_in_use() > parse_quantity(limit):  # type: ignore[no-untyped-call]
            self.out_of_memory = True
            self._process.kill()

    def is_ready(self) -> bool:
        """Run the Pod's readiness probe. Its timeout is generous, because a lab shares its cores."""
        url = f"http://{LOOPBACK}:{self._settings.health_port}{self._spec['readinessProbe']['httpGet']['path']}"
        try:
            return urllib3.request("GET", url, retries=False, timeout=10).status == HTTPStatus.OK
        except urllib3.exceptions.HTTPError:
            return False

    def local_port(self, port: int | str) -> int | None:
        """Return the local port that stands for a container port, given by its name or its number."""
        local_ports = {"webhook-server": self._settings.webhook_port, "metrics": self._settings.metrics_port}
        names = (entry["name"] for entry in self._spec["ports"] if port in {entry["name"], entry["containerPort"]})
        return local_ports.get(next(names, ""))

    def stop(self) -> int:
        """End the process within the Pod's grace period, and return its exit code as a container runtime would."""
        self._process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(self._pod["spec"]["terminationGracePeriodSeconds"])
        self._process.kill()
        status = self._process.wait()
        return status if status >= 0 else SIGNAL_EXIT_CODE_BASE - status

    def _volume_at(self, mount_path: str) -> Json:
        name = next(mount["name"] for mount in self._spec["volumeMounts"] if mount["mountPath"] == mount_path)
        return dict(next(volume for volume in self._pod["spec"]["volumes"] if volume["name"] == name))

    def _read(self, resource: str, name: str) -> Json:
        return dict(self._api.get(f"/api/v1/namespaces/{self._namespace}/{resource}/{name}").get("data", {}))

    def _write_kubeconfig(self) -> Path:
        account = self._pod["spec"]["serviceAccountName"]
        path = f"/api/v1/namespaces/{self._namespace}/serviceaccounts/{account}/token"
        token = self._api.create(path, {"spec": {"expirationSeconds": A_YEAR_IN_SECONDS}})["status"]["token"]
        self._folder.mkdir(parents=True, exist_ok=True)
        return self._credentials.write_kubeconfig(self._folder / "kubeconfig", account, token)
