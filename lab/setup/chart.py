"""The lab's Helm chart for Kueue: the templates in lab/chart around the generated manifests."""

import shutil
from pathlib import Path

import yaml

from lab import CHECKOUT
from lab.setup import versions
from lab.setup.cache import cached, fingerprint
from lab.setup.manifests import kueue_manifests

SOURCE = CHECKOUT / "lab" / "chart"


def lab_chart() -> Path:
    """Return the chart's folder."""
    manifests = kueue_manifests()

    def assemble(folder: Path) -> None:
        chart = folder / "kueue"
        shutil.copytree(SOURCE, chart)
        shutil.copytree(manifests, chart / "generated", ignore=shutil.ignore_patterns(".*"))
        metadata = {"apiVersion": "v2", "name": "kueue", "version": versions.KUEUE, "appVersion": f"v{versions.KUEUE}"}
        (chart / "Chart.yaml").write_text(yaml.safe_dump(metadata))

    sources = fingerprint(*(path.read_text() for path in sorted(SOURCE.rglob("*")) if path.is_file()))
    return cached(f"kueue-{versions.KUEUE}-chart-{sources}", assemble) / "kueue"


def chart_version(chart: Path) -> str:
    """Return the version that a chart folder declares."""
    return str(yaml.safe_load((chart / "Chart.yaml").read_text())["version"])
