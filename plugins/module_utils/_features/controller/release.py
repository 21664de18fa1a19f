"""The steps before and after kubernetes.core.helm installs Kueue's chart.

Where that module cannot reach the cluster, or fails, `_apply_chart_unless_recorded` applies the chart instead.

Helm only applies the chart; waiting and going back happen here, measured against the last revision that was seen
to work. So a run that is killed at any point leaves something that the next run can judge. Nothing here
uninstalls, because that would delete the CRDs.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Collection
from dataclasses import asdict, dataclass, replace
from functools import partial

from ..._base import remedies
from ..._base.errors import ClusterError
from ..._base.libraries import yaml
from ..._base.objects import JSON, dig, fingerprint
from ..._base.resources import API_SERVICE, CONFIG_MAP, NAMESPACE, SECRET
from ..._changes.guardrails.run import stop_guarding
from ..._changes.queues.layout import QUEUE_NEEDS
from ..._changes.release_state import (
    ReleaseState,
    memory_to_keep,
    release_reads,
    release_subject,
    require_chart,
    require_chart_apis,
)
from ..._changes.review.verdict import Review
from ..._changes.shown_values import shown_release
from ..._changes.switching import sync_all_switches, sync_reads
from ..._helm.command import Helm, HelmError, ambient_environment, complaint
from ..._helm.releases import Revision, contents, history, mark_failed
from ..._inventory.controller.keys import unruled_values
from ..._inventory.controller.spec import ControllerSpec
from ..._inventory.settings import ControllerSettings
from ..._kube import Change, Cluster, Need, Read, TimedOut, Writer, needs, require_permissions, wait_until
from ..._kube.lease import Lease
from ..._kueue.chart import CLUSTER_WIDE_KINDS, DEPLOYMENT_NAME, RELEASE
from ..._kueue.health import restart_request
from ..._kueue.kinds import BATCH_KINDS, DEPLOYMENT
from ..._live.controller.status import CONTROLLER_LEASE_NEEDS, controller_lease, read_controller, wait_until_ready
from ..._live.controller.visibility import remove_visibility_api, wait_for_visibility_api
from ..._live.kueue_api import served_among
from ..._records.names import RECORD_NAMESPACE
from ..._records.records import InstalledController
from ..._records.store import (
    claim,
    is_recorded,
    read_cluster_record,
    read_deployment_records,
    record_needs,
    update_cluster_record,
)
from .damage import forget_work, remember_work, unchecked_work
from .recovery import keep_raised_memory
from .reviewing import keep_set_by, review_release
from .rules import WorkBefore
from .staging import StagedChart
from .storage import rewrite_objects
from .upgrade import (
    crd_loss,
    crds_to_rewrite,
    open_backup,
    read_work,
    require_none_abandoned,
    require_safe_upgrade,
    require_unharmed,
    save_objects,
)


def prepare_reads(cluster: Cluster, settings: ControllerSettings) -> list[Read]:
    """What to prefetch for `ControllerRelease.prepare`. That is all that it reads of a release that is as wanted."""
    namespace = settings.controller_namespace
    return [
        *release_reads(cluster, namespace),
        partial(is_recorded, cluster, namespace),
        partial(read_controller, cluster, namespace),
        partial(read_deployment_records, cluster),
        *sync_reads(cluster, settings.deployment),
        *([partial(served_among, cluster, BATCH_KINDS)] if settings.integrations is None else []),
    ]


@dataclass(frozen=True)
class ControllerRelease:
    """One install or upgrade of Kueue's Helm release: `prepare` runs before the Helm task, and `conclude` after."""

    writer: Writer
    helm: Helm
    spec: ControllerSpec
    settings: ControllerSettings
    review: Review
    warn: Callable[[str], None]

    def prepare(self, staging: JSON | None) -> JSON:
        """Finish the job if no chart is needed. Otherwise keep the Lease, and return what Helm is to be given."""
        state = self._read_state()
        if state.is_settled:
            if not self.writer.check_mode:
                self._wait_until_serving()
            sync_all_switches(self.writer)
            keep_set_by(self.writer, state)
            return {"helm": None}
        require_permissions(self.writer.cluster, "install Kueue", self._needs())
        if state.needs_chart:
            require_chart(self.helm, self.spec)
            require_chart_apis(self.writer.cluster, self.spec)
        if state.is_upgrade:
            require_safe_upgrade(state, self.helm, staging)
            open_backup(state, self.settings)
        review_release(state, self.review, self.warn, values_change=state.needs_chart)
        claim(self.writer, self.settings.deployment, self.spec.names)
        if self.writer.check_mode:
            self._note_change(state)
            rewrite_objects(self.writer, crds_to_rewrite(state))
            return {"helm": None}

        lease = self._lease()
        lease.acquire(self.settings.controller_timeout + self.settings.controller_lease_seconds)
        try:
            with lease.kept_alive():
                state = self._without_pending_revision()
                # The wait for the Lease can be long, and the release or the work another by now.
                may_be_evicted = review_release(
                    state, self.review, lambda _message: None, values_change=state.needs_chart
                )
                self._note_change(state)
                for_helm = self._prepare_for_helm(state, may_be_evicted) if state.needs_chart else None
                if for_helm is None:
                    self._undo_drift(state)
                    self._settle(unchecked_work(state))
        except BaseException:
            lease.release()
            raise
        if for_helm is None:
            lease.release()
            return {"helm": None}
        lease.renew()
        return for_helm | {"lease_holder": lease.holder}

    def conclude(
        self, lease_holder: str, chart: StagedChart, helm_error: str | None, work_before: WorkBefore | None
    ) -> JSON:
        """Judge what Helm did, and go back if it does not work."""
        with self._lease(lease_holder).acquired(self.settings.controller_timeout):
            try:
                self._apply_chart_unless_recorded(chart, helm_error)
            except HelmError as error:
                raise self._go_back(error) from None
            finally:
                chart.remove()
            self._settle(work_before)
        return {"helm": None}

    def _apply_chart_unless_recorded(self, chart: StagedChart, helm_error: str | None) -> None:
        """Run Helm through the collection's relay, unless kubernetes.core.helm has installed the wanted release.

        That leaves two cases:
        - The task was skipped, because kubeconfig files alone do not lead to the cluster: see `ambient_environment`.
        - The task failed. Helm gives up at its first failed request, while the relay repeats each one.

        Helm's record decides, since Helm can fail after its work is done, and succeed without recording it.
        """
        cluster, spec = self.writer.cluster, self.spec
        state = self._read_state()
        if not state.needs_chart:
            return
        if state.latest and state.latest.is_pending:
            mark_failed(cluster, state.latest)
        self.helm.upgrade("install Kueue", RELEASE, spec.namespace, str(chart.archive), spec.version.text, state.values)
        self._note_change(state)
        if helm_error:
            self.warn(f"Kueue's chart took a second try. The first ended with: {complaint(helm_error)}.")

    def _read_state(self) -> ReleaseState:
        state = ReleaseState.read(self.writer.cluster, self.spec)
        state.require_ours(self.settings.deployment)
        return state

    def _lease(self, holder: str | None = None) -> Lease:
        return controller_lease(self.writer.cluster, self.settings.controller_lease_seconds, holder)

    def _without_pending_revision(self) -> ReleaseState:
        def obstacle() -> str | None:
            revisions = history(self.writer.cluster, RELEASE, self.spec.namespace)
            return "it is pending" if revisions and revisions[-1].is_pending else None

        # The Lease shows that the run is dead, but its Helm process can outlive it.
        with contextlib.suppress(TimedOut):
            wait_until("the Helm release", obstacle, self.settings.controller_lease_seconds)
        state = self._read_state()
        if state.latest and state.latest.is_pending:
            # With nothing to go back to, applying the pending revision again completes it.
            working = state.working
            can_go_back = working and not crd_loss(state, contents(state.cluster, working).manifest)
            self._apply(working if working and can_go_back else state.latest, state.latest)
            return self._read_state()
        return state

    def _undo_drift(self, state: ReleaseState) -> None:
        if state.latest and state.drift:
            self._apply(state.latest, state.latest)
        if "config" in state.drift:
            # Kueue reads its configuration once, and may have started with the edited one.
            self.writer.reconcile(DEPLOYMENT, DEPLOYMENT_NAME, self.spec.namespace, restart_request())

    def _settle(self, work_before: WorkBefore | None = None) -> None:
        self._leave_out_visibility_api()
        try:
            self._wait_until_serving()
            if work_before:
                require_unharmed(self.writer.cluster, work_before, self.settings.controller_timeout)
            require_none_abandoned(self.writer.cluster, self.spec.config["integrations"]["frameworks"])
        except ClusterError as error:
            failure = self._go_back(error)
            forget_work(self.writer.cluster)
            raise failure from None
        self._remember_as_working(self.spec.set_by)
        forget_work(self.writer.cluster)
        update_cluster_record(
            self.writer, lambda record: replace(record, raised_memory=memory_to_keep(self.spec, record))
        )

    def _wait_until_serving(self) -> None:
        cluster, namespace, seconds = self.writer.cluster, self.spec.namespace, self.settings.controller_timeout
        wait_until_ready(cluster, namespace, seconds)
        if self.spec.visibility_api:
            wait_for_visibility_api(cluster, namespace, seconds)

    def _leave_out_visibility_api(self) -> None:
        """Delete unwanted APIServices. An earlier revision can bring them back, and so can Helm run by hand."""
        if not self.spec.visibility_api:
            remove_visibility_api(self.writer, self.spec.namespace, keep_available=False)

    def _go_back(self, failure: ClusterError) -> ClusterError:
        # Even with nothing to go back to, a failed release must not stall the deletion of namespaces.
        remove_visibility_api(self.writer, self.spec.namespace, keep_available=self.spec.visibility_api)
        state = ReleaseState.read(self.writer.cluster, self.spec)
        logs = remedies.logs(DEPLOYMENT_NAME, self.spec.namespace)
        if state.working is None or state.latest is None:
            return ClusterError(f"{failure} No earlier release works to go back to. See '{logs}', then run again.")
        if state.working == state.latest:
            return ClusterError(f"{failure} The release is unchanged.")
        if loss := crd_loss(state, contents(state.cluster, state.working).manifest):
            return ClusterError(
                f"{failure} Kueue did not go back, because revision {state.working.number} {loss} "
                f"Mend this release instead: see '{logs}', correct the variables, and run again."
            )
        try:
            self._apply(state.working, state.latest)
            wait_until_ready(self.writer.cluster, self.spec.namespace, self.settings.controller_timeout)
        except ClusterError as error:
            return ClusterError(f"{failure} Going back to revision {state.working.number} failed too. {error}")
        self._remember_as_working(state.record.controller.set_by if state.record.controller else None)
        forget_work(self.writer.cluster)
        return ClusterError(
            f"{failure} Kueue went back to revision {state.working.number}, and works. "
            "Correct the kueue_controller_* or kueue_chart_* variables that changed, then run again.",
            went_back_to=state.working.number,
        )

    def _apply(self, revision: Revision, latest: Revision) -> None:
        try:
            self.helm.roll_back(RELEASE, self.spec.namespace, revision.number)
        finally:
            self._leave_out_visibility_api()
        before = {"revision": latest.number, "status": latest.status}
        self.writer.changes.append(Change(self._subject, before, {"applied_again": revision.number}))
        if raised := read_cluster_record(self.writer.cluster).raised_memory:
            keep_raised_memory(self.writer, self.spec.namespace, raised)

    def _remember_as_working(self, set_by: dict[str, list[str]] | None) -> None:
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
            set_by=set_by,
            unruled_values=unruled_values(running.values),
        )
        # Another chart can bring webhooks that do not know yet which deployments are off.
        sync_all_switches(self.writer)
        update_cluster_record(self.writer, lambda record: replace(record, controller=controller))

    def _note_change(self, state: ReleaseState) -> None:
        if state.needs_chart:
            installed = state.installed
            before = shown_release(installed.chart_version, installed.values) if installed else None
            after = shown_release(self.spec.version.text, state.values)
            if before:
                before["visibility_api"] = state.has_visibility_api
            after["visibility_api"] = self.spec.visibility_api
            self.writer.changes.append(Change(self._subject, before, after))
        elif state.drift:
            self.writer.changes.append(state.drift_change)

    def _prepare_for_helm(self, state: ReleaseState, may_be_evicted: Collection[str]) -> JSON:
        """Back up before an upgrade, and return what the Helm task and `conclude` need."""
        result: JSON = {"work_before": None}
        if state.is_upgrade:
            backup = open_backup(state, self.settings)
            save_objects(self.writer, backup)
            rewrite_objects(self.writer, crds_to_rewrite(state))
            work = read_work(state.cluster).after(unchecked_work(state)).without(may_be_evicted)
            remember_work(state, work)
            result |= backup.as_result() | {"work_before": asdict(work)}
        stop_guarding(self.writer, state.record, self.spec.config["integrations"]["frameworks"])
        return result | {"helm": self._helm_arguments(state)}

    def _helm_arguments(self, state: ReleaseState) -> JSON:
        server_side = self.helm.server_side(RELEASE, self.spec.namespace)
        chart = StagedChart.create(self.helm, self.spec, state.values)
        return {
            "folder": str(chart.folder),
            "chart_ref": str(chart.archive),
            "binary_path": self.helm.binary,
            "chart_version": self.spec.version.text,
            "release_name": RELEASE,
            "values_file": str(chart.values_file),
            "server_side": server_side,
            "environment": ambient_environment(self.writer.cluster.target),
        }

    def _needs(self) -> list[Need]:
        return [
            *needs("create", NAMESPACE),
            *needs("create patch", *CLUSTER_WIDE_KINDS),
            *needs("create patch delete" if self.spec.visibility_api else "delete", API_SERVICE),
            *needs("create patch", DEPLOYMENT, SECRET, namespace=self.spec.namespace),
            *CONTROLLER_LEASE_NEEDS,
            *record_needs("cluster"),
            *needs("patch delete", CONFIG_MAP, namespace=RECORD_NAMESPACE),
            *QUEUE_NEEDS,
        ]

    @property
    def _subject(self) -> str:
        return release_subject(self.spec)
