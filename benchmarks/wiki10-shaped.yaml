# Every other method at Wiki10's size, with few iterations, to see its memory (docs/benchmarks.md).
datasets: [wiki10-shaped]
methods: [leml, coh, reml, sleec, pfastrexml, pdsparse, centroid, pooled]
seeds: [0]
experiments: []
threads: 1
settings:
  leml: {penalty: 1, alternations: 1}
  coh: {penalty: 1, alternations: 1, neighbours: 30}
  reml: {sparse_penalty: 1, rounds: 1, alternations: 1, epochs: 1}
  sleec: {learners: 1, label_neighbours: 50, neighbours: 25, distance: cosine}
  pfastrexml: {trees: 2, C: 1, alpha: 0.8}
  pdsparse: {l1: 0.01, refit: true, epochs: 2, patience: 0}
  pooled: {pooled_rows: 1000}
