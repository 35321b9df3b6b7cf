"""The examples in the README and the docs run, and the docs list the settings that exist.

Blocks marked `sh` and `python` are run. Those marked `bash` need the network or GPUs, or install.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import DATA
from transformer_cli.config import ModelConfig, TrainingConfig, VocabConfig
from transformer_cli.config.data import DataConfig
from transformer_cli.config_file import load_config

ROOT = DATA.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

SHORT_TRAINING = """
transformer() {
  if [ "$1" != train ]; then command transformer "$@"
  elif [ "$*" != "train --config toy" ]; then command transformer "$@" --set training.max_steps=3
  fi  # runs/toy is there already
}
"""


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


def examples(page):
    quotations = page.name == "how-it-works.md"  # another test compares those with the source
    scripts = [
        ["bash", "-euo", "pipefail", "-c", SHORT_TRAINING + code] for code in blocks(page, "sh")
    ]
    return scripts + [
        [sys.executable, "-c", code] for code in blocks(page, "python") if not quotations
    ]


@pytest.mark.docs
@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(page, toy_run, tmp_path):
    shutil.copytree(toy_run, tmp_path / "runs" / "toy")
    lines = (DATA / "train.tsv").read_text(encoding="utf-8").splitlines()[:200]
    english, german = zip(*(line.split("\t") for line in lines), strict=True)
    rows = ['"' + line.replace("\t", '","') + '"' for line in ["en\tde", *lines]]
    for name, content in {
        "pairs.tsv": lines,
        "pairs.csv": rows,
        "valid.tsv": lines[:10],
        "train.en": english,
        "train.de": german,
    }.items():
        (tmp_path / name).write_text("\n".join(content), encoding="utf-8")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    for command in examples(page):
        result = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert result.returncode == 0, command[-1] + result.stderr


def test_the_configuration_page_lists_every_setting_and_a_valid_example(tmp_path):
    page = ROOT / "docs" / "configuration.md"
    tables = page.read_text(encoding="utf-8").partition("## data")[2]
    listed = re.findall(r"\w+", " ".join(re.findall(r"^\| (`.*?) \|", tables, re.M)))
    sections = DataConfig, VocabConfig, ModelConfig, TrainingConfig
    assert sorted(listed) == sorted(key for section in sections for key in section.model_fields)
    (tmp_path / "example.yaml").write_text(blocks(page, "yaml")[0])
    assert load_config(tmp_path / "example.yaml").model.d_model == 256


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)(`+).+?\1", "code", page.read_text(encoding="utf-8"))
    targets = re.findall(r'(?:\]\(|src=")(?!http)([^)#"]+)', prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
