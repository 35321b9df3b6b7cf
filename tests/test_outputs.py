"""`--output` takes the place of nothing that the user still needs, and leaves nothing half done."""

import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from tests.conftest import COMMAND, DATA, needs_posix
from tests.test_resume import wait_until
from tests.test_stored_runs import STORED, contents
from transformer_cli import UserError
from transformer_cli.cli import app
from transformer_cli.engines.export import export
from transformer_cli.storage.atomic import replacing, replacing_folder
from transformer_cli.storage.ownership import owner
from transformer_cli.storage.run_folder import find_model


def test_each_file_of_a_run_or_model_has_an_owner_and_no_other_has(toy_run, tmp_path):
    export(find_model(toy_run), tmp_path / "exported")
    for folder in toy_run, STORED / "v1", STORED / "v1-finished", tmp_path / "exported":
        free = {file.name for file in contents(folder) if not owner(file)}
        assert free <= {"pairs.tsv", "README.md"}
        assert owner(folder / "translations.json") is None
    assert owner(STORED / "v1" / "outcome.json") == STORED / "v1"  # it would mark the run finished
    for name in "config.yaml", "model.json", "valid.jsonl":
        (tmp_path / name).write_text("mine")
        assert owner(tmp_path / name) is None


@pytest.mark.parametrize(
    "command",
    [
        ["translate", "Go."],
        ["corpus", str(DATA / "valid.tsv"), "--from", "en", "--to", "de"],
        ["inspect", "Go."],
        ["report"],
        ["export"],
    ],
    ids=lambda command: command[0],
)
def test_no_command_writes_onto_a_run(tmp_path, command):
    run = shutil.copytree(STORED / "v1", tmp_path / "run")
    before = contents(run)
    for name in "model.safetensors", "../run/valid.jsonl":
        with pytest.raises(UserError, match="is a part of"):
            app([*command, "--output", str(run / name)], standalone_mode=False)
    assert contents(run) == before


def test_a_read_only_file_is_not_replaced(tmp_path):
    file = tmp_path / "out"
    file.write_text("precious")
    file.chmod(0o444)
    with pytest.raises(UserError, match="read-only"), replacing(file) as temporary:
        temporary.write_text("new")
    assert (file.read_text(), list(tmp_path.iterdir())) == ("precious", [file])


def test_only_an_empty_folder_is_replaced_also_as_windows_renames(tmp_path, monkeypatch):
    def rename(source, destination, real=Path.rename):
        if destination.exists():
            raise FileExistsError
        real(source, destination)

    monkeypatch.setattr(Path, "rename", rename)
    with replacing_folder(tmp_path) as unfinished:
        (unfinished / "first").touch()
    with pytest.raises(OSError), replacing_folder(tmp_path) as unfinished:
        (unfinished / "second").touch()
    assert [file.name for file in tmp_path.iterdir()] == ["first"]


@needs_posix
def test_sigterm_leaves_no_temporary_file(toy_run, tmp_path):
    command = [*COMMAND, "translate", "--model", toy_run, "--output", tmp_path / "out"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdin.write(b"I want a beer.\n")
        process.stdin.flush()
        wait_until(lambda: any(file.stat().st_size for file in tmp_path.iterdir()), process)
        process.send_signal(signal.SIGTERM)
        assert b"Traceback" not in process.stderr.read()
    assert (process.returncode, list(tmp_path.iterdir())) == (1, [])
