"""How the benchmarks take time and memory, and print them."""

import argparse
import multiprocessing
import os
import resource
import shutil
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

MIB = 2**20
T = TypeVar("T")


@dataclass(frozen=True, order=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_mib: float

    def cells(self, digits: int = 3) -> list[str]:
        return [f"{self.seconds:.{digits}f} s", f"{self.peak_mib:,.0f} MiB"]


def run(*command: object, worst_status: int = 0) -> subprocess.CompletedProcess[bytes]:
    """With ckptscope's cache off."""
    words = [str(word) for word in command]
    environment = {"PATH": os.environ["PATH"], "CKPTSCOPE_CACHE_MIB": "0"}
    result = subprocess.run(words, capture_output=True, env=environment, check=False)
    if not 0 <= result.returncode <= worst_status:
        raise SystemExit(f"{' '.join(words)} failed:\n{(result.stdout[-1000:] + result.stderr).decode()}")
    return result


def measure_command(*command: object, worst_status: int = 0) -> tuple[Cost, bytes]:
    """Through GNU time, because a child of this process would inherit the framework's peak."""
    start = time.perf_counter()
    result = run("/usr/bin/time", "-f", "%U %S %M", *command, worst_status=worst_status)
    seconds = time.perf_counter() - start
    user, system, kibibytes = map(float, result.stderr.split()[-3:])
    return Cost(seconds, user + system, kibibytes / 1024), result.stdout


def measure_here(script: Callable[..., T], *arguments: object) -> tuple[Cost, T]:
    start, cpu_start = time.perf_counter(), time.process_time()
    answer = script(*arguments)
    seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_start
    return Cost(seconds, cpu_seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024), answer


def apart(script: Callable[..., T], *arguments: object) -> T:
    """In a process of its own, so that its peak is nobody else's."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(script, *arguments).result()


def measure_apart(script: Callable[..., T], *arguments: object) -> tuple[Cost, T]:
    return apart(measure_here, script, *arguments)


def and_sync(script: Callable[..., object], *arguments: object) -> None:
    script(*arguments)
    os.sync()


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def best_of(rounds: int, measure: Callable[[], tuple[Cost, T]], out: Path | None = None) -> tuple[Cost, T]:
    """The quickest round, with the highest peak of any. Each finds `out` empty, and no writes pending."""
    outcomes = []
    for _ in range(rounds):
        if out:
            remove(out)
            out.mkdir()
            os.sync()
        outcomes.append(measure())
    quickest, answer = min(outcomes, key=lambda outcome: outcome[0])
    return replace(quickest, peak_mib=max(cost.peak_mib for cost, _ in outcomes)), answer


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_heading(*columns: str) -> None:
    print()
    print_row(*columns)
    print_row(*["---"] * len(columns))


def print_beside_peer(title: str, ours: Cost, theirs: Cost | None = None, digits: int = 3) -> None:
    print_row(title, *ours.cells(digits), *(theirs.cells(digits) if theirs else ["", ""]))


def argument_parser(description: str, has_rounds: bool = True) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("program", help="the path of ckptscope-cli")
    parser.add_argument("folder", type=Path, help="where the inputs are written, or are already")
    if has_rounds:
        parser.add_argument("--rounds", type=int, default=3)
    return parser
