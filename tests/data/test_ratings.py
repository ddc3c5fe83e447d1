import numpy as np
import pytest

from tailwise.data.ratings import Ratings, read_coat, read_yahoo, simulate_ratings
from tailwise.errors import TailwiseError
from tests.support import real_data


def written(folder, train, test):
    paths = folder / "train.txt", folder / "test.txt"
    for path, text in zip(paths, (train, test), strict=True):
        path.write_text(text, newline="")
    return paths


@pytest.mark.parametrize(
    "texts",
    [("1\t2\t5\n3\t3\t1\n", "1\t1\t4\n"), ("0,1,5\r\n2,2,1\r\n\r\n", "0,0,4")],
    ids=["tabs from 1", "commas from 0"],
)
def test_both_layouts_of_yahoo_give_the_same_ratings(tmp_path, texts):
    ratings = read_yahoo(*written(tmp_path, *texts))
    assert ratings.chosen.toarray().tolist() == [[0, 5, 0], [0, 0, 0], [0, 0, 1]]
    assert ratings.random.toarray().tolist() == [[4, 0, 0], [0, 0, 0], [0, 0, 0]]
    assert ratings.controlled_users.tolist() == [0]
    assert ratings.controlled_propensity == 1 / 3


def test_one_base_serves_both_files(tmp_path):
    ratings = read_yahoo(*written(tmp_path, "0,0,5\n", "1,1,4\n"))
    assert ratings.random.toarray().tolist() == [[0, 0], [0, 4]]


@pytest.mark.parametrize(
    ("read", "train", "test", "message"),
    [
        (read_yahoo, "1 1 5\n1 2\n", "1 1 5", r"train\.txt, line 2: has 2 values"),
        (read_yahoo, "1 1 5", "1 1 6", r"test\.txt, line 1: a rating must be 1 to 5"),
        (read_yahoo, "1 1 5\n1 1 4", "1 1 5", "line 2: user 1 rates item 1 a second time"),
        (read_yahoo, "-1 1 5", "1 1 5", "line 1: ids must be"),
        (read_yahoo, "1 99999999999 5", "1 1 5", "line 1: ids must be"),
        (read_yahoo, "<!DOCTYPE html>", "1 1 5", "line 1: expected whole numbers"),
        (read_yahoo, "1 1 5", "\n", r"test\.txt: holds no rating"),
        (read_coat, "0 5\n1\n", "0 5", "line 2: has 1 ratings"),
        (read_coat, "0 7\n", "0 5", "line 1: a rating must be"),
        (read_coat, "0 5\n", "0 0", "holds no rating"),
        (read_coat, "0 5\n", "0 5 1", r"has the shape \(1, 3\)"),
    ],
)
def test_errors_name_the_file_and_line(tmp_path, read, train, test, message):
    with pytest.raises(TailwiseError, match=message):
        read(*written(tmp_path, train, test))


def test_coat():
    ratings = read_coat(real_data("coat/train.ascii"), real_data("coat/test.ascii"))
    assert (ratings.chosen.shape, ratings.chosen.nnz) == ((290, 300), 290 * 24)
    assert ratings.controlled_propensity == pytest.approx(16 / 300)


def test_the_simulation_has_the_shape_and_rates_of_yahoo():
    ratings = simulate_ratings()
    assert ratings.chosen.shape == (15_400, 1000)
    assert (len(ratings.controlled_users), ratings.controlled_propensity) == (5400, 0.01)
    assert ratings.chosen.nnz == pytest.approx(125_077, rel=0.02)
    assert (ratings.random >= 4).nnz == pytest.approx(4749, rel=0.05)
    assert ratings.chosen.multiply(ratings.relevant).nnz == ratings.chosen.nnz


def test_saved_ratings_keep_what_is_known_and_what_is_not(tmp_path):
    simulated = simulate_ratings(40, 30)
    simulated.save(tmp_path / "simulated")
    loaded = Ratings.load(tmp_path / "simulated")
    for part in ("chosen", "random", "relevant"):
        assert np.array_equal(getattr(loaded, part).toarray(), getattr(simulated, part).toarray())
    assert np.array_equal(loaded.propensities, simulated.propensities)

    read_coat(*written(tmp_path, "0 5\n", "1 0\n")).save(tmp_path / "real")
    loaded = Ratings.load(tmp_path / "real")
    assert loaded.random.toarray().tolist() == [[1, 0]]
    assert loaded.relevant is None and loaded.propensities is None
