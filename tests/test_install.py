"""The installed package needs nothing from the checkout. `make test-install` runs these."""

import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.mark.install
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_toy_task_runs_in_an_empty_folder(tmp_path, origin):
    def run(*command):
        return subprocess.check_output(command, cwd=tmp_path / "empty", encoding="utf-8")

    (tmp_path / "empty").mkdir()
    environment, package = tmp_path / "venv", f"git+{ROOT.as_uri()}"
    if origin == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT)
        [package] = tmp_path.glob("*.whl")
    venv.create(environment)
    python, command = environment / "bin" / "python", environment / "bin" / "transformer"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", package)
    # Borrow the dependencies. The checkout stays out of reach, as its own .pth file is not read.
    [packages] = environment.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    assert str(packages) in run(python, "-c", "import transformer_cli; print(transformer_cli)")
    run(command, "train", "--config", "toy")
    assert run(command, "translate", "ich mochte ein bier") == "I want a beer.\n"
