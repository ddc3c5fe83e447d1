# pecos.post-deploy.sh adds PECOS itself.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - numpy<2
      - scipy<1.14
      - scikit-learn
