"""A variable that is missing, null or empty asks for no removal. These rules need no cluster."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from datetime import datetime

from ..._base.errors import some_of
from ..._records.records import TelemetryRecord
from ..._records.time_rules import TimeRules
from .harms import Confirmation, Harm

_RESTORE = "Give the variable its value again"


def emptied(variable: str, effect: str, instead: str = _RESTORE) -> Harm:
    """The harm of what a missing, null or empty variable would do. `effect` goes on from 'so'."""
    return Harm(Confirmation.REMOVE, f"{variable} is missing or empty, so {effect}.", instead)


def unstated_admission(deployment: str) -> Harm:
    """The harm of switching admission off for an inventory that does not say so. No confirmation accepts it."""
    return Harm(
        None,
        f"kueue_admission_enabled is missing or empty, and admission is on for {deployment}.",
        "Check that the host's variables are loaded. Set it to true to keep admission on, or to false to switch it off",
    )


def withdrawal_harms(deployment: str, listed: Collection[str], leaving: Collection[str]) -> Iterator[Harm]:
    """The harm of taking namespaces out because none is listed.

    Deleting the last team's lines looks the same as losing the variable, so that too needs the confirmation.
    """
    if leaving and not listed:
        effect = f"{some_of(sorted(leaving))} of {deployment} would be taken out, and run work outside any quota"
        yield emptied("kueue_namespaces", effect)


def window_harms(recorded: TimeRules, empty: Mapping[str, str], moment: datetime) -> Iterator[Harm]:
    """The harm of dropping windows because none is listed. One that is over is no loss."""
    names = [window.name for window in recorded.windows if not window.is_over(moment)]
    if names and "quota_windows" in empty:
        yield emptied(empty["quota_windows"], f"the window {some_of(names)} would be removed")


def telemetry_harms(recorded: TelemetryRecord, wanted: TelemetryRecord) -> Iterator[Harm]:
    for scraper in ("datadog", "prometheus"):
        if (account := getattr(recorded, scraper)) and not getattr(wanted, scraper):
            yield emptied(f"kueue_telemetry_{scraper}", f"{account} would no longer scrape Kueue's metrics")
    if wanted.prometheus and recorded.prometheus_labels and not wanted.prometheus_labels:
        labels = some_of(sorted(recorded.prometheus_labels))
        effect = f"the ServiceMonitor and the alerts would lose the labels that Prometheus selects them by: {labels}"
        yield emptied("kueue_telemetry_prometheus_labels", effect)
