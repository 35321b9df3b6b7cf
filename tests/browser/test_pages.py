import math
from dataclasses import replace

import numpy as np
import pytest
from selenium.webdriver import ActionChains, Keys

from tests.browser.pages import find, fits, texts
from tests.test_inspect import SENTENCE, with_pieces
from tests.test_report import live_run, validation
from transformer_cli.reports.history import read_histories
from transformer_cli.reports.inspection import inspect
from transformer_cli.reports.inspection_page import inspection_page
from transformer_cli.reports.training_page import training_page
from transformer_cli.storage.run_folder import find_model

pytestmark = pytest.mark.browser

MARKUP = "</script><script>console.error(1)</script><img src=x>"
BLEU = "[data-key=bleu]"
IS_UNCOVERED = """
const [element] = arguments, { x, y, width, height } = element.getBoundingClientRect();
return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
"""
MOST_LINES = """
return Math.max(...[...document.querySelectorAll(arguments[0])].flatMap((cell) =>
  [...cell.textContent.matchAll(/\\d[\\d,.]*\\d/g)].map((number) => {
    const range = new Range();
    range.setStart(cell.firstChild, number.index);
    range.setEnd(cell.firstChild, number.index + number[0].length);
    return range.getClientRects().length;
  })));
"""
READ_PIXELS = """
const [canvas] = arguments;
return [...canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data];
"""


def pick(browser, name, value):
    find(browser, f"label:has([name={name}][value='{value}'])").click()


def point_at(browser, element, across, down):
    """Move the mouse to a place given in shares of the element's width and height."""
    browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
    x, y = (across - 0.5) * element.size["width"], (down - 0.5) * element.size["height"]
    ActionChains(browser, duration=0).move_to_element_with_offset(element, x, y).perform()


def visit(browser, page, folder):
    (folder / "page.html").write_text(page, encoding="utf-8")
    browser.get((folder / "page.html").as_uri())


def go_away_and_back(browser):
    """The listener keeps the page out of the back-forward cache, so that it is loaded anew."""
    browser.execute_script("addEventListener('unload', () => {})")
    browser.get("about:blank")
    browser.back()


@pytest.fixture(scope="module")
def found(toy_run):
    return inspect(find_model(toy_run), SENTENCE)


@pytest.fixture(scope="module")
def inspection_url(cli, toy_run, tmp_path_factory):
    page = tmp_path_factory.mktemp("pages") / "page.html"
    assert cli("inspect", SENTENCE, "--model", toy_run, "--output", page).returncode == 0
    return page.as_uri()


@pytest.mark.parametrize(
    ("kind", "layer", "head"), [("encoder", 1, 3), ("decoder", 0, 1), ("cross", 1, 2)]
)
def test_the_chosen_head_is_drawn(browser, inspection_url, found, kind, layer, head):
    browser.get(inspection_url)
    pick(browser, "head", head + 1)  # after the mean
    pick(browser, "layer", layer)
    pick(browser, "kind", kind)
    weights, canvas = found.attention[kind][layer, head], find(browser, "#attention-map canvas")
    pixels = browser.execute_script(READ_PIXELS, canvas)
    shades = [(255 - red) / (255 - 8) for red in pixels[::4]]
    assert shades == pytest.approx(weights.flatten() / weights.max(), abs=0.02)

    row, column = 2, weights[2].argmax()
    point_at(browser, canvas, (column + 0.5) / weights.shape[1], (row + 0.5) / weights.shape[0])
    cell, weight = find(browser, "#attention-map output").text.rsplit(": ", 1)
    queries, keys = {
        "encoder": (found.source.pieces, found.source.pieces),
        "decoder": (found.decoder_input, found.decoder_input),
        "cross": (found.target.pieces, found.source.pieces),
    }[kind]
    assert cell == f"{queries[row]} → {keys[column]}"
    assert float(weight) == pytest.approx(weights[row, column], abs=0.015)


def test_stepping_through_decoding(browser, inspection_url, found):
    browser.get(inspection_url)
    assert texts(browser, "#written bdi") == found.target.pieces[:1]
    for button in "#next", "#next", "#previous":
        find(browser, button).click()
    assert texts(browser, "#written bdi") == found.target.pieces[:2]
    assert texts(browser, "#candidates bdi") == [c.piece for c in found.steps[1]]
    assert texts(browser, "#candidates output") == [f"{c.probability:.1%}" for c in found.steps[1]]
    find(browser, "#step").send_keys(Keys.END)
    assert texts(browser, "#written bdi") == found.target.pieces
    assert not find(browser, "#next").is_enabled()


def test_markup_in_an_inspected_sentence_shows_as_text(browser, found, tmp_path):
    odd = with_pieces(found, MARKUP, "啤酒")
    odd = replace(odd, source=odd.source._replace(text=MARKUP))
    visit(browser, inspection_page(odd), tmp_path)
    assert browser.title == find(browser, "h1 bdi").text == MARKUP
    for place in (
        "#pieces",
        "#attention-map .columns",
        "#looked-at",
        "#positions-map",
        "#padding-map",
    ):
        assert texts(browser, f"{place} bdi")[:2] == [MARKUP, "啤酒"]


