"""The data sets of text, on synthetic files of the real layouts and on the mirror's real files."""

import functools
import gzip
import json
import shutil
from dataclasses import replace

import pandas as pd
import pytest
import rdata

from tailwise import TailwiseError
from tailwise.data import download
from tailwise.data.catalogue import CATALOGUE, Source, fetch, group_of, load
from tailwise.data.corpora import eurlex, gutenberg, tib_sid
from tailwise.data.corpora.corpus import read_tables
from tailwise.utils.files import sha256
from tests.data.look_alikes import acts_archive
from tests.data.stand_ins import serve, tar_gz
from tests.support import real_data

NAMES = ["tib-sid", "gutenberg", "eurlex-titles", "eurlex57k"]


def record(title, abstract, **subjects):
    linked = [{"@id": f"gnd:{key}"} for key in subjects]
    work = {"title": title, "abstract": abstract}
    work["dcterms:subject"] = linked if len(linked) > 1 else linked[0]
    named = [{"@id": f"gnd:{key}", "sameAs": name} for key, name in subjects.items()]
    return json.dumps({"@graph": [{"@id": "gnd:p", "sameAs": "A person"}, *named, work]}).encode()


RECORDS = {
    "train/Thesis/en/3A1.jsonld": record("Red\n owls", ["They fly.", "At night."], b="Eule"),
    "train/Book/de/3A2.jsonld": record("Red bats", "They fly", c="Fledermaus", b="Eule"),
    "dev/Book/en/3A3.jsonld": record("Green bats", "In caves", d="Höhle"),
    "test/gold-standard-testset/Book/en/3A4.jsonld": record("Red ants", "Green", e="Ameise"),
    "test/blind-testset/Book/en/3A4.jsonld": b"{}",
    "train/README.md": b"No record.",
}
BOOKS = [
    (1, "Red owls\r\nat night", "Ann", "en"),
    (1, "Red owls\r\nat night", "Bo", "en"),
    (1, "Red owls\r\nat night", "Ann", "en"),
    (2, "Red bats", None, "en"),
    (3, "Hiboux", "Cy", "fr"),
    (5, "Only a class", "Cy", "en"),
    (14, "Red ants", "Bo", "en"),
]
SUBJECTS = [
    *[(1, "lcsh", "Owls"), (1, "lcc", "QL"), (1, "lcsh", "Night  flight"), (2, "lcsh", "Owls")],
    *[(3, "lcsh", "France"), (5, "lcc", "QL"), (14, "lcsh", "Ants")],
]
# The SHA-256 of H, and of none of the others, starts with a number that leaves 4 when divided by 5.
ACTS = [
    ("A", "Red owls", "7", "30"),
    ("A", "Red owls again", "7", None),
    ("B", "Red  bats", None, "c_1"),
    ("C", "No keyword", None, None),
    ("D", None, "7", None),
    ("H", "Red ants", "9", None),
]
TERMS = """descriptor_id,title,category,term
7,owl,used_for,night bird
7,owl,descriptor,owl
7,owl,used_for,strix
8,bee,descriptor,bee
"""
DESCRIPTORS = '<?xml version="1.0"?><DESCRIPTEUR>{}</DESCRIPTEUR>'.format(
    "".join(
        f"<RECORD><DESCRIPTEUR_ID>{key}</DESCRIPTEUR_ID><LIBELLE>{name}</LIBELLE></RECORD>"
        for key, name in {7: "old owl", 30: "night", 9: "ant", 99: "wasp"}.items()
    )
)
WHOLE_ACTS = {
    "train/2": ("Red bats", "", ["fly"], "", ["99"]),
    "test/4": ("Red", "ants", [], "", ["9", "8"]),
    "train/1": ("Red\nowls", "Whereas", ["they  fly", "at\xa0night"], "Done", ["7", "30"]),
    "dev/3": ("Green", "bats", [], "", ["7"]),
}
#: What each raw form must give, written out as its derived form.
TABLES = {
    "tib-sid": {
        "train.csv.xz": [
            ("Thesis/3A1", "Red owls . They fly. At night.", "gnd:b"),
            ("Book/3A2", "Red bats . They fly", "gnd:b|gnd:c"),
        ],
        "dev.csv.xz": [("Book/3A3", "Green bats . In caves", "gnd:d")],
        "test.csv.xz": [("Book/3A4", "Red ants . Green", "gnd:e")],
        "labels.csv.gz": [
            *[("gnd:b", "Eule"), ("gnd:c", "Fledermaus"), ("gnd:d", "Höhle"), ("gnd:e", "Ameise")]
        ],
    },
    "gutenberg": {
        "train.csv.gz": [("1", "Red owls at night . Ann . Bo", "s1|s2"), ("2", "Red bats", "s2")],
        "test.csv.gz": [("14", "Red ants . Bo", "s0")],
        "labels.csv.gz": [("s0", "Ants"), ("s1", "Night flight"), ("s2", "Owls")],
    },
    "eurlex-titles": {
        "train.csv.gz": [("A", "Red owls", "30|7"), ("B", "Red bats", "c_1")],
        "test.csv.gz": [("H", "Red ants", "9")],
        "labels.csv.gz": [
            *[("30", "night", ""), ("7", "owl", "night bird; strix"), ("9", "ant", "")],
            ("c_1", "", ""),
        ],
    },
    "eurlex57k": {
        "train.csv.xz": [
            ("1", "Red owls Whereas they fly at night Done", "30|7"),
            ("2", "Red bats fly", "99"),
        ],
        "dev.csv.xz": [("3", "Green bats", "7")],
        "test.csv.xz": [("4", "Red ants", "8|9")],
        "labels.csv.gz": [
            *[("30", "night", ""), ("7", "owl", "night bird; strix"), ("8", "", "")],
            *[("9", "ant", ""), ("99", "wasp", "")],
        ],
    },
}


