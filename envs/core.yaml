# For `snakemake --software-deployment-method conda`: the same pins as ./run installs.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - -r ${HALLUSCOPE_ROOT}/envs/core.txt
