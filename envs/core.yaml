# For `snakemake --software-deployment-method conda` in a clone: the same pins as ./run installs.
channels:
  - conda-forge
dependencies:
  - python=3.15
  - pip
  - pip:
      - --constraint ${HALLUSCOPE_ROOT}/envs/core.txt
      - --editable ${HALLUSCOPE_ROOT}[gpu]
