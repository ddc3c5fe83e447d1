from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

from tailwise.data.words import RULE
from tailwise.text.hashing import LINE, NGRAM, STEM, WORD, WORD_PAIR, Lines, TermTable
from tailwise.text.terms import folded_lines, folded_words, ngrams

#: Each kind's terms of a list of words, with the place of the word at which each is found.
TERMS = {
    WORD: lambda words: list(enumerate(words, 1)),
    STEM: lambda words: [(at, word[:5]) for at, word in enumerate(words, 1)],
    WORD_PAIR: lambda words: list(enumerate(pairwise(words), 2)),
    NGRAM: lambda words: [(at, x) for at, word in enumerate(words, 1) for x in ngrams(word)],
}


def random_texts(letters):
    rng = np.random.default_rng(0)
    return ["".join(rng.choice(letters, size)) for size in rng.integers(0, 40, 600)]


@pytest.mark.parametrize("kind", TERMS)
def test_a_table_counts_what_a_dict_counts(kind):
    texts = random_texts(list("aabbbé鯨ж\U00010437 ,\n"))
    terms = [TERMS[kind](folded_words(text, RULE)) for text in texts]
    hashes = Lines(folded_lines(texts[:300], RULE)).hashes(kind).hashes
    known = dict(zip((term for each in terms[:300] for _, term in each), hashes, strict=True))
    table, names = TermTable(np.array(list(known.values()))), list(known)
    indptr, *arrays = table.count(Lines(folded_lines(texts, RULE)).hashes(kind))
    for (start, end), each in zip(pairwise(indptr), terms, strict=True):
        first = {term: place for place, term in reversed(each)}
        counts = Counter(term for _, term in each if term in known)
        found = [
            (names[x], *rest) for x, *rest in zip(*(x[start:end] for x in arrays), strict=True)
        ]
        assert found == [(term, count, first[term]) for term, count in counts.items()]


def test_stored_ngrams_are_found_in_words():
    table = TermTable(Lines(" a \n sea\n\nsea \nseas\n").hashes(LINE).hashes)
    found = table.present(Lines("sea\n\n  a seas\n").hashes(NGRAM)).toarray()
    assert found.tolist() == [[0, 1, 0, 1, 0], [0, 0, 0, 0, 0], [1, 1, 0, 0, 1]]


@pytest.mark.parametrize("rule", range(1, RULE + 1))
def test_folded_lines_have_the_folded_words(rule):
    plain = list(map(chr, range(32, 127)))
    texts = random_texts([x for x in plain if x not in "<&+#"])
    texts += random_texts([*plain, "\n", "\x1c", "<b>", "</b>", "&amp;", "C++", "É", "\u2028"])
    texts += [f"a{chr(code)}b" for code in range(0x3400)] + ["\ud800", "\U0001d400"]
    *lines, rest = folded_lines(texts, rule).split("\n")
    expected = [folded_words(text, rule) for text in texts]
    assert not rest and [list(filter(None, line.split(" "))) for line in lines] == expected
