import pytest

from tailwise.data.read import read_dataset, read_like, read_training
from tailwise.errors import TailwiseError
from tests.data.writers import dense, put

HEADER = "@attribute a numeric\n@attribute 'b c' real\n@attribute x {0,1}\n@attribute y {0,1}\n"
MEKA = f"@relation 'set: -C -2'\n{HEADER}@data\n"
MULAN = f"@relation set\n{HEADER}@data\n1.5,0,0,1\n"
XML = '<?xml version="1.0"?>\n<labels><label name="y"><label name="x"/></label></labels>'


def read(tmp_path, text, **options):
    rows, _ = read_training(put(tmp_path, text, "set-train.arff"), **options)
    return dense(rows.X), dense(rows.Y)


@pytest.mark.parametrize(
    "text",
    [
        MEKA + "1.5,0,0,1\n0,0,0,0\n",
        MEKA + "{0 1.5,3 1}\n{}\n",
        MEKA + "{ 3 '1' , 0\t1.5 } % a note\n\n% another\n0, 0, ?, ?\n",
        MEKA + "1.5\t0\t0\t1\n0 0 0 0",
        ("My title\r\n" + MEKA.upper() + "1.5,0,0,1 \r\n0,0,0,0\r\n").encode("utf-16"),
    ],
)
def test_dense_and_sparse_rows(tmp_path, text):
    assert read(tmp_path, text) == ([[1.5, 0], [0, 0]], [[0, 1], [0, 0]])


@pytest.mark.parametrize("name", ["set.xml", "labels.xml"])
def test_mulans_xml_is_found_beside_the_file(tmp_path, name):
    put(tmp_path, XML, name)
    put(tmp_path, '<labels><label name="z"/></labels>', "other.xml")
    assert read(tmp_path, MULAN) == ([[1.5, 0]], [[0, 1]])


def test_labels_that_nothing_declares_need_an_option(tmp_path):
    with pytest.raises(TailwiseError, match="`label_xml` or `label_attributes`"):
        read(tmp_path, MULAN)
    assert read(tmp_path, MULAN, label_attributes=-1) == ([[1.5, 0, 0]], [[1]])
    assert read(tmp_path, MULAN, label_xml=put(tmp_path, XML, "names")) == ([[1.5, 0]], [[0, 1]])


def test_a_stale_meka_flag_is_never_believed_over_mulans_xml(tmp_path):
    stale = MULAN.replace("set", "'set: -C 2'")
    with pytest.raises(TailwiseError, match="Weka has moved attributes"):
        read(tmp_path, stale.replace("2'", "2-weka.filters.unsupervised.attribute.Reorder-R3'"))
    xml = put(tmp_path, XML, "set.xml")
    with pytest.raises(TailwiseError, match=r"set\.xml and its relation's -C 2 disagree"):
        read(tmp_path, stale)
    right = ([[1.5, 0]], [[0, 1]])
    assert (
        read(tmp_path, stale, label_xml=xml)
        == read(tmp_path, stale.replace("C 2", "C -2"))
        == right
    )


def test_nominal_values_and_what_a_sparse_row_implies(tmp_path):
    header = "@attribute l {-1,1}\n@attribute c {red,'sky, blue'}\n@attribute f {YES,NO}\n"
    text = f"@relation '-C 1'\n{header}@data\n1,'sky, blue',NO\n{{}}\n"
    assert read(tmp_path, text) == ([[0, 1, 0], [1, 0, 1]], [[1], [0]])


def test_a_later_file_goes_by_names_and_needs_no_labels(tmp_path):
    train = put(tmp_path, MEKA + "1,2,1,0\n", "a")
    turned = "".join(reversed(HEADER.splitlines(keepends=True)))
    test = read_dataset(train, put(tmp_path, f"@relation b\n{turned}@data\n1,0,4,3\n", "b")).test
    assert (dense(test.X), dense(test.Y)) == ([[3, 4]], [[0, 1]])
    _, schema = read_training(train)
    bare = MEKA.replace("@attribute x {0,1}\n@attribute y {0,1}\n", "") + "5,6\n"
    assert dense(read_like(put(tmp_path, bare), schema, 2, 2).X) == [[5, 6]]
    with pytest.raises(TailwiseError, match="lacks the feature 'b c'"):
        read_like(put(tmp_path, bare.replace("b c", "d").replace("-C -2", "")), schema, 2, 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MEKA + "1,0,1\n", "line 7: the row has 3 values"),
        (MEKA + "?,0,1,0\n", r"line 7: attribute 'a' is missing"),
        (MEKA + "nan,0,1,0\n", "line 7: attribute 'a' cannot be 'nan'"),
        (MEKA + "1,0,2,0\n", "line 7: label 'x' has a value other than 0 or 1"),
        (MEKA + "{0 1,0 2}\n", "line 7: attribute 'a' is given twice"),
        (MEKA + "{4 1}\n", "line 7: '4' is not the index"),
        (MEKA + "{0 1,3", "line 7: a sparse row"),
        (MEKA.replace("real", "string"), "line 3: .*type 'string'"),
        (MEKA.replace("'b c'", "a"), "line 3: attribute 'a' is given twice"),
        (MEKA.replace("y {0,1}", "y {a,b}"), "line 5: the label 'y'"),
        (MEKA.replace("-2", "9"), "too few for 9 labels"),
        (MEKA.replace("@data", ""), "no @data"),
        (MEKA, "no rows"),
    ],
)
def test_faults_are_refused_with_their_place(tmp_path, text, message):
    with pytest.raises(TailwiseError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("xml", "message"),
    [
        (XML[:-3], "XML file is cut"),
        (XML.replace('"y"', '"z"'), "lacks 'z'"),
        ('<!DOCTYPE a [<!ENTITY b "x">]><label name="&b;"/>', "entities"),
    ],
)
def test_bad_xml_is_refused(tmp_path, xml, message):
    put(tmp_path, xml, "set.xml")
    with pytest.raises(TailwiseError, match=message):
        read(tmp_path, MULAN)