def archive(records):
    return tar_gz({f"tib-sid-9e6f/library-records-dataset/data/{x}": records[x] for x in records})


def write_r(path, rows, columns, blank=()):
    table = pd.DataFrame(rows, columns=columns).assign(**dict.fromkeys(blank))
    kinds = {name: "Int32" if name.endswith("_id") else "string[python]" for name in table}
    rdata.write_rda(path, {"table": table.astype(kinds)})


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory):
    """A folder with a mirror of the raw files, and one of the derived tables."""
    folder = tmp_path_factory.mktemp("corpora")
    raw = {x: [folder / "raw" / x / y for y in CATALOGUE[x].forms["default"][0]] for x in NAMES}
    for name, tables in TABLES.items():
        raw[name][0].parent.mkdir(parents=True)
        (folder / "derived" / name).mkdir(parents=True)
        for file, rows in tables.items():
            titles = ["name", "description"] if "labels" in file else ["text", "labels"]
            table = pd.DataFrame(rows, columns=["id", *titles][: len(rows[0])])
            table.to_csv(folder / "derived" / name / file, index=False)
    raw["tib-sid"][0].write_bytes(archive(RECORDS))
    write_r(raw["gutenberg"][0], BOOKS, ["gutenberg_id", "title", "author", "language"])
    write_r(raw["gutenberg"][1], SUBJECTS, ["gutenberg_id", "subject_type", "subject"])
    acts, terms, descriptors = raw["eurlex-titles"]
    blank = [f"keyword.{number}" for number in range(2, 26)]
    write_r(acts, ACTS, ["celex", "title", "keyword.1", "keyword.26"], blank)
    terms.write_text(TERMS)
    descriptors.write_text(DESCRIPTORS)
    raw["eurlex57k"][0].write_bytes(acts_archive(WHOLE_ACTS))
    shutil.copytree(acts.parent, raw["eurlex57k"][1].parent)
    return folder


@pytest.fixture
def server(stand_ins, tmp_path, monkeypatch):
    for name in NAMES:
        entry, folder = CATALOGUE[name], stand_ins / "raw" / name
        files = {
            x: Source(sha256=source.sha256 and sha256(folder / x))
            for x, source in entry.files.items()
        }
        shape = {"training rows": 2, "test rows": 1}
        monkeypatch.setitem(CATALOGUE, name, replace(entry, files=files, shape=shape, content={}))
    monkeypatch.setattr(download, "sleep", lambda seconds: None)
    monkeypatch.setenv("no_proxy", "*")
    with serve(stand_ins / "raw") as server:

        def read(name, split="default", mirror=None):
            place = mirror and stand_ins / mirror, tmp_path / "out", [server.address]
            return load(name, split, fetch(name, group_of(split), *place))

        server.load = read
        yield server


