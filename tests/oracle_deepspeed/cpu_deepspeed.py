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


def finishing(gather):
    def gather_and_wait(*arguments, **options):
        handle = gather(*arguments, **options)
        if handle is not None:
            handle.wait()
        return handle

    return gather_and_wait


# Stage 3 waits only for the last of several gathers. That is enough on a GPU's stream, but gloo's threads
# finish them in any order.
deepspeed.comm.all_gather = finishing(deepspeed.comm.all_gather)
deepspeed.comm.all_gather_into_tensor = finishing(deepspeed.comm.all_gather_into_tensor)
