"""The collection as a stranger gets it: installed away from this checkout, beside nothing but what it declares."""

import os
import shutil
import subprocess

from lab.setup import conda, python
from lab.setup.collections import KUBERNETES_CORE, collections_path

from .ansible import CHECKOUT
from .sockets import closed_port


def shell(command, env, cwd=CHECKOUT, stdin=""):
    done = subprocess.run(
        command, shell=isinstance(command, str), env=env, cwd=cwd, input=stdin, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def stranger(stack, home):
    """The whole environment of a user who has that stack and kubernetes.core, and can reach no registry."""
    shutil.copytree(collections_path() / KUBERNETES_CORE, home / ".ansible" / "collections" / KUBERNETES_CORE)
    return {
        "HOME": str(home),
        "LANG": "C.UTF-8",
        "PATH": os.pathsep.join([str(python.user_environment(stack)), str(conda.helm(stack.helm)), os.defpath]),
        "ANSIBLE_GALAXY_SERVER": f"http://127.0.0.1:{closed_port()}",
        "PIP_NO_INDEX": "1",
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    }


def tarball(env, folder):
    shell(["ansible-galaxy", "collection", "build", "--output-path", folder], env)
    (built,) = folder.glob("*.tar.gz")
    return built


def git_url(env, folder):
    """A repository of the checkout as it is now, with what is not committed yet."""
    repository = folder / "repository"
    shutil.copytree(CHECKOUT, repository, ignore=shutil.ignore_patterns(".*"), symlinks=True)
    shell(
        "git init && git add . && git -c user.name=test -c user.email=test@example.org commit -m all", env, repository
    )
    return f"git+{repository.as_uri()}"