def labels_of(data, rows):
    return [[data.schema.label_names[at] for at in row] for row in rows.Y.tolil().rows]


@pytest.mark.parametrize("name", NAMES)
def test_a_download_and_both_forms_of_a_mirror_give_the_same_bytes(server, tmp_path, name):
    for mirror in (None, "raw", "derived"):
        server.load(name, mirror=mirror).save(tmp_path / str(mirror))
    assert len({sha256(tmp_path / x) for x in ("None", "raw", "derived")}) == 1
    assert server.asked == [f"/{name}/{file}" for file in CATALOGUE[name].forms["default"][0]]


def test_what_a_data_set_carries(server):
    data = server.load("eurlex-titles")
    assert (list(data.train.ids), list(data.test.texts)) == (["A", "B"], ["Red ants"])
    assert (data.schema.text, data.schema.feature_names) == (True, ["red"])
    assert labels_of(data, data.train) == [["30", "7"], ["c_1"]]
    assert data.schema.label_names == ["30", "7", "c_1", "9"]
    assert data.schema.label_texts == ["night", "owl", "", "ant"]
    assert data.schema.label_descriptions == ["", "night bird; strix", "", ""]


def test_the_whole_thesaurus_hides_the_test_rows_labels_among_unused_ones(server):
    data = server.load("eurlex-titles", "thesaurus", "derived")
    assert data.schema.label_texts == ["night", "owl", "", "bee", "ant", "wasp"]
    assert labels_of(data, data.test) == [["9"]]
    assert data.train.label_counts.tolist() == [1, 1, 1, 0, 0, 0]


@pytest.mark.parametrize(
    ("split", "train", "test", "label", "words"),
    [
        ("default", "21", "4", "gnd:e", "fly red they"),
        ("dev", "21", "3", "gnd:d", "fly red they"),
        ("with-dev", "213", "4", "gnd:e", "bats fly red they"),
    ],
)
def test_the_development_rows(server, split, train, test, label, words):
    data = server.load("tib-sid", split)
    assert ["".join(x[-1] for x in rows.ids) for rows in (data.train, data.test)] == [train, test]
    assert (labels_of(data, data.test), data.schema.feature_names) == ([[label]], words.split())
    assert data.schema.label_texts == ["Eule", "Fledermaus", "Höhle", "Ameise"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (archive(RECORDS)[:-4], "cut short"),
        (archive(dict(list(RECORDS.items())[1:])), "1 training rows, not 2"),
    ],
    ids=["cut", "too few"],
)
def test_a_bad_archive_of_records_is_not_kept(server, tmp_path, content, cause):
    server.script = [lambda request: request.answer(content)]
    with pytest.raises(TailwiseError, match=f"{cause}.*put tib-sid.tar.gz"):
        server.load("tib-sid")
    assert not list((tmp_path / "out").iterdir())


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (acts_archive(WHOLE_ACTS)[:-30], "cut short"),
        (acts_archive(dict(list(WHOLE_ACTS.items())[1:])), "1 training rows, not 2"),
        (acts_archive(WHOLE_ACTS | {"dev/3": ("", None, [], "", [])}), r"3\.json is not an act"),
    ],
    ids=["cut", "too few", "no text"],
)
def test_a_bad_archive_of_acts_is_refused(server, content, cause):
    server.script = [lambda request: request.answer(content)]
    with pytest.raises(TailwiseError, match=cause):
        server.load("eurlex57k")


def test_a_set_of_the_commonest_words_shares_the_files_and_has_no_text(server, monkeypatch):
    texts = {"train/1": "ant bat owl owl owl", "train/2": "ant owl", "dev/3": "bat owl"}
    acts = {x: (texts.get(x, "ant ant bat owl"), "", [], "", ["7"]) for x in WHOLE_ACTS}
    server.script = [lambda request: request.answer(acts_archive(acts))]
    entry = replace(CATALOGUE["eurlex57k"], files_of="eurlex57k", words=2)
    monkeypatch.setitem(CATALOGUE, "few", entry)
    data = server.load("few", "with-dev")
    assert (data.schema.feature_names, data.test.X.toarray().tolist()) == (["ant", "owl"], [[2, 1]])
    assert (data.train.texts, data.schema.label_texts) == (None, None)
    assert server.asked[0] == "/eurlex57k/datasets.zip"


