"""Python runs this file as it starts in a runner's Pod. It does nothing until inspect-k8s-sandbox is imported.

That library has no extension point that sees what a sandbox renders, so its module `_helm` is wrapped as it loads.
Every Python in the Pod reads this, so it keeps to what old ones understand.
"""

from __future__ import annotations

import os
import sys
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from typing import Any

BUNDLE_FILE = "hook.zip"
_OLDEST_PYTHON = (3, 11)
# The Job fails at once on this, without a retry.
_FATAL_EXIT_CODE = 78


class _Finder:
    def find_spec(self, name: str, path: Any, _target: object = None) -> Any:
        spec: Any = PathFinder.find_spec(name, path) if name == "k8s_sandbox._helm" else None
        if spec is None:
            return None
        sys.path.append(os.path.join(os.path.dirname(__file__), BUNDLE_FILE))
        _require_known_versions()
        load = spec.loader.exec_module

        def load_and_wrap(module: Any) -> None:
            load(module)
            import_module("gatehouse_kueue._hawk.hook.wrapper").wrap(module)

        spec.loader.exec_module = load_and_wrap
        return spec


def _require_known_versions() -> None:
    """Exit unless the hook supports this library and Python. Inspect would take an exception for a missing plugin."""
    library = import_module("gatehouse_kueue._hawk.library")
    found = import_module("importlib.metadata").version(library.PACKAGE)
    if found != library.VERSION or sys.version_info < _OLDEST_PYTHON:
        sys.stderr.write(
            f"gatehouse.kueue: sandboxes are admitted only with {library.PACKAGE} {library.VERSION} on Python 3.11 or "
            f"newer, and this runner has {found} on Python {sys.version.split()[0]}. Use those, or ask the operator "
            "to submit it with kueue_runner_hook: false.\n"
        )
        raise SystemExit(_FATAL_EXIT_CODE)


def _run_the_images_own() -> None:
    """Run the image's own sitecustomize, which this file hides."""
    here = os.path.dirname(__file__)
    spec: Any = PathFinder.find_spec("sitecustomize", [each for each in sys.path if os.path.abspath(each) != here])
    if spec:
        spec.loader.exec_module(module_from_spec(spec))


if __name__ == "sitecustomize":
    sys.meta_path.insert(0, _Finder())
    _run_the_images_own()
