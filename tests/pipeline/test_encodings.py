from dataclasses import replace

import numpy as np

from tailwise import read_dataset
from tailwise.experiments.contract import Experiment, Trial
from tailwise.pipeline.jobs.encoding import encode_texts
from tailwise.pipeline.ledger import Ledger
from tailwise.pipeline.plan import Plan
from tailwise.pipeline.study import load_studies
from tailwise.text.encoder import PROBE, Encoder, text_key
from tailwise.text.pretrained import Role
from tailwise.utils.store import Store
from tests.pipeline.test_plan import SMALL, Anywhere
from tests.support import DEFAULTS
from tests.text.support import use_stand_in, write_encoder


def status(content="a", texts="t", tokens=1_500_000):
    size = SMALL | {"test_rows": 2500, "named_labels": 150, "characters": 10**6}
    found = {"size": size, "text": True, "seen_labels": 150, "sha256": content}
    return found | {"texts": {"sha256": texts, "count": 7000, "tokens": tokens}}


def planned(default, further=None, **overrides):
    usual = {"datasets": ["tib-sid"], "experiments": [], "methods": ["nearest_name"]}
    spec = load_studies(DEFAULTS, usual | overrides)["paper"].datasets["tib-sid"]
    more = {"more": Experiment("more", lambda _: [Trial("nearest_name", split="dev")])}
    spec = replace(spec, setup=replace(spec.setup, experiments={**spec.setup.experiments, **more}))
    first = Plan(ledger := Ledger("paper", Anywhere), spec, "default", "data", default)
    if further:
        Plan(ledger, spec, "dev", "more data", further, first)
    return list(ledger.jobs.values())


def of_rule(jobs, rule="encode_texts", split=None):
    return [x for x in jobs if x.rule == rule and split in (None, x.wildcards["split"])]


def keys(jobs, rule="encode_texts"):
    return {job.wildcards["key"] for job in of_rule(jobs, rule)}


def test_methods_and_searches_share_the_shards_and_count_their_cost():
    name = "sentence-transformers/all-MiniLM-L6-v2"
    methods = {"methods": ["nearest_name", "blend", "br"], "settings": {"blend": {"encoder": name}}}
    jobs = planned(status(), experiments=["equal-terms"], **methods)
    shards = of_rule(jobs)
    assert len(shards) == 2
    for rule in ("search_settings", "fit_shard", "rank"):
        for job in of_rule(jobs, rule):
            needed = [] if job.wildcards["method"] == "br" else shards
            assert job.inputs["vectors"] == [x.outputs["vectors"] for x in needed]
            assert rule != "rank" or {x.outputs["usage"] for x in needed} <= {
                *job.inputs["fitting"]
            }


def test_only_the_texts_and_the_encoders_files_are_in_the_key(tmp_path):
    given = {"settings": {"nearest_name": {"encoder": write_encoder(tmp_path)}}}
    usual = planned(status(), **given)
    assert keys(usual) == keys(planned(status(content="b"), shards=5, threads=3, **given))
    assert keys(usual) != keys(planned(status(texts="u"), **given))
    prompted = {"settings": {"nearest_name": {"encoder": str(tmp_path), "query_prompt": "Find: "}}}
    with_prompt = planned(status(), **prompted)
    write_encoder(tmp_path, seed=1)
    for rule in ("encode_texts", "fit_shard", "rank"):
        assert not keys(usual, rule) & keys(with_prompt, rule)
        assert not keys(usual, rule) & keys(planned(status(), **given), rule)
    assert not any("methods" in module for module in of_rule(usual)[0].code.parts)


def test_a_further_split_plans_only_for_what_the_default_lacks():
    assert not of_rule(planned(status(), status(content="b")), split="dev")
    jobs = planned(status(), status("b", "u", 1_800_000))
    (own,), (ranking,) = of_rule(jobs, split="dev"), of_rule(jobs, "rank", "dev")
    assert own.inputs["covered"] == ["data"]
    assert ranking.inputs["vectors"] == [job.outputs["vectors"] for job in of_rule(jobs)]


def test_the_shards_hold_each_new_text_once(tmp_path, monkeypatch):
    use_stand_in(monkeypatch)
    encoder, found = Encoder(write_encoder(tmp_path / "encoder")), []
    for name, more in (("default", ""), ("further", "moth,y\nbee,z\nmoth,x\n")):
        (tmp_path / "rows.csv").write_text(f"text,labels\nbat,x\nowl,y\n{more}")
        read_dataset(*[tmp_path / "rows.csv"] * 2, label_text="names").save(tmp_path / name)
    for shard in range(2):
        out = tmp_path / f"{shard}.vectors"
        encode_texts(tmp_path / "further", [tmp_path / "default"], encoder, shard, 2, 1, out)
        found.append(Store(out, "vectors").read("texts")["keys"])
    expected = [text_key(PROBE), text_key(PROBE), text_key("z", Role("document", ""))]
    expected += (text_key(text, Role("query", "")) for text in ("moth", "bee"))
    assert sorted(map(bytes, np.vstack(found))) == sorted(expected)
