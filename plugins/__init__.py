"""Let Python cache the bytecode of the collection's shared code.

Ansible's loader compiles a collection's source anew in every run, which for a rollout takes a quarter of a second.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from importlib.machinery import SOURCE_SUFFIXES, FileFinder, ModuleSpec, SourceFileLoader


class _CachingFinder:
    """Finds the files of module_utils with Python's own loader, which keeps bytecode in __pycache__ where it may."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if not path or not name.startswith(f"{__name__}.module_utils."):
            return None
        return FileFinder(path[0], (SourceFileLoader, SOURCE_SUFFIXES)).find_spec(name)


sys.meta_path.insert(0, _CachingFinder())
