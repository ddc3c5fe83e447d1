"""Which fits the experiment on label text asks for, and which it shares."""

from collections import Counter

import pytest

from tailwise import TailwiseError
from tailwise.pipeline.ledger import Ledger
from tailwise.pipeline.plan import Plan
from tailwise.pipeline.study import load_studies
from tailwise.pipeline.text_needs import left_out
from tests.pipeline.test_encodings import of_rule, status
from tests.pipeline.test_plan import Anywhere
from tests.support import DEFAULTS


def spec_of(dataset="eurlex-titles", **overrides):
    usual = {"datasets": [dataset], "experiments": ["label-text"], "seeds": [0]}
    return load_studies(DEFAULTS, usual | overrides)["paper"].datasets[dataset]


def jobs_of(spec, split="default", unseen=7):
    ledger = Ledger("paper", Anywhere)
    Plan(ledger, spec, split, "data", status() | {"unseen_labels": unseen})
    return list(ledger.jobs.values())


def judged(jobs):
    (evaluation,) = of_rule(jobs, "evaluate")
    return sorted((x["method"], x["variant"], x["labels"]) for x in evaluation.settings["entries"])


def test_unseen_labels_need_no_further_fit_and_are_judged_only_where_text_is_read():
    spec = spec_of(methods=["br", "bm25"])
    usual = [(x, "default", labels) for x in ("bm25", "br") for labels in ("all", "tail")]
    assert judged(jobs_of(spec)) == sorted([*usual, ("bm25", "default", "unseen")])
    assert len(of_rule(jobs_of(spec), "rank")) == 2
    assert judged(jobs_of(spec, unseen=0)) == usual


@pytest.mark.parametrize(
    ("dataset", "split", "label_sets"),
    [
        ("eurlex-titles", "thesaurus", ["all", "unseen", "vocabulary"]),
        ("tib-sid", "with-dev", ["all"]),
    ],
)
def test_a_special_split_refits_only_what_is_named(dataset, split, label_sets):
    terms = {"variants": {"long": {"bm25": {"b": 0}}}, "splits": {split: ["bm25/long"]}}
    spec = spec_of(dataset, methods=["bm25", "blend"], data={dataset: {"text_terms": terms}})
    assert spec.splits == ["default", split]
    assert judged(jobs_of(spec, split)) == [("bm25", "long", labels) for labels in label_sets]


def test_a_variant_of_one_data_set_stays_there():
    terms = {"variants": {"with-encoder": {"blend": {"encoder": "some/model"}}}}
    given = {"methods": ["blend"], "data": {"gutenberg": {"text_terms": terms}}}
    assert of_rule(jobs_of(spec_of("gutenberg", **given)), "encode_texts")
    assert not of_rule(jobs_of(spec_of("tib-sid", **given)), "encode_texts")


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ({"skip": ["nothing"]}, "variant in text_terms.skip: 'nothing'"),
        ({"splits": {"thesaurus": ["bm25/nothing"]}}, "variant in text_terms.splits: 'nothing'"),
        ({"splits": {"thesaurus": ["bm52"]}}, "Unknown method 'bm52'"),
        ({"variants": {"mine": {"bm25": {"k2": 1}}}}, "k2"),
    ],
)
def test_a_misspelt_name_is_refused(terms, message):
    with pytest.raises(TailwiseError, match=message):
        spec_of(text_terms=terms)


def test_a_set_of_the_catalogue_takes_the_options_of_a_vocabulary_and_no_others():
    given = {"label_text": __file__, "options": {"language": "de"}}
    spec = spec_of(data={"eurlex-titles": given})
    assert (spec.own, spec.label_text_options) == ({}, {"language": "de"})
    with pytest.raises(TailwiseError, match="has `options` but no `train`"):
        spec_of(data={"eurlex-titles": given | {"options": {"text_column": "title"}}})


def test_without_label_text_its_methods_are_left_out_unless_no_other_is_left():
    hidden = {"data": {"eurlex-titles": {"label_text": False}}}
    spec, bare = spec_of(methods=["br", "bm25"], **hidden), status()
    bare["size"]["named_labels"] = 0
    plan = Plan(ledger := Ledger("paper", Anywhere), spec, "default", "data", bare)
    assert spec.splits == ["default"]
    assert {method for method, *_ in judged(ledger.jobs.values())} == {"br"}
    assert left_out(plan.unfit).startswith("Left out bm25: the labels have no text")
    with pytest.raises(TailwiseError, match="Every method needs label text"):
        _ = spec_of(methods=["bm25"], **hidden).trials


@pytest.mark.parametrize(
    ("features", "C", "weights", "searches", "classifiers", "rankings"),
    [
        (["tfidf"], [1], [0.1], 0, 1, 1),
        (["tfidf"], [1], [0.1, 0.2], 1, 1, 2),
        (["tfidf"], [1, 3], [0.1], 1, 2, 2),
        (["tfidf", "unit"], [1], [0.1], 1, 2, 2),
        (["unit"], [1], [0.1], 0, 2, 2),
    ],
)
def test_equal_terms_fit_again_only_what_a_choice_can_change(
    features, C, weights, searches, classifiers, rankings
):
    usual = {"C": 1, "bm25_weight": 0.1, "terms": "words", "k1": 1}
    ranges = {key: [value] for key, value in usual.items()} | {"C": C, "bm25_weight": weights}
    terms = {"features": features, "ranges": {"blend": ranges}}
    given = {"methods": ["blend"], "settings": {"blend": usual}, "equal_terms": terms}
    jobs = jobs_of(spec_of(experiments=["equal-terms"], **given))
    count = Counter(job.wildcards.get("stage", job.rule) for job in jobs)
    found = count["search_settings"], count["classifiers"], count["rank"]
    assert found == (searches, classifiers, rankings)
    assert ("blend", "equal-terms", "tail") in judged(jobs)
