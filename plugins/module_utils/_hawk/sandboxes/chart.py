"""The standard sandbox chart, which comes in an optional Python package."""

from __future__ import annotations

import sys
import tempfile
from importlib import metadata
from pathlib import Path

from ..._base.checks import MAX_BYTES
from ..._base.documents import parse_documents
from ..._base.errors import GatehouseError, InvalidInput
from ..._helm.command import Helm, HelmError
from ..._helm.static_chart import as_unambiguous_yaml
from ..job_names import SANDBOX_CHART
from ..library import PACKAGE, VERSION
from .release import Sandbox

_RENDER_SECONDS = 60


class SandboxChartMissing(GatehouseError):
    def __init__(self, found: str) -> None:
        super().__init__(
            f"Sandboxes need the chart in the optional package {PACKAGE} {VERSION}, and {sys.executable} has {found}. "
            f"Run '{sys.executable} -m pip install --no-deps {PACKAGE}=={VERSION}'."
        )


def find_sandbox_chart() -> Path:
    """Find the chart's folder without importing the package, since the chart needs none of its dependencies."""
    try:
        package = metadata.distribution(PACKAGE)
    except metadata.PackageNotFoundError:
        raise SandboxChartMissing("no such package") from None
    if package.version != VERSION:
        raise SandboxChartMissing(f"version {package.version}")
    chart = Path(str(package.locate_file(f"k8s_sandbox/resources/helm/{SANDBOX_CHART}")))
    if not (chart / "Chart.yaml").is_file():
        raise SandboxChartMissing("a copy without the chart")
    return chart


def has_sandbox_chart() -> bool:
    try:
        find_sandbox_chart()
    except SandboxChartMissing:
        return False
    return True


def render_sandbox(helm: Helm, sandbox: Sandbox) -> list[object]:
    """Every document that the chart gives, hooks included. Helm contacts no cluster, so `lookup` finds nothing."""
    chart = find_sandbox_chart()
    with tempfile.TemporaryDirectory() as folder:
        values = Path(folder, "values.yaml")
        values.write_text(as_unambiguous_yaml([sandbox.values]))
        try:
            text = helm.run(
                f"render sandbox {sandbox.name} from these values",
                *("template", sandbox.name, str(chart), "--namespace", sandbox.namespace, "--values", str(values)),
                seconds=_RENDER_SECONDS,
            )
        except HelmError as error:
            raise InvalidInput(str(error)) from None
    if len(text) > MAX_BYTES:
        raise InvalidInput(f"The values of sandbox {sandbox.name} render over 16 MiB of manifests. Make them smaller.")
    return parse_documents(text, f"What the values of sandbox {sandbox.name} render")
