"""Get a trace, replay it in each scenario, and write the files that were asked for."""

from __future__ import annotations

import json
import platform
import time
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from ..._base.errors import InvalidInput, raise_faults, some_of
from ..._base.files import replace_file
from ..._base.objects import JSON
from ..._kube import Cluster
from ..._kube.waiting import progress_callback
from ..._live.work.snapshot import Snapshot
from .finished import read_finished
from .report.page import replay_page
from .report.result import Goal, as_result
from .rules.figures import Replayed, replay
from .rules.goal import find_quotas
from .rules.history import merged_trace
from .rules.scenarios import FOR_TARGET, Scenario
from .rules.sheet import Sheet
from .rules.trace import MOST_BYTES, Trace, parse_trace

_PROGRESS_SECONDS = 5
_MOST_FAULTS = 10


class Request(NamedTuple):
    """What a replay is asked for. The first scenario is the inventory's."""

    scenarios: list[Scenario]
    trace: Path | None
    leave_out: Collection[str]
    target_wait: float | None
    files: Mapping[str, Path]
    """The files to write, under `save`, `json` and `html`."""
    user_label: str = ""


def replay_report(request: Request, connect: Callable[[], Cluster], *, check_mode: bool) -> JSON:
    """Return the module's result. The cluster is asked only without a trace, or to save its finished work."""
    scenarios, files = request.scenarios, request.files
    _require_other_files(request)
    trace, saved = _get_trace(request, connect, check_mode=check_mode)
    trace = _without(trace, request.leave_out)
    raise_faults([fault for each in scenarios for fault in each.faults_with(trace)][:_MOST_FAULTS])
    goal = None
    if request.target_wait is not None and trace.jobs:
        trying = _Progress(lambda done: f"Looking for quotas that meet the target: {done} replays so far.")
        goal = Goal(request.target_wait, find_quotas(scenarios[0], trace.jobs, request.target_wait, trying))
        scenarios = [*scenarios, scenarios[0].with_variables(FOR_TARGET, queues=goal.found.queues)]
    replays = {each: _replay(each, trace) for each in scenarios}
    report = as_result(trace, replays, goal, saved)
    if "json" in files and not check_mode:
        replace_file(files["json"], json.dumps(report, indent=2) + "\n")
    if "html" in files and not check_mode:
        replace_file(files["html"], replay_page(report, {each.name: found for each, found in replays.items()}))
    written = [] if check_mode else [str(files[key]) for key in ("json", "html") if key in files]
    return {"changed": bool(saved and saved["added"]), "report": report, "written": written}


def _require_other_files(request: Request) -> None:
    """Refuse to write a report over a trace, or over the other report."""
    taken = {path.resolve(): "a trace" for path in (request.trace, request.files.get("save")) if path}
    for key, path in request.files.items():
        if key != "save" and taken.setdefault(path.resolve(), f"kueue_replay_{key}") != f"kueue_replay_{key}":
            raise InvalidInput(
                f"kueue_replay_{key} is {path}, which is {taken[path.resolve()]} too. Name another file."
            )


def _get_trace(request: Request, connect: Callable[[], Cluster], *, check_mode: bool) -> tuple[Trace, JSON | None]:
    """Read the trace, after saving the cluster's finished work if that is asked for. Returns what was saved too."""
    history = request.files.get("save")
    budgeted = {name for each in request.scenarios for queue in each.model.queues.values() for name in queue.budget}
    given = None
    if request.trace and request.trace != history:
        given = parse_trace(_read_sheet(request.trace, "kueue_replay_trace"), budgeted)
        if not given.jobs:
            raise InvalidInput(f"{given.origin} has no row below its header. Add one for each job.")
        if not history:
            return given, None
    finished = read_finished(Snapshot(connect()), request.scenarios[0].queue_in_cluster, request.user_label)
    if not history:
        return finished, None
    old = _read_sheet(history, "kueue_replay_save") if history.exists() and history.stat().st_size else None
    text, added = merged_trace(old, finished.jobs, budgeted)
    if (added or not old) and not check_mode:
        replace_file(history, text)
    if request.trace == history:
        given = parse_trace(Sheet(text, f"kueue_replay_trace {history}"), budgeted)
    return given or finished, {"path": str(history), "added": added}


def _read_sheet(path: Path, variable: str) -> Sheet:
    origin = f"{variable} {path}"
    try:
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
        if len(content) > MOST_BYTES:
            raise InvalidInput(f"{origin} is over {MOST_BYTES // 2**20} MiB. Replay a part of it.")
        return Sheet(content.decode("utf-8-sig"), origin)
    except OSError as error:
        raise InvalidInput(f"{origin} cannot be read: {error.strerror}. Name a file on {platform.node()}.") from None
    except UnicodeDecodeError as error:
        row = error.object.count(b"\n", 0, error.start) + 1
        raise InvalidInput(f"{origin}, row {row}: it is not UTF-8 text. Save the file as CSV UTF-8.") from None


def _without(trace: Trace, names: Collection[str]) -> Trace:
    kept = [job for job in trace.jobs if job.queue not in names and job.namespace not in names]
    if len(kept) == len(trace.jobs):
        return trace
    note = f"The jobs of {some_of([*names])}, as kueue_replay_leave_out asks: {len(trace.jobs) - len(kept)}."
    return trace._replace(jobs=kept, left_out=[*trace.left_out, note])


def _replay(scenario: Scenario, trace: Trace) -> Replayed:
    playing = _Progress(lambda done: f"Replaying {scenario.name}: {done:,} of {len(trace.jobs):,} jobs.")
    return replay(scenario, trace.jobs, playing)


class _Progress:
    """Counts the times that it is called, and shows that count every few seconds."""

    def __init__(self, words: Callable[[int], str]) -> None:
        self._words, self._done, self._shown_at = words, 0, time.monotonic()

    def __call__(self) -> None:
        self._done += 1
        if time.monotonic() - self._shown_at >= _PROGRESS_SECONDS:
            self._shown_at = time.monotonic()
            progress_callback.get()(self._words(self._done))
