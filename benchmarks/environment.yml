# R's peer for benchmarks/speed. Put its Rscript on the PATH, or name it in RSCRIPT.
name: howhard-peers
channels:
  - conda-forge
dependencies:
  - r-mass
  - r-tam=4.3
