"""Everything that a cluster is made of, set up side by side."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from lab import LabError
from lab.setup import conda, go, images
from lab.setup.chart import chart_version, lab_chart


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


@dataclass(frozen=True)
class NodeToolchain:
    """Where the real node's programs and images are. All are in the cache."""

    programs: list[Path]
    """The folders with the kubelet, containerd and runc."""
    cni_plugins: Path
    images: list[Path]

    @classmethod
    def set_up(cls) -> Self:
        """Return the toolchain, after downloading and building what is missing."""
        with ThreadPoolExecutor(1) as pool:
            containerd = pool.submit(go.containerd)
            plain_images = [images.shell(), images.coredns(), images.runner()]
            programs, plugins = [conda.kubelet(), conda.runc()], conda.cni_plugins()
        cluster = Toolchain.set_up()
        kueue = images.kueue(cluster.kueue, chart_version(cluster.chart))
        return cls([*programs, containerd.result().parent], plugins, [*plain_images, kueue])


def _given(variable: str) -> Callable[[], Path] | None:
    """Return a source for the path that an environment variable puts in a part's place, if it is set."""
    if not os.environ.get(variable):
        return None
    path = Path(os.environ[variable])
    if not path.exists():
        raise LabError(f"{variable} names {path}, which does not exist")
    return path.resolve
