from dataclasses import replace

import pytest
from selenium.webdriver import ActionChains, Keys

from tests.test_inspect import SENTENCE, with_pieces
from tests.test_report import live_run, validation
from transformer_cli.reports.inspection import inspect
from transformer_cli.reports.inspection_page import inspection_page
from transformer_cli.storage.run_folder import find_model

pytestmark = pytest.mark.browser

MARKUP = "</script><script>console.error(1)</script><img src=x>"
READ_PIXELS = """
const [canvas] = arguments;
return [...canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data];
"""


def find(browser, selector):
    return browser.find_element("css selector", selector)


def texts(browser, selector):
    return [element.text for element in browser.find_elements("css selector", selector)]


def pick(browser, name, value):
    find(browser, f"label:has([name={name}][value='{value}'])").click()


def point_at(browser, element, across, down):
    """Move the mouse to a place given in shares of the element's width and height."""
    browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
    x, y = (across - 0.5) * element.size["width"], (down - 0.5) * element.size["height"]
    ActionChains(browser, duration=0).move_to_element_with_offset(element, x, y).perform()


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
    (tmp_path / "page.html").write_text(inspection_page(odd), encoding="utf-8")
    browser.get((tmp_path / "page.html").as_uri())
    assert browser.title == find(browser, "h1 bdi").text == MARKUP
    for place in "#pieces", "#attention-map .columns", "#looked-at", "#positions-map":
        assert texts(browser, f"{place} bdi")[:2] == [MARKUP, "啤酒"]


def test_the_report(browser, cli, toy_run, tmp_path):
    fast = [validation(100, MARKUP, bleu=10), validation(200, "一只狗", bleu=20)]
    slow = [validation(100, "Ein Hund.", bleu=15) | {"seconds": 200}]
    runs = [
        live_run(tmp_path / name, toy_run, metrics)
        for name, metrics in {"<b>fast": fast, "slow": slow, "new": []}.items()
    ]
    assert cli("report", *runs, "--output", tmp_path / "page.html").returncode == 0
    browser.get((tmp_path / "page.html").as_uri())

    def dots():
        circles = browser.find_elements("css selector", "#bleu circle")
        return [float(circle.get_attribute("cx")) for circle in circles]

    assert texts(browser, "#samples td") == [MARKUP, "一只狗", "Ein Hund."]
    assert texts(browser, ".legend .run") == ["<b>fast", "slow", "new"]
    assert texts(browser, "#bleu output span") == ["20 at step 200", "15 at step 100"]
    point_at(browser, find(browser, "#bleu svg"), 0.3, 0.5)
    assert texts(browser, "#bleu output span") == ["10 at step 100", "15 at step 100"]

    fast_100, fast_200, slow_100 = dots()
    assert fast_100 == slow_100 < fast_200
    pick(browser, "axis", "minutes")
    fast_100, fast_200, slow_100 = dots()
    assert fast_100 < fast_200 < slow_100
    find(browser, ".legend input").click()
    assert texts(browser, "#bleu output span") == ["15 at step 100"]

    find(browser, "summary").click()
    assert "model.d_model" in texts(browser, "details th")
