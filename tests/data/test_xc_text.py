"""XC text, LibSVM and their parser, and the decoding that all text formats share."""

import bz2
import gzip
import lzma
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_svmlight_file

from tailwise.data.formats import source
from tailwise.data.formats.lines import parse_lines
from tailwise.data.read import read_training
from tailwise.data.statistics import inspect_file
from tailwise.errors import TailwiseError
from tests.data import writers
from tests.data.writers import dense, put, same
from tests.support import toy_data

CLEAN = "3 4 3\n0,2 0:1 3:2.5\n 1:-2 2:3\n1 2:1e-1\n"
X = np.float32([[1, 0, 0, 2.5], [0, -2, 3, 0], [0, 0, 0.1, 0]]).tolist()
Y = [[1, 0, 1], [0, 0, 0], [0, 1, 0]]
VARIANTS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "cr-cr-lf": lambda text: text.replace("\n", "\r\r\n"),
    "no last line end": str.rstrip,
    "end-of-file mark": lambda text: text + "\x1a",
    "utf-8 mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 unmarked": lambda text: text.encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "cp1252": lambda text: ("# caf\xe9\n" + text).encode("cp1252"),
    "trailing spaces": lambda text: (text + "\n").replace("\n", " \n"),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n"),
    "comments": lambda text: "# 1 2 3\n" + text.replace("\n", " # 9:9\n#\n"),
    "title": lambda text: "My data, second try\n\nrows features labels\n" + text,
    "tabs": lambda text: text.replace(" ", "\t"),
    "wide spaces": lambda text: text.replace(" ", " \xa0 "),
    "spaces after commas": lambda text: text.replace(",", ", "),
    "semicolons": lambda text: text.replace(",", ";"),
    "all commas": lambda text: text.replace(" ", ","),
    "no leading space": lambda text: text.replace("\n ", "\n"),
    "ids as decimals": lambda text: text.replace("0,2", "0.0,+2"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "bzip2": lambda text: bz2.compress(text.encode()),
    "xz": lambda text: lzma.compress(text.encode("utf-16")),
}


def read(tmp_path, content, labels=None, **options):
    labels = None if labels is None else put(tmp_path, labels, "labels")
    rows, _ = read_training(put(tmp_path, content), labels, **options)
    return dense(rows.X), dense(rows.Y)


@pytest.mark.parametrize("clean", [CLEAN, CLEAN.partition("\n")[2]], ids=["xc", "libsvm"])
@pytest.mark.parametrize("variant", VARIANTS)
def test_variants_read_like_the_clean_file(tmp_path, clean, variant):
    assert read(tmp_path, VARIANTS[variant](clean)) == (X, Y)


def test_a_row_without_labels_keeps_its_first_feature(tmp_path):
    text = "2 3 2\n0 0:1\n 1:2 2:3\n"
    assert read(tmp_path, text) == ([[1, 0, 0], [0, 2, 3]], [[1, 0], [0, 0]])
    assert inspect_file(put(tmp_path, text))["rows_without_labels"] == 1


