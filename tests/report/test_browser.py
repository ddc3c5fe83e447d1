"""The page in a real browser, wide and narrow. `.ci/report` installs Chromium and runs this."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from tailwise.data.dataset import Dataset, Rows, Schema, as_features, as_labels
from tailwise.report.text import unguarded
from tests.report.browser import browser, needs_browser
from tests.report.runs import FAIR, STRONG, MadeUpRun, contents_of, page_of
from tests.support import toy_data

pytestmark = needs_browser

MARKUP = "</script><img src=x onerror=alert(1)><!--"
FORMULA = '=SUM(1, "2")'
NAMES = [MARKUP, "Crème brûlée", "W" * 150, FORMULA, "l'eau", "fish farm"]
NAMES += [*(f"topic {at}" for at in range(6, 29)), "fish"]
MANY = 50_000
NAME_CELLS = "#label-table tbody button"


def many_labels():
    """Synthetic rows in which every label has one or two training rows."""
    rng = np.random.default_rng(0)
    train = sparse.vstack([np.ones((1, MANY)), sparse.csr_array(rng.random((1, MANY)) < 0.5)])
    parts = train, rng.random((8, MANY)) < 0.001
    rows = (Rows(as_features(np.ones((y.shape[0], 1))), as_labels(y)) for y in parts)
    return Dataset(*rows, Schema(label_names=[f"label {at}" for at in range(MANY)]))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    toy = toy_data()
    texts = [f"text {row + 1} {MARKUP}" for row in range(len(toy.test))]
    data = replace(toy, test=replace(toy.test, texts=texts), schema=Schema(label_names=NAMES))
    made = MadeUpRun(tmp_path_factory.mktemp("page"), show={"texts": True})
    made.add("few", {"br": FAIR, "centroid": STRONG}, data=data).add("other", {"br": FAIR})
    page_of(made.finish())
    return made.folder


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    with browser(tmp_path_factory.mktemp("profile")) as opened:
        yield opened


def lines_of(run, method, labels):
    lines = pd.read_csv(run / "labels.csv", dtype={"hit_rows": str, "wrong_rows": str})
    return lines.query("dataset == 'few' and method == @method and labels == @labels")


def open_labels(tab, folder, width=1280):
    tab.open(folder / "report.html", width).click("nav [href='#labels']")


def column(tab, place):
    """The first number in each cell of a column of the table of labels, counted from 1."""
    return [float(x.split()[0]) for x in tab.texts(f"#label-table td:nth-child({place})")]


@pytest.mark.parametrize("width", [1280, 320])
def test_search_and_samples(run, tab, width):
    open_labels(tab, run, width)
    assert tab.texts("#label-count") == ["1 to 20 of 30"]
    first = tab.texts(NAME_CELLS)
    tab.click("#label-next")
    assert sorted(first + tab.texts(NAME_CELLS)) == sorted(NAMES)

    tab.type("[name=search]", "BRULEE creme")
    assert tab.texts(NAME_CELLS) == ["Crème brûlée"]
    line = lines_of(run, "centroid", "all").set_index("name").loc["Crème brûlée"]
    columns = ["precision", "recall", "train_rows", "test_rows", "suggested", "hits"]
    shown = [column(tab, place)[0] for place in range(2, 8)]
    assert shown == pytest.approx(line[columns].tolist(), abs=0.051)
    tab.click(NAME_CELLS)
    hits = [x.split("\n")[0] for x in tab.texts(".samples div:first-child p")]
    assert hits == [f"text {row} {MARKUP}" for row in line["hit_rows"].split()]
    assert "True labels: Crème brûlée" in tab.texts(".samples small")[0]
    tab.click(NAME_CELLS)
    assert tab.texts(".samples") == []

    for query, names in (("l’eau", ["l'eau"]), ("fish", ["fish", "fish farm"]), ("nowhere", [])):
        tab.type("[name=search]", query)
        assert tab.texts(NAME_CELLS) == names
    assert tab.texts("#label-count") == ["No label matches."]
    assert tab.faults == []


def test_a_miss_shows_what_was_suggested_instead(run, tab):
    open_labels(tab, run)
    tab.choose("[name=ranking]", "BR: all labels")
    line = lines_of(run, "br", "all").dropna(subset="suggested_instead").iloc[0]
    tab.type("[name=search]", line["name"])
    tab.click(NAME_CELLS)
    names = [NAMES[int(label)] for label in line["suggested_instead"].split("|")[0].split()]
    assert f"Suggested instead: {'; '.join(names)}" in tab.texts(".samples small")


def test_sorting_puts_evidence_above_luck(run, tab):
    open_labels(tab, run)
    lines = lines_of(run, "centroid", "all").set_index("name").round(1).rename(index=unguarded)
    for end, ascending in (("recall_low", False), ("recall_high", True)):
        tab.click("[data-key=recall] button")
        expected = lines[end].sort_values(ascending=ascending)[:20]
        assert lines.loc[tab.texts(NAME_CELLS), end].tolist() == expected.tolist()
        assert not lines.loc[tab.texts(NAME_CELLS), "recall"].is_monotonic_decreasing


def test_filters_choose_the_labels_and_survive_a_reload(run, tab):
    open_labels(tab, run)
    tail = lines_of(run, "br", "tail")
    tab.choose("[name=show]", "Rare (tail)")
    assert sorted(tab.texts(NAME_CELLS)) == sorted(tail["name"])
    tab.choose("[name=show]", "Every label")
    tab.choose("[name=ranking]", "BR: tail labels only")
    shown = dict(zip(tab.texts(NAME_CELLS), column(tab, 7), strict=True))
    assert shown == tail.set_index("name")["hits"].to_dict()

    tab.choose("[name=data]", "Other")
    assert tab.texts("#label-count") == ["1 to 20 of 40"]
    for name, value in (("minTest", "20"), ("minTrain", "30"), ("maxTrain", "90")):
        tab.type(f"[name={name}]", value)
    lines = pd.read_csv(run / "labels.csv").query("dataset == 'other' and labels == 'all'")
    wanted = lines.query("test_rows >= 20 and 30 <= train_rows <= 90")["train_rows"]
    tab.click("[data-key=train] button")
    assert column(tab.reload(), 4) == sorted(wanted) != []
    assert tab.faults == []


def test_a_label_without_a_training_row_is_not_a_head_label(tab, tmp_path):
    toy = toy_data()
    train = replace(toy.train, Y=as_labels(toy.train.Y.toarray() * (np.arange(30) > 0)))
    page_of(MadeUpRun(tmp_path).add("a", {"br": FAIR}, data=replace(toy, train=train)).finish())
    open_labels(tab, tmp_path)
    tab.choose("[name=show]", "Frequent (head)")
    heads = contents_of(tmp_path).results.statistic("a", "head_labels")
    assert tab.texts("#label-count")[0].endswith(f" of {heads:.0f}")
    tab.choose("[name=show]", "No training row")
    assert "0" in tab.texts(NAME_CELLS)


def test_downloads_hold_the_whole_filtered_list_with_texts_as_text(run, tab, tmp_path):
    open_labels(tab, run)
    tab.type("[name=minTest]", "1")
    found = pd.read_csv(tab.download("#label-download", tmp_path)).set_index("label").sort_index()
    lines = lines_of(run, "centroid", "all").query("test_rows >= 1")
    assert len(found) > 20
    assert found["text"].tolist() == lines["name"].tolist()
    assert f"'{FORMULA}" in found["text"].tolist()
    for name in ("train_rows", "test_rows", "hits", "recall_low"):
        assert found[name].tolist() == pytest.approx(lines[name].tolist(), abs=0.051)
    assert pd.read_csv(tab.download(".download a", tmp_path))["Method"].tolist() == [
        "centroid",
        "BR",
    ]


def test_the_keyboard_alone_reaches_the_labels_and_keeps_its_place(run, tab):
    def tab_to(text):
        for _ in range(60):
            tab.press("Tab")
            if tab.value("document.activeElement.innerText").strip().startswith(text):
                return tab.press("Enter")
        pytest.fail(f"The Tab key does not reach {text}.")

    tab.open(run / "report.html", 390).press("Tab")
    assert tab.texts(":focus") == ["Skip to the answer"]
    tab_to("Which labels to trust")
    tab_to("Label")
    tab_to("Crème")
    assert tab.texts(".samples") != []
    tab_to("Next")
    assert tab.texts("#label-count, :focus") == ["Next", "21 to 30 of 30"]
    for selector in (NAME_CELLS, ":focus"):
        top = tab.value(f"document.querySelector({selector!r}).getBoundingClientRect().top")
        assert 30 < top < 880


@pytest.mark.parametrize(("width", "media"), [(320, "screen"), (390, "screen"), (688, "print")])
def test_nothing_is_wider_than_a_phone_or_a_sheet_of_a4(run, tab, width, media):
    tab.open(run / "report.html", width).call("Emulation.setEmulatedMedia", media=media)
    is_shown = "document.querySelector('#all-labels table').checkVisibility()"
    assert tab.value(is_shown) == (media == "print")  # Printing unfolds the details.
    tab.value("document.querySelectorAll('details').forEach(x => x.open = true)")
    tab.click(NAME_CELLS)
    assert tab.value("document.documentElement.scrollWidth") <= width
    tab.call("Emulation.setEmulatedMedia", media="")


def test_many_labels_are_drawn_a_page_at_a_time(tab, tmp_path):
    page_of(MadeUpRun(tmp_path).add("many", {"br": FAIR}, data=many_labels()).finish())
    open_labels(tab, tmp_path)
    assert tab.texts("#label-count") == ["1 to 20 of 50,000"]
    assert tab.value("document.querySelectorAll('#labels *').length") < 500
    for _ in range(2):
        tab.click("[data-key=name] button")
    assert tab.texts(NAME_CELLS)[:2] == ["label 49999", "label 49998"]
    tab.type("[name=search]", "31415")
    assert (tab.texts(NAME_CELLS), tab.faults) == (["label 31415"], [])
