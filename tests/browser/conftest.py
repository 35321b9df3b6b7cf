import os
import shutil

import pytest


@pytest.fixture(scope="session")
def chromium():
    from selenium import webdriver

    browser, driver = shutil.which("chromium"), shutil.which("chromedriver")
    assert browser and driver, "these tests need: apt-get install chromium chromium-driver"
    options = webdriver.ChromeOptions()
    options.binary_location = browser
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in "--headless", "--window-size=1200,900", "--disable-dev-shm-usage":
        options.add_argument(flag)
    if os.geteuid() == 0:  # Chromium refuses to start its sandbox as root
        options.add_argument("--no-sandbox")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chromium:
        chromium.set_network_conditions(offline=True, latency=0, throughput=0)
        chromium.implicitly_wait(10)
        yield chromium


@pytest.fixture
def browser(chromium):
    """Fails the test if its page logs anything, as it does for a resource that it cannot load."""
    yield chromium
    assert chromium.get_log("browser") == []


@pytest.fixture
def phone(browser):
    """The browser with a window narrower than its own frame allows."""
    size = {"width": 400, "height": 700, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    yield browser
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
