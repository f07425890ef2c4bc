#!/usr/bin/env python3
"""Time ckptscope-cli beside PyTorch on a file whose one storage is over 4 GiB, and take their peak memory.

Needs PyTorch, safetensors, GNU time and 9 GiB in FOLDER. Ours is the whole process, with its cache off:
it also syncs the new files and reads them back. The peer is timed inside a process of its own, with a sync
after it. The real libraries must read the same values from all that ckptscope writes.
"""

import argparse
import multiprocessing
import os
import resource
import shutil
import subprocess
import time
import zlib
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import safetensors.torch
import torch
import torch.distributed.checkpoint as dcp

ROWS, COLUMNS = 2**20 + 2**16, 1024
Tensors = dict[str, Any]
# Seconds, and MiB at the peak.
Cost = tuple[float, float]
T = TypeVar("T")


def make(path: Path) -> None:
    """The small tensor lies past 4 GiB."""
    table = torch.arange(ROWS, dtype=torch.float32)[:, None] + torch.rand(COLUMNS)
    torch.save({"table": table, "bias": torch.rand(COLUMNS)}, path)


def load(path: Path) -> Tensors:
    tensors: Tensors
    if path.suffix == ".safetensors":
        tensors = safetensors.torch.load_file(path)
    elif path.suffix == ".npz":
        tensors = {name: torch.from_numpy(array) for name, array in np.load(path).items()}
    elif path.suffix == ".pt":
        tensors = torch.load(path, weights_only=True, mmap=True)
    else:
        tensors = {"table": torch.empty(ROWS, COLUMNS), "bias": torch.empty(COLUMNS)}
        dcp.load(tensors, checkpoint_id=path, no_dist=True)
    return tensors


def sums(path: Path) -> dict[str, int]:
    return {name: zlib.crc32(tensor.numpy()) for name, tensor in load(path).items()}


def convert(source: Path, target: Path) -> None:
    tensors = load(source)
    if target.suffix == ".safetensors":
        safetensors.torch.save_file(tensors, target)
    elif target.suffix == ".npz":
        np.savez(target, **{name: tensor.numpy() for name, tensor in tensors.items()})
    elif target.suffix == ".pt":
        torch.save(tensors, target)
    else:
        dcp.save(tensors, checkpoint_id=target, no_dist=True)
    os.sync()


def cost_of(job: Callable[[], object]) -> Cost:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def apart(job: Callable[[], T]) -> T:
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(job).result()


def ours(*command: object) -> Cost:
    timed = ["/usr/bin/time", "-f", "%e %M", *map(str, command)]
    result = subprocess.run(
        timed, capture_output=True, text=True, env={"CKPTSCOPE_CACHE_MIB": "0"}, check=False
    )
    if result.returncode != 0:
        raise SystemExit(result.stderr)
    seconds, kibibytes = result.stderr.split()[-2:]
    return float(seconds), int(kibibytes) / 1024


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink()


def report(job: str, *costs: Cost) -> None:
    print(f"| {job} |", *(f"{seconds:.1f} s | {peak:,.0f} MiB |" for seconds, peak in costs), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    source = options.folder / "first.pt"
    apart(partial(make, source))
    os.sync()
    expected = apart(partial(sums, source))
    report(
        "`verify`", ours(options.program, "verify", source), apart(partial(cost_of, partial(sums, source)))
    )
    was = "torch"
    for kind, name in [
        ("torch-dcp", "dcp"),
        ("safetensors", "a.safetensors"),
        ("npz", "a.npz"),
        ("torch", "a.pt"),
    ]:
        target = options.folder / name
        peer = apart(partial(cost_of, partial(convert, source, target)))
        remove(target)
        cost = ours(options.program, "save", source, "--format", kind, "--out", target)
        if apart(partial(sums, target)) != expected:
            raise SystemExit(f"{target} holds other values")
        report(f"`{was}` to `{kind}`", cost, peer)
        remove(source)
        source, was = target, kind
    remove(source)


if __name__ == "__main__":
    main()
