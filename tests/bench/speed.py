#!/usr/bin/env python3
"""Time ckptscope-cli beside the best script for each job, and beside the machine's limit.

Needs TensorFlow, a second Python with PyTorch, and about 12.1 GiB in FOLDER. Ours is the whole process,
with its cache off; a peer is timed inside Python, with its imports left out. The page cache is warm, and
each figure is the best of the rounds. It fails unless both give the same figures.
"""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
import reading
import tensorflow as tf
import writing
from measuring import (
    Cost,
    and_sync,
    argument_parser,
    best_of,
    measure_command,
    measure_here,
    print_heading,
    print_row,
    remove,
    run,
)
from reading import Figures

THREADS = 2
BLOCK, PART = 2**18, 2**28
Outcome = tuple[Cost, Figures | None]


@dataclass
class Job:
    title: str
    words: list[str]
    peer: Callable[[], Outcome]
    limit: Callable[[], Outcome] | None = None
    # PyTorch adds up in float32.
    tolerance: dict[str, float] = field(default_factory=lambda: {"rtol": 1e-6})


def timed(work: Callable[..., object], *arguments: object) -> Outcome:
    cost, answer = measure_here(work, *arguments)
    return cost, answer if isinstance(answer, dict) else None


def in_torch(python: str, *words: object) -> Outcome:
    script = Path(__file__).with_name("torch_reading.py")
    answer = json.loads(subprocess.check_output([python, script, *map(str, words)]) or "{}")
    return Cost(answer.get("seconds", 0.0), cpu_seconds=0, peak_mib=0), answer.get("figures")


def files_in(*folders: Path) -> list[Path]:
    return [path for folder in folders for path in sorted(folder.iterdir())]


def read_files(*folders: Path) -> None:
    """In parts, so that both threads have work even in a single file."""

    def read(path: Path, start: int) -> None:
        memory = np.empty(BLOCK + 64, np.uint8)
        buffer = memory[-memory.ctypes.data % 64 :][:BLOCK].data
        with path.open("rb", buffering=0) as file:
            file.seek(start)
            for _ in range(PART // BLOCK):
                if not file.readinto(buffer):
                    break

    parts = [(path, start) for path in files_in(*folders) for start in range(0, path.stat().st_size, PART)]
    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(read, *zip(*parts, strict=True)))


def copy_files(folder: Path, out: Path) -> None:
    def copy(path: Path) -> None:
        with shutil.copyfile(path, out / path.name).open("rb") as file:
            os.fsync(file.fileno())

    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(copy, files_in(folder)))


def write_missing(root: Path, torch: str) -> None:
    for name, write in (
        ("large", partial(reading.write_large, seed=1)),
        ("later", partial(reading.write_large, seed=2)),
        ("many", reading.write_many),
    ):
        if not (root / name / "model.index").exists():
            (root / name).mkdir(parents=True, exist_ok=True)
            write(str(root / name / "model"))
    for seed, name in enumerate(("base", "tuned")):
        if not (root / name / "model.safetensors.index.json").exists():
            in_torch(torch, "write", root / name, seed)
    if not (root / "torch" / "model.pt").exists():
        (root / "torch").mkdir(exist_ok=True)
        in_torch(torch, "join", root / "base", root / "torch" / "model.pt")
    if not (root / "run").exists():
        (root / "run").mkdir()
        for step, name in enumerate(("large", "later"), 1):
            for path in (root / name).glob("model.*"):
                (root / "run" / f"model-{step}{path.suffix}").hardlink_to(path)


