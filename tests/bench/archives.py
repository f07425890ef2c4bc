#!/usr/bin/env python3
"""Measure `pack` and `unpack` beside `tar | zstd -3 -T2`, on really trained checkpoints.

The first run trains them, and needs TensorFlow, and PyTorch in the Python that --torch names. It also needs
zstd, GNU time, and about 6 GiB in FOLDER. Ours is the whole process: it samples, syncs and reads back. The
peer is timed as it is, and again with a sync of what it wrote. The page cache is warm, and each time is the
best of the rounds. It fails unless every byte comes back.
"""

import argparse
import filecmp
import os
import shlex
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

MIB = 2**20


@dataclass(frozen=True, order=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_mib: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} ({self.cpu_seconds:.2f})"


def remove(path: Path) -> None:
    shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)


def best_of(rounds: int, command: str, out: Path) -> Cost:
    costs = []
    for _ in range(rounds):
        remove(out)
        os.sync()
        start = time.perf_counter()
        result = subprocess.run(
            ["/usr/bin/time", "-f", "%U %S %M", "bash", "-eo", "pipefail", "-c", command],
            check=True,
            capture_output=True,
            text=True,
        )
        user, system, peak = map(float, result.stderr.split()[-3:])
        costs.append(Cost(time.perf_counter() - start, user + system, peak / 1024))
    return min(costs)


def measure(program: str, run: Path, rounds: int) -> tuple[str, str]:
    """The cells of the table of packing, and those of the table of unpacking."""
    ours, theirs, out = (run.parent / name for name in ("out.ckptz", "out.tar.zst", "out"))
    cli, source, ckptz, zst, folder = (shlex.quote(str(path)) for path in (program, run, ours, theirs, out))
    tar = f"tar -C {source} -c . | zstd -q -3 -T2 -o {zst}"
    untar = f"mkdir {folder}; zstd -dc {zst} | tar -C {folder} -x"
    packs = [
        best_of(rounds, f"{cli} pack {source} --out {ckptz}", ours),
        best_of(rounds, tar, theirs),
        best_of(rounds, f"{tar}; sync {zst}", theirs),
    ]
    unpacks = [
        best_of(rounds, f"{cli} unpack {ckptz} --out {folder}", out),
    ]
    names = [path.name for path in run.iterdir()]
    if len(filecmp.cmpfiles(run, out, names, shallow=False)[0]) != len(names):
        raise SystemExit(f"{run} did not come back as it was")
    unpacks += [best_of(rounds, untar, out), best_of(rounds, f"{untar}; sync {folder}/*", out)]
    size = sum(path.stat().st_size for path in run.iterdir())
    ratios = [f"{size / path.stat().st_size:.2f}x" for path in (ours, theirs)]
    for path in (ours, theirs, out):
        remove(path)

    def timing(costs: list[Cost]) -> list[str]:
        slower = f"{costs[0].seconds / costs[1].seconds:.2f}, {costs[0].seconds / costs[2].seconds:.2f}"
        return [*map(str, costs), slower, f"{costs[0].peak_mib:.0f} MiB"]

    return " | ".join([f"{size / MIB:,.0f} MiB", *ratios, *timing(packs)]), " | ".join(timing(unpacks))


def prepare(folder: Path, python: str, job: str) -> None:
    """In a process of its own, so that the framework is gone before anything is timed."""
    done = folder / f"{job}.done"
    if not done.exists():
        subprocess.run([python, Path(__file__).with_name("trainers.py"), job, folder], check=True)
        done.touch()


def print_table(columns: list[str], rows: list[str]) -> None:
    print(f"\n| {' | '.join(columns)} |\n" + "| --- " * len(columns) + "|")
    print("\n".join(f"| {row} |" for row in rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the path of ckptscope-cli")
    parser.add_argument("folder", type=Path, help="where the checkpoints are trained, or are already")
    parser.add_argument("--torch", default=sys.executable, help="a Python that has PyTorch")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for python, job in ((sys.executable, "dense"), (sys.executable, "table"), (arguments.torch, "torch")):
        prepare(arguments.folder, python, job)

    cases = {
        "float32": "a lone float32 save",
        "bfloat16": "a lone bfloat16 save",
        "dense": "a dense run of 5 saves",
        "table": "10 saves of a sparse table",
        "torch": "a PyTorch run of 5 bfloat16 saves",
    }
    cells = {
        title: measure(arguments.program, arguments.folder / name, arguments.rounds)
        for name, title in cases.items()
    }
    print(f"{len(os.sched_getaffinity(0))} cores. Times are seconds of wall (and CPU) time.")
    timing = ["zstd", "zstd and sync", "our time over each", "our peak memory"]
    print_table(
        ["case", "size", "our ratio", "zstd's", "`pack`", *timing],
        [f"{title} | {packing}" for title, (packing, _) in cells.items()],
    )
    print_table(
        ["case", "`unpack`", *timing], [f"{title} | {unpacking}" for title, (_, unpacking) in cells.items()]
    )


if __name__ == "__main__":
    main()
