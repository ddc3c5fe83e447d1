# Every setting of the workflow, with its default. Override any of them in a file of your own
# (--configfile mine.yaml) or on the command line (--config 'seeds=[0]'). Unknown keys are refused.

# ---- What to run ----

# Names from the catalogue (docs/datasets.md) or from `data` below. Without a target, naming any
# data set here, or giving one a `train` file, runs on those in place of the demo.
datasets: []
# The folder of such a run is results/<name>/. The targets `demo` and `paper` have their own.
name: study
methods: [tail, br, centroid, pooled]
# A method whose result does not depend on the seed is fitted once.
seeds: [0, 1, 2]
# Any of the following; `paper` runs them all.
#   equal-terms       every method gets the same tuning; the report opens with this comparison
#   tuned             BR with its C chosen on validation rows
#   rules             the prediction rules for PSP, macro-F and coverage, on probabilities
#   ablations         methods with a part taken away, as in TAIL's Tables 4 and 5
#   label-text        what the labels' text adds, and labels with no training row
#   sweeps            methods over the values in `sweeps`
#   head-labels       Figure 2: TAIL's features on a sample of head labels
#   tail-sizes        Figure 3: other cuts between head and tail
#   splits            the Extreme Classification Repository's ten splits
#   row-shares        TAIL on nine shares of the rows, to see how its cost grows
#   propensity-sweep  PSP@k under other propensities
#   jpv-constants     PSP@1 under other constants of JPV, and from fewer training rows
#   missing-labels    training and evaluation with labels removed at random
#   missing-by-row    PSP@1 with labels removed depending on the row
#   missing-together  corrected metrics with a row's labels removed together
experiments: [tuned, rules]

# ---- Your data, methods and predictions (docs/own-data.md, docs/own-method.md) ----

# Settings of each data set. A name with a `train` file is your own data:
#   mine:
#     train: train.csv       # docs/formats.md lists the formats
#     test: test.csv         # without it, `test_share` of the rows is held out, by `split_seed`
#     options: {}            # reader options, where the format leaves something open; `date_column`
#                            # holds out the latest rows, and `group_column` keeps groups together
#     label_text: labels.csv # the columns id, name and perhaps description; or `names`
#     filter_pairs: pairs.txt   # a benchmark's pairs of test row and label to leave out
#     title: My tickets
#     features: tfidf        # raw, unit, tfidf or log-tfidf; by default tfidf for text, else unit
#     tail_fraction: 0.5     # the share of labels in the tail; docs/own-data.md gives the default
#     tail_at_most: 5        # instead, the tail is the labels with at most this many training rows
#     propensities: {a: 0.55, b: 1.5}   # or a fitted model or a file: docs/propensities.md
# Any data set may have its own `settings` and `seeds`, add to `variants` and `ablations`, and narrow
# `methods` and `experiments`. A catalogue data set may have `label_text`, and false hides its own.
data: {}

# Settings of the methods (docs/methods/), such as `tail: {gamma: 0.2}`. Give a list to have the
# value chosen on a validation part of the training rows.
settings: {}

# Scikit-learn style classes and programs (docs/own-method.md). They join the tables and figures that
# compare methods:
#   plt: {class: tailwise.examples.PLT, settings: {arity: 2}}
#   mine: {command: "./fit {train} {test} {scores}", conda: mine.yaml, resources: {gpu: 1}}
#   bonsai: {example: bonsai}
plugins: {}

# Score files from other tools, by data set, which join them too:
#   my-tool: {files: {eurlex: scores.txt}, probabilities: false, options: {}}
predictions: {}

# Further runs of a method with other settings, by the name that the tables give them:
#   logistic: {br: {loss: logistic}}
variants: {}

# ---- Where data comes from ----

# A folder laid out <data set>/<file>, tried before the network. By default $TAILWISE_DATA.
mirror: null
# Web servers laid out the same way, used in place of the catalogue's pinned addresses.
addresses: []

# ---- Evaluation ----

ks: [1, 3, 5]
# The β of macro-Fβ.
beta: 1
# How many labels of each row a stored ranking keeps.
depth: 100
# Tables mark each method as above or below the first of these that ran.
compare_with: [pooled, tail]
# `verify` allows these a larger difference, since one flipped bit can change their whole fit.
unstable_methods:
  [bonsai, coh, dual_encoder, fastxml, pfastrexml, plt, pooled, reranker, sleec, xr_linear]

# Tables and figures of your own choice, by name (docs/report.md). They refit nothing.
#   tables:
#     main: {methods: [pooled, br, br/tuned], metrics: [P@1, PSP@5], labels: [tail], against: br}
show:
  tables: {}
  figures: {}
  # Whether a run on any of the papers' data sets shows their claims and published figures.
  papers: false
  # Whether the page and label_samples.csv may quote your data: the texts and ids of sample test
  # rows, and the errors of failed jobs.
  texts: false

# ---- The final model (docs/service.md) ----

# The target `final` writes results/<name>/final/<data set>.model. It is the method that wins on
# validation rows, with the settings that were chosen for it, fitted on all rows.
final:
  # What winning means: the best `metric` on `all` labels, or on the `tail`.
  labels: all
  metric: nDCG@5
  # Only these methods may win; by default any built-in one that runs.
  methods: []
  calibrate: true

# ---- The experiments ----

# docs/comparisons.md explains these. A data set may have its own `equal_terms`.
equal_terms:
  # How many settings each method may try on the validation rows, and the weightings among them.
  trials: 12
  features: [unit, tfidf, log-tfidf, raw]
  # Methods are tuned separately for each label set here, `tail` or `all`. With just one, the same
  # models rank the other too. With just `all`, the report opens with `final.metric` on all labels.
  labels: [tail]
  # Values in place of those that a method declares, such as `br: {C: [0.1, 1, 10]}`.
  ranges: {}
  # Only these methods; by default all. With `splits`, the `split_methods` run on the ten splits.
  methods: []
  split_methods: [tail, br, centroid, pooled]
