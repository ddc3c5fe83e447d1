# What results/reference holds: `./run paper --configfile workflow/reference.yaml` (docs/results.md).
datasets: [bibtex, delicious, cve, citeulike-t, wordnet, coat, simulated-ratings]

plugins:
  plt: {class: tailwise.examples.PLT, title: PLT (napkinXC)}

data:
  citeulike-t: {experiments: [tuned, rules]}
  # Raw text, read as any user's own data. `python -m benchmarks.wordnet` writes these files.
  wordnet:
    title: WordNet
    train: results/downloads/wordnet/train.csv.gz
    test: results/downloads/wordnet/test.csv.gz
    options: {min_word_rows: 2}
    methods: [tail, br, centroid, pooled, dismec, plt]
    seeds: [0]
    experiments: [tuned, rules]
