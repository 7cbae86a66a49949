# What only contributors need: PyTorch writes the test models and runs the Python tests, Firefox opens the HTML
# reports, and the rest lints.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pytorch=2.13.0=cpu_mkl*
  - numpy
  - pytest
  - matplotlib-base
  - firefox
# Firefox's package does not name the libraries that it needs.
  - alsa-lib
  - dbus
  - fonts-conda-forge
  - gtk3
  - nss
  - geckodriver
  - selenium
  - openssh
  - nss_wrapper
  - clang=22
  - clang-tools=22
  - clang-format=22
  - ruff
  - mypy
  - shellcheck