tuned:
  br: {C: [1, 0.3, 0.1, 0.03, 3], choose_on: tail}
ablations:
  instance-only: {tail: {neighbours: 0}}
  label-only: {tail: {distances: false}}
  without-geometry: {pooled: {geometry: false}}
  without-linear: {pooled: {linear: false}}
  without-head-labels: {pooled: {head_labels: false}}
  without-reweighting: {pooled: {reweight: false}}
# For `label-text`, which runs only where labels have text. A data set may have its own `text_terms`.
text_terms:
  # The settings with which a method reads no label text. Its gains are measured against that.
  without:
    pooled: {names: false, encoder: null}
  # Further runs, in the form of `variants`, and the names of those to leave out. An encoder goes
  # here too: `with-encoder: {pooled: {encoder: sentence-transformers/all-MiniLM-L6-v2}}`.
  variants:
    without-descriptions: {pooled: {descriptions: false}}
    without-letters: {pooled: {letters: false}}
    without-related-names: {pooled: {related: false}}
    without-titles: {pooled: {titles: false}}
    without-dual-encoder: {pooled: {dual_encoder: false}}
    without-classifiers: {pooled: {classifiers: 0}}
  skip: []
  # What is fitted again on each special split of a data set: `method`, or `method/variant`.
  splits:
    thesaurus: [pooled, reranker, dual_encoder, bm25, nearest_name, named_br, blend]
    with-dev: [pooled]
# Settings of `swept_method`, or of another method under its name, as in `br: {C: [0.1, 1]}`.
swept_method: tail
sweeps:
  gamma: [0.02, 0.05, 0.1, 0.3]
  neighbours: [1, 3, 5, 10]
  negatives: [1, 10, 100, 300]
# How many head labels Figure 2 samples.
head_sample: 24
tail_sizes:
  fractions: [0.1, 0.2, 0.3, 0.4]
  methods: [tail, leml, fastxml, sleec]
# The methods that run on the ten splits, with the first seed. Tuned BR and Pooled without its
# reweighting join them.
split_methods: [tail, br, pooled]
# The bias-controlled experiment, which runs on every data set of ratings (docs/propensities.md).
controlled:
  repeats: 25
  # Fit the curves to 1/p (`inverse`) or to ln p (`log`).
  fit_target: inverse
  # Estimate propensities from the test users too, to see what such a leak would do.
  leak_test_users: false
  # Leave out test users who liked none of their random items.
  drop_empty_users: false
  # The size of `simulated-ratings`.
  simulated: {users: 15400, items: 1000}
  # Settings of the learner: penalty (a list), step, batch, epochs, patience.
  learner: {}
missing_labels:
  repeats: 3
  learner: {}

# ---- Jobs ----

# Shards of each stage of a fit: a number, or `auto` for about `shard_seconds` of CPU time each.
shards: auto
shard_seconds: 300
# Threads of each fitting and ranking job: a number, or `auto` for 1 to 8, by the job's cost.
threads: auto
# Fit nothing, and report only what has finished. `tailwise run` does so after a failure.
finished_only: false

# ---- The two built-in runs ----

# Each preset changes the defaults above, and your own settings override both.
presets:
  demo:
    datasets: [synthetic, simulated-ratings]
    methods: &every_method
      [tail, br, fastxml, pfastrexml, leml, sleec, coh, dismec, pdsparse, reml, centroid, ridge,
       knn, weighted_br, pooled]
    seeds: [0]
    experiments:
      [equal-terms, tuned, rules, ablations, sweeps, head-labels, tail-sizes, propensity-sweep,
       missing-labels, jpv-constants, missing-by-row, missing-together]
    equal_terms: {methods: [pooled, tail, br, centroid], features: [tfidf, log-tfidf]}
    sweeps: {gamma: [0.1, 0.3], neighbours: [2, 5], negatives: []}
    settings:
      fastxml: {trees: 10}
      pfastrexml: {trees: 10}
    head_sample: 8
    tail_sizes: {fractions: [0.1]}
    controlled: {repeats: 3, simulated: {users: 3000, items: 100}}
    missing_labels: {repeats: 2, learner: {epochs: 3}}
  paper:
    show: {papers: true}
    # Yahoo! R3 and Amazon-670K join these when the mirror holds them.
    datasets: [bibtex, delicious, eurlex, wiki10, coat, simulated-ratings]
    methods: *every_method
    experiments:
      - equal-terms
      - tuned
      - rules
      - ablations
      - label-text
      - sweeps
      - head-labels
      - tail-sizes
      - splits
      - row-shares
      - propensity-sweep
      - missing-labels
      - jpv-constants
      - missing-by-row
      - missing-together
    equal_terms:
      # The three best methods on Delicious's validation rows, of which two are also the best on
      # Bibtex's, and the simplest method.
      split_methods: [pooled, tail, weighted_br, centroid]
    # The larger sets run less.
    data:
      eurlex: {experiments: [equal-terms, tuned, rules, ablations, tail-sizes, propensity-sweep]}
      wiki10: {experiments: [rules, tail-sizes], seeds: [0]}
      cve: {experiments: [equal-terms, tuned, rules], seeds: [0]}
      citeulike-t: {experiments: [rules], seeds: [0]}
      amazon-670k:
        experiments: []
        seeds: [0]
        methods: [pfastrexml]
        settings: {pfastrexml: {C: 1, alpha: 0.8}}
