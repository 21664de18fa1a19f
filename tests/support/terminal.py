"""A reader's shell and working folder, in which the docs' examples are run as they are written."""

import json
import subprocess

import yaml

from .docs import ROOT, commands, example
from .runs import Run

# The one change to every command: the lab's chart, in place of the one from Kueue's registry.
_PRELUDE = 'ansible-playbook() { command ansible-playbook -e "$LAB_CHART" "$@"; }\n'
_OUTPUT = {"ANSIBLE_SHOW_CUSTOM_STATS": "1", "ANSIBLE_NOCOLOR": "1"}


class Terminal:
    def __init__(self, folder, **clusters):
        """Each cluster is reached through the context of that name. The first is the current one."""
        self.folder = folder
        (folder / "inventories").symlink_to(ROOT / "inventories")
        (folder / "rbac").symlink_to(ROOT / "rbac")
        env = next(iter(clusters.values())).env
        chart = {"kueue_chart_ref": env["KUEUE_LAB_CHART_REF"], "kueue_chart_version": env["KUEUE_LAB_CHART_VERSION"]}
        kubeconfig = self.write("kubeconfig", kubeconfig_of(clusters))
        self._env = env | _OUTPUT | {"KUBECONFIG": str(kubeconfig), "LAB_CHART": json.dumps(chart)}

    def attempt(self, *words, **env):
        done = subprocess.run(
            ["bash", "-c", _PRELUDE + " ".join(words)],
            env=self._env | env,
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        return Run(done.returncode, done.stdout)

    def run(self, *words, **env):
        return self.attempt(*words, **env).succeeded()

    def follow(self, name):
        """Run each command of a console block."""
        return [self.run(command) for command in commands(name)]

    def save(self, name):
        """Save a YAML block to the path in its first line."""
        text = example(name)
        return self.write(text.partition("\n")[0].removeprefix("# "), text)

    def play(self, *tasks):
        """Run task examples in the play that the docs give for them."""
        (play,) = yaml.safe_load(example("own-play"))
        play["tasks"] += [task for text in tasks for task in yaml.safe_load(text)]
        self.write("play.yml", [play])
        return self.run("ansible-playbook -i fleet play.yml --verbose")

    def write(self, path, content):
        file = self.folder / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content if isinstance(content, str) else yaml.safe_dump(content, sort_keys=False))
        return file

    def set_variables(self, path, variables):
        """Edit a file of variables, or begin one."""
        file = self.folder / path
        self.write(path, (yaml.safe_load(file.read_text()) if file.exists() else {}) | variables)


def kubeconfig_of(clusters):
    config = {"apiVersion": "v1", "kind": "Config", "current-context": next(iter(clusters))}
    own = {name: yaml.safe_load(cluster.lab.kubeconfig.read_text()) for name, cluster in clusters.items()}
    for section in ("clusters", "users"):
        config[section] = [each[section][0] | {"name": name} for name, each in own.items()]
    return config | {"contexts": [{"name": name, "context": {"cluster": name, "user": name}} for name in clusters]}