def jobs_in(root: Path, torch: str) -> list[Job]:
    large, later, many, out = (str(root / name / "model") for name in ("large", "later", "many", "out"))
    t, h = (root / "large", root / "later"), (root / "base", root / "tuned")
    rough = {"rtol": 1e-3, "atol": 1e-6}
    matrix = "layer_7/kernel"
    return [
        Job("`ls --json` M", ["ls", many, "--json"], partial(timed, tf.train.list_variables, many)),
        Job(
            "`dump` 4 rows of T, unchecked",
            ["dump", large, "table", "--slice", "3000000:3000004", "--raw", "--ignore-checksums"],
            partial(timed, reading.read_rows, large),
        ),
        Job(
            "`verify` T",
            ["verify", large],
            partial(timed, reading.read_all, large),
            partial(timed, read_files, t[0]),
        ),
        Job(
            "`stats` T",
            ["stats", large, "--json"],
            partial(timed, reading.numpy_stats, large),
            partial(timed, read_files, t[0]),
        ),
        Job(
            "`diff` T",
            ["diff", large, later, "--json"],
            partial(timed, reading.numpy_diff, large, later),
            partial(timed, read_files, *t),
        ),
        Job(
            "`stats` H",
            ["stats", str(h[0]), "--json"],
            partial(in_torch, torch, "stats", h[0]),
            partial(timed, read_files, h[0]),
            rough,
        ),
        Job(
            "`diff` H",
            ["diff", *map(str, h), "--json"],
            partial(in_torch, torch, "diff", *h),
            partial(timed, read_files, *h),
            rough,
        ),
        Job(
            "`stats` of H as a torch file",
            ["stats", str(root / "torch" / "model.pt"), "--json"],
            partial(in_torch, torch, "stats", root / "torch"),
            partial(timed, read_files, root / "torch"),
            rough,
        ),
        Job(
            "`stats --histogram` T",
            ["stats", large, "--histogram", "--json"],
            partial(timed, reading.numpy_histograms, large),
            partial(timed, read_files, t[0]),
        ),
        Job(
            "`diff --rows 5` T",
            ["diff", large, later, "--rows", "5", "--json"],
            partial(timed, reading.numpy_moved_rows, large, later),
            partial(timed, read_files, *t),
        ),
        Job(
            "`drift` T",
            ["drift", str(root / "run"), "--json"],
            partial(timed, lambda: reading.numpy_diff(large, later).values()),
            partial(timed, read_files, *t),
        ),
        Job(
            "`restore` one matrix of T",
            ["restore", large, "--from", later, "--match", matrix, "--out", out],
            partial(timed, and_sync, writing.restore, matrix, large, later, out),
            partial(timed, copy_files, t[0], root / "out"),
        ),
    ]


def measure(job: Job, program: str, rounds: int, out: Path) -> list[str]:
    command, status = [program, *job.words], int(job.words[0] == "diff")
    first, output = best_of(1, partial(measure_command, *command, worst_status=status), out)
    # Short jobs are the noisy ones. More rounds cost them little, and starting GNU time would show.
    ours = best_of(3 * rounds, partial(timed, partial(run, *command, worst_status=status)), out)[0].seconds
    limit = best_of(3 * rounds, job.limit, out)[0].seconds if job.limit else None
    theirs, figures = best_of(rounds, job.peer, out)
    remove(out)
    for row in json.loads(output)["variables"] if figures else []:
        for key, wanted in (figures or {})[row["name"]].items():
            if not np.isclose(row[key], wanted, job.tolerance["rtol"], job.tolerance.get("atol", 0)):
                sys.exit(f"{job.title}: {key} of {row['name']} is {row[key]}, and {wanted} for the peer")
    return [
        job.title,
        *replace(first, seconds=ours).cells(),
        f"{theirs.seconds:.2f} s",
        f"{theirs.seconds / ours:.1f}x",
        *([f"{limit:.3f} s", f"{ours / limit:.2f}x"] if limit else ["", ""]),
    ]


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--torch", default=sys.executable, help="a Python that has PyTorch and safetensors")
    parser.add_argument("--only", default="", help="run only the jobs whose title has this text")
    arguments = parser.parse_args()
    write_missing(arguments.folder, arguments.torch)
    print_heading("job", "ckptscope", "its peak memory", "peer", "faster by", "limit", "of the limit")
    for job in jobs_in(arguments.folder, arguments.torch):
        if arguments.only in job.title:
            print_row(*measure(job, arguments.program, arguments.rounds, arguments.folder / "out"))


if __name__ == "__main__":
    main()