@pytest.mark.parametrize(
    ("text", "features", "labels"),
    [
        ("1 3 1\n0 2:5 0:1\n", [[1, 0, 5]], [[1]]),
        ("1 3 1\n0,0 1:1\n", [[0, 1, 0]], [[1]]),
        ("3 1 1\n\n0 0:1\n\n\n", [[0], [1], [0]], [[0], [1], [0]]),
        ("0 0:1\n \n\n0 0:2\n", [[1], [0], [2]], [[1], [0], [1]]),
        ("0,1\n1 0:1\n", [[0], [1]], [[1, 1], [0, 1]]),
        ("2 1 2\n0\n1\n", [[0], [0]], [[1, 0], [0, 1]]),
    ],
)
def test_unsorted_repeated_and_empty_entries(tmp_path, text, features, labels):
    assert read(tmp_path, text) == (features, labels)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 3 1\n0 1:1 1:2\n", "data.txt, line 2: feature 1 is given twice"),
        ("1 4 1\n0 4294967297:1\n", "line 2: .*4294967297.* out of range"),
        ("0 2000000000:1\n", "line 1: feature 2000000000 is out of range: the limit"),
        ("1 2 1\n0 0:nan\n", "line 2: feature 0 is NaN"),
        ("1 2 1\n0 0:-Inf\n", "line 2: feature 0 is NaN, infinite"),
        ("1 2 1\n0 0:1e39\n", "line 2: .*too large"),
        ("1 2 1\n-1 0:1\n", "line 2: '-1' is neither an id"),
        ("1 2 1\n0.5 0:1\n", "line 2: '0.5' is neither"),
        ("1 2 1\n1 0:1\n", "line 2: label 1 is out of range"),
        ("1 2 1\n0 2:1\n", "line 2: feature 2 is out of range.*`feature_base`"),
        ("1 2 1\n0 0:1,5\n", "line 2: '5' has no value"),
        ("1 2 1\n0 0:\n", "line 2: the value in '0:'"),
        ("1 2 1\n0 0:1x\n", "line 2: the value in '0:1x'"),
        ("1 9 2\n0:1,1:1 5:1\n", "line 2: .*both commas and spaces"),
        ("1 2 2\n0 1 0:1\n", "line 2: .*`label_separator`"),
        ("cat 0:1\n0 0:1\n", "line 1: 'cat'"),
        ("3 2 1\n0 0:1\n0 1:1\n", "line 1: the header says 3 rows, but the file has 2"),
        ("1 2 1\n0 0:1\n0 1:1\n", "line 1: the header says 1 rows, but the file has 2"),
        ("1 2\n0 0:1\n", "line 1: .*`rows features labels`"),
        ("1 2 1\n0 0:1\0\n", "line 2: the value in"),
        ("", "no rows"),
        ("\n# nothing\n", "no rows"),
        ("0 3 2\n", "no rows"),
        ("<!DOCTYPE html><p>scan warning</p>", "web page"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "compressed data is cut"),
    ],
)
def test_faults_are_refused_with_their_place(tmp_path, text, message):
    with pytest.raises(TailwiseError, match=message):
        read(tmp_path, text)


def test_spaces_may_part_labels_by_option(tmp_path):
    assert read(tmp_path, "0 1 0:1\n", label_separator="space") == ([[1]], [[1, 1]])


@pytest.mark.parametrize(
    "labels",
    [
        "3 3\n0:1 2:1\n\n1:1\n",
        "0:1 2:1\n\n1:1\n",
        "# ids\n0,2\n\n1\n",
        "3 3\n0 2\n\n1\n",
        "1 0 1\n0 0 0\n0 1 0\n",
    ],
)
def test_a_blank_line_in_a_label_file_is_a_row(tmp_path, labels):
    assert read(tmp_path, "0:1 3:2.5\n\n1:-2 2:3\n2:0.1\n", labels) == (X, Y)


def test_a_pair_goes_line_by_line_and_may_end_in_blank_lines(tmp_path):
    assert read(tmp_path, "0:1\n\n0:2\n", "0\n0\n\n\n\n") == ([[1], [0], [2]], [[1], [1], [0]])


def test_a_blank_line_in_a_label_file_is_never_dropped_to_make_it_fit(tmp_path):
    with pytest.raises(TailwiseError, match=r"2 rows of features.* 3 rows of labels"):
        read(tmp_path, "0:1\n0:1\n", "0\n\n1\n")


def test_missing_files_and_folders_are_named(tmp_path):
    for path, message in [(tmp_path / "gone", "gone: No such file"), (tmp_path, "a folder")]:
        with pytest.raises(TailwiseError, match=message):
            read_training(path)


