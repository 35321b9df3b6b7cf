import json
import shutil

import pytest
from lxml import html

from transformer_cli import UserError
from transformer_cli.reports import tensorboard
from transformer_cli.reports.history import read_histories
from transformer_cli.reports.training_page import training_page
from transformer_cli.storage.run_folder import RunFolder


def live_run(folder, like, metrics=(), **training):
    """A run as it is during training: no outcome, and perhaps no weights."""
    folder.mkdir(parents=True)
    run, config = RunFolder(folder), RunFolder(like).read_config()
    run.write_config(
        config.model_copy(update={"training": config.training.model_copy(update=training)})
    )
    for name in "corpus.json", "train.lengths":
        shutil.copy(like / name, folder)
    for record in metrics:
        run.metrics.append({"seconds": record["step"] / 2} | record)
    return folder


def validation(step, translation, source="A dog.", **scores):
    scores = {"bleu": 1.0, "chrf": 2.0, "perplexity": 3.0} | scores
    return {"step": step, "samples": [[source, translation]], **scores}


def page_of(*folders):
    return html.fromstring(training_page(read_histories(list(folders))))


def rows(page, part):
    table_rows = page.get_element_by_id(part).iter("tr")
    return [[cell.text_content().strip() for cell in row] for row in table_rows]


def curves(page, key):
    return json.loads(page.get_element_by_id("data").text)[key]


def test_the_command_reports_what_training_recorded(cli, toy_run, tmp_path):
    result = cli("report", cwd=tmp_path, env={"TRANSFORMER_MODEL": str(toy_run)})
    assert (result.returncode, result.stdout) == (0, ""), result.stderr
    page = html.fromstring((tmp_path / "report.html").read_bytes())
    run = RunFolder(toy_run)
    for key in "loss", "perplexity", "bleu", "chrf", "learning_rate", "tokens_per_second":
        [curve] = curves(page, key)
        recorded = [(r["step"], r[key]) for r in run.metrics.read() if key in r]
        assert [(point["step"], point["value"]) for point in curve["points"]] == recorded != []
    assert ["State", "finished"] in rows(page, "summary")
    assert ["Languages", "en ↔ de"] in rows(page, "summary")
    assert f"Kept {run.corpus.read()['cleaning']['kept']:,} of" in page.text_content()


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
    assert curves(page, "loss")[0]["points"] == [{"step": 60, "seconds": 30, "value": 4.5}]
    assert rows(page, "summary")[2:] == [
        ["State", "training or stopped"],
        ["Trained for", "60 steps, 0.5 minutes"],
    ]
    assert "No validation yet." in page.text_content()


def test_samples_show_each_change_as_text(toy_run, tmp_path):
    texts = "<script>", "<script>", "一只狗", "<script>"
    metrics = [validation(step, text) for step, text in enumerate(texts, 1)]
    page = page_of(live_run(tmp_path / "run", toy_run, metrics))
    assert rows(page, "samples") == [
        ["step 1", "<script>"],
        ["step 3", "一只狗"],
        ["step 4", "<script>"],
    ]


def test_a_long_curve_is_averaged_and_infinity_is_left_out(toy_run, tmp_path):
    metrics = [{"step": step, "loss": step % 2} for step in range(800)]
    metrics.append(validation(800, "", perplexity=float("inf")))
    page = page_of(live_run(tmp_path / "run", toy_run, metrics))
    assert [point["value"] for point in curves(page, "loss")[0]["points"]] == [0.5] * 400
    assert curves(page, "perplexity")[0]["points"] == []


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
