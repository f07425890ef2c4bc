#!/usr/bin/env python3
"""For ssh's ProxyCommand: run a command whose standard input and output arrive late."""

import argparse
import os
import subprocess
import time
from pathlib import Path
from queue import SimpleQueue
from threading import Thread


def relay(source: int, target: int, seconds: float, counter: Path) -> None:
    """The size of `counter` grows by the bytes that pass, so that it can be read at any time."""
    on_the_way: SimpleQueue[tuple[float, bytes]] = SimpleQueue()

    def receive() -> None:
        while chunk := os.read(source, 2**20):
            on_the_way.put((time.monotonic() + seconds, chunk))
        on_the_way.put((0, b""))

    Thread(target=receive, daemon=True).start()
    with counter.open("ab") as count, os.fdopen(target, "wb", closefd=False) as out:
        while True:
            due, chunk = on_the_way.get()
            if not chunk:
                return
            time.sleep(max(0, due - time.monotonic()))
            count.truncate(counter.stat().st_size + len(chunk))
            out.write(chunk)
            out.flush()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("milliseconds", type=float, help="the delay each way")
    parser.add_argument("counters", type=Path, help="the folder for the sparse files `up` and `down`")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    arguments = parser.parse_args()
    seconds = arguments.milliseconds / 1000
    with subprocess.Popen(arguments.command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdin and process.stdout
        down = (process.stdout.fileno(), 1, seconds, arguments.counters / "down")
        Thread(target=relay, args=down, daemon=True).start()
        relay(0, process.stdin.fileno(), seconds, arguments.counters / "up")


if __name__ == "__main__":
    main()
