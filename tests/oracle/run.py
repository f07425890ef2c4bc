#!/usr/bin/env python3
"""Run the tests in which real TensorFlow judges what ckptscope writes.

CKPTSCOPE_CLI names the program. Arguments choose tests, as unittest's -k does. Without TensorFlow the exit
status is 77, a skip, unless CKPTSCOPE_REQUIRE_ORACLE=1 makes that a failure.
"""

import importlib
import os
import sys
import unittest
from pathlib import Path

SKIPPED = 77


def main() -> int:
    sys.dont_write_bytecode = True
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ["CUDA_VISIBLE_DEVICES"] = "-1"
    try:
        importlib.import_module("tensorflow")
    except ImportError as error:
        print(
            f"{sys.executable} cannot import TensorFlow ({error}). "
            "Get it with `micromamba install -c conda-forge tensorflow-cpu=2.19`."
        )
        return 1 if os.environ.get("CKPTSCOPE_REQUIRE_ORACLE") == "1" else SKIPPED
    if not Path(os.environ.get("CKPTSCOPE_CLI", "")).is_file():
        print("Set CKPTSCOPE_CLI to the path of ckptscope-cli.")
        return 1

    loader = unittest.TestLoader()
    loader.testNamePatterns = [f"*{word}*" for word in sys.argv[1:]] or None
    suite = loader.discover(str(Path(__file__).resolve().parent))
    result = unittest.TextTestRunner(verbosity=2, warnings="ignore").run(suite)
    return 0 if result.wasSuccessful() and result.testsRun else 1


if __name__ == "__main__":
    sys.exit(main())
