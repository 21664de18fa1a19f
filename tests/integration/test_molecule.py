"""The Molecule scenarios, on one lab. `toggle` leaves it rolled back."""

import subprocess

import pytest

from tests.support.ansible import CHECKOUT

SCENARIOS = sorted(path.parent.name for path in CHECKOUT.glob("molecule/*/molecule.yml"))


@pytest.mark.parametrize(
    "scenario", [pytest.param(name, marks=[pytest.mark.spoils_cluster] * (name == "toggle")) for name in SCENARIOS]
)
def test_scenario(bare, scenario, tmp_path):
    done = subprocess.run(
        ["molecule", "--base-config", ".config/molecule/config.yml", "test", "--scenario-name", scenario],
        env=bare.env | {"MOLECULE_GLOB": "molecule/*/molecule.yml", "MOLECULE_EPHEMERAL_DIRECTORY": str(tmp_path)},
        cwd=CHECKOUT,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout
    assert "All assertions passed" in done.stdout
