"""Vocabularies as their owners publish them. All are about four birds."""

import gzip
import json

import numpy as np
import pandas as pd
import pytest
import rdflib

import tailwise
from tailwise import TailwiseError
from tailwise.base.registry import method_class, method_names
from tailwise.cli import main
from tailwise.data.dataset import Dataset
from tailwise.data.read import describe_reading, read_like
from tests.stored.write import SMALL

NAMES = ["Heron", "Owl", "Swift", "Wren"]
TEXTS = {
    "A heron waits in the reeds": [0],
    "The owl calls at dusk": [1],
    "A swift sleeps on the wing": [2],
    "The wren hides from the owl": [1, 3],
    "A swift passes over a heron": [0, 2],
    "The wren sings in the hedge": [3],
}
CODES = ["B1", "B2", "B3", "B4"]
URIS = [f"http://birds.example/{code}" for code in CODES]
NUMBERS = [0, 1, 2, 3]


def rows_of(ids):
    labels = [[ids[at] for at in each] for each in TEXTS.values()]
    return pd.DataFrame({"text": list(TEXTS), "labels": labels})


@pytest.fixture
def read(tmp_path):
    def call(content, name="birds.csv", ids=CODES, **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        rows = rows_of(ids)
        return tailwise.read_dataset(rows, rows, label_text=tmp_path / name, **options)

    return call


def lines(template, ids=CODES):
    pairs = zip(ids, NAMES, strict=True)
    return "".join(template.format(id=key, name=name) + "\n" for key, name in pairs)


def labels_of(data, rows):
    return [
        sorted(data.schema.label_names[at] for at in np.flatnonzero(x)) for x in rows.Y.toarray()
    ]


PLAIN = "id,name\n" + lines("{id},{name}")
FORMS = {
    "other titles.csv": "uri,notation,label_en,label_fr\n" + lines("{id},,{name},le {id}"),
    "codes.csv": "Code;Description\n" + lines("{id};{name}"),
    "export.csv": "conceptUri,skos:prefLabel@en\n" + lines("{id},{name}"),
    "ids in notation.csv": "uri,notation,term\n" + lines("urn:x:{name},{id},{name}"),
    "ids in label.csv": "label,description\n" + lines("{id},{name}"),
    "foreign titles.csv": "Kürzel;Bezeichnung\n" + lines("{id};{name}"),
    "an index.csv": ",bird_id,title\n" + lines("0,{id},{name}"),
    "no header.tsv": lines("{id}\t{name}\t12"),
    "no header, names first.csv": lines("{name},{id}"),
    "no header, a title in a row.csv": lines("{id},{name}") + "B9,Title\n",
    "no header, a title above.csv": "Birds\n\n" + lines("{id},{name}"),
    "aligned.txt": lines("{id}    {name}"),
    "object.json": json.dumps(dict(zip(CODES, NAMES, strict=True)), indent=1),
    "objects.json": json.dumps({x: {"label": y} for x, y in zip(CODES, NAMES, strict=True)}),
    "array.json": json.dumps([{"code": x, "term": y} for x, y in zip(CODES, NAMES, strict=True)]),
    "rows.jsonl": lines('{{"id": "{id}", "name": "{name}"}}'),
    "terms.obo": "format-version: 1.4\n\n" + lines("[Term]\nid: {id}\nname: {name}\n"),
}


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize("saved", [str, lambda x: "\ufeff" + x.replace("\n", "\r\n")])
def test_each_form_gives_the_names(read, name, saved):
    schema = read(saved(FORMS[name]), name).schema
    assert (schema.label_names[:4], schema.label_texts[:4]) == (CODES, NAMES)


@pytest.mark.parametrize("header", [True, False])
def test_a_workbook_with_or_without_a_header(read, tmp_path, header):
    pd.DataFrame({"Code": CODES, "Term": NAMES}).to_excel(
        tmp_path / "a.xlsx", header=header, index=False
    )
    assert read((tmp_path / "a.xlsx").read_bytes(), "b.xlsx").schema.label_texts == NAMES


@pytest.mark.parametrize("in_rows", ["{}", "<{}>"])
@pytest.mark.parametrize("in_vocabulary", ["{}", "<{}>"])
def test_a_uri_is_one_label_with_or_without_brackets(read, in_rows, in_vocabulary):
    further = "http://birds.example/B9"
    table = lines(in_vocabulary.format("{id}") + "\t{name}", URIS)
    table += in_vocabulary.format(further) + "\tRook\n"
    schema = read(table, "subjects.tsv", list(map(in_rows.format, URIS))).schema
    assert schema.label_names == list(map(in_rows.format, [*URIS, further]))
    assert schema.label_texts == [*NAMES, "Rook"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("names.txt", lines("{name}")),
        ("names.csv", lines("{name}")),
        ("titled.csv", "name\n" + lines("{name}")),
        ("names.json", json.dumps(NAMES)),
        ("id2label.json", json.dumps(dict(reversed(list(enumerate(NAMES)))))),
        ("numbered.txt", "3 Wren\n2 Swift\n1 Owl\n0 Heron\n"),
        ("pandas.csv", pd.Series(NAMES).to_csv()),
        ("no header.csv", lines("{id},{name}", NUMBERS)),
    ],
)
def test_names_of_numbered_labels(read, name, content):
    assert read(content, name, NUMBERS).schema.label_texts == NAMES


