#!/usr/bin/env python3
"""Time both programs on a host behind a slow line, beside local files and an sshfs mount.

The host is a real sshd on this machine, which opens no port. It needs root, NumPy, openssh-server and sshfs.
"""

import json
import os
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from measuring import MIB, argument_parser, print_heading, print_row

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "cluster"))
from servers import configure_sshd  # noqa: E402


def write_safetensors(path: Path, shapes: dict[str, tuple[int, int]], seed: int) -> None:
    if path.exists():
        return
    header, end = {}, 0
    for name, shape in shapes.items():
        start, end = end, end + 4 * shape[0] * shape[1]
        header[name] = {"dtype": "F32", "shape": shape, "data_offsets": [start, end]}
    text = json.dumps(header).encode()
    generator = np.random.default_rng(seed)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.write(struct.pack("<Q", len(text)) + text)
        for shape in shapes.values():
            generator.standard_normal(shape, np.float32).tofile(file)
    # Files that were just written look like a trainer at work.
    os.utime(path, (1.7e9 + seed, 1.7e9 + seed))


def write_inputs(folder: Path) -> None:
    matrices = {f"layers.{number}.weight": (1024, 1024) for number in range(256)}
    write_safetensors(folder / "large/model.safetensors", matrices | {"table": (2**22, 64)}, 0)
    small = {f"layers.{number}.weight": (16, 16) for number in range(100)}
    for step in range(1, 101):
        write_safetensors(folder / f"run/checkpoint-{step}/model.safetensors", small, step)


class Line:
    """ssh's way to the hosts `near`, without a delay, `far`, and `shared`, which also keeps its login."""

    def __init__(self, folder: Path, program: Path, milliseconds: float) -> None:
        self.folder = folder
        sshd = f"/usr/sbin/sshd -i -f {configure_sshd(folder, {'CKPTSCOPE_CACHE_MIB': '0'})}"
        lines = []
        for host, delay in (("near", 0), ("far shared", milliseconds)):
            lines += [
                f"Host {host}",
                f"ProxyCommand {sys.executable} -SB {HERE}/delay.py {delay} {folder} {sshd}",
            ]
        lines += ["Host shared", f"ControlPath {folder}/control"]
        lines += ["Host *", "HostKeyAlias cluster", "BatchMode yes"]
        lines += [f"UserKnownHostsFile {folder}/known_hosts", f"IdentityFile {folder}/user_key"]
        self.config = folder / "ssh_config"
        self.config.write_text("\n".join(lines) + "\n")
        self.environment = {
            "PATH": os.environ["PATH"],
            "QT_QPA_PLATFORM": "offscreen",
            "CKPTSCOPE_CACHE_MIB": "0",
            "CKPTSCOPE_SSH": f"ssh -F {self.config}",
            "CKPTSCOPE_REMOTE_PROGRAM": str(program),
        }

    def bytes_moved(self) -> int:
        return sum(path.stat().st_size for name in ("up", "down") for path in self.folder.glob(name))

    def run(self, *command: object) -> tuple[float, int, str]:
        """Returns the seconds, the bytes on the line and the output."""
        start, before = time.perf_counter(), self.bytes_moved()
        words = [str(word) for word in command]
        result = subprocess.run(words, env=self.environment, capture_output=True, text=True, check=False)
        if result.returncode != 0:
            sys.exit(result.stderr)
        return time.perf_counter() - start, self.bytes_moved() - before, result.stdout


def time_statistics(line: Line, program: Path, model: Path, rounds: int, has_mount: bool) -> None:
    print_heading("`stats` of 2 GiB", "time", "moved")
    answers = []

    def report(title: str, times: int, *command: object) -> None:
        seconds, moved, output = min(line.run(*command) for _ in range(times))
        answers.extend([json.loads(output)["variables"]] if output else [])
        print_row(
            title, f"{seconds:.2f} s", f"{moved / MIB:,.0f} MiB" if moved > MIB else f"{moved / 1024:.0f} KiB"
        )

    report("on this machine", rounds, program, "stats", model, "--json")
    report("on the host, with the login", rounds, program, "stats", f"far:{model}", "--json")
    report("the login alone: `ssh HOST true`", rounds, "ssh", "-F", line.config, "far", "true")
    subprocess.run(["ssh", "-F", line.config, "-fNM", "shared"], check=True)
    try:
        report("on the host, once logged in", rounds, program, "stats", f"shared:{model}", "--json")
    finally:
        line.run("ssh", "-F", line.config, "-O", "exit", "shared")
    if has_mount:
        (mount := line.folder / "mount").mkdir()
        subprocess.run(["sshfs", "-F", line.config, f"far:{model.parent}", mount], check=True)
        try:
            report("through sshfs, once it is mounted", 1, program, "stats", mount / model.name, "--json")
        finally:
            subprocess.run(["umount", mount], check=True)
    if any(answer != answers[0] for answer in answers):
        sys.exit("The statistics differ.")


def time_window(line: Line, window: Path, folder: Path, rounds: int, milliseconds: float) -> None:
    """The time that the delay adds to a step counts its round trips."""
    print_heading("the window", "this machine", "no delay", "delayed", "round trips")
    cases = [
        ("run", "layers.7.weight", {0: "a run of 100 saves is on screen", 1: "it has its drift and verdict"}),
        ("large", "layers.7.weight", {2: "the heat map of 4 MiB"}),
        ("large", "table", {2: "the heat map of 1 GiB, from a sample", 3: "the same, from all values"}),
    ]
    for name, variable, titles in cases:
        best = []
        for host in ("", "near:", "far:"):
            outputs = [
                line.run(window, "--heat-map", variable, f"{host}{folder / name}")[2] for _ in range(rounds)
            ]
            best.append(np.array([output.split() for output in outputs], float).min(axis=0))
        for step, title in titles.items():
            here, near, far = (times[step] for times in best)
            trips = (far - near) / (2 * milliseconds)
            print_row(title, *(f"{each:.0f} ms" for each in (here, near, far)), f"{trips:.1f}")


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--delay", type=float, default=50, help="milliseconds each way")
    parser.add_argument("--no-sshfs", action="store_true", help="leave out the mount, which takes minutes")
    arguments = parser.parse_args()
    program, folder = Path(arguments.program).resolve(), arguments.folder.resolve()
    write_inputs(folder)
    with tempfile.TemporaryDirectory() as scratch:
        line = Line(Path(scratch), program, arguments.delay)
        time_window(
            line, program.with_name("ckptscope-window-bench"), folder, arguments.rounds, arguments.delay
        )
        time_statistics(
            line, program, folder / "large/model.safetensors", arguments.rounds, not arguments.no_sshfs
        )


if __name__ == "__main__":
    main()
