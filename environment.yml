# conda env create -f environment.yml
# The packages, JupyterLab among them, come from pyproject.toml and their versions from constraints.txt,
# so this file lists none and cannot drift from them.
name: howhard
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - --constraint constraints.txt
      - --editable .[dev]
