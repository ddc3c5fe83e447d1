"""The public class of each method, with its settings.

Most of a method's own settings may be lists. Of a list, the value that does best on a validation
part of the training rows is used; see docs/methods/README.md.
"""

from tailwise.estimators.base import Estimator
from tailwise.methods import (
    blend,
    bm25,
    br,
    centroid,
    coh,
    dismec,
    fastxml,
    knn,
    leml,
    named_br,
    nearest_name,
    pdsparse,
    pfastrexml,
    pooled,
    reml,
    ridge,
    sleec,
    tail,
    weighted_br,
)


class Blend(blend.Blend, Estimator):
    """Adds multiples of BM25 and of an encoder's cosine to BR's decision values.

    Args:
        C: The weight of BR's loss against the regulariser.
        bm25_weight, encoder_weight: The two multiples. A run of letters counts a quarter.
        terms: Whether to match `words`, or `letters` in runs of four.
        idf: Whether a term's rarity is that among the training `rows` or among the `labels`.
        k1, b: BM25's constants. The higher they are, the more a long name is marked down.
        encoder: A sentence-transformers model, by its hub name or folder. By default none.
        query_prompt, document_prompt: What goes before rows and labels, if not the encoder's own.
        features: The weighting: raw, unit, tfidf or log-tfidf. By default tfidf for text, or unit.
        tail_fraction: The share of labels in the tail. By default it is cut at a count instead.
        tail_at_most: In its place, the most training rows that a tail label may have.
        choose_on: Whether settings given as lists are judged on `all` labels or on the `tail`.
        n_jobs, random_state, verbose: The threads (-1 for all), the seed, whether to show progress.
    """


class BM25(bm25.BM25, Estimator):
    """Ranks labels by BM25, with each label's text as a document and the row as the query.

    Args:
        terms: Whether to match `words`, or `letters` in runs of four.
        idf: Whether a term's rarity is that among the training `rows` or among the `labels`.
        k1, b: BM25's constants. The higher they are, the more a long name is marked down.
        features: Has no effect, since the method reads text.
        tail_fraction: The share of labels in the tail. By default it is cut at a count instead.
        tail_at_most: In its place, the most training rows that a tail label may have.
        choose_on: Whether settings given as lists are judged on `all` labels or on the `tail`.
        n_jobs, random_state, verbose: The threads (-1 for all), the seed, whether to show progress.
    """


class BR(br.BR, Estimator):
    """Binary Relevance with liblinear's L2-regularised objectives.

    Args:
        C: The weight of the loss against the regulariser.
        loss: `squared_hinge` ranks by decision value; `logistic` gives probabilities.
        solver: `block`, which solves many labels at once, or `liblinear`.
        tolerance: The stopping tolerance, as in liblinear's dual solvers.
        prune: Drop a label's weights whose effect is under this share of its largest; 0 keeps all.
        features: The weighting: raw, unit, tfidf or log-tfidf. By default tfidf for text, or unit.
        tail_fraction: The share of labels in the tail. By default it is cut at a count instead.
        tail_at_most: In its place, the most training rows that a tail label may have.
        choose_on: Whether settings given as lists are judged on `all` labels or on the `tail`.
        n_jobs, random_state, verbose: The threads (-1 for all), the seed, whether to show progress.
    """


class Centroid(centroid.Centroid, Estimator):
    """Ranks labels by the cosine between a row and the mean of the label's training rows.

    Args:
        features: The weighting: raw, unit, tfidf or log-tfidf. By default tfidf for text, or unit.
        tail_fraction: The share of labels in the tail. By default it is cut at a count instead.
        tail_at_most: In its place, the most training rows that a tail label may have.
        choose_on: Whether settings given as lists are judged on `all` labels or on the `tail`.
        n_jobs, random_state, verbose: The threads (-1 for all), the seed, whether to show progress.
    """


class CoH(coh.CoH, Estimator):
    """Hashes features and labels to one space of binary codes; rows with near label codes vote.

    Args:
        bits: The length of a code. It is cut to the number of rows or labels.
        penalty: The ridge penalty of the map from features to codes.
        alternations: How often the two maps and the codes are refitted.
        neighbours: How many training rows vote.
        features: The weighting: raw, unit, tfidf or log-tfidf. By default tfidf for text, or unit.
        tail_fraction: The share of labels in the tail. By default it is cut at a count instead.
        tail_at_most: In its place, the most training rows that a tail label may have.
        choose_on: Whether settings given as lists are judged on `all` labels or on the `tail`.
        n_jobs, random_state, verbose: The threads (-1 for all), the seed, whether to show progress.
    """


