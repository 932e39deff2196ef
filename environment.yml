# From the repository's root: micromamba create -f environment.yml
name: angus-oct
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  # conda-forge lacks ignite, highdicom and this MONAI release.
  - pip:
      - --constraint constraints.txt
      - --editable .