def test_a_name_a_line_may_hold_a_comma_or_be_blank(read):
    schema = read("Heron, grey\n\nSwift\nWren\n", "names.txt", NUMBERS).schema
    assert schema.label_texts == ["Heron, grey", "", "Swift", "Wren"]


def test_a_list_of_names_is_never_shifted(read):
    with pytest.raises(TailwiseError, match=r"4 names, but .* from 1 to 4\. Set `label_base`"):
        read(lines("{name}"), "names.txt", [1, 2, 3, 4])
    with pytest.raises(TailwiseError, match=r"5 names, but .* from 1 to 4"):
        read(lines("{name}") + "Rook\n", "names.txt", [1, 2, 3, 4])
    with pytest.raises(TailwiseError, match=r"5 names, but .* from 0 to 3"):
        read("Birds\n" + lines("{name}"), "names.txt", NUMBERS)
    with pytest.raises(TailwiseError, match="several columns have the data's labels"):
        read("line,number,name\n0,3,Wren\n1,2,Swift\n2,1,Owl\n3,0,Heron\n", ids=NUMBERS)
    assert (
        read(lines("{name}"), "names.txt", [1, 2, 3, 4], label_base=1).schema.label_texts == NAMES
    )


def test_names_that_are_all_numbers_are_refused(read, tmp_path):
    pytest.importorskip("pyarrow")
    rows_of(NUMBERS).to_parquet(path := tmp_path / "rows.parquet")
    for form in (None, "names"):
        with pytest.raises(TailwiseError, match="numbers, which cannot be matched"):
            tailwise.read_dataset(path, path, label_text="names", label_form=form)
    with pytest.raises(TailwiseError, match="numbers, which cannot be matched"):
        read("code,count\n" + lines("{id},17"))


def best(data, text):
    return [x.label for x in tailwise.BM25().fit(data).suggest(text, 1)]


@pytest.mark.parametrize(
    "table",
    [
        "id,name,synonyms\nB1,Heron,\nB2,Owl,howlet|night bird\n",
        "id,name,altLabels\nB1,Heron,[]\nB2,Owl,\"['howlet', 'night bird']\"\n",
        "id,name,synonym\nB1,Heron,\nB2,Owl,howlet\nB2,Owl,night bird\n",
        "id,term\nB1,Heron\nB1,hern\nB2,Owl\nB2,howlet\nB2,night bird\n",
        "id,name,lang\nB1,Heron,en\nB2,howlet,sco\nB2,Owl,en\nB2,night bird,en\n",
    ],
)
def test_synonyms_are_kept_and_matched(read, table):
    data = read(table)
    assert data.schema.label_texts[1] == "Owl"
    assert data.schema.label_synonyms["B2"] == ["howlet", "night bird"]
    assert best(data, "a howlet") == ["B2"]


@pytest.mark.parametrize("method", ["BM25", "Blend", "NamedBR", "Pooled", "Reranker"])
def test_synonyms_and_definitions_reach_each_method_that_reads_text(read, method):
    def scores(column):
        data = read(
            f"id,name,{column}\nB1,Ardea,reeds\nB2,Strix,dusk\nB3,Apus,wing\nB9,Pica,hedge\n"
        )
        return getattr(tailwise, method)().fit(data).decision_function(data.test)

    described = scores("description")
    assert not np.array_equal(scores("habitat"), described)
    for column in ("synonyms", "definition"):
        np.testing.assert_array_equal(scores(column), described)


