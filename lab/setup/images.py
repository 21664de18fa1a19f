"""The real node's images, each one layer of local files in an archive that `ctr images import` takes."""

import hashlib
import io
import json
import platform
import re
import tarfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from lab.setup import conda, python, versions
from lab.setup.cache import cached, fingerprint, run_quietly

SHELL, COREDNS, RUNNER = "lab.invalid/shell:1", "lab.invalid/coredns:1", "lab.invalid/runner:1"
RUNNERS_PYTHONPATH = "/opt/tasks"

_GLIBC = re.compile(r"(ld-linux.*|lib(c|m|dl|rt|util|pthread|resolv|nss_files))\.so\.\d")
_UNNEEDED = re.compile(r"/(conda-meta|include|share/(doc|info|locale|man|terminfo)|lib/terminfo|pip)(/|$)|\.a$")
_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


def shell() -> Path:
    """Return the image of sandboxes, of the canary and of every Pod's pause container."""
    return _image(SHELL, _shell_files(), ["sleep", "infinity"])


def coredns() -> Path:
    """Return the image of a sandbox's sidecar."""
    return _image(COREDNS, {"coredns": conda.coredns() / "coredns"}, ["/coredns"])


def runner() -> Path:
    """Return an image with Python, Inspect and Helm. It has neither Ansible nor this collection."""
    packages = python.runner_packages()
    site = f"lib/python{versions.OLDEST.python}/site-packages"
    files = {
        "opt/python": conda.python(versions.OLDEST.python).parent,
        f"opt/python/{site}": packages.parent / site,
        "opt/python/bin/helm": packages / "helm",
        "opt/python/lib/libstdc++.so.6": conda.cpp_library(),
        "opt/helm": conda.helm() / "helm",
    }
    env = [f"PYTHONPATH={RUNNERS_PYTHONPATH}", "PYTHONTZPATH=/opt/python/share/zoneinfo"]
    return _image(RUNNER, _shell_files() | files, ["python3"], env=env)


def kueue(binary: Path, version: str) -> Path:
    """Return the image of Kueue's controller, with upstream's user, since its chart refuses root."""
    name = f"lab.invalid/kueue:v{version.removeprefix('v')}"
    return _image(name, {"manager": binary}, ["/manager"], user="65532:65532")


def _shell_files() -> dict[str, Path]:
    """Programs from conda-forge need the C library, which comes from this machine."""
    bash, coreutils = conda.shell_tools()
    loaded = [Path(path) for path in re.findall(r"(/\S+) \(0x", run_quietly("ldd", bash / "bash"))]
    glibc = [path for path in loaded if _GLIBC.fullmatch(path.name)]
    glibc += [path for path in glibc[0].parent.iterdir() if _GLIBC.fullmatch(path.name)]
    libraries = {str(path.relative_to("/")): path.resolve() for path in glibc}
    return libraries | {"opt/bash": bash.parent, "opt/coreutils": coreutils.parent}


def _image(
    name: str, files: Mapping[str, Path], command: Sequence[str], user: str = "", env: Sequence[str] = ()
) -> Path:
    def build(folder: Path) -> None:
        layer = folder / "layer.tar"
        _write_layer(layer, files)
        with layer.open("rb") as content:
            digest = hashlib.file_digest(content, "sha256").hexdigest()
        variables = ["PATH=/opt/python/bin:/opt/bash/bin:/opt/coreutils/bin:/bin", "LAB_HELM=/opt/helm", "LANG=C.UTF-8"]
        variables += ["LD_LIBRARY_PATH=/opt/python/lib", *env]
        config = {
            "architecture": _ARCHITECTURES[platform.machine()],
            "os": "linux",
            "config": {"Cmd": command, "Env": variables, "User": user},
            "rootfs": {"type": "layers", "diff_ids": [f"sha256:{digest}"]},
        }
        manifest = [{"Config": "config.json", "RepoTags": [name], "Layers": [layer.name]}]
        with tarfile.open(folder / "image.tar", "w") as archive:
            archive.add(layer, layer.name)
            for member, document in (("config.json", config), ("manifest.json", manifest)):
                entry, text = tarfile.TarInfo(member), json.dumps(document).encode()
                entry.size = len(text)
                archive.addfile(entry, io.BytesIO(text))
        layer.unlink()

    sources = (f"{place} {source} {source.stat().st_mtime}" for place, source in files.items())
    short_name = name.partition("/")[2].replace(":", "-")
    return cached(f"image-{short_name}-{fingerprint(*sources, Path(__file__).read_text())}", build) / "image.tar"


def _write_layer(path: Path, files: Mapping[str, Path]) -> None:
    def as_roots(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
        is_unneeded = _UNNEEDED.search(entry.name) and not re.search(r"site-packages/(?!pip\b)", entry.name)
        return None if is_unneeded else entry.replace(uid=0, gid=0, uname="", gname="", deep=False)

    with tarfile.open(path, "w") as layer:
        for place, source in files.items():
            layer.add(source, place, filter=as_roots)
        scratch, shell_link = tarfile.TarInfo("tmp"), tarfile.TarInfo("bin/sh")
        scratch.type, scratch.mode = tarfile.DIRTYPE, 0o1777
        shell_link.type, shell_link.linkname = tarfile.SYMTYPE, "/opt/bash/bin/bash"
        layer.addfile(scratch)
        layer.addfile(shell_link)