class DiSMEC(dismec.DiSMEC, Estimator):
    """Squared-hinge classifiers on log tf-idf features, without their small weights.

    Args:
        C: The weight of the loss against the regulariser.
        prune: Weights of a smaller magnitude are dropped.
        solver: `block`, or `liblinear` for the primal Newton solver that the authors use.
        tolerance: The solver's stopping tolerance.
        features: The weighting: raw, unit, tfidf or log-tfidf. By default tfidf for text, or unit.
        tail_fraction: The share of labels in the tail. By default it is cut at a count instead.
        tail_at_most: In its place, the most training rows that a tail label may have.
        choose_on: Whether settings given as lists are judged on `all` labels or on the `tail`.
        n_jobs, random_state, verbose: The threads (-1 for all), the seed, whether to show progress.
    """


class FastXML(fastxml.FastXML, Estimator):
    """Scores a label by its share of the training rows in the leaves that a row reaches.

    Args:
        trees: The number of trees.
        C: The cost of the logistic loss at a node, against an L1 penalty of 1.
        bias: The value of the constant feature.
        leaf_rows: A node with at most this many rows is a leaf.
        leaf_labels: How many of its best labels a leaf scores; None for all.
        features: The weighting: raw, unit, tfidf or log-tfidf. By default tfidf for text, or unit.
        tail_fraction: The share of labels in the tail. By default it is cut at a count instead.
        tail_at_most: In its place, the most training rows that a tail label may have.
        choose_on: Whether settings given as lists are judged on `all` labels or on the `tail`.
        n_jobs, random_state, verbose: The threads (-1 for all), the seed, whether to show progress.
    """


class KNN(knn.KNN, Estimator):
    """Scores a label by its share of the votes of the training rows nearest by cosine.

    Args:
        neighbours: How many training rows vote. Of equally near ones, the earlier are taken.
        sharpness: A vote is this power of the cosine; 0 makes all votes equal.
        count_power: A label's scores are divided by this power of its training count.
        features: The weighting: raw, unit, tfidf or log-tfidf. By default tfidf for text, or unit.
        tail_fraction: The share of labels in the tail. By default it is cut at a count instead.
        tail_at_most: In its place, the most training rows that a tail label may have.
        choose_on: Whether settings given as lists are judged on `all` labels or on the `tail`.
        n_jobs, random_state, verbose: The threads (-1 for all), the seed, whether to show progress.
    """


class LEML(leml.LEML, Estimator):
    """Minimises ‖Y − X·W·Hᵀ‖² + penalty·(‖W‖² + ‖H‖²), and scores a row by x·W·Hᵀ.

    Args:
        rank: The most columns of W and H. By default 500, or four fifths of the number of rows,
            features or labels if that is less.
        penalty: The weight of the factors' squared norms.
        alternations: How often W and then H are refitted.
        features: The weighting: raw, unit, tfidf or log-tfidf. By default tfidf for text, or unit.
        tail_fraction: The share of labels in the tail. By default it is cut at a count instead.
        tail_at_most: In its place, the most training rows that a tail label may have.
        choose_on: Whether settings given as lists are judged on `all` labels or on the `tail`.
        n_jobs, random_state, verbose: The threads (-1 for all), the seed, whether to show progress.
    """


class NamedBR(named_br.NamedBR, Estimator):
    """Binary Relevance in which each label's text is one more training row of that label.

    Args:
        C: The weight of the loss against the regulariser.
        name_scale: What the weighted features of those rows are multiplied by.
        features: The weighting: raw, unit, tfidf or log-tfidf. By default tfidf for text, or unit.
        tail_fraction: The share of labels in the tail. By default it is cut at a count instead.
        tail_at_most: In its place, the most training rows that a tail label may have.
        choose_on: Whether settings given as lists are judged on `all` labels or on the `tail`.
        n_jobs, random_state, verbose: The threads (-1 for all), the seed, whether to show progress.
    """


class NearestName(nearest_name.NearestName, Estimator):
    """Ranks labels by the cosine between an encoder's vectors of the row and of their text.

    Args:
        encoder: A sentence-transformers model, by its hub name or folder.
        query_prompt, document_prompt: What goes before rows and labels, if not the encoder's own.
        features: Has no effect, since the method reads text.
        tail_fraction: The share of labels in the tail. By default it is cut at a count instead.
        tail_at_most: In its place, the most training rows that a tail label may have.
        choose_on: Whether settings given as lists are judged on `all` labels or on the `tail`.
        n_jobs, random_state, verbose: The threads (-1 for all), the seed, whether to show progress.
    """


