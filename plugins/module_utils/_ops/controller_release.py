"""The steps before and after kubernetes.core.helm installs Kueue's chart.

Helm only applies the chart; waiting and going back happen here, measured against the last revision that was seen
to work. So a run that is killed at any point leaves something that the next run can judge. Nothing here
uninstalls, because that would delete the CRDs.
"""

from __future__ import annotations

import contextlib
from dataclasses import dataclass, replace

from .._errors import ClusterError
from .._helm.command import Helm, HelmError, ambient_environment, complaint
from .._helm.releases import Revision, contents, history
from .._json import JSON, dig, fingerprint
from .._kube.lease import Lease
from .._kube.permissions import Need, needs, require_permissions
from .._kube.reconcile import Change, Writer
from .._kube.resources import (
    CLUSTER_ROLE,
    CLUSTER_ROLE_BINDING,
    CRD,
    DEPLOYMENT,
    LEASE,
    MUTATING_WEBHOOKS,
    NAMESPACE,
    SECRET,
    VALIDATING_WEBHOOKS,
)
from .._kube.waiting import TimedOut, wait_until
from .._libraries import yaml
from .._model.controller_spec import DEPLOYMENT_NAME, RELEASE, ControllerSpec
from .._model.names import RECORD_NAMESPACE
from .._model.records import InstalledController, now
from .bypass import sync_bypass
from .controller_status import wait_until_ready
from .controller_survey import Survey, chart_values, require_chart
from .ownership import claim
from .queues import QUEUE_NEEDS
from .records import read_deployment_records, record_needs, update_cluster_record

# Held by whatever restarts or stops the controller on purpose.
CONTROLLER_LEASE = "controller"