def test_columns_that_are_left_out_are_named(read):
    data = read("id,name,wingspan,label\n" + lines("{id},{name},30,x"))
    assert "Its columns left out: 'wingspan', 'label'." in describe_reading(data)


def test_columns_can_be_chosen(read):
    table = "Nr,Kurz,Lang,Auch\n" + lines("{id},x,{name},y{name}")
    with pytest.raises(TailwiseError, match=r"'Nr', 'Kurz', 'Lang', 'Auch'.*label_text_columns"):
        read(table)
    schema = read(table, label_text_columns="name=Lang, synonyms=auch").schema
    assert (schema.label_texts, schema.label_synonyms["B1"]) == (NAMES, ["yHeron"])
    bare = lines("{id},x,{name}")
    assert read(bare, label_text_columns="id=1,name=3").schema.label_texts == NAMES


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lines("{id},{name}", ["F1", "F2", "F3", "F4"]), "no column has the data's labels"),
        ("id,name\nB1,Heron\nF2,Pike\nF3,Eel\n", "line 3: the id 'F2' .* lacks 3 of the 4 labels"),
        (PLAIN.replace("B2", "b2"), "line 3: the id 'b2' .* but 'B2' is"),
        (PLAIN + "B2,Rook\n", "line 6: the id 'B2' is given twice.*`synonyms`"),
        (rows_of(CODES).assign(labels=lambda x: x.labels.str.join("|")).to_csv(), "of rows"),
        ("Reeds\tB1\nDusk\tB2\nWing\tB3\nHedge\tB4\nBoth\tB1|B2\n", "a file of rows"),
        ("id,name,deprecated\nB1,Heron,no\nB2,Owl,soon\n", "line 3: .* 'soon' is not yes or no"),
        ('{"B1": "Heron", "B1": "Owl"}', "'B1' is given twice"),
        ('{"id": "B1", "name": {"en": "Heron"}}\n', "'name' must hold text"),
        ("[Term]\nname: Heron\n", "line 2: a term must have one `id:`"),
        ("[Term]\nid: B1\nid: B2\n", "line 3: a term must have one `id:`"),
        ("@prefix a: <urn:a> .\na:b a:c", "SKOS file is cut or damaged"),
        ("@prefix a: <urn:a> .\na:b a:c a:d .", "no skos:Concept"),
        ("<!DOCTYPE html><html></html>", "a web page"),
        ("", "no rows"),
    ],
)
def test_what_is_no_vocabulary_of_the_data_is_refused(read, content, message):
    with pytest.raises(TailwiseError, match=f"birds.csv.*{message}"):
        read(content)


def test_a_first_line_that_may_be_a_header_is_asked_about(read):
    ids = [name.lower() for name in NAMES]
    table = "rook,Rook\n" + lines("{id},{name}", ids)
    with pytest.raises(TailwiseError, match="may or may not be a header"):
        read(table, ids=ids)
    schema = read(table, ids=ids, label_text_columns="id=1,name=2").schema
    assert schema.label_texts == [*NAMES, "Rook"]


def test_a_few_labels_may_be_lacking(read):
    data = read(PLAIN.replace("B4,Wren", "B9,Rook"))
    assert data.schema.label_texts == ["Heron", "Owl", "Swift", "", "Rook"]
    assert "It lacks 1 of the 4 labels, such as 'B4'." in describe_reading(data)


TURTLE = """# Birds
@prefix : <http://birds.example/> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
@prefix xl: <http://www.w3.org/2008/05/skos-xl#> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix dct: <http://purl.org/dc/terms/> .
:all a skos:ConceptScheme ; skos:prefLabel "Birds"@en .
:B1 a skos:Concept ; skos:notation "H" ; skos:prefLabel "Heron"@en, "Héron"@fr ;
    skos:definition "Wades"@en, "Patauge"@fr ; skos:broader :B5 .
:B2 a skos:Concept ; skos:notation "O" ; skos:prefLabel "Owl"@en-GB, "Hibou"@fr ;
    skos:altLabel "howlet"@en, "chouette"@fr ; skos:hiddenLabel "oul" .
:B3 a skos:Concept ; skos:notation "S" ; xl:prefLabel [ xl:literalForm "Swift"@en ] .
:B4 a skos:Concept ; skos:notation "W" ; skos:prefLabel "Wren"@en, "Troglodyte"@fr .
:B5 a skos:Concept ; skos:prefLabel "Bird"@en, "Oiseau"@fr ; skos:narrower :B2 .
:B6 owl:deprecated true ; skos:prefLabel "Jenny"@en ; dct:isReplacedBy :B4 .
"""
OBO = r"""format-version: 1.2
! Birds

[Term]
id: B1
name: Heron {source="book"} ! grey
def: "Wades, and says \"frank\"! Slowly." [book:1]
is_a: B5 ! Bird

[Term]
id: B2
alt_id: B7
name: Owl
synonym: "howlet" EXACT []

[Term]
id: B5
name: Bird
is_obsolete: false

[Term]
id: B6
name: Jenny
is_obsolete: true
replaced_by: B4

[Term]
id: B3
name: Swift

[Term]
id: B4
name: Wren

[Typedef]
id: eats
name: eats
"""


