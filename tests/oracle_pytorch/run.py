#!/usr/bin/env python3
"""Run the tests in which real PyTorch, safetensors and transformers judge what ckptscope reads and writes.

CKPTSCOPE_CLI names the program. Arguments choose tests, as unittest's -k does. Without those libraries the
exit status is 77, a skip, unless CKPTSCOPE_REQUIRE_ORACLE=1 makes that a failure.
"""

import importlib.util
import os
import sys
import unittest
from pathlib import Path

SKIPPED = 77
LIBRARIES = ["torch", "safetensors", "transformers", "accelerate"]


def main() -> int:
    sys.dont_write_bytecode = True
    # The ranks of a job are forked, which a pool of threads would not survive.
    os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1", GLOO_SOCKET_IFNAME="lo")
    os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_DISABLE_PROGRESS_BARS="1", CUDA_VISIBLE_DEVICES="")
    if absent := [name for name in LIBRARIES if importlib.util.find_spec(name) is None]:
        print(
            f"{sys.executable} lacks {', '.join(absent)}. Get them with "
            "`micromamba install -c conda-forge pytorch-cpu safetensors transformers accelerate`."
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