class PDSparse(pdsparse.PDSparse, Estimator):
    """Linear classifiers that put every positive label above every negative one by a margin.

    Args:
        l1: The weight of the L1 penalty, λ.
        C: The cost of a row's worst violation of the margin.
        epochs: The most passes over the rows.
        patience: Stop after this many passes without a better validation P@1; 0 never stops early.
        candidates: The negatives that a visit adds to a row; by default the mean labels per row.
        refit: Whether to score with the non-zero weights fitted again without the L1 penalty.
        features: The weighting: raw, unit, tfidf or log-tfidf. By default tfidf for text, or unit.
        tail_fraction: The share of labels in the tail. By default it is cut at a count instead.
        tail_at_most: In its place, the most training rows that a tail label may have.
        choose_on: Whether settings given as lists are judged on `all` labels or on the `tail`.
        n_jobs, random_state, verbose: The threads (-1 for all), the seed, whether to show progress.
    """


class PfastreXML(pfastrexml.PfastreXML, Estimator):
    """Grows FastXML's trees on labels weighted by inverse propensity, and re-ranks their scores
    by a row's distance to the mean of each label's training rows.

    Args:
        trees: The number of trees.
        C: The cost of the logistic loss at a node, against an L1 penalty of 1.
        bias: The value of the constant feature.
        leaf_rows: A node with at most this many rows is a leaf.
        leaf_labels: How many of its best labels a leaf scores; None for all.
        a: The constant A of the JPV propensity model.
        b: Its constant B.
        alpha: The trees' share of the log score. The distances have the rest.
        gamma: How fast a label's score falls with the squared distance.
        features: The weighting: raw, unit, tfidf or log-tfidf. By default tfidf for text, or unit.
        tail_fraction: The share of labels in the tail. By default it is cut at a count instead.
        tail_at_most: In its place, the most training rows that a tail label may have.
        choose_on: Whether settings given as lists are judged on `all` labels or on the `tail`.
        n_jobs, random_state, verbose: The threads (-1 for all), the seed, whether to show progress.
    """


class Pooled(pooled.Pooled, Estimator):
    """One model for all labels, which turns evidence on a row and a label into a probability.

    Args:
        neighbours: The number of nearest training rows that vote on a row's labels.
        shortlist: How many labels of each band of counts (1, 2 to 3, 4 to 7, ...) get a full look.
        reach: The most steps of a search for each feature of a row, or None for no limit.
        pooled_rows: The most training rows that the combiner learns from.
        networks: The number of combiners, whose logits are averaged.
        reweight: Whether to compare rows by square roots of their features times idf.
        geometry: Whether to use centroids, nearest positives and the neighbours' votes.
        linear: Whether to use ridge regression and single features that point to a label.
        head_labels: Whether to use the predictions for other, mostly frequent, labels.
        names: Whether to match rows with the labels' names, if `label_text` gives any.
        descriptions: With names, whether to match the labels' descriptions too.
        letters: With names, whether to match parts of words, as in compounds and other forms.
        related: With names, whether to compare a name with those of the neighbours' labels.
        titles: With names, whether training rows with similar first words get a vote.
        encoder: The name or folder of a sentence-transformers model that reads rows and names.
        query_prompt, document_prompt: What goes before rows and labels, if not the encoder's own.
        features: The weighting: raw, unit, tfidf or log-tfidf. By default tfidf for text, or unit.
        tail_fraction: The share of labels in the tail. By default it is cut at a count instead.
        tail_at_most: In its place, the most training rows that a tail label may have.
        choose_on: Whether settings given as lists are judged on `all` labels or on the `tail`.
        n_jobs, random_state, verbose: The threads (-1 for all), the seed, whether to show progress.
    """


class REML(reml.REML, Estimator):
    """Fits Y ≈ X·W·Hᵀ + X·S, where X·S is kept sparse and takes up what the low rank misses.

    Args:
        rank: The most columns of W and H. By default 128, or four fifths of the number of rows,
            features or labels if that is less.
        penalty: The weight of the factors' squared norms.
        sparse_penalty: The weight of the squared norm of S.
        l1_penalty: The weight of the absolute values of X·S.
        rounds: How often the factors and then S are refitted.
        alternations: How often W and then H are refitted in a round.
        epochs: The passes over the rows that fit S. By default more where the penalties need them.
        max_weights: The most weights that a label keeps in S. By default 25 times the non-zeros of
            a row, but from 500 to 2,000.
        features: The weighting: raw, unit, tfidf or log-tfidf. By default tfidf for text, or unit.
        tail_fraction: The share of labels in the tail. By default it is cut at a count instead.
        tail_at_most: In its place, the most training rows that a tail label may have.
        choose_on: Whether settings given as lists are judged on `all` labels or on the `tail`.
        n_jobs, random_state, verbose: The threads (-1 for all), the seed, whether to show progress.
    """