def test_the_masks_and_the_position_table_explain_their_cells(phone, inspection_url, found):
    phone.get(inspection_url)
    first, second = found.target.pieces[:2]

    def read(name, *keys):
        find(phone, f"#{name}-map .scroller").send_keys(*keys)
        return find(phone, f"#{name}-map output").text

    assert read("look-ahead", Keys.RIGHT) == (
        f"To predict {first}, the decoder may not look at {first}, which is the answer."
    )
    assert read("look-ahead", Keys.DOWN) == (
        f"To predict {second}, the decoder may look at {first}, which it has read."
    )
    assert read("positions", Keys.DOWN, Keys.DOWN, Keys.RIGHT) == (
        f"Position 2 adds {math.cos(2):.2f} to dimension 1, a cosine."
    )
    assert texts(phone, "#positions-map .rows b")[:3] == ["0", "1", "2"]
    assert texts(phone, "#positions-map .scale") == ["-1\n1"]
    assert texts(phone, "#padding-map small") == [str(int(bit)) for bit in found.padding_mask.flat]
    assert texts(phone, "#padding-map .padding bdi") == ["<pad>"] * (~found.padding_mask).sum()


def test_a_large_map_keeps_its_labels_and_value_in_view_on_a_phone(phone, found, tmp_path):
    n, pieces = 60, [f"▁word{i}" for i in range(60)]
    large = replace(
        found,
        source=found.source._replace(pieces=pieces, ids=range(n)),
        target=found.target._replace(pieces=pieces, ids=range(n)),
        attention=dict.fromkeys(found.attention, np.eye(n, dtype=np.float32)[None, None]),
    )
    visit(phone, inspection_page(large), tmp_path)
    find(phone, "#attention-map .scroller").send_keys(Keys.DOWN * 55, Keys.RIGHT * 55)
    assert find(phone, "#attention-map output").text == "▁word55 → ▁word55: 1.00"
    for part in ".cursor", "output", ".rows :nth-child(56)", ".columns :nth-child(56)":
        assert phone.execute_script(IS_UNCOVERED, find(phone, f"#attention-map {part}")), part
    assert fits(phone)


def test_after_back_the_inspections_controls_match_what_is_drawn(browser, inspection_url, found):
    browser.get(inspection_url)
    pick(browser, "kind", "encoder")
    find(browser, "#next").click()
    go_away_and_back(browser)
    rows = {"encoder": found.source.pieces, "cross": found.target.pieces}
    shown = texts(browser, "#attention-map .rows bdi")
    assert shown == rows[find(browser, "[name=kind]:checked").get_attribute("value")]
    assert len(texts(browser, "#written bdi")) == int(find(browser, "#step").get_property("value"))


def test_after_back_the_reports_controls_match_its_charts(browser, toy_run, tmp_path):
    visit(browser, training_page(read_histories([toy_run])), tmp_path)
    pick(browser, "axis", "minutes")
    find(browser, ".legend input").click()
    go_away_and_back(browser)
    assert set(texts(browser, "svg .unit")) == {
        find(browser, "[name=axis]:checked").get_attribute("value")
    }
    assert (
        bool(find(browser, f"{BLEU} output").text) == find(browser, ".legend input").is_selected()
    )


def test_different_validation_sets_on_a_phone(phone, toy_run, tmp_path):
    metrics = [validation(1000 * n, "Hund", perplexity=p) for n, p in enumerate([16, 6, 4], 1)]
    valid = {"first": None, "other-set": [("A dog.", "Ein Hund.")], "second": None}
    runs = [live_run(tmp_path / name, toy_run, metrics, valid=valid[name]) for name in valid]
    visit(phone, training_page(read_histories(runs)), tmp_path)
    find(phone, "summary").click()
    sections = phone.find_elements("css selector", ".validation")
    assert [texts(section, "h3 .run") for section in sections] == [
        ["first", "second"],
        ["other-set"],
    ]
    assert [len(texts(section, f"{BLEU} polyline")) for section in sections] == [2, 1]
    assert find(phone, "#unlike").is_displayed()
    assert fits(phone)
    assert phone.execute_script(MOST_LINES, "#corpus td, #settings td, .validation td") == 1
    curve, chart = (find(phone, f"[data-key=perplexity] {tag}") for tag in ("polyline", "svg"))
    assert curve.size["height"] > 0.6 * chart.size["height"]


def test_runs_with_one_validation_set_share_a_chart(browser, cli, toy_run, tmp_path):
    fast = [validation(100, MARKUP, bleu=10), validation(200, "一只狗", bleu=20)]
    slow = [validation(100, "Ein Hund.", bleu=15) | {"seconds": 200}]
    runs = [
        live_run(tmp_path / name, toy_run, metrics)
        for name, metrics in {"<b>fast": fast, "slow": slow, "new": []}.items()
    ]
    assert cli("report", *runs, "--output", tmp_path / "page.html").returncode == 0
    browser.get((tmp_path / "page.html").as_uri())

    def dots():
        circles = browser.find_elements("css selector", f"{BLEU} .dot")
        return [float(circle.get_attribute("cx")) for circle in circles]

    assert texts(browser, "#samples tr:not(.reference) td") == [MARKUP, "一只狗", "Ein Hund."]
    assert texts(browser, ".legend .run") == ["<b>fast", "slow", "new"]
    assert texts(browser, f"{BLEU} output span") == ["20 at step 200", "15 at step 100 (kept)"]
    point_at(browser, find(browser, f"{BLEU} svg"), 0.3, 0.5)
    assert texts(browser, f"{BLEU} output span") == [
        "10 at step 100 (kept)",
        "15 at step 100 (kept)",
    ]

    fast_100, fast_200, slow_100 = dots()
    assert fast_100 == slow_100 < fast_200
    pick(browser, "axis", "minutes")
    fast_100, fast_200, slow_100 = dots()
    assert fast_100 < fast_200 < slow_100
    find(browser, ".legend input").click()
    assert texts(browser, f"{BLEU} output span") == ["15 at step 100 (kept)"]

    find(browser, "summary").click()
    assert "model.d_model" in texts(browser, "details th")
