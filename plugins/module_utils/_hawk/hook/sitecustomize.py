"""Python runs this file as it starts in a runner's Pod. It does nothing until inspect-k8s-sandbox is imported.

That library has no extension point that sees what a sandbox renders, so its module `_helm` is wrapped after loading.
Every Python in the Pod reads this, so it keeps to what old ones understand.
"""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from typing import Any

BUNDLE_FILE = "hook.zip"
HIDDEN_PATH_FILE_VARIABLE = "GATEHOUSE_PYTHONPATH_FILE"
_LIBRARY = "k8s_sandbox"
_OLDEST_PYTHON = (3, 11)
# The Job fails at once on this, without a retry.
_FATAL_EXIT_CODE = 78


class _Finder:
    def find_spec(self, name: str, path: Any, _target: object = None) -> Any:
        others = (each for each in sys.meta_path if name == _LIBRARY and not isinstance(each, _Finder))
        spec: Any = next(filter(None, (each.find_spec(name, path) for each in others)), None)
        if spec is None or spec.loader is None:
            return None
        load = spec.loader.exec_module

        def load_and_wrap(module: Any) -> None:
            load(module)
            _wrap_or_exit()

        spec.loader.exec_module = load_and_wrap
        return spec


def _wrap_or_exit() -> None:
    """Wrap the library, or exit if it cannot be. Inspect would take an exception for a missing plugin."""
    if sys.version_info < _OLDEST_PYTHON:
        _end_the_runner(f"it needs Python 3.11 or newer, and this runner has {sys.version.split()[0]}")
    sys.path.append(os.path.join(os.path.dirname(__file__), BUNDLE_FILE))
    wrapper = import_module("gatehouse_kueue._hawk.hook.wrapper")
    helm = sys.modules.get(f"{_LIBRARY}._helm")
    obstacle = wrapper.why_not_wrappable(helm)
    if obstacle:
        _end_the_runner(obstacle)
    wrapper.wrap(helm)


def _end_the_runner(obstacle: str) -> None:
    sys.stderr.write(
        f"gatehouse.kueue: the hook cannot admit sandboxes: {obstacle}. Change the image, or ask the operator to "
        "submit it with kueue_runner_hook: false.\n"
    )
    raise SystemExit(_FATAL_EXIT_CODE)


def _restore_the_hidden_path() -> None:
    """Put the image's own PYTHONPATH back behind the hook's folder, for this Python and for those that it starts."""
    here, own = os.path.dirname(__file__), ""
    with suppress(FileNotFoundError), open(os.environ.pop(HIDDEN_PATH_FILE_VARIABLE, ""), encoding="utf-8") as file:
        own = file.read()
    if own:
        behind = sys.path.index(here) + 1
        sys.path[behind:behind] = map(os.path.abspath, own.split(os.pathsep))
        os.environ["PYTHONPATH"] = os.environ["PYTHONPATH"].replace(here, here + os.pathsep + own, 1)


def _run_the_images_own() -> None:
    """Run the image's own sitecustomize, which this file hides."""
    here = os.path.dirname(__file__)
    spec: Any = PathFinder.find_spec("sitecustomize", [each for each in sys.path if os.path.abspath(each) != here])
    if spec:
        spec.loader.exec_module(module_from_spec(spec))


if __name__ == "sitecustomize":
    sys.meta_path.insert(0, _Finder())
    _restore_the_hidden_path()
    _run_the_images_own()
