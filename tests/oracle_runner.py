#!/usr/bin/env python3
"""Run the tests in which a real framework judges what ckptscope reads and writes.

CKPTSCOPE_CLI names the program. Without the framework the exit status is 77, a skip, unless
CKPTSCOPE_REQUIRE_ORACLE=1 makes that a failure.
"""

import argparse
import importlib
import os
import sys
import unittest
from dataclasses import dataclass
from pathlib import Path

SKIPPED = 77
TESTS = Path(__file__).resolve().parent


@dataclass(frozen=True)
class Oracle:
    modules: list[str]
    advice: str
    environment: dict[str, str]


FORKED_CPU_RANKS = {
    # The ranks of a job are forked, which a pool of threads would not survive.
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "GLOO_SOCKET_IFNAME": "lo",
    "CUDA_VISIBLE_DEVICES": "",
}

ORACLES = {
    "oracle": Oracle(
        ["tensorflow"],
        "Try `micromamba install -c conda-forge tensorflow-cpu=2.19`.",
        {"TF_CPP_MIN_LOG_LEVEL": "3", "CUDA_VISIBLE_DEVICES": "-1"},
    ),
    "oracle_pytorch": Oracle(
        ["torch", "safetensors", "transformers", "accelerate", "peft", "lightning"],
        "Try `micromamba install -c conda-forge "
        "pytorch-cpu safetensors transformers accelerate peft lightning`.",
        FORKED_CPU_RANKS | {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_PROGRESS_BARS": "1"},
    ),
    "oracle_jax": Oracle(
        ["orbax.checkpoint", "flax", "optax", "gguf"],
        "See .ci/run for how to install Orbax, Flax, optax and gguf.",
        {"JAX_PLATFORMS": "cpu", "XLA_FLAGS": "--xla_force_host_platform_device_count=4"},
    ),
    "oracle_deepspeed": Oracle(
        ["torch", "safetensors", "cpu_deepspeed"],
        "See .ci/run for how to install DeepSpeed without a GPU.",
        FORKED_CPU_RANKS,
    ),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", choices=ORACLES, help="the folder of tests")
    parser.add_argument("words", nargs="*", help="run only the tests with one of these in their name")
    arguments = parser.parse_args()
    oracle, folder = ORACLES[arguments.folder], TESTS / arguments.folder

    sys.dont_write_bytecode = True
    os.environ.update(oracle.environment)
    # DeepSpeed's tests use the helpers of PyTorch's.
    sys.path[:0] = [str(folder), str(TESTS / "oracle_common"), str(TESTS / "oracle_pytorch")]
    try:
        for module in oracle.modules:
            importlib.import_module(module)
    except ImportError as error:
        print(f"{sys.executable}: {error}. {oracle.advice}")
        return 1 if os.environ.get("CKPTSCOPE_REQUIRE_ORACLE") == "1" else SKIPPED
    if not Path(os.environ.get("CKPTSCOPE_CLI", "")).is_file():
        print("Set CKPTSCOPE_CLI to the path of ckptscope-cli.")
        return 1

    loader = unittest.TestLoader()
    loader.testNamePatterns = [f"*{word}*" for word in arguments.words] or None
    suite = loader.discover(str(folder))
    result = unittest.TextTestRunner(verbosity=2, warnings="ignore").run(suite)
    return 0 if result.wasSuccessful() and result.testsRun else 1


if __name__ == "__main__":
    sys.exit(main())