@pytest.mark.parametrize(
    "text", ["4000000000 3 2\n0 0:1\n", "90000000 3 2\n0 0:1\n", "1 2000000000 2\n0 0:1\n"]
)
def test_a_header_that_claims_too_much_allocates_nothing(tmp_path, text):
    tracemalloc.start()
    try:
        with pytest.raises(TailwiseError, match=r"line 1: .*(limit|header)"):
            read(tmp_path, text)
        assert tracemalloc.get_traced_memory()[1] < 5 * 2**20
    finally:
        tracemalloc.stop()


def test_long_lines_and_decompression_bombs_are_refused(tmp_path):
    with pytest.raises(TailwiseError, match=r"line 2: .*longer than the limit of 32 MiB"):
        read(tmp_path, "0 0:1\n0" + " " * 33 * 2**20)
    with pytest.raises(TailwiseError, match="expands to over 500 times"):
        read(tmp_path, gzip.compress(b"\n" * 33 * 2**20))


def test_a_small_file_may_compress_well(tmp_path):
    path = put(tmp_path, bz2.compress(b"0 0:1\n" * 50_000))
    assert len(read_training(path)[0]) == 50_000


@pytest.mark.parametrize("variant", ["crlf", "cr", "cr-cr-lf", "utf-16"])
def test_lines_survive_the_edges_of_blocks(tmp_path, variant):
    body = "1\n" * 600_000
    for shift in range(4):  # An edge falls at every place within a line and its end.
        text = "#" * shift + body
        blocks = list(source.whole_lines(put(tmp_path, VARIANTS[variant](text))))
        assert len(blocks) > 1
        assert "".join(blocks).split("\n") == text.split("\n")


def test_line_numbers_hold_across_blocks(tmp_path):
    with pytest.raises(TailwiseError, match="line 200001: feature 1 is given twice"):
        read(tmp_path, "0 0:1.25\n" * 200_000 + "0 1:1 1:1\n")


@pytest.mark.parametrize("zero_based", [True, False])
def test_libsvm_agrees_with_scikit_learn(tmp_path, zero_based):
    rows = toy_data().train
    path = writers.libsvm(tmp_path, rows.X * 0.37, rows.Y, zero_based)
    features, labels = load_svmlight_file(path, multilabel=True, dtype=np.float32)
    found, _ = read_training(path)
    assert len(found) == len(rows)
    # scikit-learn skips the empty rows that it wrote itself.
    found = found.take(np.flatnonzero(found.X.sum(axis=1) + found.Y.sum(axis=1)))
    assert same(found.X, features)
    assert [tuple(np.flatnonzero(row)) for row in found.Y.toarray()] == labels


def assert_parsed_as_python_does(numbers):
    text = "".join(f"7:{number}\n" for number in numbers)
    for dtype in (np.float64, np.float32):
        with np.errstate(over="ignore"):
            expected = np.array([float(number) for number in numbers]).astype(dtype)
        found = parse_lines(Path(), [text], dtype=dtype).values
        np.testing.assert_array_equal(found, expected)
        assert np.array_equal(np.signbit(found), np.signbit(expected))


@pytest.mark.parametrize("style", ["{!r}", "{:.6f}", "{:.9g}", "{:.18e}", "{:+.40E}"])
def test_printed_floats_parse_as_python_parses_them(style):
    rng = np.random.default_rng(0)
    any_double = rng.integers(0, 0x7FF0 << 48, 5000).view(np.float64)
    below = rng.integers(0, 0x7F7FFFFF, 5000, np.int32)
    float32_ties = (below.view(np.float32).astype(float) + (below + 1).view(np.float32)) / 2
    numbers = np.concatenate([any_double, -float32_ties, rng.standard_normal(5000)])
    assert_parsed_as_python_does([style.format(number) for number in numbers.tolist()])


