"""Imports DeepSpeed so that it trains on CPU ranks over gloo, with nothing compiled."""

import logging
import os
import sys
import types

os.environ["DS_ACCELERATOR"] = "cpu"
# DeepSpeed imports these, but needs them only for config files and for Intel's own collectives.
for unused in ("hjson", "intel_extension_for_pytorch", "oneccl_bindings_for_pytorch"):
    sys.modules[unused] = types.ModuleType(unused)
logging.disable(logging.WARNING)

import deepspeed  # noqa: E402

accelerator = deepspeed.get_accelerator()
accelerator._communication_backend_name = "gloo"
accelerator.is_fp16_supported = lambda: True
