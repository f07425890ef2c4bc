#!/usr/bin/env python3
"""Time ckptscope-cli on a checkpoint in a store, beside downloading it with rclone.

It serves FOLDER, as speed.py has filled it, with `rclone serve s3` on loopback, and counts the requests and
bytes in a relay that can also delay each reply.
"""

import argparse
import asyncio
import re
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measuring import MIB, print_heading, print_row


class Relay:
    def __init__(self, port: int, delay: float) -> None:
        self.port, self.delay = port, delay
        self.requests = self.bytes = 0

    async def serve(self, client_in: asyncio.StreamReader, client_out: asyncio.StreamWriter) -> None:
        server_in, server_out = await asyncio.open_connection("127.0.0.1", self.port, limit=2**22)

        async def ask() -> None:
            while request := await client_in.read(2**16):
                self.requests += request.count(b" HTTP/1.1\r\n")
                await asyncio.sleep(self.delay)
                server_out.write(request)
            server_out.close()

        async def answer() -> None:
            while reply := await server_in.read(2**22):
                self.bytes += len(reply)
                client_out.write(reply)
                await client_out.drain()

        await asyncio.gather(ask(), answer(), return_exceptions=True)
        client_out.close()


def write_passes(folder: Path) -> None:
    """A Paddle run of 200 passes with 12 parameters."""
    for number in range(200):
        (save := folder / f"pass-{number:05}").mkdir(parents=True, exist_ok=True)
        for layer in range(12):
            (save / f"w{layer}").write_bytes(struct.pack("<IIQ2f", 0, 4, 2, number, layer))
        (save / "done").write_text("ok\n")


async def measure(arguments: argparse.Namespace, port: int, scratch: str) -> None:
    relay = Relay(port, arguments.delay / 1000)
    server = await asyncio.start_server(relay.serve, "127.0.0.1", 0)
    endpoint = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    environment = {"HOME": scratch, "AWS_ENDPOINT_URL": endpoint, "CKPTSCOPE_CACHE_MIB": "0"}
    ours = [arguments.program]
    jobs = {
        "`ls` T": [*ours, "ls", "s3://large/model"],
        "`ls` H": [*ours, "ls", "s3://base"],
        "`history`, 200 passes": [*ours, "history", "s3://passes"],
        "`dump` 4 rows of T": [*ours, "dump", "s3://large/model", "table", "--slice", "3000000:3000004"],
        "`verify` T": [*ours, "verify", "s3://large/model"],
        "`stats` T": [*ours, "stats", "s3://large/model"],
        "`rclone copy` T": [
            arguments.rclone,
            "copy",
            "--s3-endpoint",
            endpoint,
            ":s3:large",
            f"{scratch}/copy",
        ],
    }
    print_heading("job", "time", "requests", "downloaded", "peak memory")
    for title, command in jobs.items():
        relay.requests = relay.bytes = 0
        start = time.perf_counter()
        process = await asyncio.create_subprocess_exec(
            "/usr/bin/time",
            "-f",
            "%M",
            *command,
            env=environment,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
        )
        _, said = await process.communicate()
        if process.returncode != 0:
            sys.exit(said.decode())
        seconds, memory = time.perf_counter() - start, int(said.split()[-1]) / 1024
        fetched = str(relay.requests), f"{relay.bytes / MIB:,.2f} MiB"
        print_row(title, f"{seconds:.2f} s", *fetched, f"{memory:.0f} MiB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the path of ckptscope-cli")
    parser.add_argument("rclone", help="the path of rclone")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--delay", type=float, default=30, help="milliseconds before each reply")
    arguments = parser.parse_args()
    write_passes(arguments.folder / "passes")
    # Hashing 2 GiB for each listing would be most of the time.
    serve = [
        "serve",
        "s3",
        arguments.folder,
        "--addr",
        "127.0.0.1:0",
        "--config",
        "/dev/null",
        "--etag-hash",
        "",
    ]
    with (
        tempfile.TemporaryDirectory() as scratch,
        subprocess.Popen([arguments.rclone, *serve], stderr=subprocess.PIPE, text=True) as server,
    ):
        try:
            ports = (re.search(r"127\.0\.0\.1:(\d+)", line) for line in server.stderr or [])
            asyncio.run(measure(arguments, int(next(filter(None, ports))[1]), scratch))
        finally:
            server.kill()


if __name__ == "__main__":
    main()
