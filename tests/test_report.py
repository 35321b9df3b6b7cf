import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from lxml import html

from tests.conftest import DATA
from transformer_cli import UserError
from transformer_cli.reports import tensorboard
from transformer_cli.reports.history import read_histories
from transformer_cli.reports.training_page import training_page
from transformer_cli.storage.run_folder import RunFolder


def live_run(folder, like, metrics=(), outcome=None, valid=None, **training):
    """A run as it is during training: without weights and, by default, without an outcome."""
    left_out = shutil.ignore_patterns("*.safetensors", "ctranslate2-*", "outcome.*", "metrics.*")
    run = RunFolder(shutil.copytree(like, folder, ignore=left_out))
    config = run.read_config()
    run.write_config(
        config.model_copy(update={"training": config.training.model_copy(update=training)})
    )
    for record in metrics:
        run.metrics.append({"seconds": record["step"] / 2} | record)
    if outcome:
        run.outcome.write(outcome)
    if valid:
        run.valid.write({("en", "de"): valid})
    return folder


def validation(step, translation, source="A dog.", **scores):
    scores = {"bleu": 1.0, "chrf": 2.0, "perplexity": 3.0} | scores
    return {"step": step, "samples": [[source, translation]], **scores}


def page_of(*folders):
    return html.fromstring(training_page(read_histories(list(folders))))


def rows(page, part):
    table_rows = page.get_element_by_id(part).iter("tr")
    return [[" ".join(cell.text_content().split()) for cell in row] for row in table_rows]


def curves(page, key):
    return [run["curves"][key] for run in json.loads(page.get_element_by_id("data").text).values()]


def summary(page):
    [table] = page.xpath("//section[@class='validation']//table")
    return {key.text: value.text.replace("\xa0", " ") for key, value in table}


def charted(page, key):
    """The runs on each chart of this curve."""
    return list(map(json.loads, page.xpath(f"//figure[@data-key='{key}']/@data-runs")))


def cautions(page):
    return " ".join(caution.text_content() for caution in page.find_class("caution"))


def test_the_command_reports_what_training_recorded(cli, toy_run, tmp_path):
    result = cli("report", cwd=tmp_path, env={"TRANSFORMER_MODEL": str(toy_run)})
    assert (result.returncode, result.stdout) == (0, ""), result.stderr
    page = html.fromstring((tmp_path / "report.html").read_bytes())
    run = RunFolder(toy_run)
    for key in "loss", "perplexity", "bleu", "chrf", "learning_rate", "tokens_per_second":
        [curve] = curves(page, key)
        recorded = [(r["step"], r[key]) for r in run.metrics.read() if key in r]
        assert [(point["step"], point["value"]) for point in curve] == recorded != []
    best = run.outcome.read()["best"]
    assert summary(page)["Scores"] == "BLEU {bleu:.1f}, chrF {chrf:.1f}".format_map(best)
    assert summary(page)["Kept"].startswith(f"Step {best['step']},")
    assert summary(page)["Ended"] == "It had used its 300 steps."
    assert "Validation on 200 pairs from valid.tsv, en ↔ de" in page.text_content()
    assert ["Pairs kept", f"{run.corpus.read()['cleaning']['kept']:,}"] in rows(page, "corpus")
    assert cautions(page) == ""


def test_only_runs_with_one_validation_set_share_its_charts(toy_run, tmp_path):
    valid = RunFolder(toy_run).valid.read()
    same = live_run(tmp_path / "same", toy_run)
    other = live_run(tmp_path / "other", toy_run, valid=valid[1:])
    assert charted(page := page_of(toy_run, same), "bleu") == [["toy", "same"]]
    assert cautions(page) == ""
    page = page_of(toy_run, other, same)
    for key in "bleu", "chrf", "perplexity":
        assert charted(page, key) == [["toy", "same"], ["other"]]
    assert charted(page, "loss") == [["toy", "other", "same"]]
    assert "2 different validation sets" in cautions(page)