@pytest.mark.parametrize("syntax", ["as written", "turtle", "xml", "pretty-xml", "nt", "json-ld"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_skos_in_each_syntax(read, syntax, pack):
    text = TURTLE
    if syntax != "as written":
        text = rdflib.Graph().parse(data=TURTLE).serialize(format=syntax)
    schema = read(pack(text.encode()), "birds", URIS, language="en").schema
    heron, owl, _, wren, bird, jenny = (f"http://birds.example/B{n}" for n in range(1, 7))
    assert (schema.label_names, schema.label_texts) == ([*URIS, bird], [*NAMES, "Bird"])
    assert schema.label_descriptions == ["Wades", "", "", "", ""]
    assert schema.label_synonyms == {owl: ["howlet", "oul"], wren: ["Jenny"]}
    assert schema.broader_labels == {heron: [bird], owl: [bird]}
    assert (schema.deprecated_labels, schema.label_language) == ({jenny: [wren]}, "en")


def test_json_ld_in_a_named_graph(read):
    nodes = json.loads(rdflib.Graph().parse(data=TURTLE).serialize(format="json-ld"))
    text = json.dumps({"@id": "urn:birds", "@graph": nodes})
    assert read(text, "birds.jsonld").schema.label_texts[:4] == NAMES


@pytest.mark.parametrize("ids", [CODES, list("HOSW")])
def test_rows_may_call_a_concept_by_the_end_of_its_uri_or_its_notation(read, ids):
    assert read(TURTLE, "birds.ttl", ids).schema.label_texts[:4] == NAMES


def test_the_language_is_that_of_the_rows_unless_one_is_asked_for(read, tmp_path):
    data = read(TURTLE, "birds.ttl")
    assert "Of its languages (en, fr), en gives the names" in describe_reading(data)
    assert best(data, "une chouette") == ["B2"]
    french = pd.DataFrame({"text": ["Le héron pêche", "Un hibou"], "labels": ["B1", "B2"]})
    schema = tailwise.read_dataset(french, french, label_text=tmp_path / "birds.ttl").schema
    assert schema.label_texts[:2] == ["Héron", "Hibou"]
    schema = read(TURTLE, "birds.ttl", language="FR").schema
    assert schema.label_texts == ["Héron", "Hibou", "Swift", "Troglodyte", "Oiseau"]
    assert schema.label_synonyms == {"B2": ["chouette", "oul"]}
    assert schema.label_descriptions[0] == "Patauge"
    with pytest.raises(TailwiseError, match="set `language` to one of its languages: en, fr"):
        read(TURTLE, "birds.ttl", language="de")


@pytest.mark.parametrize("form", ["URL", ["URL"], {"@import": "URL"}, {"a": {"@context": "URL"}}])
def test_no_json_ld_context_is_fetched(read, tmp_path, form):
    (tmp_path / "context").write_text('{"@context": {}}')
    text = json.dumps({"@context": form, "@id": URIS[0]})
    with pytest.raises(TailwiseError, match="none is fetched"):
        read(text.replace("URL", (tmp_path / "context").as_uri()), "birds.jsonld")


def test_no_xml_entity_is_fetched(read, tmp_path):
    (tmp_path / "other").write_text("fetched")
    head, body = rdflib.Graph().parse(data=TURTLE).serialize(format="xml").split("\n", 1)
    entity = f'<!DOCTYPE rdf:RDF [<!ENTITY other SYSTEM "{(tmp_path / "other").as_uri()}">]>'
    text = head + entity + body.replace("Heron", "Heron&other;")
    assert read(text, "birds.rdf").schema.label_texts[0] == "Heron"


def test_obo(read):
    schema = read(OBO, "birds.obo").schema
    assert (schema.label_names, schema.label_texts) == ([*CODES, "B5"], [*NAMES, "Bird"])
    assert schema.label_descriptions[0] == 'Wades, and says "frank"! Slowly.'
    assert schema.label_synonyms == {"B2": ["howlet"], "B4": ["Jenny"]}
    assert schema.broader_labels == {"B1": ["B5"]}
    assert schema.deprecated_labels == {"B7": ["B2"], "B6": ["B4"]}


#: B1 gives way to B9 by way of B8, B3 has no replacement, and no row has B7.
RETIRING = """id,name,deprecated,replaced_by,broader
B1,Heron,yes,B8,
B2,Owl,no,,B9
B3,Swift,yes,,
B4,Wren,no,,
B7,Dusk,yes,B2|B4,
B8,Hern,yes,B9,
B9,Wader,no,,
"""


def test_rows_get_the_replacement_of_a_deprecated_label(read):
    data = read(RETIRING)
    expected = [["B9"], ["B2"], [], ["B2", "B4"], ["B9"], ["B4"]]
    assert labels_of(data, data.train) == labels_of(data, data.test) == expected
    later = read_like(rows_of(CODES), data.schema, data.train.X.shape[1], data.train.Y.shape[1])
    assert labels_of(data, later) == expected
    assert "Rows have 2 deprecated labels, such as 'B1'" in describe_reading(data)
    assert data.schema.label_synonyms == {"B9": ["Heron", "Hern"]}


@pytest.mark.parametrize(
    "table",
    [
        "id,name,status\n0,Heron,Obsolete\n1,Owl,active\n",
        "id,name,replaced_by\n0,Heron,1.0\n1,Owl,\n",
        "id,name,replaced_by\n0,Heron,1\n1,Owl,NA\n",
    ],
)
def test_other_ways_to_deprecate_a_numbered_label(read, table):
    data = read(table, ids=NUMBERS)
    assert (list(data.schema.deprecated_labels), data.train.label_counts[0]) == (["0"], 0)


def test_labels_that_replace_each_other_are_both_dropped(read):
    data = read("id,name,replaced_by\nB1,Heron,B2\nB2,Owl,B1\nB3,Swift,\n")
    assert data.train.label_counts.tolist() == [0, 0, 2, 2]


@pytest.mark.parametrize("name", [x for x in method_names() if x != "nearest_name"])
def test_no_method_suggests_a_deprecated_label(read, name):
    data = read(RETIRING)
    model = method_class(name)(**SMALL.get(name, {}), tail_fraction=0.5).fit(data)
    found = {x.label for each in model.suggest(list(TEXTS), 10) for x in each}
    found |= {x.label for text in TEXTS for x in model.suggest(text, 10)}
    assert found and found <= {"B2", "B4", "B9"}
    assert np.isneginf(model.decision_function(data.test)[:, [0, 2]]).all()


def test_prepared_data_and_models_keep_the_vocabulary(read, tmp_path):
    data = read(RETIRING)
    data.save(tmp_path / "data")
    assert Dataset.load(tmp_path / "data").schema == data.schema
    tailwise.BM25().fit(data).save(tmp_path / "model")
    model = tailwise.load_model(tmp_path / "model")
    assert model.schema_ == data.schema
    with pytest.raises(TailwiseError, match="'B7' is taken"):
        model.add_labels({"B7": "Dusk"})
    model.add_labels({"B10": "Rook"})
    assert [x[0].label for x in model.suggest(["a rook", "a hern"], 1)] == ["B10", "B9"]
    assert not any(model.schema_.label_descriptions)


def test_fit_predict_and_evaluate_take_a_vocabulary(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rows_of(["B1", "B2", "B3", "B6"]).to_json("rows.jsonl", orient="records", lines=True)
    (tmp_path / "birds.ttl").write_text(TURTLE, encoding="utf-8")
    vocabulary = "--train rows.jsonl --label-text birds.ttl --language en"
    for command in (
        f"fit br {vocabulary} --model m",
        "predict --model m --data rows.jsonl --k 1 --out scores.csv",
        f"evaluate {vocabulary} --test rows.jsonl --predictions scores.csv --k 1 --json",
    ):
        capsys.readouterr()
        assert not main(command.split())
    assert json.loads(capsys.readouterr().out)["P@1"] == 100
    assert "B6" not in (scores := (tmp_path / "scores.csv").read_text()) and "B4" in scores