@pytest.mark.parametrize("content", [b"{", b"[]", b'{"@graph": [{"title": "No subject"}]}'])
def test_a_bad_record_is_named(server, content):
    changed = archive(RECORDS | {"dev/Book/en/3A3.jsonld": content})
    server.script = [lambda request: request.answer(changed)]
    with pytest.raises(TailwiseError, match=r"3A3\.jsonld is not a record"):
        server.load("tib-sid")


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("test.csv.gz", "s0", "s1", "the labels of its rows"),
        ("test.csv.gz", "ants", "bees", "the texts of its rows"),
        ("labels.csv.gz", "Ants", "Bees", "the texts of its rows"),
        ("train.csv.gz", "text", "words", "lacks the column text"),
        ("train.csv.gz", "Red bats", '"', "CSV file is cut or damaged"),
    ],
)
def test_derived_tables_must_have_the_pinned_content(
    stand_ins, monkeypatch, tmp_path, file, old, new, cause
):
    paths = {x: stand_ins / "derived/gutenberg" / x for x in TABLES["gutenberg"]}
    content = read_tables(list(paths.values())).checksums()
    monkeypatch.setitem(CATALOGUE, "gutenberg", replace(CATALOGUE["gutenberg"], content=content))
    text = gzip.decompress(paths[file].read_bytes()).decode()
    paths[file] = tmp_path / file
    paths[file].write_bytes(gzip.compress(text.replace(old, new).encode()))
    with pytest.raises(TailwiseError, match=cause):
        load("gutenberg", "default", {x: {"path": path} for x, path in paths.items()})


@pytest.fixture(scope="module")
def acts_parsed_once():
    """Two tests need the real R file of acts, which is slow to parse."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(eurlex, "read_r_table", functools.cache(eurlex.read_r_table))
        yield


def real(name, form):
    return [real_data(f"{name}/{file}") for file in CATALOGUE[name].forms["default"][form]]


@pytest.mark.parametrize(
    ("name", "derive"), [("gutenberg", gutenberg.derive), ("eurlex-titles", eurlex.derive_titles)]
)
@pytest.mark.usefixtures("acts_parsed_once")
def test_the_real_raw_files_give_the_real_derived_tables(name, derive, tmp_path):
    derived, tables = derive(*real(name, 0)), read_tables(real(name, 1))
    assert (derived.parts, derived.texts) == (tables.parts, tables.texts)
    assert derived.checksums() == CATALOGUE[name].content
    assert all(
        sha256(real_data(f"{name}/{x}")) == y.sha256 for x, y in CATALOGUE[name].files.items()
    )

    train = load(
        name, "default", fetch(name, "default", real(name, 1)[0].parents[1], tmp_path)
    ).train
    assert (train.X.nnz, train.Y.nnz) == (CATALOGUE[name].nonzeros, CATALOGUE[name].positives)


def test_a_sample_of_real_records_gives_their_real_derived_rows():
    sample = tib_sid.derive(real_data("tib-sid/raw-sample.tar.gz"))
    tables = read_tables(real("tib-sid", 1))
    tables.check(CATALOGUE["tib-sid"].content)
    for part, rows in sample.parts.items():
        ids = {row.id for row in rows}
        assert rows == [row for row in tables.parts[part] if row.id in ids] != []
    assert sample.texts.items() <= tables.texts.items()


@pytest.mark.usefixtures("acts_parsed_once")
def test_a_sample_of_real_acts_gives_their_real_derived_rows():
    sample = eurlex.derive_57k(real_data("eurlex57k/raw-sample.tar.gz"), *real("eurlex-titles", 0))
    tables = read_tables(real("eurlex57k", 1)[1:])  # The training rows would take long.
    for part, rows in tables.parts.items():
        ids = {row.id for row in sample.parts[part]}
        assert sample.parts[part] == [row for row in rows if row.id in ids] != []
    shared = sample.texts.keys() & tables.texts.keys()
    assert [sample.texts[x] for x in shared] == [tables.texts[x] for x in shared] != []
