import httpx
import pytest
from selenium.webdriver.support.ui import WebDriverWait

from tests.browser.pages import find, fits, texts
from tests.servers import serving
from transformer_cli import Translator
from transformer_cli.server.models import Models
from transformer_cli.text.segment import Segment

pytestmark = pytest.mark.browser

BEER, BIER = "I want a beer.", "Ich möchte ein Bier."
DROP = """
const dataTransfer = new DataTransfer();
dataTransfer.items.add(new File([arguments[1]], arguments[0]));
document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
"""


@pytest.fixture(scope="module")
def translator(toy_run):
    return Translator.load(toy_run)


@pytest.fixture(scope="module")
def address(translator):
    with serving(Models({"toy": translator})) as address:
        yield address


@pytest.fixture(autouse=True)
def online(chromium):
    chromium.delete_network_conditions()
    yield
    chromium.set_network_conditions(offline=True, latency=0, throughput=0)


def wait_for(browser, selector, text):
    WebDriverWait(browser, 30, 0.05).until(lambda _: text in find(browser, selector).text)


@pytest.mark.parametrize("window", ["browser", "phone"])
def test_typing_shows_the_translation_and_its_alternatives(request, address, translator, window):
    browser = request.getfixturevalue(window)
    browser.get(address)
    find(browser, "#text").send_keys(BEER)
    wait_for(browser, "#translation", BIER)
    [[_, *others]] = translator.n_best([BEER], 4, to="de")
    assert texts(browser, "#alternatives li") == [other.text for other in others]
    assert fits(browser)
    assert not find(browser, "#key").is_displayed()

    find(browser, "#swap").click()
    wait_for(browser, "#translation", BEER)
    assert find(browser, "#text").get_property("value") == BIER


def test_warnings_and_markup_show_as_text(phone, address, translator):
    text = "I see Şanlıurfa <img src=x>."
    [expected] = translator.translate_segments([Segment(text)], to="de")
    phone.get(address)
    find(phone, "#text").send_keys(text)
    wait_for(phone, "#translation", "<img src=x>")
    assert expected.warnings[0] in texts(phone, "#warnings p")


def test_a_dropped_or_chosen_file_can_be_downloaded(phone, address, tmp_path):
    def download(name):
        wait_for(phone, "#file-result", f"translation of {name}")
        return httpx.get(find(phone, "#file-result a").get_property("href"), trust_env=False).text

    phone.get(address)
    phone.execute_script(DROP, "<b>menu.json", f'{{"order": "{BEER}"}}')
    assert download("<b>menu.json") == f'{{"order": "{BIER}"}}'
    (chosen := tmp_path / f"{'long' * 20}.md").write_text(f"# {BEER}\n")
    find(phone, "#file").send_keys(str(chosen))
    assert download(chosen.name) == f"# {BIER}\n"
    assert fits(phone)


def test_the_page_asks_for_the_key(phone, translator):
    with serving(Models({"toy": translator}), api_key="secret") as address:
        phone.get(address)
        find(phone, "#text").send_keys(BEER)
        wait_for(phone, "#warnings", "API key")
        find(phone, "#key input").send_keys("secret")
        wait_for(phone, "#translation", BIER)
    assert all("/translate - Failed" in entry["message"] for entry in phone.get_log("browser"))
