# The quick linters, in the versions that CI uses.
repos:
  - repo: local
    hooks:
      - id: lint
        name: clang-format, ruff, mypy and shellcheck
        entry: packaging/quickstart lint --quick
        language: system
        pass_filenames: false