@dataclass(frozen=True)
class ControllerRelease:
    writer: Writer
    helm: Helm
    spec: ControllerSpec
    owner: str
    timeout: int
    lease_seconds: int

    def prepare(self) -> JSON:
        """Finish the job if no chart is needed. Otherwise keep the Lease, and return what Helm is to be given."""
        survey = self._survey()
        if survey.is_settled:
            if not self.writer.check_mode:
                wait_until_ready(self.writer.cluster, self.spec.namespace, self.timeout)
            return {"helm": None}
        require_permissions(self.writer.cluster, "install Kueue", self._needs())
        if survey.needs_chart:
            require_chart(self.helm, self.spec)
        claim(self.writer, self.owner, self.spec.names)
        if self.writer.check_mode:
            self._note_plan(survey)
            return {"helm": None}

        lease = self._lease()
        lease.acquire(self.timeout + self.lease_seconds)
        try:
            with lease.kept_alive():
                survey = self._without_pending_revision()
                self._note_plan(survey)
                if not survey.needs_chart:
                    self._undo_drift(survey)
                    self._settle()
        except BaseException:
            lease.release()
            raise
        if not survey.needs_chart:
            lease.release()
            return {"helm": None}
        lease.renew()
        return {"helm": self._helm_arguments(), "lease_holder": lease.holder}

    def conclude(self, lease_holder: str, helm_error: str | None) -> JSON:
        """Judge what Helm did, and go back if it does not work."""
        with self._lease(lease_holder).held(self.timeout):
            if helm_error:
                raise self._go_back(HelmError(f"Helm could not install Kueue: {complaint(helm_error)}."))
            self._settle()
        return {"helm": None}

    def _survey(self) -> Survey:
        survey = Survey.take(self.writer.cluster, self.spec)
        survey.require_ours(self.owner)
        return survey

    def _lease(self, holder: str | None = None) -> Lease:
        return Lease(self.writer.cluster, CONTROLLER_LEASE, self.lease_seconds, holder)

    def _without_pending_revision(self) -> Survey:
        def obstacle() -> str | None:
            revisions = history(self.writer.cluster, RELEASE, self.spec.namespace)
            return "it is pending" if revisions and revisions[-1].is_pending else None

        # The Lease shows that the run is dead, but its Helm process can outlive it.
        with contextlib.suppress(TimedOut):
            wait_until("the Helm release", obstacle, self.lease_seconds)
        survey = self._survey()
        if survey.latest and survey.latest.is_pending:
            # With nothing to go back to, applying the pending revision again completes it.
            self._apply(survey.working or survey.latest, survey.latest)
            return self._survey()
        return survey

    def _undo_drift(self, survey: Survey) -> None:
        if survey.latest and survey.drift:
            self._apply(survey.latest, survey.latest)
        if "config" in survey.drift:
            # Kueue reads its configuration once, and may have started with the edited one.
            restart = {
                "spec": {"template": {"metadata": {"annotations": {"kubectl.kubernetes.io/restartedAt": now()}}}}
            }
            self.writer.reconcile(DEPLOYMENT, DEPLOYMENT_NAME, self.spec.namespace, restart)

    def _settle(self) -> None:
        try:
            wait_until_ready(self.writer.cluster, self.spec.namespace, self.timeout)
        except ClusterError as error:
            raise self._go_back(error) from None
        self._remember_as_working()

    def _go_back(self, failure: ClusterError) -> ClusterError:
        survey = Survey.take(self.writer.cluster, self.spec)
        logs = f"kubectl logs -n {self.spec.namespace} deployment/{DEPLOYMENT_NAME}"
        if survey.working is None or survey.latest is None:
            return ClusterError(f"{failure} No earlier release works to go back to. See '{logs}', then run again.")
        if survey.working == survey.latest:
            return ClusterError(f"{failure} The release is unchanged.")
        try:
            self._apply(survey.working, survey.latest)
            wait_until_ready(self.writer.cluster, self.spec.namespace, self.timeout)
        except ClusterError as error:
            return ClusterError(f"{failure} Going back to revision {survey.working.number} failed too. {error}")
        self._remember_as_working()
        return ClusterError(
            f"{failure} Kueue went back to revision {survey.working.number}, and works. "
            "Correct the kueue_controller_* or kueue_chart_* variables that changed, then run again.",
            went_back_to=survey.working.number,
        )

    def _apply(self, revision: Revision, latest: Revision) -> None:
        self.helm.roll_back(RELEASE, self.spec.namespace, revision.number)
        before = {"revision": latest.number, "status": latest.status}
        self.writer.changes.append(Change(self._subject, before, {"applied_again": revision.number}))

    def _remember_as_working(self) -> None:
        cluster = self.writer.cluster
        latest = history(cluster, RELEASE, self.spec.namespace)[-1]
        running = contents(cluster, latest)
        config = yaml().safe_load(dig(running.values, "managerConfig", "controllerManagerConfigYaml", default=""))
        controller = InstalledController(
            namespace=self.spec.namespace,
            version=running.chart_version.removeprefix("v"),
            revision=latest.number,
            fingerprint=fingerprint(running.chart_version, running.values),
            integrations=dig(config, "integrations", "frameworks", default=[]),
        )
        # Another chart can bring webhooks that do not know yet which deployments are off.
        for record in read_deployment_records(cluster):
            sync_bypass(self.writer, record.deployment)
        update_cluster_record(self.writer, lambda record: replace(record, controller=controller))

    def _note_plan(self, survey: Survey) -> None:
        if survey.needs_chart:
            installed = survey.installed
            before = {"chart_version": installed.chart_version, "values": installed.values} if installed else None
            after = {"chart_version": self.spec.version.text, "values": chart_values(self.spec)}
            self.writer.changes.append(Change(self._subject, before, after))
        elif survey.drift:
            live, wanted = ({name: pair[side] for name, pair in survey.drift.items()} for side in (0, 1))
            self.writer.changes.append(Change(f"the objects of {self._subject}", live, wanted))

    def _helm_arguments(self) -> JSON:
        return {
            "binary_path": self.helm.binary,
            "chart_version": self.spec.version.text,
            "release_name": RELEASE,
            "release_values": chart_values(self.spec),
            "force_conflicts": self.helm.major_version >= 4,
            "environment": ambient_environment(self.writer.cluster.target),
        }

    def _needs(self) -> list[Need]:
        cluster_wide = (CRD, CLUSTER_ROLE, CLUSTER_ROLE_BINDING, MUTATING_WEBHOOKS, VALIDATING_WEBHOOKS)
        return [
            *needs("create", NAMESPACE),
            *needs("create patch", *cluster_wide),
            *needs("create patch", DEPLOYMENT, SECRET, namespace=self.spec.namespace),
            *needs("create patch delete", LEASE, namespace=RECORD_NAMESPACE),
            *record_needs("cluster"),
            *QUEUE_NEEDS,
        ]

    @property
    def _subject(self) -> str:
        return f"Helm release {self.spec.namespace}/{RELEASE}"
