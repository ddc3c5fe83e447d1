channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - omikuji==0.5.2
