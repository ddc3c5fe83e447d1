"""The page in a real browser, wide and narrow. `.ci/report` installs Chromium and runs this."""

from types import SimpleNamespace

import pytest

from tests.report import browser as driver
from tests.server.support import MARKUP, TEXT

pytestmark = driver.needs_browser


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    with driver.browser(tmp_path_factory.mktemp("profile")) as opened:
        yield opened


def wait_for(tab, condition):
    waiting = f"""(async () => {{
        for (let tries = 0; tries < 3000 && !({condition}); tries++)
            await new Promise(done => setTimeout(done, 10));
        return {condition} }})()"""
    assert tab.call("Runtime.evaluate", expression=waiting, awaitPromise=True)["result"]["value"]


def open_page(tab, server, width):
    tab.open(SimpleNamespace(as_uri=lambda: f"{server.url}/"), width)
    wait_for(tab, "!document.querySelector('button').disabled")


def press(tab, key, code, text=""):
    for kind in ("keyDown", "keyUp"):
        tab.call(
            "Input.dispatchKeyEvent", type=kind, key=key, windowsVirtualKeyCode=code, text=text
        )


def status(tab):
    wait_for(tab, "!['', 'Working…'].includes(document.querySelector('#status').textContent)")
    return tab.texts("#status")[0]


def ask(tab, text):
    tab.type("textarea", text)
    tab.click("button")
    return status(tab)


@pytest.mark.parametrize("width", [1300, 360])
def test_typing_a_text_shows_its_labels_and_reasons(tab, server, model, width):
    open_page(tab, server, width)
    wait_for(tab, "document.activeElement.name === 'text'")
    tab.call("Input.insertText", text=f"{TEXT} {MARKUP}")
    press(tab, "Tab", 9)
    press(tab, "Enter", 13, "\r")
    assert status(tab).startswith("10 labels, best first. The scores are probabilities.")
    own = model("sure").explain(f"{TEXT} {MARKUP}", 10)
    assert tab.texts(".uri") == [each.label.strip("<>") for each in own]
    assert list(map(float, tab.texts(".score"))) == pytest.approx([x.score for x in own], abs=6e-4)
    reasons = [reason for each in own for reason in each.reasons]
    assert tab.texts(".what") == [each.what for each in reasons]
    values = [float(value.replace("−", "-")) for value in tab.texts(".value")]
    assert values == pytest.approx([each.value for each in reasons], abs=6e-3)
    assert f"{MARKUP} {'W' * 80}" in tab.texts(".label")
    assert tab.value("document.documentElement.scrollWidth") <= width
    assert [x for x in tab.faults if not str(x).startswith(f"{server.url}/")] == []


def test_choosing_a_rule_and_a_model(tab, server, model):
    open_page(tab, server, 1300)
    tab.choose("[name=rule]", "More rare labels: macro-F")
    ask(tab, TEXT)
    own = model("sure").suggest(TEXT, 10, rule="macro-f")
    assert tab.texts(".uri") == [each.label.strip("<>") for each in own]
    tab.choose("#project", "tail")
    assert ask(tab, TEXT).endswith("not probabilities. This method cannot give reasons.")
    assert tab.texts(".label") == [each.label for each in model("tail").suggest(TEXT, 10)]
    tab.choose("#project", "pooled.v2")
    tab.choose("[name=rule]", "Most probable labels")
    assert "The reasons are evidence" in ask(tab, TEXT)
    assert "word" in tab.texts(".kind")
    assert "private-" not in tab.texts("main")[0]


def test_no_labels_and_an_error_are_said_in_words(tab, server):
    open_page(tab, server, 360)
    assert ask(tab, "bonjour").startswith("No labels.")
    tab.value("document.querySelector('textarea').value = `${'/'.repeat(699)}\\n`.repeat(1000); 0")
    tab.click("button")
    assert status(tab) == "The body may have at most 2,000,000 bytes."
