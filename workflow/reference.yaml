# What results/reference holds, one data set at a time: see docs/results.md.
datasets:
  [bibtex, delicious, cve, citeulike-t, wordnet, tib-sid, gutenberg, eurlex-titles, coat,
   simulated-ratings]

# The paper's methods, and four that are left out where labels have no text.
methods:
  [tail, br, fastxml, pfastrexml, leml, sleec, coh, dismec, pdsparse, reml, centroid, ridge, knn,
   weighted_br, pooled, bm25, nearest_name, named_br, blend]

plugins:
  plt: {class: tailwise.examples.PLT, title: PLT (napkinXC)}

data:
  # PfastreXML is the fourth best on its validation rows.
  delicious: {equal_terms: {split_methods: [pooled, tail, weighted_br, centroid, pfastrexml]}}
  # The PLT's wrapper takes long to rank the tail of many labels, so the two large sets do without.
  citeulike-t:
    methods:
      [tail, br, fastxml, pfastrexml, leml, sleec, coh, dismec, pdsparse, reml, centroid, ridge,
       knn, weighted_br, pooled]
    experiments: [equal-terms, tuned, rules]
    equal_terms: {methods: &quick [tail, br, weighted_br, dismec, centroid, knn, pooled]}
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

  # The sets with label text. All methods take tf-idf. That leaves Pooled nothing to choose, so it
  # runs untuned against rivals that are searched.
  gutenberg:
    <<: &with_text
      methods: [br, pooled, bm25, nearest_name, named_br, blend]
      seeds: [0]
      experiments: [equal-terms, label-text]
      equal_terms: {features: [tfidf], trials: 8}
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
    <<: *with_text
    text_terms:
      variants: *encoder
      splits:
        thesaurus:
          [pooled, pooled/with-encoder, bm25, nearest_name, named_br, blend, blend/with-encoder]
  # One-vs-rest takes minutes here, so only settings that need no new fit are searched. The others
  # are held at their defaults.
  tib-sid:
    <<: *with_text
    methods: [pooled, bm25, named_br, blend]
    equal_terms:
      features: [tfidf]
      trials: 8
      ranges: {blend: {C: [1]}, named_br: {C: [1], name_scale: [0.5]}}
    text_terms:
      skip: [without-descriptions, without-letters, without-related-names]
