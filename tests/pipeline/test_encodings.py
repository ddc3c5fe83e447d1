import numpy as np

from tailwise import read_dataset
from tailwise.pipeline.jobs.encoding import encode_texts
from tailwise.text.encoder import PROBE, Encoder, text_key
from tailwise.text.pretrained import Role
from tailwise.utils.store import Store
from tests.pipeline.support import digests, jobs, of_rule
from tests.text.support import use_stand_in, write_encoder


def test_methods_and_searches_share_the_shards():
    name = "sentence-transformers/all-MiniLM-L6-v2"
    methods = {"methods": ["nearest_name", "blend", "br"], "settings": {"blend": {"encoder": name}}}
    found = jobs(None, "gutenberg", experiments=["equal-terms"], **methods)
    shards = of_rule(found, "encode_texts")
    assert len(shards) == int(shards[0].wildcards["shards"]) > 1
    for rule in ("search_settings", "fit_shard", "rank"):
        for job in of_rule(found, rule):
            needed = [] if job.wildcards["method"] == "br" else shards
            assert of_rule(job.upstream, "encode_texts") == needed


def test_the_prompts_and_the_encoders_files_are_in_the_digest(tmp_path):
    def found(folder, **more):
        given = {
            "methods": ["nearest_name"],
            "settings": {"nearest_name": {"encoder": folder, **more}},
        }
        return digests("encode_texts", dataset="gutenberg", **given)

    usual = found(folder := write_encoder(tmp_path))
    assert usual == found(folder)
    assert not usual & found(folder, query_prompt="Find: ")
    write_encoder(tmp_path, seed=1)
    assert not usual & found(folder)


def test_a_further_split_shares_the_vectors_of_the_default_one():
    found = jobs(None, "eurlex-titles", methods=["nearest_name"], experiments=["label-text"])
    (own,), (ranking,) = (of_rule(found, rule, "thesaurus") for rule in ("encode_texts", "rank"))
    assert of_rule(ranking.upstream, "encode_texts") == [
        *of_rule(found, "encode_texts", "default"),
        own,
    ]


def test_the_shards_hold_each_new_text_once(tmp_path, monkeypatch):
    use_stand_in(monkeypatch)
    encoder, found = Encoder(write_encoder(tmp_path / "encoder")), []
    for name, more in (("default", ""), ("further", "moth,y\nbee,z\nmoth,x\n")):
        (tmp_path / "rows.csv").write_text(f"text,labels\nbat,x\nowl,y\n{more}")
        read_dataset(*[tmp_path / "rows.csv"] * 2, label_text="names").save(tmp_path / name)
    for shard in range(2):
        out = tmp_path / f"{shard}.vectors"
        encode_texts(tmp_path / "further", tmp_path / "default", encoder, shard, 2, 1, out)
        found.append(Store(out, "vectors").read("texts")["keys"])
    expected = [text_key(PROBE), text_key(PROBE), text_key("z", Role("document", ""))]
    expected += (text_key(text, Role("query", "")) for text in ("moth", "bee"))
    assert sorted(map(bytes, np.vstack(found))) == sorted(expected)
