"""Compare Kueue's Helm release in the cluster with the one that the variables ask for. Nothing is changed."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

from .._base import remedies
from .._base.errors import InvalidInput, Refused, raise_refusals
from .._base.libraries import yaml
from .._base.objects import JSON, dig, helm_release_of, name_of
from .._base.quantity import Quantity
from .._base.resources import API_SERVICE, CONFIG_MAP, SECRET, WORKLOAD, Resource
from .._helm.command import Helm, HelmError
from .._helm.releases import ReleaseContents, Revision, contents, history, kinds_in
from .._inventory.controller.spec import MARK, ControllerSpec
from .._kube import Change, Cluster, Read, read_afresh
from .._kueue.chart import CONFIG_MAP_NAME, DEPLOYMENT_NAME, RELEASE
from .._kueue.kinds import DEPLOYMENT
from .._live.controller.configuration import find_configuration
from .._live.controller.memory import falls_short, memory_in_values, memory_limit, values_with_raised_memory
from .._live.controller.visibility import api_service_reports
from .._live.kueue_api import read_crd
from .._records.records import ClusterRecord, RaisedMemory
from .._records.store import is_recorded, read_cluster_record, require_owner
from .shown_values import shown_config

_APIS_OF_VALUES = {
    "enablePrometheus": (
        Resource("monitoring.coreos.com/v1", "ServiceMonitor", "servicemonitors", namespaced=True),
        "the Prometheus Operator",
    ),
    "enableCertManager": (
        Resource("cert-manager.io/v1", "Certificate", "certificates", namespaced=True),
        "cert-manager",
    ),
}


@dataclass
class ReleaseState:
    """One reading of Kueue's Helm release and of the cluster's record, beside the wanted `spec`."""

    cluster: Cluster
    spec: ControllerSpec
    record: ClusterRecord
    revisions: list[Revision]
    crd_without_release: JSON | None
    """Kueue's Workload CRD, if it exists while the release does not: a sign of some other installation."""

    @classmethod
    def read(cls, cluster: Cluster, spec: ControllerSpec) -> Self:
        revisions = history(cluster, RELEASE, spec.namespace)
        crd = None if revisions else read_crd(cluster, WORKLOAD.plural)
        if crd:
            # Another rollout may have begun to install between those two reads.
            read_afresh()
            revisions = history(cluster, RELEASE, spec.namespace)
        record = read_cluster_record(cluster)
        if revisions and record.owner is None:
            # A run claims the cluster before it installs. Read earlier, that run's record would seem to be lost.
            read_afresh()
            record = read_cluster_record(cluster)
        return cls(cluster, spec, record, revisions, None if revisions else crd)

    @property
    def latest(self) -> Revision | None:
        return self.revisions[-1] if self.revisions else None

    @cached_property
    def installed(self) -> ReleaseContents | None:
        return contents(self.cluster, self.latest) if self.latest else None

    @property
    def working(self) -> Revision | None:
        """The newest revision that was seen to work, if Helm still has it."""
        number = self.record.controller.revision if self.record.controller else None
        return next((revision for revision in self.revisions if revision.number == number), None)

    @property
    def needs_chart(self) -> bool:
        """Whether Helm has to install or upgrade."""
        if self.latest is None or self.installed is None or self.latest.status != "deployed":
            return True
        if self._chart_differs_in_visibility_api(self.installed):
            return True
        same_version = self.installed.chart_version.removeprefix("v") == self.spec.version.text
        # What `recover` raised is in the Deployment and not yet in the release, and that alone needs no chart.
        return not same_version or values_with_raised_memory(self.installed.values, self.raised_memory) != self.values

    @cached_property
    def has_visibility_api(self) -> bool:
        return bool(api_service_reports(self.cluster, self.spec.namespace))

    @property
    def raised_memory(self) -> RaisedMemory | None:
        return memory_to_keep(self.spec, self.record)

    @property
    def values(self) -> JSON:
        config = {"managerConfig": {"controllerManagerConfigYaml": yaml().safe_dump(self.spec.config)}}
        return values_with_raised_memory(self.spec.values_without_config, self.raised_memory) | config

    @property
    def is_upgrade(self) -> bool:
        return self.needs_chart and self.working is not None

    @property
    def working_version(self) -> str:
        return self.record.controller.version if self.record.controller else self.spec.version.text

    @property
    def is_settled(self) -> bool:
        """Whether a rollout has nothing to do to the controller."""
        return (
            not self.needs_chart
            and self.working == self.latest
            and self.raised_memory == self.record.raised_memory
            and not self.drift
        )

    @cached_property
    def drift(self) -> dict[str, tuple[object, object]]:
        """Edits made outside Helm, which it would not notice: each with what is live and what is wanted."""
        deployment = self.cluster.get(DEPLOYMENT, DEPLOYMENT_NAME, self.spec.namespace)
        found = {
            "replicas": (dig(deployment, "spec", "replicas"), self.spec.replicas),
            "config": (self._live_config(), self.spec.config),
            "visibility API": (self.has_visibility_api, self.spec.visibility_api),
        }
        # More memory than asked for is someone's answer to an incident, and stays.
        live, wanted = deployment and memory_limit(deployment), memory_in_values(self.values)
        if isinstance(live, Quantity) and wanted and live < wanted:
            found["memory"] = (str(live), str(wanted))
        return {name: pair for name, pair in found.items() if pair[0] != pair[1]}

    @property
    def drift_change(self) -> Change:
        """The undoing of that drift."""
        live, wanted = ({name: pair[side] for name, pair in self.drift.items()} for side in (0, 1))
        if "config" in self.drift:
            live["config"], wanted["config"] = shown_config(live["config"]), shown_config(wanted["config"])
        return Change(f"the objects of {release_subject(self.spec)}", live, wanted)

    def require_ours(self, owner: str) -> None:
        require_owner(self.record, owner, self.spec.names)
        if is_recorded(self.cluster, self.spec.namespace):
            raise Refused(
                f"kueue_controller_namespace is {self.spec.namespace!r}, which holds the runner releases of the "
                "deployment of that name. A janitor would remove Kueue from it. Choose another namespace."
            )
        if self.record.handing_over:
            raise Refused(
                f"The {release_subject(self.spec)} was handed over, and a run stopped before it was done. "
                "To finish that, set kueue_controller_external to true."
            )
        if self.installed and MARK not in self.installed.values:
            # A hand-made upgrade of our release loses the mark, but an earlier revision still has it.
            if not any(MARK in contents(self.cluster, revision).values for revision in self.revisions[:-1]):
                raise _someone_elses(f"the Helm release {self.spec.namespace}/{RELEASE}")
        elif self.crd_without_release:
            raise self._elsewhere(self.crd_without_release)
        if self.latest and self.latest.status.startswith("uninstall"):
            raise Refused(
                f"The Helm release {self.spec.namespace}/{RELEASE} is {self.latest.status}: an uninstall was "
                "interrupted. To finish it, run gatehouse.kueue.uninstall again: "
                + remedies.playbook("uninstall", owner, "-e", f"kueue_uninstall_confirm={owner}")
            )

    def _chart_differs_in_visibility_api(self, installed: ReleaseContents) -> bool:
        """Whether Helm has to add or remove the APIServices. Those that were deleted already need no upgrade."""
        is_in_release = API_SERVICE.kind in kinds_in(installed.manifest)
        return not is_in_release if self.spec.visibility_api else is_in_release and self.has_visibility_api

    def _elsewhere(self, crd: JSON) -> Refused:
        namespace, release = helm_release_of(crd)
        ours = self.record.controller
        if ours and release == RELEASE and namespace == ours.namespace != self.spec.namespace:
            return Refused(
                f"kueue_controller_namespace is {self.spec.namespace!r}, but Kueue runs in {namespace!r}. "
                "Moving it would delete its CRDs, and all queues with them. Set it back."
            )
        return _someone_elses(f"the Helm release {namespace}/{release}" if release else f"the CRD {name_of(crd)}")

    def _live_config(self) -> JSON | None:
        config = find_configuration(self.cluster, self.spec.namespace)
        if config and "internalCertManagement" not in self.spec.config:
            config.pop("internalCertManagement", None)  # The chart adds it.
        return config


