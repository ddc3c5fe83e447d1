"""The word rule: by hand, its fast way against its plain way, and through models."""

import sys
import unicodedata
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import tailwise
from tailwise.data.words import unicode_words, without_markup, words
from tailwise.text.terms import folded_words


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It's a dog-eat-DOG world, 2 by_far", "it s a dog eat dog world 2 by_far"),
        ("C++, C#, C or R? (C++17/g++)", "c++ c# c or r c++ 17 g++"),
        ("a+b issue#12 #tag 1++ x+++y", "a b issue 12 tag 1 x y"),
        ("Ｃ＋＋ and Ｗｉｄｅ１２ ﬁsh x²", "c++ and wide12 fish x2"),
        ("Straße STRASSE ΟΔΟΣ οδος İzmir", "strasse strasse οδοσ οδοσ izmir"),
        ("hy\xadphen cafe\u0301 no\xa0break one\u200btwo", "hyphen café no break one two"),
        ("Acme™ don´t ❤\ufe0f \ufeffstart", "acme don t start"),
        ("किताब में हिंदी। தமிழ் மொழி", "किताब में हिंदी தமிழ் மொழி"),
        ("كِتَاب، می\u200cخواهم צה״ל", "كِتَاب میخواهم צה״ל"),
        ("图书馆，用C#写", "图 图书 书 书馆 馆 用 c# 写"),
        ("ｺｰﾋｰを2杯。", "コ コー ー ーヒ ヒ ヒー ー ーを を 2 杯"),
        ("กินข้าว ๑๒", "กิ กิน น นข้ ข้ ข้า า าว ว ๑๒"),
        ("ລາວ ខ្មែរ မြန်", "ລ ລາ າ າວ ວ ខ្ ខ្មែ មែ មែរ រ မြ မြန် န်"),
        ("물이 좋다", "물 물이 이 좋 좋다 다"),
        ("cr&egrave;me &#233;t&#xE9; R&amp;D na&amp;iuml;f", "crème été r d naïf"),
        ("rock&reggae a&nbsp;b &unknown;", "rock reggae a b unknown"),
        ('<P class="x y">one<br>two</p><img src=a.png alt="b > c"><hr/>', "one two"),
        ("<!DOCTYPE html><style>p {top: 0}</style><!-- note -->seen<script>f()</script>", "seen"),
        ("if a < b and c > d, or a<b and c>d", "if a b and c d or a b and c d"),
        ("vector<int> in a <div>, <me@x.org>", "vector int in a div me x org"),
        ("<code>&lt;b&gt;bold&lt;/b&gt;</code>", "b bold b"),
        ("half \ud83d pair", "half pair"),
        (" ?! ", ""),
    ],
)
def test_words_by_hand(text, expected):
    assert words(text) == expected.split()
    # Much ASCII around a text makes it take the fast way.
    assert words(f"{text} {'pad ' * 200}") == expected.split() + ["pad"] * 200


def test_the_fast_way_gives_the_words_of_the_plain_rule():
    rng = np.random.default_rng(0)
    others = [
        *"éÉßİΣﬁ™½Ｃ＋＃中のーกิ한हि’–\xa0\xad\u0301\u0307\u0338\u200b\u200d\u2028\x85\ud83dא״"
    ]
    pieces = [*map(chr, range(128)), *others, *["c", "i", "++", "#", " ", "word"] * 12]
    for _ in range(4000):
        drawn = "".join(pieces[at] for at in rng.integers(0, len(pieces), rng.integers(1, 14)))
        text = drawn + " pad" * 40
        assert words(text) == unicode_words(without_markup(text)), ascii(drawn)


def test_the_fast_way_is_right_for_each_character_that_has_a_case_or_a_decomposition():
    for each in map(chr, range(sys.maxunicode + 1)):
        if each.casefold() != each or unicodedata.decomposition(each):
            text = f"plain words before a{each}b {each} {each}++ and after"
            assert words(text) == unicode_words(text), ascii(each)


@pytest.mark.parametrize("piece", ["<a ", "<!--", "<script>", '<a b="', "&#1", "&amp;", "a", "中"])
def test_a_long_text_of_unclosed_markup_is_read(piece):
    assert words(piece * 50_000 + " end")[-1] == "end"


def test_earlier_rules_stay_as_they_were():
    text = "C++ caf&eacute; ﬁsh 图书馆 हिंदी a_b"
    assert words(text, 1) == ["caf", "eacute", "ﬁsh", "图书馆", "a_b"]
    assert words(text, 2) == ["caf", "eacute", "ﬁsh", "图书馆", "हिंदी", "a_b"]
    matched = ["c", "caf", "eacute", "fish", "图", "书", "馆", "हिंदी", "a", "b"]
    assert folded_words(text, 1) == folded_words(text, 2) == matched


def test_names_match_without_accents_or_underscores():
    assert folded_words("Crème_br&ucirc;lée が C#", 3) == ["creme", "brulee", "が", "c#"]


def fitted(method, rows, rule=None):
    frame = pd.DataFrame(rows, columns=["text", "labels"])
    data = tailwise.read_dataset(frame, frame, label_text="names")
    schema = replace(data.schema, word_rule=rule) if rule else data.schema
    return method().fit(data.train, data.train.Y, schema=schema), data


CASES = {
    "Chinese": (
        {"面包": ["今天的面包很新鲜", "我想买两个面包"], "火车": ["火车晚点了", "我坐火车去上海"]},
        {"这家店的面包好吃吗": "面包", "下一班火车几点开": "火车"},
    ),
    "Japanese": (
        {"パン": ["今朝パンを焼いた", "このパンは固い"], "電車": ["電車が遅れた", "電車で通う"]},
        {"パンが食べたい": "パン", "次の電車はいつ": "電車"},
    ),
    "Thai": (
        {"ขนมปัง": ["ฉันชอบขนมปัง", "ขนมปังสดมาก"], "รถไฟ": ["รถไฟมาช้า", "เขานั่งรถไฟ"]},
        {"ซื้อขนมปังที่ไหน": "ขนมปัง", "รถไฟออกกี่โมง": "รถไฟ"},
    ),
    "entities": (
        {
            "crème": ["<p>La cr&egrave;me</p>", "Sans cr&#232;me"],
            "pâté": ["<p>Le p&acirc;t&eacute;</p>", "Sans p&acirc;t&eacute;"],
        },
        {"crème": "crème", "pâté": "pâté"},
    ),
    "symbols": (
        {x.lower(): [f"Threads in {x}", f"Parse dates with {x}"] for x in ("C++", "C#", "C", "R")},
        {f"Open a socket in {x}": x.lower() for x in ("C++", "C#", "C", "R")},
    ),
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("method", ["BR", "BM25", "NamedBR", "Blend", "Pooled", "Reranker"])
def test_a_model_tells_such_texts_apart(case, method):
    examples, asked = CASES[case]
    rows = [(text, label) for label, texts in examples.items() for text in texts]
    model, _ = fitted(getattr(tailwise, method), rows)
    assert {text: model.suggest(text, 1)[0].label for text in asked} == asked


@pytest.mark.parametrize("rule", [1, 2])
def test_a_model_with_an_earlier_rule_matches_names_by_that_rule(rule, tmp_path):
    model, _ = fitted(tailwise.BM25, [("Threads in C++", "c++"), ("Dates in C#", "c#")], rule)
    model.save(tmp_path / "m")
    first, second = tailwise.load_model(tmp_path / "m").suggest("Sockets in C#", 2)
    assert first.score == second.score
