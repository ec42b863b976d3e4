"""A page in real Chromium, opened from disk."""

import re
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
NO_NAMES = "--host-resolver-rules=MAP * ~NOTFOUND"


@contextmanager
def opened(path, fragment=""):
    """On leaving, the page must have asked for nothing but itself, and logged nothing."""
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("no chromium is on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=[*QUIET, NO_NAMES])
        page, requests, said = browser.new_page(offline=True), [], []
        page.on("request", lambda request: requests.append(request.url.partition("#")[0]))
        for event in "console", "pageerror", "dialog":
            page.on(event, lambda message: said.append(str(message)))
        page.goto(path.as_uri() + fragment)
        yield page
        assert (set(requests), said) == ({path.as_uri()}, [])


def found(page):
    """The numbers of rows and of sentences that the page says it has."""
    expect(page.locator("#found")).to_contain_text(re.compile(r"^[\d,]+ row"))
    rows, sentences = re.match(r"([\d,]+) rows?(?:, of ([\d,]+))?", page.inner_text("#found")).groups()
    return [int(count.replace(",", "")) for count in (rows, sentences or rows)]


def follow(page, address):
    page.evaluate("address => { document.getElementById('found').textContent = ''; location.hash = address }", address)
    return found(page)


def check_every_link(page):
    """Each number opens as many rows as it counts, or as many sentences, and no mark of a chart opens none."""
    links = page.eval_on_selector_all("a[data-count]", "all => all.map(a => [a.hash, +a.dataset.count])")
    counts = {address: follow(page, address) for address in dict(links)}
    assert [(address, count, counts[address]) for address, count in links if count not in counts[address]] == []
    marks = set(page.eval_on_selector_all("svg a", "all => all.map(a => a.href.baseVal)")) - {""}
    assert marks
    assert [address for address in marks - counts.keys() if not follow(page, address)[0]] == []
    return {re.search("study=([^&]+)", address)[1] for address in counts}
