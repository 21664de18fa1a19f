"""The jobs in the files of kueue_plan_jobs, and the answer that a plan gives for each."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ..._base.checks import mapping_of, record, shown, text
from ..._base.errors import InvalidInput, raise_faults
from ..._base.names import name_faults
from ..._base.objects import JSON, dig
from ..._base.resources import CRON_JOB
from ..._inventory.shapes import parse_shape
from ..._kueue.kinds import JOB, KINDS, POD, JobKind

STARTS, WAITS, NEVER, UNQUEUED, UNDETERMINED = "starts", "waits", "never", "outside_quota", "undetermined"
MOST_JOBS = 50

_TEXTS = mapping_of(text)
_METADATA = record({"name": text, "generateName": text, "namespace": text, "labels": _TEXTS, "annotations": _TEXTS})
_MANIFEST = record({"apiVersion": text, "metadata": _METADATA}, required=("apiVersion", "metadata", "spec"))


class Manifest(NamedTuple):
    """A job that somebody thinks of submitting."""

    file: str
    kind: JobKind
    obj: JSON

    @property
    def namespace(self) -> str:
        return str(self.obj["metadata"]["namespace"])

    @property
    def name(self) -> str:
        return str(self.obj["metadata"].get("name") or self.obj["metadata"]["generateName"])


class Answer(NamedTuple):
    """What would become of a job. Other work is named as namespace/name."""

    verdict: str
    why: str = ""
    cause: str | None = None
    next: str | None = None
    cluster_queue: str | None = None
    flavors: Sequence[str] = ()
    would_preempt: Sequence[str] = ()
    may_preempt: Sequence[str] = ()
    position: int | None = None
    starts_in: JSON | None = None


def manifests_in(file: str, documents: list[Any]) -> list[Manifest]:
    """Pick the jobs out of a file's documents. A CronJob stands for its next Job, and other kinds are passed over."""
    found = [each for document in documents for each in _jobs_in(file, document)]
    if not found:
        raise InvalidInput(f"kueue_plan_jobs: {file} holds no job. Give a manifest of a kind such as Job or Pod.")
    return found


def _jobs_in(file: str, document: object) -> Iterator[Manifest]:
    if not isinstance(document, dict):
        raise InvalidInput(f"kueue_plan_jobs: {file} holds {shown(document)}. Give manifests, in YAML or JSON.")
    kind, path = str(document.get("kind")), f"{file}: {document.get('kind')}"
    if kind == "List" and isinstance(document.get("items"), list):
        yield from (each for item in document["items"] for each in _jobs_in(file, item))
    if kind != CRON_JOB.kind and kind not in KINDS:
        return
    raise_faults(_MANIFEST(document, path))
    metadata = document["metadata"]
    if not (metadata.get("name") or metadata.get("generateName")):
        raise InvalidInput(f"{path}.metadata.name: missing. Add it.")
    if not metadata.get("namespace"):
        raise InvalidInput(f"{path}.metadata.namespace: missing. Add it, since the namespace decides the queue.")
    raise_faults(name_faults(f"{path}.metadata.namespace", metadata["namespace"]))
    if kind in (CRON_JOB.kind, POD.kind) or KINDS[kind].pod_template:
        parse_shape(document, path)
    if kind == CRON_JOB.kind:
        template = document["spec"]["jobTemplate"]
        place = {key: metadata[key] for key in ("name", "generateName", "namespace") if key in metadata}
        document = {"metadata": dig(template, "metadata", default={}) | place, "spec": template["spec"]}
    yield Manifest(file, KINDS.get(kind, JOB), document)
