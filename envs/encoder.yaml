# The environment of `encode_texts` under `--sdm conda`; see tailwise.yaml.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - --constraint ${TAILWISE_PINS}
      - numpy
      - platformdirs
      - psutil
      - scipy
      - sentence-transformers>=6.3
      - snakemake
      - tqdm
