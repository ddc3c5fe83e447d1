"""Find the words that say nothing about a row's labels, so that alone they get no suggestion."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import sparse

#: In short texts these are too rare for the training rows to show that they say nothing.
FUNCTION_WORDS = frozenset(
    """a about after all also am an and any are as at be because been before being between both but
    by can could did do does each for from had has have he her here him his how i if in into is it
    its me my no nor not of off on or our out over s she should so some such t than that the their
    them then there these they this those to too under until up upon us very was we were what when
    where which while who whom why will with would you your""".split()  # noqa: SIM905
)
#: A word is judged by the training rows alone if it is in at least this number and share.
_LEAST_ROWS, _LEAST_SHARE = 50, 0.01
_SAMPLE_ROWS = 10_000


def find_stop_words(X: sparse.csr_array, Y: sparse.csr_array, words: Sequence[str]) -> np.ndarray:
    """Return the stop words' ascending columns, given rows × words counts and rows × labels.

    In any language, a stop word is a common word that makes no label 0.1 more probable, and that
    two rows of one label are not even twice as likely to share as any two rows. An English function
    word is one too, unless it makes a label 0.5 more probable, as "IT" or "WHO" may.
    """
    step = -(-X.shape[0] // _SAMPLE_ROWS)
    X, Y = (X[::step] != 0).astype(np.float64), Y[::step].astype(np.float64)
    in_rows = X.sum(axis=0)
    listed = np.array([word in FUNCTION_WORDS for word in words], bool)
    common = in_rows >= max(_LEAST_ROWS, _LEAST_SHARE * X.shape[0])
    tested = np.flatnonzero(listed | common)
    gain, lift = _association(X[:, tested], Y)
    is_stop = common[tested] & (gain < 0.1) & (lift < 2)
    is_stop |= listed[tested] & ((gain < 0.5) | (in_rows[tested] < 5))
    stop_words = tested[is_stop]
    # If many training rows have no other word, these words are the evidence, perhaps only together.
    n_words = np.diff(X.indptr)
    bare = (n_words > 0) & (np.diff(X[:, stop_words].indptr) == n_words)
    return stop_words if bare.mean() < 0.1 else stop_words[:0]


def _association(X: sparse.csr_array, Y: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Two measures for each word, given 0/1 matrices of rows × words and rows × labels.

    The gain is the highest P(label | word) - P(label). The lift is the chance that two rows of one
    label both have the word, over that chance for any two rows; it is infinite if unknown.
    """
    n_rows, of_word, of_label = X.shape[0], X.sum(axis=0), Y.sum(axis=0)
    word, label, both = sparse.find(X.T @ Y)
    gain = np.zeros(len(of_word))
    np.maximum.at(gain, word, both / of_word[word] - of_label[label] / n_rows)
    pairs = both * (both - 1) / np.maximum(of_label[label] - 1, 1)
    observed = np.bincount(word, pairs, len(of_word)) * n_rows * (n_rows - 1)
    expected = of_label[of_label > 1].sum() * of_word * (of_word - 1)
    return gain, np.divide(observed, expected, out=np.full(len(gain), np.inf), where=expected > 0)
