"""The peer of speed.py for H: `write FOLDER SEED`, `join FOLDER FILE`, `stats FOLDER` or `diff A B`.

It maps the files, and works in blocks through reused buffers. It prints its time and its figures as JSON.
"""

import json
import math
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import save_file

BLOCK = 2**20
FILES, MATRICES = 4, 16

Figures = dict[str, dict[str, float]]


def write(folder: Path, seed: int) -> None:
    """2 GiB of bfloat16, in matrices of 4096 x 4096."""
    torch.manual_seed(seed)
    folder.mkdir(parents=True, exist_ok=True)
    places: dict[str, str] = {}
    for number in range(FILES):
        file = f"model-{number + 1:05}-of-{FILES:05}.safetensors"
        names = [f"layers.{number * MATRICES + layer}.weight" for layer in range(MATRICES)]
        save_file({name: (0.02 * torch.randn(4096, 4096)).bfloat16() for name in names}, folder / file)
        places |= dict.fromkeys(names, file)
    (folder / "model.safetensors.index.json").write_text(json.dumps({"metadata": {}, "weight_map": places}))


def tensors(folder: Path) -> Iterator[tuple[str, torch.Tensor]]:
    for path in folder.glob("*.pt"):
        yield from ((name, tensor.view(-1)) for name, tensor in torch.load(path, mmap=True).items())
    for path in sorted(folder.glob("*.safetensors")):
        with safe_open(path, "pt") as file:
            for name in sorted(file.keys()):
                yield name, file.get_tensor(name).view(-1)


def stats(folder: Path) -> Figures:
    """A NaN or an Inf would show in the sums, so the quickest script does not look for them."""
    wide = torch.empty(BLOCK)
    figures = {}
    for name, tensor in tensors(folder):
        low, high, total, squares, zeros = math.inf, -math.inf, 0.0, 0.0, 0
        for block in tensor.split(BLOCK):
            wide.copy_(block)
            least, most = torch.aminmax(wide)
            low, high = min(low, least.item()), max(high, most.item())
            total += wide.sum().item()
            squares += wide.dot(wide).item()
            zeros += BLOCK - int(torch.count_nonzero(block))
        deviation = math.sqrt(squares / len(tensor) - (total / len(tensor)) ** 2)
        figures[name] = {"min": low, "max": high, "std": deviation, "l2": math.sqrt(squares), "zeros": zeros}
    return figures


def diff(earlier: Path, later: Path) -> Figures:
    a, b, change = (torch.empty(BLOCK) for _ in range(3))
    figures = {}
    for (name, first), (_, second) in zip(tensors(earlier), tensors(later), strict=True):
        changed, largest, moved, of_a, of_b, product = 0, 0.0, 0.0, 0.0, 0.0, 0.0
        for before, after in zip(first.split(BLOCK), second.split(BLOCK), strict=True):
            torch.sub(b.copy_(after), a.copy_(before), out=change)
            changed += int(torch.count_nonzero(change))
            largest = max(largest, change.abs_().max().item())
            moved += change.dot(change).item()
            of_a += a.dot(a).item()
            of_b += b.dot(b).item()
            product += a.dot(b).item()
        figures[name] = {
            "changed": changed,
            "max_abs": largest,
            "relative_l2": math.sqrt(moved / of_a),
            "cosine": product / math.sqrt(of_a * of_b),
        }
    return figures


def main(job: str, folder: str, other: str = "") -> None:
    if job == "write":
        write(Path(folder), int(other))
        return
    if job == "join":
        torch.save({name: tensor.view(4096, 4096) for name, tensor in tensors(Path(folder))}, other)
        return
    start = time.perf_counter()
    figures = stats(Path(folder)) if job == "stats" else diff(Path(folder), Path(other))
    print(json.dumps({"seconds": time.perf_counter() - start, "figures": figures}))


if __name__ == "__main__":
    main(*sys.argv[1:])
