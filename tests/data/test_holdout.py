"""The splitter keeps copies and groups on one side, and holds out the latest rows."""

import numpy as np
import pytest
from scipy import sparse

from tailwise import TailwiseError, read_dataset
from tailwise.data.copies import text_key
from tailwise.data.dataset import Rows, as_features
from tailwise.data.holdout import fold_numbers, held_out_folds, hold_out, sample

SYLLABLES = [a + b for a in "bdklmnrst" for b in "aeiouäé"]


def rows_of(n_rows, **more):
    """Rows whose features all differ."""
    X = as_features(np.arange(1, n_rows + 1)[:, None])
    return Rows(X, X[:, :0], **more)


def titles(rng, count):
    def word():
        return "".join(rng.choice(SYLLABLES, 3))

    return [" ".join(word() for _ in range(rng.integers(1, 5))) for _ in range(count)]


def respelt(rng, text):
    """The text in another case, with digits and punctuation put in at random places."""
    letters = list(rng.choice([text.upper(), text.title(), text]))
    for mark in rng.choice([*"-.,'!«»—…", "  "], rng.integers(0, 4)):
        letters.insert(rng.integers(len(letters) + 1), mark)
    return "".join(letters) + rng.choice(["", f" ({rng.integers(1800, 2000)})", " ２"])


@pytest.mark.parametrize("seed", range(25))
def test_copies_never_fall_on_both_sides(seed):
    rng = np.random.default_rng(seed)
    originals = titles(rng, 60)
    source = np.r_[np.arange(60), rng.zipf(1.5, 60) % 60]
    dates = rng.integers(0, 30, 120).astype("datetime64[s]") if seed % 3 == 0 else None
    groups = list(map(str, rng.integers(0, 200, 120))) if seed % 2 == 0 else None
    texts = [respelt(rng, originals[at]) for at in source]
    rows = rows_of(120, texts=texts, dates=dates, groups=groups)
    parts = [hold_out(rows, 0.2, seed)[1], *held_out_folds(rows, [24] * 5, seed)]
    for part in [*parts, np.flatnonzero(fold_numbers(rows, 5) == 0)]:
        rest = np.setdiff1d(np.arange(120), part)
        assert len(part) and len(rest)
        for key in (source, np.array(groups or source)):
            assert not set(key[part]) & set(key[rest])


@pytest.mark.parametrize("seed", range(5))
def test_reading_one_file_keeps_copies_on_one_side(seed, tmp_path):
    rng = np.random.default_rng(seed)
    originals = titles(rng, 90)
    lines = [f'"{respelt(rng, originals[at % 90])}",L{at % 90}|all' for at in range(150)]
    (tmp_path / "books.csv").write_text("\n".join(["text,labels", *lines]), encoding="utf-8")
    data = read_dataset(tmp_path / "books.csv", seed=seed, unseen_labels="keep")
    assert len(data.test) == 30
    shared = (data.train.label_counts > 0) & (data.test.label_counts > 0)
    assert [data.schema.label_names[at] for at in np.flatnonzero(shared)] == ["all"]


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ("Don't panic", "DONT PANIC, 2nd", False),
        ("Don't panic", "DONT PANIC (1979)", True),
        ("Straße", "STRASSE.", True),
        ("Prices of 3 May 2010", "Prices of 14 October 2011", True),
        ("May", "June", False),
        ("ticket17", "Ticket 940", True),
        ("第1章：河流", "第2章 河流。", True),
        ("कल", "काल", False),
        ("A01 B17", "a01, b17", True),
        ("A01 B17", "A02 B17", False),
        ("404", "500", False),
    ],
)
def test_what_counts_as_a_copy(first, second, same):
    assert (text_key(first) == text_key(second)) == same


def test_rows_with_the_same_features_are_copies_but_empty_rows_are_not():
    X = as_features(np.r_[np.tile(np.eye(20), (2, 1)), np.zeros((40, 20))])
    held_out = hold_out(Rows(X, X[:, :0]), 0.5)[1]
    assert len(held_out) == 40 and 0 < np.sum(held_out >= 40) < 40
    assert set(held_out[held_out < 20] + 20) == set(held_out[(held_out >= 20) & (held_out < 40)])


def test_without_copies_it_is_a_seeded_random_share():
    expected = np.sort(np.random.default_rng(4).permutation(101)[:20])
    np.testing.assert_array_equal(hold_out(rows_of(101), 0.2, 4)[1], expected)
    np.testing.assert_array_equal(sample(101, 0.2, 4), expected)


def test_large_groups_are_held_out_as_often_as_small_ones():
    rows = rows_of(400, groups=[str(at // 4) if at < 200 else "" for at in range(400)])
    in_groups = [np.mean(hold_out(rows, 0.2, seed)[1] < 200) for seed in range(100)]
    assert np.mean(in_groups) == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize("dated", [False, True])
@pytest.mark.parametrize(("huge", "expected"), [(50, 20), (95, 5), (99, 1)])
def test_one_huge_group_leaves_no_side_empty(huge, expected, dated):
    dates = np.arange(100).astype("datetime64[s]") if dated else None
    rows = rows_of(100, groups=["huge"] * huge + [""] * (100 - huge), dates=dates)
    for seed in range(10):
        held_out = hold_out(rows, 0.2, seed)[1]
        assert len(held_out) == expected and held_out.min() >= huge


def test_texts_that_only_their_digits_tell_apart_can_be_split():
    assert len(hold_out(rows_of(50, texts=[f"order {at}" for at in range(50)]), 0.2)[1]) == 10


def test_a_single_group_is_refused():
    with pytest.raises(TailwiseError, match="all 9 are in one group"):
        hold_out(rows_of(9, groups=["same"] * 9), 0.2)


def test_the_latest_rows_are_held_out_and_a_late_copy_of_an_old_row_is_not():
    days = np.array([3, 9, 1, 8, 0, 7, 2, 6, 4, 5])
    texts = ["ant", "EEL!", "cod", "doe", "eel", "fox", "gnu", "hen", "ibis", "jay"]
    dates = days.astype("datetime64[D]").astype("datetime64[s]")
    assert hold_out(rows_of(10, dates=dates), 0.2)[1].tolist() == [1, 3]
    assert hold_out(rows_of(10, dates=dates, texts=texts), 0.2)[1].tolist() == [3, 5]
    assert [x.tolist() for x in held_out_folds(rows_of(10, dates=dates), [2] * 5)] == [[1, 3]]


def test_folds_are_disjoint_and_hold_every_row_that_fits():
    X = sparse.csr_array(as_features(np.arange(100)[:, None] // 2 + 1))
    folds = held_out_folds(Rows(X, X[:, :0]), [20] * 5)
    assert list(map(len, folds)) == [20] * 5
    assert sorted(np.concatenate(folds)) == list(range(100))
