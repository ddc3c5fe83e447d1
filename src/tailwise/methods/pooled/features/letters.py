"""How far the words of a name are in a query's n-grams, or in the names of its neighbours' labels.

As in words.py, a share is one of the name's mass.
"""

from __future__ import annotations

import math

import numpy as np

from tailwise.methods.pooled.arithmetic import f32, log, root
from tailwise.methods.pooled.arrays import Candidates, SparseRows
from tailwise.methods.pooled.features import FeatureNames
from tailwise.methods.pooled.features.words import QueryWords, idf_without_row
from tailwise.methods.pooled.name_matching import Matches, NameIndex, cubed
from tailwise.methods.pooled.rows import set_row
from tailwise.utils.kernels import kernel

NAMES = FeatureNames()
SHARE = NAMES.add("letters/share")
WHOLE_WORDS = NAMES.add("letters/whole words")
WORST_WORD = NAMES.add("letters/worst word")
MASS = NAMES.add("letters/mass")
SHARE_IN_LEAD = NAMES.add("letters/share in lead")
WHOLE_WORDS_IN_LEAD = NAMES.add("letters/whole words in lead")
STEMS = NAMES.add("letters/stems")
RELATED = NAMES.add("related/share")
BEST_RELATED = NAMES.add("related/best word")
EXPLAINED = NAMES.add("related/explained")
LEAST_EXPLAINED = NAMES.add("related/least explained")


@kernel
def compute(
    index: NameIndex,
    terms: QueryWords,
    matches: Matches,
    local: SparseRows,
    by_label: np.ndarray,
    candidates: Candidates,
    out: np.ndarray,
) -> None:
    """A word is *explained* as far as either the letters or the related names have it."""
    names, counts, stem_counts, one = index.words, terms.word_counts, terms.other_counts, f32(1)
    for query in range(len(candidates.indptr) - 1):
        set_row(counts, terms.words, query, 1)
        set_row(stem_counts, terms.stems, query, 1)
        set_row(by_label, local, query, 1)
        for at in range(candidates.indptr[query], candidates.indptr[query + 1]):
            label = candidates.labels[at]
            own_vote = max(by_label[label], f32(0))
            mass = share = whole = worst = in_lead = whole_in_lead = stems = f32(0)
            related = best_related = explained = least_explained = f32(0)
            for entry in range(names.indptr[label], names.indptr[label + 1]):
                word = names.indices[entry]
                is_own = terms.is_left_out and counts[word] > 0
                idf = idf_without_row(index, word) if is_own else index.idf[word]
                letters, lead = matches.letters[query, word], matches.lead_letters[query, word]
                mass, worst = mass + idf, max(worst, one - letters)
                share, whole = share + idf * letters, whole + idf * cubed(letters)
                in_lead, whole_in_lead = in_lead + idf * lead, whole_in_lead + idf * cubed(lead)
                if stem_counts[index.stem_of[word]]:
                    stems += idf * log(one + stem_counts[index.stem_of[word]])
                support = math.sqrt(min(max(matches.votes[query, word] - own_vote, f32(1e-4)), one))
                related, best_related = related + idf * support, max(best_related, idf * support)
                missing = (one - cubed(letters)) * (one - support)
                explained += idf * (one - missing)
                least_explained = max(least_explained, missing)
            scale = one / mass if mass else f32(0)
            out[SHARE, at], out[WHOLE_WORDS, at] = share * scale, whole * scale
            out[WORST_WORD, at], out[MASS, at], out[STEMS, at] = worst, root(whole), stems * scale
            out[SHARE_IN_LEAD, at] = in_lead * scale
            out[WHOLE_WORDS_IN_LEAD, at] = whole_in_lead * scale
            out[RELATED, at], out[BEST_RELATED, at] = related * scale, best_related
            out[EXPLAINED, at], out[LEAST_EXPLAINED, at] = explained * scale, least_explained
        set_row(counts, terms.words, query, 0)
        set_row(stem_counts, terms.stems, query, 0)
        set_row(by_label, local, query, 0)
