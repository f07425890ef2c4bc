#!/usr/bin/env python3
"""Time `check` beside `drift`, spectra beside NumPy, and the memory of both on a 10 GiB variable.

Needs NumPy, and 12 GiB in FOLDER on a file system with hard links. The cache is off.
"""

import json
import struct
from functools import partial
from pathlib import Path

import numpy as np
from measuring import (
    Cost,
    and_sync,
    apart,
    argument_parser,
    best_of,
    measure_apart,
    measure_command,
    print_beside_peer,
    print_heading,
    print_row,
)

BLOCK_VALUES = 2**24
LARGE_SHAPES = {"table": [2**25 + 2**23, 64], "square": [40_960, 65_536]}


def header_of(shapes: dict[str, list[int]]) -> bytes:
    entries, offset = {}, 0
    for name, shape in shapes.items():
        end = offset + 4 * int(np.prod(shape))
        entries[name] = {"dtype": "F32", "shape": shape, "data_offsets": [offset, end]}
        offset = end
    text = json.dumps(entries).encode().ljust(16_376)
    return struct.pack("<Q", len(text)) + text


def write_run(folder: Path) -> None:
    """Eight saves of 24 matrices, 192 MiB each, on a random walk."""
    folder.mkdir(parents=True)
    random = np.random.default_rng(0)
    shapes = {f"layers.{layer}.weight": [1024, 2048] for layer in range(24)}
    values = random.standard_normal(24 * 1024 * 2048, dtype=np.float32)
    for step in range(1, 9):
        values += 0.02 * (random.random(len(values), dtype=np.float32) - 0.5)
        (folder / f"step_{step * 100}.safetensors").write_bytes(header_of(shapes) + values.tobytes())


def write_large(folder: Path) -> None:
    """One file of uniform noise under three names."""
    folder.mkdir(parents=True)
    random = np.random.default_rng(0)
    with (folder / "step_1.safetensors").open("wb") as file:
        file.write(header_of({"w": LARGE_SHAPES["table"]}))
        for _ in range(int(np.prod(LARGE_SHAPES["table"])) // BLOCK_VALUES):
            file.write(random.random(BLOCK_VALUES, dtype=np.float32).tobytes())
    for step in (2, 3):
        (folder / f"step_{step}.safetensors").hardlink_to(folder / "step_1.safetensors")


def reshape_large(path: Path, shape: list[int]) -> None:
    with path.open("r+b") as file:
        file.write(header_of({"w": shape}))


def singular_values(path: Path) -> list[float]:
    matrix = np.fromfile(path, np.float32, count=1024 * 2048, offset=16_384).reshape(1024, 2048)
    return list(np.linalg.svd(matrix.astype(np.float64), compute_uv=False))


def main() -> None:
    arguments = argument_parser(__doc__).parse_args()
    run, large = arguments.folder / "run", arguments.folder / "large"
    if not run.exists():
        apart(write_run, run)
    if not large.exists():
        apart(and_sync, write_large, large)

    def ours(*words: object, rounds: int = arguments.rounds) -> tuple[Cost, bytes]:
        return best_of(rounds, partial(measure_command, arguments.program, *words, "--json", worst_status=1))

    print_heading("Job", "Time", "Memory", "Peer's time", "Peer's memory")
    print_beside_peer("`check` beside `drift`, 8 saves", ours("check", run)[0], ours("drift", run)[0])
    save = run / "step_100.safetensors"
    peer, exact = best_of(arguments.rounds, partial(measure_apart, singular_values, save))
    for count in (8, 64):
        cost, answer = ours("stats", save, "--match", "layers.0.*", "--spectrum", count)
        found = np.array(json.loads(answer)["variables"][0]["singular_values"])
        error = np.max(np.abs(found / exact[:count] - 1))
        print_beside_peer(f"`--spectrum {count}` beside NumPy's SVD, off by {error:.3%}", cost, peer)

    print_heading("Job on 10 GiB", "Time", "Memory")
    first, second = large / "step_1.safetensors", large / "step_2.safetensors"
    reshape_large(first, LARGE_SHAPES["table"])
    jobs = {
        "`drift`, 3 saves": ["drift", large],
        "`check --html`": ["check", large, "--html", arguments.folder / "report.html"],
        "`diff --by layer --spectrum 8`": ["diff", first, second, "--by", "layer", "--spectrum", 8],
        "`rows --near`": ["rows", first, "w", "--near", 7],
        "`stats --cast`": ["stats", first, "--cast", "float16"],
    }
    for title, words in jobs.items():
        print_row(title, *ours(*words, rounds=2 if words[0] in ("drift", "check") else 1)[0].cells(1))
    reshape_large(first, LARGE_SHAPES["square"])
    print_row("`rows`, square", *ours("rows", first, "w", rounds=1)[0].cells(1))
    print_row("`stats --spectrum 1`, square", *ours("stats", first, "--spectrum", 1, rounds=1)[0].cells(1))


if __name__ == "__main__":
    main()
