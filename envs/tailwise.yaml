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
      - jmespath
      - liblinear-official
      - markupsafe
      - matplotlib
      - numba
      - numpy
      - pandas
      - pillow
      - platformdirs
      - psutil
      - pydantic
      - pyyaml
      - rdata
      - rdflib
      - regex
      - requests
      - scikit-learn
      - scipy
      - snakemake
      - tenacity
      - threadpoolctl
      - tqdm
      - urllib3
      # The optional readers, since a job cannot see the extras of the launching environment.
      - h5py
      - openpyxl
      - pyarrow
