"""The page in a real browser, wide and narrow. `.ci/report` installs Chromium and runs this."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from tailwise.data.dataset import Dataset, Rows, Schema, as_features, as_labels
from tests.report.browser import browser, needs_browser
from tests.report.runs import FAIR, STRONG, MadeUpRun, page_of
from tests.support import toy_data

pytestmark = needs_browser

MARKUP = "</script><img src=x onerror=alert(1)><!--"
NAMES = [MARKUP, "Crème brûlée", "W" * 150, *(f"topic {at}" for at in range(3, 30))]
MANY = 50_000
NAME_CELLS = "#label-table td button"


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


@pytest.mark.parametrize("width", [1300, 360])
def test_search_sort_and_samples(run, tab, width):
    tab.open(run / "report.html", width)
    assert tab.value("document.querySelector('.answer').getBoundingClientRect().top") < 300
    lines = lines_of(run, "centroid", "all")
    assert tab.texts("#label-count") == ["1 to 20 of 30"]

    recall = "document.querySelector('[data-key=recall]').getBoundingClientRect().right"
    assert tab.value(recall) <= width  # In view without scrolling sideways.

    tab.click("[data-key=precision] button")
    shown = [float(x.split()[0]) for x in tab.texts("#label-table td:nth-child(3)")]
    assert shown == pytest.approx(lines["precision"].nlargest(20).tolist(), abs=0.051)
    first = tab.texts(NAME_CELLS)
    tab.click("#label-next")
    assert sorted(first + tab.texts(NAME_CELLS)) == sorted(NAMES)

    tab.type("#label-search", "BRULEE creme")
    assert tab.texts(NAME_CELLS) == ["Crème brûlée"]
    line = lines.set_index("name").loc["Crème brûlée"]
    numbers = [float(x.split()[0]) for x in tab.texts("#label-table td.number")]
    columns = ["train_rows", "precision", "recall", "test_rows", "suggested", "hits"]
    assert numbers == pytest.approx(line[columns].tolist(), abs=0.051)
    tab.click(NAME_CELLS)
    hits = [x.split("\n")[0] for x in tab.texts(".samples div:first-child p")]
    assert hits == [f"text {row} {MARKUP}" for row in line["hit_rows"].split()]
    assert tab.value("document.querySelector('.samples').getBoundingClientRect().right") <= width
    tab.click(NAME_CELLS)
    assert tab.texts(".samples") == []

    tab.type("#label-search", "W")
    assert tab.value("document.documentElement.scrollWidth") <= width
    tab.type("#label-search", "nowhere")
    assert tab.texts("#label-count") == ["No label matches."]
    assert tab.faults == []


def test_choosing_the_method_the_labels_and_the_data_set(run, tab):
    tab.open(run / "report.html", 1300)
    tail = lines_of(run, "br", "tail")
    tab.choose("#label-part", "Tail")
    assert sorted(tab.texts(NAME_CELLS)) == sorted(tail["name"])
    tab.choose("#label-part", "Head and tail")
    tab.choose("#label-view", "BR: tail labels only")
    hits = map(int, tab.texts("#label-table td:last-child"))
    shown = dict(zip(tab.texts(NAME_CELLS), hits, strict=True))
    assert shown == tail.set_index("name")["hits"].to_dict()
    tab.choose("#label-dataset", "Other")
    assert tab.texts("#label-count") == ["1 to 20 of 40"]
    assert tab.faults == []


def test_many_labels_are_drawn_a_page_at_a_time(tab, tmp_path):
    page_of(MadeUpRun(tmp_path).add("many", {"br": FAIR}, data=many_labels()).finish())
    tab.open(tmp_path / "report.html", 1300)
    assert tab.texts("#label-count") == ["1 to 20 of 50,000"]
    assert tab.value("document.querySelectorAll('#labels *').length") < 500
    for _ in range(2):
        tab.click("[data-key=name] button")
    assert tab.texts(NAME_CELLS)[:2] == ["label 49999", "label 49998"]
    tab.type("#label-search", "31415")
    assert (tab.texts(NAME_CELLS), tab.faults) == (["label 31415"], [])
