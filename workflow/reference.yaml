# What results/reference holds, one data set at a time: see docs/results.md.
datasets:
  [bibtex, delicious, cve, citeulike-t, wordnet, tib-sid, gutenberg, eurlex-titles, eurlex57k,
   eurlex57k-5000, coat, simulated-ratings]

# The paper's methods, and those that are left out where labels have no text.
methods:
  [tail, br, fastxml, pfastrexml, leml, sleec, coh, dismec, pdsparse, reml, centroid, ridge, knn,
   weighted_br, pooled, reranker, dual_encoder, bm25, nearest_name, named_br, blend]

# The PLT and Bonsai need the extra `peers`. PECOS needs NumPy 1, and so a Python of its own, which
# docs/own-method.md makes. Under `--sdm conda`, the jobs would lack the PLT's library.
plugins:
  plt: {class: tailwise.examples.PLT, title: PLT (napkinXC)}
  bonsai: {example: bonsai}
  xr_linear:  # The example `xr-linear`, with that Python.
    title: XR-Linear (PECOS)
    settings: {C: 1, threshold: 0.1, beam: 10}
    search_space: {C: [0.1, 0.3, 1, 3, 10], threshold: [0.01, 0.1], beam: [10, 30]}
    command: >-
      results/downloads/pecos/bin/python src/tailwise/examples/xr_linear.py
      {train} {test} {scores} {threads} {seed} {C} {threshold} {beam}

# A costly data set gets fewer methods, trials or weightings. It never gets a narrower range, which
# would hold back one method only.
data:
  # PfastreXML is the fourth best on its validation rows.
  delicious: {equal_terms: {split_methods: [pooled, tail, weighted_br, centroid, pfastrexml]}}
  # A plugin is fitted on all labels in every trial, so the two large sets do without.
  citeulike-t:
    methods:
      [tail, br, fastxml, pfastrexml, leml, sleec, coh, dismec, pdsparse, reml, centroid, ridge,
       knn, weighted_br, pooled]
    experiments: [equal-terms, tuned, rules]
    equal_terms:
      methods: &quick [tail, br, weighted_br, dismec, pfastrexml, centroid, knn, pooled]
  # Raw text, read as any user's own data. `python -m benchmarks.wordnet` writes these files.
  wordnet:
    title: WordNet
    train: results/downloads/wordnet/train.csv.gz
    test: results/downloads/wordnet/test.csv.gz
    options: {min_word_rows: 2}
    tail_fraction: 0.5
    methods: *quick
    seeds: [0]
    experiments: [equal-terms, tuned, rules]

  # The sets with label text all have the same nine methods. On abstracts and whole documents a fit
  # takes minutes, so those get three trials.
  tib-sid:
    <<: &long_texts
      methods: [pooled, reranker, dual_encoder, br, named_br, blend, bm25, bonsai, xr_linear]
      seeds: [0]
      experiments: [equal-terms, label-text]
      equal_terms: {features: [tfidf, log-tfidf], trials: 3}
    text_terms:
      skip: &on_titles_only [without-descriptions, without-letters, without-related-names]
  eurlex57k:
    <<: *long_texts
    # Its authors do not train on the development rows.
    text_terms: {skip: *on_titles_only, splits: {with-dev: []}}
  # The stand-in for the TAIL paper's EUR-Lex, for that paper's Tables 2, 4 and 5.
  eurlex57k-5000: {methods: [tail, br], seeds: [0], experiments: [ablations]}
  # Titles are quick, so they get two more methods and twice the trials. A title seldom repeats a
  # word, which leaves little to choose between tf-idf and log-tf-idf.
  gutenberg:
    <<: &titles
      <<: *long_texts
      methods:
        [pooled, reranker, dual_encoder, br, named_br, blend, bm25, bonsai, xr_linear,
         nearest_name, pfastrexml]
      equal_terms: {features: [tfidf], trials: 6}
    text_terms:
      variants: &encoder
        with-encoder:
          pooled: {encoder: &minilm sentence-transformers/all-MiniLM-L6-v2}
          blend:
            encoder: *minilm
            encoder_weight: [0.5, 0.1, 0.25, 1, 2]
            bm25_weight: [0.03, 0.007, 0.015]
            C: [1, 0.3]
            choose_on: tail
      skip: [without-descriptions]  # It has none.
  eurlex-titles:
    <<: *titles
    text_terms:
      variants: *encoder
      splits:
        thesaurus:
          [pooled, pooled/with-encoder, reranker, dual_encoder, bm25, nearest_name, named_br, blend,
           blend/with-encoder]
