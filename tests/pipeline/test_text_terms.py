"""Which fits the experiment on label text asks for, and which it shares."""

from collections import Counter

import pytest

from tailwise import TailwiseError
from tests.pipeline.support import judged, of_rule, run_of


def jobs_of(dataset="eurlex-titles", **overrides):
    return run_of(dataset, **{"experiments": ["label-text"]} | overrides).planned


def test_unseen_labels_need_no_further_fit_and_are_judged_only_where_text_is_read():
    jobs = jobs_of(methods=["br", "bm25"])
    usual = [(x, "default", labels) for x in ("bm25", "br") for labels in ("all", "tail")]
    assert judged(jobs) == sorted([*usual, ("bm25", "default", "unseen")])
    assert len(of_rule(jobs, "rank", "default")) == 2


@pytest.mark.parametrize(
    ("dataset", "split", "label_sets"),
    [
        ("eurlex-titles", "thesaurus", ["all", "unseen", "vocabulary"]),
        ("tib-sid", "with-dev", ["all"]),
    ],
)
def test_a_special_split_refits_only_what_is_named(dataset, split, label_sets):
    terms = {"variants": {"long": {"bm25": {"b": 0}}}, "splits": {split: ["bm25/long"]}}
    jobs = jobs_of(dataset, methods=["bm25", "blend"], data={dataset: {"text_terms": terms}})
    assert {job.wildcards["split"] for job in of_rule(jobs, "prepare")} == {"default", split}
    assert judged(jobs, split) == [("bm25", "long", labels) for labels in label_sets]


def test_a_variant_of_one_data_set_stays_there():
    terms = {"variants": {"with-encoder": {"blend": {"encoder": "some/model"}}}}
    given = {"methods": ["blend"], "data": {"gutenberg": {"text_terms": terms}}}
    assert of_rule(jobs_of("gutenberg", **given), "encode_texts")
    assert not of_rule(jobs_of("tib-sid", **given), "encode_texts")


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
        jobs_of(text_terms=terms)


def test_a_set_of_the_catalogue_takes_the_options_of_a_vocabulary_and_no_others():
    given = {"label_text": __file__, "options": {"language": "de"}}
    spec = run_of("eurlex-titles", data={"eurlex-titles": given}).study.datasets["eurlex-titles"]
    assert (spec.own, spec.label_text_options) == ({}, {"language": "de"})
    with pytest.raises(TailwiseError, match="has `options` but no `train`"):
        jobs_of(data={"eurlex-titles": given | {"options": {"text_column": "title"}}})


def test_without_label_text_its_methods_are_left_out_unless_no_other_is_left():
    hidden = {"data": {"eurlex-titles": {"label_text": False}}}
    run = run_of("eurlex-titles", methods=["br", "bm25"], experiments=["label-text"], **hidden)
    assert len(of_rule(run.planned, "prepare")) == 1
    assert {method for method, *_ in judged(run.planned)} == {"br"}
    assert run.outline("eurlex-titles").left_out.startswith(
        "Left out bm25: the labels have no text"
    )
    with pytest.raises(TailwiseError, match=r"No method can run on eurlex-titles\. Left out bm25"):
        jobs_of(methods=["bm25"], **hidden)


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
    jobs = jobs_of(experiments=["equal-terms"], **given)
    count = Counter(
        x.wildcards.get("stage", x.rule) for x in jobs if x.settings.get("shard", 0) == 0
    )
    found = count["search_settings"], count["classifiers"], count["rank"]
    assert found == (searches, classifiers, rankings)
    assert ("blend", "equal-terms", "tail") in judged(jobs)


def test_a_benchmarks_own_label_sets_need_no_further_fit_and_are_judged_once():
    terms = {"labels": ["tail", "all"], "methods": ["br"]}
    given = {"methods": ["tail", "br", "bm25"], "experiments": ["label-text", "equal-terms"]}
    ours, other = (jobs_of(x, **given, equal_terms=terms) for x in ("eurlex57k", "gutenberg"))
    assert len(of_rule(ours, "rank")) == len(of_rule(other, "rank"))
    entrants = ("bm25", "default"), ("br", "default"), ("br", "equal-terms")
    added = [(*x, labels) for x in entrants for labels in ("frequent", "few-shot")]
    assert judged(ours) == sorted(judged(other) + added)
    entries = [x for job in of_rule(ours, "evaluate") for x in job.settings["entries"]]
    assert {x["parameter_value"] for x in entries if x["labels"] == "frequent"} == {None, "all"}
