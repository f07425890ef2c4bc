#!/usr/bin/env python3
"""Time ckptscope-cli beside the best script for each job, and beside the machine's limit.

Needs TensorFlow, a second Python with PyTorch, and about 10.1 GiB in FOLDER. Ours is the whole process,
with its cache off; a peer is timed inside Python, with its imports left out. The page cache is warm, and
each figure is the best of the rounds. It fails unless both give the same figures.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import reading
import tensorflow as tf
import writing
from reading import Figures, run

THREADS = 2
# Seconds, and the figures if there are any.
Outcome = tuple[float, Figures | None]


@dataclass
class Job:
    title: str
    words: list[str]
    peer: Callable[[], Outcome]
    limit: Callable[[], Outcome] | None = None
    # PyTorch adds up in float32.
    tolerance: dict[str, float] = field(default_factory=lambda: {"rtol": 1e-6})


def timed(work: Callable[..., object], *arguments: object) -> Outcome:
    start = time.perf_counter()
    answer = work(*arguments)
    return time.perf_counter() - start, answer if isinstance(answer, dict) else None


def in_torch(python: str, *words: object) -> Outcome:
    script = Path(__file__).with_name("torch_reading.py")
    answer = json.loads(subprocess.check_output([python, script, *map(str, words)]) or "{}")
    return answer.get("seconds", 0.0), answer.get("figures")


def on_threads(work: Callable[[Path], None], folders: tuple[Path, ...]) -> None:
    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(work, [path for folder in folders for path in sorted(folder.iterdir())]))


def read_files(*folders: Path) -> None:
    def read(path: Path) -> None:
        memory = np.empty(2**18 + 64, np.uint8)
        buffer = memory[-memory.ctypes.data % 64 :][: 2**18].data
        with path.open("rb", buffering=0) as file:
            while file.readinto(buffer):
                pass

    on_threads(read, folders)


def copy_files(folder: Path, out: Path) -> None:
    def copy(path: Path) -> None:
        with shutil.copyfile(path, out / path.name).open("rb") as file:
            os.fsync(file.fileno())

    on_threads(copy, (folder,))


def restore_and_sync(*arguments: str) -> None:
    writing.restore(*arguments)
    os.sync()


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


def jobs_in(root: Path, torch: str) -> list[Job]:
    large, later, many, out = (str(root / name / "model") for name in ("large", "later", "many", "out"))
    t, h = (root / "large", root / "later"), (root / "base", root / "tuned")
    rough = {"rtol": 1e-3, "atol": 1e-6}
    matrix = "layer_7/kernel"
    return [
        Job("`ls --json` M", ["ls", many, "--json"], partial(timed, tf.train.list_variables, many)),
        Job(
            "`dump` 4 rows of T",
            ["dump", large, "table", "--slice", "3000000:3000004", "--raw"],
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
            "`restore` one matrix of T",
            ["restore", large, "--from", later, "--match", matrix, "--out", out],
            partial(timed, restore_and_sync, matrix, large, later, out),
            partial(timed, copy_files, t[0], root / "out"),
        ),
    ]


def best_of(work: Callable[[], Outcome], rounds: int, out: Path) -> Outcome:
    outcomes = []
    for _ in range(rounds):
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir()
        os.sync()
        outcomes.append(work())
    shutil.rmtree(out)
    return min(outcomes, key=lambda outcome: outcome[0])


def measure(job: Job, program: str, rounds: int, out: Path) -> str:
    command = [program, *job.words]
    shutil.rmtree(out, ignore_errors=True)
    # Through GNU time, because a child of this process would inherit TensorFlow's peak.
    first = run(["/usr/bin/time", "-f", "%M", *command])
    # Short jobs are the noisy ones, and more rounds cost them little.
    ours, _ = best_of(partial(timed, run, command), 3 * rounds, out)
    limit = best_of(job.limit, 3 * rounds, out)[0] if job.limit else None
    theirs, figures = best_of(job.peer, rounds, out)
    for row in json.loads(first.stdout)["variables"] if figures else []:
        for key, wanted in (figures or {})[row["name"]].items():
            if not np.isclose(row[key], wanted, job.tolerance["rtol"], job.tolerance.get("atol", 0)):
                sys.exit(f"{job.title}: {key} of {row['name']} is {row[key]}, and {wanted} for the peer")
    cells = [job.title, f"{ours:.3f} s", f"{int(first.stderr.split()[-1]) / 1024:.0f} MiB", f"{theirs:.2f} s"]
    cells += [f"{theirs / ours:.1f}x", *([f"{limit:.3f} s", f"{ours / limit:.2f}x"] if limit else ["", ""])]
    return "| " + " | ".join(cells) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the path of ckptscope-cli")
    parser.add_argument("folder", type=Path, help="where the checkpoints are written, or are already")
    parser.add_argument("--torch", default=sys.executable, help="a Python that has PyTorch and safetensors")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", default="", help="run only the jobs whose title has this text")
    arguments = parser.parse_args()
    write_missing(arguments.folder, arguments.torch)
    print(
        "| job | ckptscope | its peak memory | peer | faster by | limit | of the limit |\n"
        + "| --- " * 7
        + "|"
    )
    for job in jobs_in(arguments.folder, arguments.torch):
        if arguments.only in job.title:
            print(measure(job, arguments.program, arguments.rounds, arguments.folder / "out"), flush=True)


if __name__ == "__main__":
    main()