def test_random_digits_parse_as_python_parses_them():
    rng = np.random.default_rng(0)

    def number():
        digits = "".join(map(str, rng.integers(0, 10, rng.integers(1, 30))))
        point, limit = rng.integers(len(digits) + 1), rng.choice([5, 50, 350])
        return f"{digits[:point]}.{digits[point:]}e{rng.integers(-limit, limit)}"

    assert_parsed_as_python_does([number() for _ in range(10_000)])


def test_numbers_at_and_beside_a_tie_parse_as_python_parses_them():
    rng = np.random.default_rng(0)
    # An odd number of 54 bits, over a power of two, is halfway between two float64 numbers.
    odd, shifts = (rng.integers(2**52, 2**53, 2000) * 2 + 1).tolist(), rng.integers(0, 40, 2000)
    ties = zip(odd, shifts.tolist(), strict=True)
    assert_parsed_as_python_does(
        [f"{n * 5**shift + nudge}e-{shift}" for n, shift in ties for nudge in (-1, 0, 1)]
    )


def test_extreme_numbers_parse_as_python_parses_them():
    words = ["inf", "-Inf", "+INFINITY", "nan", "NaN"]
    zeros = ["-0", "0e999", "-0.0e-30", "1e-400", f"1e-{10**30}"]
    limits = ["5e-324", "1.7976931348623157e308", "1.8e308", "3.4028235677973366e38", f"1e{10**30}"]
    long = ["9" * 19, "9" * 400, f"0.{'0' * 400}1e401", f"{'0' * 400}1.", "+.5E+0"]
    assert_parsed_as_python_does(words + zeros + limits + long)


@pytest.mark.parametrize(
    "value", [".", "-", "e5", "1e", "1e+", "--1", "1.2.3", "1_0", "0x10", "in", "infin", "nanx"]
)
def test_what_is_no_decimal_number_is_refused(value):
    with pytest.raises(TailwiseError, match=r"line 2: the value in .* is not a number"):
        parse_lines(Path(), [f"7:1\n7:{value}\n"])


@pytest.mark.parametrize("piece", ["\n", "1 ", "1:1 ", "1:1e300 "])
def test_the_densest_text_fits_the_buffers(piece):
    lines = parse_lines(Path(), ["\n", piece * 100_000 + "\n"])
    assert len(lines) + lines.bare.size + lines.ids.size == 100_002


def test_reading_a_table_needs_no_numba(tmp_path):
    path = put(tmp_path, "text,labels\nred fox,a;b\nred hen,b\n", "data.csv")
    program = (
        "import sys, tailwise.data.scores; from tailwise.data.read import read_training;"
        "read_training(sys.argv[1]); assert 'numba' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program, path], check=True)


def test_the_parser_gives_what_a_plain_one_gives_or_refuses_the_same_lines():
    def plain(line):
        tokens = [token.split(":") for token in line.partition("#")[0].split()]
        bare = [token for token in tokens if len(token) == 1]
        if tokens[: len(bare)] != bare or not all(token[0].isdecimal() for token in tokens):
            raise ValueError
        pairs = [(int(at), float(value)) for at, value in tokens[len(bare) :]]
        return [int(at) for (at,) in bare], pairs

    def outcome(parse, line):
        try:
            return parse(line)
        except ValueError:
            return None

    def ours(line):
        lines = parse_lines(Path(), [f"{line}\n"], dtype=np.float64)
        pairs = zip(lines.ids.tolist(), lines.values.tolist(), strict=True)
        return lines.bare.tolist(), list(pairs)

    rng = np.random.default_rng(0)
    pieces = [" ", " ", " ", "1", "2", "0", ":", " 3:", ":.5", "-", "e", "#", "\t", "x"]
    lines = ["".join(rng.choice(pieces, rng.integers(1, 7))) for _ in range(3000)]
    expected = [outcome(plain, line) for line in lines]
    assert [outcome(ours, line) for line in lines] == expected
    assert 500 < expected.count(None) < 2500
