# The jobs' environment under `--sdm conda`. The Snakefile sets TAILWISE_PINS to pins.txt, and
# tailwise.post-deploy.sh adds tailwise itself.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - --constraint ${TAILWISE_PINS}
      - jinja2
      - jsonschema
      - liblinear-official
      - matplotlib
      - numba
      - numpy
      - pandas
      - pyyaml
      - scikit-learn
      - scipy
      - snakemake
      - threadpoolctl
      - tqdm
