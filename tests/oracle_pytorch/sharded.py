"""For the tests of sharded saves: runs a job on CPU ranks, and works out what a restore must give."""

import gc
import multiprocessing
import os
import sys
import tempfile
import time
from multiprocessing.connection import wait
from pathlib import Path

import torch
import torch.distributed as dist

JOB_SECONDS = 120


def launch(count, work, *arguments):
    """Forks the ranks, and gives what `work` returns on each. The first rank that fails ends the job."""

    def run_rank(rank, folder):
        # DeepSpeed collects garbage often, which is slow if that visits all that the parent has imported.
        gc.freeze()
        sys.stdout = (folder / f"{rank}.log").open("w")
        os.environ.update(dict.fromkeys(("RANK", "LOCAL_RANK"), str(rank)))
        os.environ.update(dict.fromkeys(("WORLD_SIZE", "LOCAL_WORLD_SIZE", "LOCAL_SIZE"), str(count)))
        dist.init_process_group("gloo", f"file://{folder}/store", rank=rank, world_size=count)
        torch.save(work(*arguments), folder / f"{rank}.pt")
        dist.barrier()

    with tempfile.TemporaryDirectory() as name:
        folder, fork = Path(name), multiprocessing.get_context("fork")
        ranks = [fork.Process(target=run_rank, args=(rank, folder), daemon=True) for rank in range(count)]
        for rank in ranks:
            rank.start()
        deadline = time.monotonic() + JOB_SECONDS
        while running := [rank for rank in ranks if rank.exitcode is None]:
            failed = any(rank.exitcode for rank in ranks)
            if failed or not wait([rank.sentinel for rank in running], deadline - time.monotonic()):
                for rank in running:
                    rank.kill()
                    rank.join()
        statuses = [rank.exitcode for rank in ranks]
        assert not any(statuses), f"the ranks exited with {statuses}"
        return [torch.load(folder / f"{rank}.pt", weights_only=False) for rank in range(count)]


def slot_name(weight, slot):
    return f"optimizer.state.{weight}.{slot}"


def whole_state(model, optimizer):
    """The weights and slots of a model under FSDP2, gathered. Every rank must call it."""
    tensors = model.state_dict()
    for name, weight in model.named_parameters():
        tensors |= {slot_name(name, slot): tensor for slot, tensor in optimizer.state[weight].items()}
    return {
        name: (tensor.full_tensor() if hasattr(tensor, "full_tensor") else tensor).detach().clone()
        for name, tensor in tensors.items()
    }


def restored(base, source, weights, rows=None, slots="with"):
    """The tensors of `base` after these weights, or these rows of them, have come from `source`."""
    result = {name: tensor.clone() for name, tensor in base.items()}
    where = ... if rows is None else rows
    for weight in weights:
        # A master follows its weight, whatever becomes of the other slots.
        copies = {weight, slot_name(weight, "fp32_param")} & set(base)
        others = {name for name in base if name.startswith(slot_name(weight, ""))} - copies
        for name in copies if slots == "keep" else copies | others:
            if rows is None or base[name].ndim:
                result[name][where] = 0 if slots == "zero" and name in others else source[name][where]
    return result


def matching(names):
    return [word for name in names for word in ("--match", name)]


def is_finite(tensors):
    return all(tensor.isfinite().all() for tensor in tensors)
