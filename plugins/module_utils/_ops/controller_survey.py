"""Find out what stands between the cluster and the wanted Kueue release, without changing anything."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from .._errors import InvalidInput, Refused
from .._helm.command import Helm, HelmError
from .._helm.releases import Contents, Revision, contents, history
from .._json import JSON, dig
from .._kube.cluster import Cluster
from .._kube.resources import CONFIG_MAP, DEPLOYMENT, WORKLOAD
from .._libraries import yaml
from .._model.controller_spec import CONFIG_KEY, CONFIG_MAP_NAME, DEPLOYMENT_NAME, MARK, RELEASE, ControllerSpec
from .._model.objects import annotations_of, name_of
from .._model.records import ClusterRecord
from .kueue_crds import read_crd
from .ownership import require_owner
from .records import read_cluster_record, read_deployment_record


def chart_values(spec: ControllerSpec) -> JSON:
    return spec.values_without_config | {
        "managerConfig": {"controllerManagerConfigYaml": yaml().safe_dump(spec.config)}
    }


@dataclass
class Survey:
    cluster: Cluster
    spec: ControllerSpec
    record: ClusterRecord
    revisions: list[Revision]

    @classmethod
    def take(cls, cluster: Cluster, spec: ControllerSpec) -> Survey:
        return cls(cluster, spec, read_cluster_record(cluster), history(cluster, RELEASE, spec.namespace))

    @property
    def latest(self) -> Revision | None:
        return self.revisions[-1] if self.revisions else None

    @cached_property
    def installed(self) -> Contents | None:
        return contents(self.cluster, self.latest) if self.latest else None

    @property
    def working(self) -> Revision | None:
        """The newest revision that was seen to work, if Helm still has it."""
        number = self.record.controller.revision if self.record.controller else None
        return next((revision for revision in self.revisions if revision.number == number), None)

    @property
    def needs_chart(self) -> bool:
        if self.latest is None or self.installed is None or self.latest.status != "deployed":
            return True
        same_version = self.installed.chart_version.removeprefix("v") == self.spec.version.text
        return not same_version or self.installed.values != chart_values(self.spec)

    @property
    def is_settled(self) -> bool:
        return not self.needs_chart and self.working == self.latest and not self.drift

    @cached_property
    def drift(self) -> dict[str, tuple[object, object]]:
        """Hand edits that Helm would not notice: each with what is live and what is wanted."""
        deployment = self.cluster.get(DEPLOYMENT, DEPLOYMENT_NAME, self.spec.namespace)
        found = {
            "replicas": (dig(deployment, "spec", "replicas"), self.spec.replicas),
            "config": (self._live_config(), self.spec.config),
        }
        return {name: pair for name, pair in found.items() if pair[0] != pair[1]}

    def require_ours(self, owner: str) -> None:
        require_owner(self.record, owner, self.spec.names)
        if read_deployment_record(self.cluster, self.spec.namespace):
            raise Refused(
                f"kueue_controller_namespace is {self.spec.namespace!r}, which holds the runner releases of the "
                "deployment of that name. A janitor would remove Kueue from it. Choose another namespace."
            )
        if self.installed and MARK not in self.installed.values:
            # A hand-made upgrade of our release loses the mark, but an earlier revision still has it.
            if not any(MARK in contents(self.cluster, revision).values for revision in self.revisions[:-1]):
                raise _someone_elses(f"the Helm release {self.spec.namespace}/{RELEASE}")
        elif self.installed is None and (crd := read_crd(self.cluster, WORKLOAD.plural)):
            raise self._elsewhere(crd)
        if self.latest and self.latest.status.startswith("uninstall"):
            raise Refused(
                f"The Helm release {self.spec.namespace}/{RELEASE} is {self.latest.status}. "
                "Finish removing it with 'helm uninstall', then run again."
            )

    def _elsewhere(self, crd: JSON) -> Refused:
        release, namespace = (annotations_of(crd).get(f"meta.helm.sh/release-{key}") for key in ("name", "namespace"))
        ours = self.record.controller
        if ours and release == RELEASE and namespace == ours.namespace != self.spec.namespace:
            return Refused(
                f"kueue_controller_namespace is {self.spec.namespace!r}, but Kueue runs in {namespace!r}. "
                "Moving it would delete its CRDs, and all queues with them. Set it back."
            )
        return _someone_elses(f"the Helm release {namespace}/{release}" if release else f"the CRD {name_of(crd)}")

    def _live_config(self) -> object:
        config_map = self.cluster.get(CONFIG_MAP, CONFIG_MAP_NAME, self.spec.namespace)
        text = dig(config_map, "data", CONFIG_KEY, default="")
        try:
            config = yaml().safe_load(text)
        except yaml().YAMLError:
            return text
        if isinstance(config, dict) and "internalCertManagement" not in self.spec.config:
            config.pop("internalCertManagement", None)  # The chart adds it.
        return config


def _someone_elses(what: str) -> Refused:
    return Refused(
        f"This cluster already has a Kueue that this collection did not install: {what}. It was left as it is. "
        "Remove it first, or set kueue_enabled to false."
    )


def require_chart(helm: Helm, spec: ControllerSpec) -> None:
    """Helm ignores --version for a folder or a file, so look at what would really be installed."""
    try:
        shown = helm.run("fetch the chart", "show", "chart", spec.chart_ref, "--version", spec.version.text, seconds=60)
    except HelmError as error:
        raise HelmError(f"{error} Check kueue_chart_ref ({spec.chart_ref}) and kueue_chart_version.") from None
    chart = yaml().safe_load(shown)
    found = f"{chart['name']} {str(chart['version']).removeprefix('v')}"
    if found != f"{RELEASE} {spec.version.text}":
        raise InvalidInput(
            f"kueue_chart_ref ({spec.chart_ref}) is the chart {found}, but kueue_chart_version is "
            f"{spec.version.text!r}. Make them agree."
        )
