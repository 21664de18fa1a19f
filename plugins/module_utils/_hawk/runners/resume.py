"""What a resume takes over from the job's last run, which Helm's record holds.

A resume removes that record before it installs the next. A copy bridges the gap, so that a kill there loses no Secret.
"""

from __future__ import annotations

import base64
import gzip
import json
from dataclasses import dataclass, replace

from ..._base.errors import InvalidInput
from ..._base.libraries import yaml
from ..._base.names import ours
from ..._base.objects import JSON, dig, labels_of, name_of
from ..._base.resources import SECRET
from ..._base.stored import decode, encode
from ..._kube import Cluster, Writer
from ..job_names import EVAL_SET, Site
from .job_objects import JobObjects
from .own_objects import OWN_KINDS
from .release import RunnerRelease, runner_among, without_admission
from .submission import default_priority

_KEY = "release.json.gz"


@dataclass(frozen=True)
class _Copy:
    manifest: str


def last_manifest(cluster: Cluster, objects: JobObjects) -> str:
    """Read the manifest of the job's last run, which is empty if it has not run before."""
    if objects.release and objects.release.is_deployed:
        return objects.release.manifest
    if copy := _stored_copy(cluster, objects.site, objects.job_id):
        text = gzip.decompress(base64.b64decode(copy["data"][_KEY])).decode()
        return decode(_Copy, text, SECRET.describe(name_of(copy), objects.site.deployment)).manifest
    return objects.release.manifest if objects.release else ""


def with_last_run(release: RunnerRelease, objects: JobObjects, manifest: str) -> RunnerRelease:
    """Complete a release from the job's last run, which must be the same subject's.

    A resume by id is the last release again. Any other keeps its own objects, unless it brings some itself.
    """
    site, job = release.site, release.job
    stored = objects_in(manifest)
    runner = runner_among(stored, job.id)
    if job.is_by_id and dig(runner, "metadata", "namespace") != site.runner_namespace(job.id):
        raise InvalidInput(
            f"kueue_job_type and kueue_job_template are missing, and {site.deployment} has no job {job.id} to resume "
            f"under the prefix {site.namespace_prefix!r}. Set them, or put type and template in kueue_job_file."
        )
    objects.require_subject(job, runner)
    earlier = without_admission(stored, job.id) if runner and not job.resources else []
    if runner is None or not job.is_by_id:
        places = release.namespaces.values()
        own = [obj for obj in earlier if obj["kind"] in OWN_KINDS and dig(obj, "metadata", "namespace") in places]
        return replace(release, earlier=own)
    job_type = EVAL_SET if labels_of(runner).get(site.key("job-type")) == EVAL_SET else "scan"
    priority = job.priority or default_priority(job_type)
    completed = replace(job, type=job_type, template=runner["spec"]["template"], priority=priority)
    return replace(release, job=completed, earlier=earlier)


def keep_copy(cluster: Cluster, site: Site, job_id: str, manifest: str) -> None:
    data = {_KEY: base64.b64encode(gzip.compress(encode(_Copy(manifest)).encode(), mtime=0)).decode()}
    if dig(_stored_copy(cluster, site, job_id), "data") != data:
        # A submitter may not patch it. While another copy is stored, Helm's record is there too.
        drop_copy(cluster, site, job_id)
        Writer(cluster, check_mode=False).reconcile(
            SECRET, _name(job_id), site.deployment, {"metadata": ours(), "data": data}
        )


def drop_copy(cluster: Cluster, site: Site, job_id: str) -> None:
    if copy := _stored_copy(cluster, site, job_id):
        cluster.delete(SECRET, copy)


def has_copy(cluster: Cluster, site: Site, job_id: str) -> bool:
    return _stored_copy(cluster, site, job_id) is not None


def objects_in(manifest: str) -> list[JSON]:
    """Parse a stored manifest. Helm has installed this text, so it is not held to the rules for what users write."""
    objects: list[JSON] = json.loads(json.dumps([*filter(None, yaml().safe_load_all(manifest))], default=str))
    return objects


def _stored_copy(cluster: Cluster, site: Site, job_id: str) -> JSON | None:
    return cluster.get(SECRET, _name(job_id), site.deployment)


def _name(job_id: str) -> str:
    return f"gatehouse-resume.{job_id}"
