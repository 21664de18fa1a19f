"""Pack some of these modules as a zip file that any Python can import, so that a Pod runs the very same code."""

from __future__ import annotations

import ast
import io
import zipfile
from collections.abc import Mapping
from functools import cache
from importlib.util import find_spec, resolve_name
from pathlib import Path
from types import ModuleType
from typing import Any

BUNDLE = "gatehouse_kueue"
_ROOT = __name__.rsplit(".", 2)[0]


@cache
def bundle(module: str) -> bytes:
    """Zip a module and all that it imports, as the package BUNDLE. Running the file calls the module's `main`."""
    files = {f"{BUNDLE}/__init__.py": "", "__main__.py": f"from {_inside(module)} import main\nmain()\n"}
    pending, seen = [module], {_ROOT}
    while pending:
        if (name := pending.pop()) in seen or (spec := _spec(name)) is None:
            continue
        seen.add(name)
        tree = ast.parse(source_of(name))
        is_package = spec.submodule_search_locations is not None
        path = _inside(name).replace(".", "/")
        files[f"{path}/__init__.py" if is_package else f"{path}.py"] = ast.unparse(tree)
        pending.append(name.rpartition(".")[0])
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom) and node.level:
                origin = resolve_name("." * node.level + (node.module or ""), name if is_package else spec.parent)
                pending += [origin, *(f"{origin}.{each.name}" for each in node.names)]
    return _zipped(files)


def bundle_libraries(*packages: ModuleType) -> bytes:
    """Zip the Python files of installed packages as they are, for an image that lacks them."""
    roots = (Path(package.__path__[0]) for package in packages)
    return _zipped(
        {path.relative_to(root.parent).as_posix(): path.read_bytes() for root in roots for path in root.rglob("*.py")}
    )


def _zipped(files: Mapping[str, str | bytes]) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for path in sorted(files):
            # ZipInfo has a fixed date, so the same code gives the same bytes.
            archive.writestr(zipfile.ZipInfo(path), files[path], zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def source_of(module: str) -> str:
    """Read a module's source through its loader, since Ansible ships a module's imports in a zip file of its own."""
    source = _spec(module).loader.get_source(module)
    # Ansible's loader of collections gives bytes.
    return source.decode() if isinstance(source, bytes) else source or ""


def _spec(name: str) -> Any:
    """Find the import spec of a module. The name of a function or a constant gives None."""
    parent = find_spec(name.rpartition(".")[0])
    return find_spec(name) if parent and parent.submodule_search_locations is not None else None


def _inside(module: str) -> str:
    return BUNDLE + module.removeprefix(_ROOT)