class Ridge(ridge.Ridge, Estimator):
    """Minimises ‖Y − X·W − b‖² + penalty·‖W‖² exactly, for up to 50,000 rows or features.

    Args:
        penalty: The weight of the squared norm of W. The intercepts b are free.
        count_power: A label's scores are divided by this power of its training count.
        features: The weighting: raw, unit, tfidf or log-tfidf. By default tfidf for text, or unit.
        tail_fraction: The share of labels in the tail. By default it is cut at a count instead.
        tail_at_most: In its place, the most training rows that a tail label may have.
        choose_on: Whether settings given as lists are judged on `all` labels or on the `tail`.
        n_jobs, random_state, verbose: The threads (-1 for all), the seed, whether to show progress.
    """


class SLEEC(sleec.SLEEC, Estimator):
    """Embeds each cluster's rows so that rows with like labels are close; the nearest rows vote.

    Args:
        learners: How many clusterings vote. By default 2 · clusters − 1, and at most 15.
        clusters: The clusters per learner. By default one for every 6,000 rows.
        rank: The dimension of the embeddings.
        label_neighbours: To how many rows with the most similar labels a row keeps its cosine.
        completion_penalty: The weight of the embeddings' squared norms in that fit.
        rounds: The most rounds of that fit.
        penalty: The ridge penalty of the regression from features to embeddings.
        pruning: The share of smallest values set to zero in the regressors and embeddings.
        neighbours: How many rows of each learner vote.
        distance: How they are found: `euclidean`, as published, or `cosine`.
        features: The weighting: raw, unit, tfidf or log-tfidf. By default tfidf for text, or unit.
        tail_fraction: The share of labels in the tail. By default it is cut at a count instead.
        tail_at_most: In its place, the most training rows that a tail label may have.
        choose_on: Whether settings given as lists are judged on `all` labels or on the `tail`.
        n_jobs, random_state, verbose: The threads (-1 for all), the seed, whether to show progress.
    """


class TAIL(tail.TAIL, Estimator):
    """Learns each tail label from its distances to cluster centres and from head labels' scores.

    Args:
        gamma: Centres per side, as a share of the label's positives.
        neighbours: How many head labels lend their scores; 0 leaves only the distances.
        distances: Whether to use the distances; without them only the head scores are left.
        negatives: How many negative rows are sampled for each positive.
        most_negatives: The most for a tail label, unless it has more positives; None for no bound.
        C: The cost of an error in each tail label's classifier.
        loss: That classifier's loss: squared_hinge or logistic.
        bias: Whether it has a bias.
        tolerance: liblinear's stopping tolerance for it.
        correct_sampling: Whether to take the effect of sampling out of a logistic loss's scores.
        rounding: Whether the number of centres is rounded `up` or `down`.
        ties: Whether the more `frequent` or the more `rare` of equally near heads is taken.
        fill: Whether heads that never co-occur with a label fill its empty places.
        head_scale: A factor on the head scores. Below 1, the distances count for more.
        head_C: The cost of an error in the head classifiers.
        solver: The head classifiers' solver: block or liblinear.
        cross_fit: Whether a training row's head scores come from classifiers that never saw it.
        head_sample: If above 0, learn this many sampled head labels instead of the tail.
        features: The weighting: raw, unit, tfidf or log-tfidf. By default tfidf for text, or unit.
        tail_fraction: The share of labels in the tail. By default it is cut at a count instead.
        tail_at_most: In its place, the most training rows that a tail label may have.
        choose_on: Settings given as lists are judged on the `tail`.
        n_jobs, random_state, verbose: The threads (-1 for all), the seed, whether to show progress.
    """


class WeightedBR(weighted_br.WeightedBR, Estimator):
    """Binary Relevance in which a positive of a label with propensity p counts 2 / p − 1 times.

    Args:
        C: The weight of a negative row's loss against the regulariser.
        a, b: The constants of the JPV propensity model.
        loss: `squared_hinge` or `logistic`. Either way, the scores are decision values.
        solver: `block`, which solves many labels at once, or `liblinear`.
        tolerance: The stopping tolerance, as in liblinear's dual solvers.
        prune: Drop a label's weights whose effect is under this share of its largest; 0 keeps all.
        features: The weighting: raw, unit, tfidf or log-tfidf. By default tfidf for text, or unit.
        tail_fraction: The share of labels in the tail. By default it is cut at a count instead.
        tail_at_most: In its place, the most training rows that a tail label may have.
        choose_on: Whether settings given as lists are judged on `all` labels or on the `tail`.
        n_jobs, random_state, verbose: The threads (-1 for all), the seed, whether to show progress.
    """