def test_perplexity_and_loss_need_one_vocabulary_too(toy_run):
    [run] = read_histories([toy_run])
    other = replace(run, name="other", vocabulary=run.vocabulary[1:], scored=run.scored[::2])
    page = html.fromstring(training_page([run, other]))
    assert charted(page, "chrf") == [["toy", "other"]]
    assert charted(page, "perplexity") == charted(page, "loss") == [["toy"], ["other"]]
    assert "scored on different parts of this set" in cautions(page)


def test_a_version_1_run_that_was_validated_on_its_training_pairs():
    page = page_of(Path(__file__).parent / "runs/v1-finished")
    assert "v1-finished trained on 2 of the 2 sentences" in cautions(page)
    assert summary(page)["Ended"] == "It had used its 150 steps."


@pytest.mark.parametrize(
    ("budget", "reason"),
    [
        ({"max_steps": 600, "max_minutes": 60}, "its 600 steps"),
        ({"max_steps": 900, "max_epochs": 3}, "its 3 epochs"),
        ({"max_epochs": 200, "max_minutes": 5.1}, "its 5.1 minutes"),
        ({"max_epochs": 200, "max_minutes": 60}, "Early, as 5 validations"),
        ({"max_steps": 900}, "Early, as 5 validations"),
    ],
)
def test_why_a_run_ended(toy_run, tmp_path, budget, reason):
    metrics = [validation(step, "") for step in range(100, 700, 100)]  # five minutes
    outcome = {"steps": 600, "epochs": 3.0, "best": metrics[0]}
    budget = {"max_steps": None, "max_epochs": None, "patience": 5} | budget
    folder = live_run(tmp_path / "run", toy_run, metrics, outcome, **budget)
    assert reason in summary(page_of(folder))["Ended"]


def test_a_fine_tuning_run_that_stopped_early(toy_run, tmp_path):
    metrics = [validation(0, "", general_bleu=41), validation(50, "", chrf=9, general_bleu=38.6)]
    outcome = {"steps": 300, "epochs": 1.0, "stalled_at": 250, "best": metrics[1]}
    shown = summary(page_of(live_run(tmp_path / "run", toy_run, metrics, outcome)))
    assert shown["Ended"].endswith("brought no gain up to step 250.")
    assert shown["Before fine-tuning"] == "BLEU 1.0, chrF 2.0"
    assert shown["Parent's own text"] == "BLEU 41.0 before, 38.6 after"


@pytest.mark.parametrize(
    ("scores", "kept", "trend"),
    [
        ([10, 20, 30, 32], "Step 4,", "Yes: chrF rose by 2.0"),
        ([10, 30, 20, 29], "Step 2,", "No:"),
        ([10], "Step 1,", "There are too few"),
    ],
)
def test_the_kept_step_and_whether_the_run_was_improving(toy_run, tmp_path, scores, kept, trend):
    metrics = [validation(step, "", chrf=chrf) for step, chrf in enumerate(scores, 1)]
    shown = summary(page_of(live_run(tmp_path / "run", toy_run, metrics)))
    assert shown["Kept"].startswith(kept)
    assert shown["Still improving"].startswith(trend)


def test_dropped_pairs_have_examples(toy_run, tmp_path):
    run = RunFolder(live_run(tmp_path / "run", toy_run))
    dropped = {"dropped": {"too_long": 1200}, "examples": {"too_long": [["<b>", "x" * 10**6]]}}
    run.corpus.write(run.corpus.read() | {"cleaning": {"read": 1201, "kept": 1} | dropped})
    page = page_of(run.path)
    assert "Dropped 1,200: too long" in page.text_content()
    assert rows(page, "corpus")[-1] == ["<b>", "x" * 157 + "..."]


