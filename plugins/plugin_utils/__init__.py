"""Every action plugin imports this first. It lets Python keep the bytecode of the collection's private code.

Ansible's own importer compiles each file of a collection again in every run, which takes longer than most tasks.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from importlib.machinery import SOURCE_SUFFIXES, FileFinder, ModuleSpec, SourceFileLoader

_PRIVATE_CODE = f"{__name__.rpartition('.')[0]}.module_utils."


class _OrdinaryFinder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if not (path and name.startswith(_PRIVATE_CODE)):
            return None
        return FileFinder(path[0], (SourceFileLoader, SOURCE_SUFFIXES)).find_spec(name)


sys.meta_path.insert(0, _OrdinaryFinder())
