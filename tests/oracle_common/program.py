"""Runs the program, for the tests of any framework."""

import json
import os
import subprocess
import tempfile
import unittest
from collections.abc import Mapping
from pathlib import Path
from typing import Any

PROGRAM = Path(os.environ["CKPTSCOPE_CLI"]).resolve()
HOUR_NS = 3600 * 10**9

Json = dict[str, Any]
Tensors = dict[str, tuple[str, tuple[int, ...], bytes | None]]


def contents(folder: Path) -> dict[str, bytes]:
    """Every file's bytes, ckptscope's own records aside."""
    names = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {str(name): (folder / name).read_bytes() for name in names if "_ckptscope" not in name.parts}


def backdate(folder: Path) -> None:
    """So that the program does not wait to see if a trainer is alive."""
    for path in folder.rglob("*"):
        written = path.lstat().st_mtime_ns - HOUR_NS
        os.utime(path, ns=(written, written), follow_symlinks=False)


def flip(path: Path, part: bytes) -> None:
    """Flips one bit in the middle of where the file has these bytes."""
    data = bytearray(path.read_bytes())
    data[data.index(part) + len(part) // 2] ^= 1
    path.write_bytes(data)


def remarks_of(answer: Json) -> str:
    return "\n".join(remark for plan in answer["plans"] for remark in plan["notes"] + plan["warnings"])


class ProgramTest(unittest.TestCase):
    def setUp(self) -> None:
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="oracle"))).resolve()
        self.environment = {**os.environ, "XDG_CACHE_HOME": str(self.scratch / "cache")}

    def folder(self) -> Path:
        """A new empty folder, however often it is asked for."""
        return Path(tempfile.mkdtemp(prefix="in", suffix="x", dir=self.scratch))

    def start(self, *arguments: object) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [str(PROGRAM), *map(str, arguments)],
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )

    def call(self, status: int, *arguments: object) -> tuple[bytes, str]:
        with self.start(*arguments) as process:
            output, errors = process.communicate()
        said = (errors + output[:2000]).decode(errors="replace")
        self.assertEqual(process.returncode, status, f"{' '.join(map(str, arguments))}\n{said}")
        return output, errors.decode()

    def ask(self, *arguments: object, status: int = 0) -> Json:
        answer: Json = json.loads(self.call(status, *arguments, "--json")[0])
        return answer

    def change(self, *arguments: object) -> str:
        """Gives the plan's notes and warnings."""
        return remarks_of(self.ask(*arguments, "--yes"))

    def refusal(self, *arguments: object) -> str:
        return self.call(2, *arguments, "--yes")[1]

    def written(self, *arguments: object, name: str = "new.pt") -> Path:
        """Runs `save` or `restore` with an --out of its own."""
        path = self.folder() / name
        self.change(*arguments, "--out", path)
        return path

    def seen(self, path: Path) -> Tensors:
        """What the program reads."""
        listing = self.ask("ls", path)
        return {
            each["name"]: (
                each["dtype"],
                tuple(each["shape"]),
                None if each["dtype"] == "opaque" else self.call(0, "dump", path, each["name"], "--raw")[0],
            )
            for each in listing["variables"] + listing.get("arrays", [])
        }

    def damaged(self, path: Path) -> set[str]:
        """The variables that `verify` names."""
        return {each["variable"] for each in self.ask("verify", path, status=1)["findings"]} - {None, ""}

    def changed(self, a: Path, b: Path) -> set[str]:
        return {
            each["name"] for each in self.ask("diff", a, b, status=1)["variables"] if each["status"] != "same"
        }

    def assert_same(self, actual: Mapping[str, Any], expected: Mapping[str, Any]) -> None:
        """Names what differs, where assertEqual would print whole tensors."""
        self.assertEqual(sorted(actual), sorted(expected))
        self.assertEqual([name for name in expected if actual[name] != expected[name]], [], "these differ")
