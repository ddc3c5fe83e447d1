# The programs that a config can name, as in `plugins: {parabel: {example: parabel}}`. Each entry
# is what a user would write under `plugins`, with the script and the environment in this folder.
parabel: &omikuji
  title: Parabel (omikuji)
  command: python label_tree.py {train} {test} {scores} {threads} {C} {trees} {branches} {beam}
  conda: omikuji.yaml
  settings: {C: 1, trees: 3, branches: 2, beam: 10}
  search_space: {C: [0.1, 0.3, 1, 3, 10], beam: [10, 30, 100]}
bonsai:
  <<: *omikuji
  title: Bonsai (omikuji)
  settings: {C: 1, trees: 3, branches: 100, beam: 10}
xr-linear:
  title: XR-Linear (PECOS)
  command: python xr_linear.py {train} {test} {scores} {threads} {seed} {C} {threshold} {beam}
  conda: pecos.yaml
  settings: {C: 1, threshold: 0.1, beam: 10}
  search_space: {C: [0.1, 0.3, 1, 3, 10], threshold: [0.01, 0.1], beam: [10, 30]}
