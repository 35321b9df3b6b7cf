"""Ways to look at a page."""


def find(browser, selector):
    return browser.find_element("css selector", selector)


def texts(browser, selector):
    return [element.text for element in browser.find_elements("css selector", selector)]


def fits(browser):
    """Whether the page needs no scrolling sideways."""
    return browser.execute_script(
        "const page = document.documentElement; return page.scrollWidth <= page.clientWidth"
    )
