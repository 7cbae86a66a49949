"""Run as a file, this is `python -m layerscope` for a Python that has no Layerscope of its own. The window does so."""

import importlib.util
import os
import sys


def main() -> None:
    package = os.path.dirname(os.path.abspath(__file__))
    if sys.path[:1] == [os.path.realpath(package)]:
        sys.path[0] = os.getcwd()
    if sys.version_info < (3, 10):  # noqa: UP036 - this file is given to any Python
        sys.exit("layerscope: This Python is too old. Layerscope needs 3.10 or later.")
    spec = importlib.util.spec_from_file_location("layerscope", os.path.join(package, "__init__.py"))
    assert spec is not None and spec.loader is not None
    sys.modules["layerscope"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["layerscope"])
    importlib.import_module("layerscope._script").main()


if __name__ == "__main__":
    main()
