"""Everything that a cluster is made of, set up side by side."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from lab import LabError
from lab.setup import conda, go
from lab.setup.chart import lab_chart


@dataclass(frozen=True)
class Toolchain:
    """Where the cluster's programs and Kueue's chart are."""

    control_plane: Path
    etcd: Path
    kwok: Path
    kueue: Path
    chart: Path

    @classmethod
    def set_up(cls) -> Self:
        """Return the toolchain, after downloading and building what is missing. Downloads overlap with builds."""
        sources = {
            "control_plane": conda.control_plane,
            "etcd": go.etcd,
            "kwok": go.kwok,
            "kueue": _given("KUEUE_LAB_BINARY") or go.kueue,
            "chart": _given("KUEUE_LAB_CHART") or lab_chart,
        }
        with ThreadPoolExecutor(len(sources)) as pool:
            parts = {name: pool.submit(source) for name, source in sources.items()}
        return cls(**{name: part.result() for name, part in parts.items()})


def _given(variable: str) -> Callable[[], Path] | None:
    """Return a source for the path that an environment variable puts in a part's place, if it is set."""
    if not os.environ.get(variable):
        return None
    path = Path(os.environ[variable])
    if not path.exists():
        raise LabError(f"{variable} names {path}, which does not exist")
    return path.resolve
