# What `quickstart package` and `quickstart install` add.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - rattler-build=0.63
  - patchelf
