"""The steps that every sandbox goes through, whether the module installs it or a runner's own library."""

from __future__ import annotations

from collections.abc import Sequence

from ..._base.errors import ClusterError, Refused
from ..._base.names import LONGEST_LABEL, shortened
from ..._base.objects import JSON, annotations_of
from ..._kube import Cluster, concurrently, rehearse
from ..._kueue.kinds import JOB, STATEFUL_SET
from ..._kueue.labels import SUSPENDING_PARENT_ANNOTATION
from ..job_names import SANDBOX_ADMISSION_ANNOTATION, SANDBOX_GROUP_PREFIX, WHOLE
from .release import Sandbox, queue_labels_of
from .rules import is_service
from .whole import as_one_group


def read_runner(cluster: Cluster, sandbox: Sandbox) -> JSON:
    """The runner Job as it is now, which gives the sandbox its queue and class."""
    try:
        job = cluster.get(JOB, sandbox.job_id, sandbox.site.runner_namespace(sandbox.job_id))
    except ClusterError as error:
        raise ClusterError(f"Sandbox {sandbox.name} was not installed, because its class is unknown. {error}") from None
    return sandbox.require_runner(job)


def objects_to_install(
    cluster: Cluster, sandbox: Sandbox, rendered: Sequence[object], runner: JSON, attempt: str
) -> list[JSON]:
    """Prepare a rendered sandbox for admission, and check that Kueue would gate its services.

    `attempt` tells this install from an earlier one of the same name.
    """
    objects = sandbox.objects(rendered, runner)
    if not queue_labels_of(runner):
        return objects
    concurrently(lambda service: _require_gated(cluster, sandbox, service), filter(is_service, objects))
    if is_admitted_whole(runner):
        return as_one_group(objects, shortened(f"{SANDBOX_GROUP_PREFIX}{sandbox.name}-{attempt[:8]}", LONGEST_LABEL))
    return objects


def is_admitted_whole(runner: JSON) -> bool:
    return annotations_of(runner).get(SANDBOX_ADMISSION_ANNOTATION) == WHOLE


def _require_gated(cluster: Cluster, sandbox: Sandbox, service: JSON) -> None:
    """Refuse a service that Kueue's webhook leaves alone in a dry run, since its queue label would mean nothing."""
    stored = rehearse(cluster, STATEFUL_SET, service, sandbox.namespace)
    if SUSPENDING_PARENT_ANNOTATION not in annotations_of(stored["spec"]["template"]):
        raise Refused(
            f"Kueue does not take charge of StatefulSets in namespace {sandbox.namespace}, so sandbox {sandbox.name} "
            "would run outside the quota. Check that kueue_integrations has Pod and StatefulSet, and that the "
            "namespace still has its admission labels."
        )
