#!/usr/bin/env python3
"""Measure `pack` and `unpack` beside `tar | zstd -3 -T2`, on really trained checkpoints.

The first run trains them, and needs TensorFlow, and PyTorch in the Python that --torch names. It also needs
zstd, GNU time, and about 6 GiB in FOLDER. Ours is the whole process: it samples, syncs and reads back. The
peer is timed as it is, and again with a sync of what it wrote. The page cache is warm, and each time is the
best of the rounds. It fails unless every byte comes back.
"""

import filecmp
import os
import shlex
import subprocess
import sys
from functools import partial
from pathlib import Path

from measuring import MIB, Cost, argument_parser, best_of, measure_command, print_heading, print_row, remove


def timing(ours: Cost, plain: Cost, synced: Cost) -> list[str]:
    times = [f"{cost.seconds:.2f} ({cost.cpu_seconds:.2f})" for cost in (ours, plain, synced)]
    slower = f"{ours.seconds / plain.seconds:.2f}, {ours.seconds / synced.seconds:.2f}"
    return [*times, slower, f"{ours.peak_mib:.0f} MiB"]


def measure(program: str, run: Path, rounds: int) -> tuple[list[str], list[str]]:
    """The cells of the table of packing, and those of the table of unpacking."""
    ours, theirs, out = (run.parent / name for name in ("ours", "theirs", "out"))
    archives = ours / "run.ckptz", theirs / "run.tar.zst"
    cli, source, ckptz, zst, folder = (shlex.quote(str(path)) for path in (program, run, *archives, out))

    def cost(command: str, made: Path) -> Cost:
        return best_of(rounds, partial(measure_command, "bash", "-eo", "pipefail", "-c", command), made)[0]

    tar = f"tar -C {source} -c . | zstd -q -3 -T2 -o {zst}"
    untar = f"zstd -dc {zst} | tar -C {folder} -x"
    packing = timing(
        cost(f"{cli} pack {source} --out {ckptz}", ours),
        cost(tar, theirs),
        cost(f"{tar}; sync {zst}", theirs),
    )
    unpack = cost(f"{cli} unpack {ckptz} --out {folder}", out)
    names = [path.name for path in run.iterdir()]
    if len(filecmp.cmpfiles(run, out, names, shallow=False)[0]) != len(names):
        raise SystemExit(f"{run} did not come back as it was")
    unpacking = timing(unpack, cost(untar, out), cost(f"{untar}; sync {folder}/*", out))
    size = sum(path.stat().st_size for path in run.iterdir())
    ratios = [f"{size / path.stat().st_size:.2f}x" for path in archives]
    for path in (ours, theirs, out):
        remove(path)
    return [f"{size / MIB:,.0f} MiB", *ratios, *packing], unpacking


def prepare(folder: Path, python: str, job: str) -> None:
    """In a process of its own, so that the framework is gone before anything is timed."""
    done = folder / f"{job}.done"
    if not done.exists():
        subprocess.run([python, Path(__file__).with_name("trainers.py"), job, folder], check=True)
        done.touch()


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--torch", default=sys.executable, help="a Python that has PyTorch")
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
    columns = ["zstd", "zstd and sync", "our time over each", "our peak memory"]
    print_heading("case", "size", "our ratio", "zstd's", "`pack`", *columns)
    for title, (packing, _) in cells.items():
        print_row(title, *packing)
    print_heading("case", "`unpack`", *columns)
    for title, (_, unpacking) in cells.items():
        print_row(title, *unpacking)


if __name__ == "__main__":
    main()
