#!/usr/bin/env python3
"""Time ckptscope-cli beside PyTorch on a file whose one storage is over 4 GiB, and take their peak memory.

Needs PyTorch, safetensors, GNU time and 9 GiB in FOLDER. Ours is the whole process, with its cache off:
it also syncs the new files and reads them back. The peer is timed inside a process of its own, with a sync
after it. The real libraries must read the same values from all that ckptscope writes.
"""

import zlib
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
import torch.distributed.checkpoint as dcp
from measuring import (
    and_sync,
    apart,
    argument_parser,
    measure_apart,
    measure_command,
    print_beside_peer,
    print_heading,
    remove,
)

ROWS, COLUMNS = 2**20 + 2**16, 1024
Tensors = dict[str, Any]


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


def main() -> None:
    options = argument_parser(__doc__, has_rounds=False).parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    source = options.folder / "first.pt"
    apart(and_sync, make, source)
    peer, expected = measure_apart(sums, source)
    print_heading("job", "ckptscope", "its peak memory", "the libraries", "their peak memory")
    print_beside_peer("`verify`", measure_command(options.program, "verify", source)[0], peer, digits=1)
    was = "torch"
    for kind, name in [
        ("torch-dcp", "dcp"),
        ("safetensors", "a.safetensors"),
        ("npz", "a.npz"),
        ("torch", "a.pt"),
    ]:
        target = options.folder / name
        peer, _ = measure_apart(and_sync, convert, source, target)
        remove(target)
        cost, _ = measure_command(options.program, "save", source, "--format", kind, "--out", target)
        if apart(sums, target) != expected:
            raise SystemExit(f"{target} holds other values")
        print_beside_peer(f"`{was}` to `{kind}`", cost, peer, digits=1)
        remove(source)
        source, was = target, kind
    remove(source)


if __name__ == "__main__":
    main()
