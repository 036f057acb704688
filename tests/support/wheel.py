"""The wheel, installed outside the checkout with the dependencies that it declares and no others.

Those are linked in from this environment, since installing torch again would take minutes.
"""

import importlib.metadata
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

CHECKOUT = Path(__file__).parents[2]
PROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]


def pack_sources(folder):
    """pip builds the wheel from this archive, so a file that is missing from either shows."""
    command = [sys.executable, "-m", "hatchling", "build", "--target", "sdist", "--directory", folder]
    subprocess.run(command, cwd=CHECKOUT, check=True)
    (sources,) = folder.glob("*.tar.gz")
    return sources


def needed_by(requirements):
    """The names of the distributions that pip would install for them."""
    found, waiting = set(), [(Requirement(text), "") for text in requirements]
    while waiting:
        requirement, asked_with = waiting.pop()
        if requirement.marker and not requirement.marker.evaluate({"extra": asked_with}):
            continue
        name = canonicalize_name(requirement.name)
        for extra in "", *requirement.extras:
            if (name, extra) not in found:
                found.add((name, extra))
                waiting += [(Requirement(text), extra) for text in importlib.metadata.requires(name) or ()]
    return {name for name, _ in found}


class Installed:
    """Its `variables` are those of a new user who is not in CI, where the libraries would keep quiet anyway."""

    def __init__(self, folder):
        prefix = folder / "environment"
        self.python, self.oddwatch = prefix / "bin" / "python", prefix / "bin" / "oddwatch"
        self.packages = Path(sysconfig.get_path("purelib", "venv", {"base": prefix}))
        self._log = folder / "outside.log"
        self.variables = {"PATH": str(prefix / "bin"), "HOME": str(folder), "TRIPWIRE_LOG": str(self._log)}

        venv.create(prefix, symlinks=True)
        for distribution in map(importlib.metadata.distribution, needed_by(PROJECT["dependencies"])):
            for top in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
                if not (self.packages / top).exists():  # Namespace packages share a folder.
                    (self.packages / top).symlink_to(distribution.locate_file(top))
        pip = [sys.executable, "-m", "pip", "--quiet"]
        building = ["wheel", "--no-index", "--no-deps", "--no-build-isolation", pack_sources(folder)]
        subprocess.run([*pip, *building], cwd=folder, check=True)
        subprocess.run(
            [*pip, "--python", self.python, "install", "--no-index", *folder.glob("*.whl")], check=True
        )
        shutil.copy(Path(__file__).with_name("tripwire.py"), self.packages)
        (self.packages / "tripwire.pth").write_text("import tripwire\n")

    def run(self, *command, cwd, **variables):
        ran = subprocess.run(command, capture_output=True, text=True, env=self.variables | variables, cwd=cwd)
        assert ran.returncode == 0, ran.stderr
        return ran

    def outside_hosts(self):
        """Those that its processes have tried to reach since this was last asked."""
        hosts = self._log.read_text().split() if self._log.exists() else []
        self._log.unlink(missing_ok=True)
        return hosts


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    return Installed(tmp_path_factory.mktemp("installed"))