def test_a_report_holds_no_local_path_or_password(toy_run, tmp_path):
    parents = {
        "one/deep/first": "/home/anna/runs/base",
        "two/second": r"C:\Users\anna\old\base",
        "third": "https://anna:secret@example.org/parent?key=secret",
    }
    folders = [live_run(tmp_path / name, toy_run, init=init) for name, init in parents.items()]
    page = training_page(read_histories(folders))
    for private in str(tmp_path), str(DATA), "anna", "secret", "deep":
        assert private not in page
    assert rows(html.fromstring(page), "differences")[1:] == [
        ["training.init", "runs/base", "old/base", "parent"]
    ]


def test_several_runs_get_distinct_names_and_their_differences(toy_run, tmp_path):
    first = live_run(tmp_path / "a/toy", toy_run, seed=1)
    second = live_run(tmp_path / "b/toy", toy_run, seed=2, max_minutes=1.5)
    assert rows(page_of(first, second, first), "differences") == [
        ["", "a/toy", "b/toy"],
        ["training.seed", "1", "2"],
        ["training.max_minutes", "–", "1.5"],
    ]


def test_a_live_run_with_half_a_line_written(toy_run, tmp_path):
    folder = live_run(tmp_path / "live", toy_run, [{"step": 60, "loss": 4.5}])
    with RunFolder(folder).metrics.path.open("a") as file:
        file.write('{"step": 70, "lo')
    page = page_of(folder)
    assert curves(page, "loss")[0] == [{"step": 60, "seconds": 30, "value": 4.5}]
    assert summary(page)["Trained"] == "60 steps in 0.5 minutes"
    assert summary(page)["Ended"].startswith("Not yet")
    assert "No validation yet." in page.text_content()


def test_samples_show_each_change_as_text(toy_run, tmp_path):
    texts = "<script>", "<script>", "一只狗", "<script>"
    metrics = [validation(step, text) for step, text in enumerate(texts, 1)]
    page = page_of(live_run(tmp_path / "run", toy_run, metrics, valid=[("A dog.", "Ein Hund.")]))
    assert rows(page, "samples") == [
        ["step 1", "<script>"],
        ["step 3", "一只狗"],
        ["step 4", "<script>"],
        ["reference", "Ein Hund."],
    ]


def test_a_long_curve_is_averaged_and_infinity_is_left_out(toy_run, tmp_path):
    metrics = [{"step": step, "loss": step % 2} for step in range(800)]
    metrics.append(validation(800, "", perplexity=float("inf")))
    page = page_of(live_run(tmp_path / "run", toy_run, metrics))
    assert [point["value"] for point in curves(page, "loss")[0]] == [0.5] * 400
    assert curves(page, "perplexity")[0] == []


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ([], "transformer report runs/toy"),
        (["nowhere"], "no run in nowhere"),
        (["--output", "config.yaml"], "end the name in .html"),
    ],
)
def test_mistakes_are_explained(cli, tmp_path, arguments, advice):
    result = cli("report", *arguments, cwd=tmp_path)
    assert result.returncode == 2
    assert advice in result.stderr
    assert not list(tmp_path.iterdir())


def test_tensorboard_reads_each_point_once_after_a_second_export(toy_run, tmp_path):
    from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

    folder = live_run(tmp_path / "run", toy_run, [{"step": 1, "loss": 4.5}])
    tensorboard.write_events(read_histories([folder]), tmp_path / "events")
    RunFolder(folder).metrics.append({"step": 2, "seconds": 1, "loss": 3.5})
    tensorboard.write_events(read_histories([folder]), tmp_path / "events")
    events = EventAccumulator(str(tmp_path / "events/run")).Reload().Tensors("loss")
    assert [(e.step, *e.tensor_proto.float_val) for e in events] == [(1, 4.5), (2, 3.5)]


def test_tensorboard_missing_is_explained(monkeypatch, tmp_path):
    monkeypatch.setattr(tensorboard, "find_spec", lambda name: None)
    with pytest.raises(UserError, match="pip install tensorboard"):
        tensorboard.write_events([], tmp_path)
