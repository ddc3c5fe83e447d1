# Settings that differ from ../config.yaml, which lists them all.
datasets: [synthetic]
methods: [tail, br, pooled]
seeds: [0]
