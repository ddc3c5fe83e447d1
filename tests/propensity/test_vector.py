import pytest

from tailwise.data.dataset import Schema
from tailwise.errors import TailwiseError
from tailwise.propensity.vector import read_propensities

NAMED = Schema(label_names=["a b", "c,d"])


@pytest.mark.parametrize(
    ("text", "schema", "inverse"),
    [
        ("0.5\n0.25\n", None, False),
        ("\ufeffpropensity\r\n5e-1\r\n\r\n.25", None, False),
        ("2\n4\n", None, True),
        ("2 0.25\n1\t0.5\n", Schema(label_base=1), False),
        ('label,p\n"c,d",0.25\na b, 0.5\n', NAMED, False),
    ],
)
def test_layouts(tmp_path, text, schema, inverse):
    path = tmp_path / "p.txt"
    path.write_text(text, encoding="utf-8", newline="")
    assert read_propensities(path, 2, schema, inverse=inverse).tolist() == [0.5, 0.25]


@pytest.mark.parametrize(
    ("text", "inverse", "message"),
    [
        ("", False, "holds 0 values, but the data has 2 labels"),
        ("1\n1\n1\n", False, "holds 3 values"),
        ("1\n4\n", False, "line 2: .*`inverse: true`"),
        ("0\n1\n", False, "line 1: a propensity is above 0"),
        ("1\nnan\n", False, "line 2: .*not nan"),
        ("2\n0.5\n", True, "line 2: an inverse propensity is at least 1"),
        ("1\nhalf\n", False, "line 2: 'half' is not a number"),
        ("0 1\n0 1\n", False, "line 2: label '0' is given a second time"),
        ("0 1\n2 1\n", False, "line 2: the data has no label '2'"),
        ("0 1\n", False, "no value, such as '1'"),
        ("0 1\n1\n", False, "line 2: name the label on every line"),
    ],
)
def test_errors_name_the_file_and_line(tmp_path, text, inverse, message):
    path = tmp_path / "p.txt"
    path.write_text(text)
    with pytest.raises(TailwiseError, match=rf"p\.txt.*{message}"):
        read_propensities(path, 2, inverse=inverse)