def release_reads(cluster: Cluster, namespace: str) -> list[Read]:
    """What to prefetch for a ReleaseState and its drift."""
    return [
        lambda: [cluster.get(SECRET, each.secret, namespace) for each in history(cluster, RELEASE, namespace)[-1:]],
        partial(read_cluster_record, cluster),
        partial(cluster.get, DEPLOYMENT, DEPLOYMENT_NAME, namespace),
        partial(cluster.get, CONFIG_MAP, CONFIG_MAP_NAME, namespace),
        partial(cluster.list, API_SERVICE),
    ]


def release_subject(spec: ControllerSpec) -> str:
    return f"Helm release {spec.namespace}/{RELEASE}"


def memory_to_keep(spec: ControllerSpec, record: ClusterRecord) -> RaisedMemory | None:
    """What `recover` gave the controller, unless the variables now ask for as much."""
    raised = record.raised_memory
    return raised if falls_short(memory_in_values(spec.values_without_config), raised) else None


def _someone_elses(what: str) -> Refused:
    return Refused(
        f"This cluster already has a Kueue that this collection did not install: {what}. It was left as it is. "
        "To manage queues under it, set kueue_controller_external to true."
    )


def require_chart_apis(cluster: Cluster, spec: ControllerSpec) -> None:
    """Refuse a chart value that adds objects of a kind which the cluster does not serve."""
    raise_refusals(
        [
            f"kueue_controller_values.{value} needs the API {resource.api_version} {resource.kind}, which this "
            f"cluster does not serve. Install {provider} first, or remove that value."
            for value, (resource, provider) in _APIS_OF_VALUES.items()
            if spec.values_without_config.get(value) and not cluster.serves(resource)
        ]
    )


def require_chart(helm: Helm, spec: ControllerSpec) -> None:
    """Refuse a chart that is not the wanted one. Helm ignores --version for a folder or a file."""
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
