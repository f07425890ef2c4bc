#!/usr/bin/env python3
"""Check that every case of a corpus survives an archive. A case is a folder with a `case.json`.

Each is packed whole, must unpack to the same names, bytes, modes and times, and must give the same variables,
history and verdict from inside the archive. Then each path that the case opens by is packed alone, and must
give the same variables from inside that archive and once it is unpacked.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# Of a case with very many variables, this many are dumped. `stats` reads them all.
MOST_DUMPED = 12
STATE_FILES = {"checkpoint", "latest", "latest_checkpointed_iteration.txt"}


class Mismatch(Exception):
    pass


def require_same(what, expected, found):
    if expected != found:
        raise Mismatch(f"{what} differs: {str(expected)[:200]} against {str(found)[:200]}")


def tree(folder):
    def facts(path):
        status = path.lstat()
        return status.st_mode | (0o700 if path.is_dir() else 0), status.st_mtime_ns

    return {
        path.relative_to(folder): (facts(path), path.read_bytes() if path.is_file() else None)
        for path in [folder, *folder.rglob("*")]
    }


class Checker:
    def __init__(self, program, scratch):
        self.program = program
        self.scratch = scratch

    def run(self, *arguments):
        environment = os.environ | {"XDG_CACHE_HOME": str(self.scratch), "CKPTSCOPE_CACHE_MIB": "0"}
        return subprocess.run([self.program, *arguments], capture_output=True, env=environment, check=False)

    def succeed(self, *arguments):
        if (result := self.run(*arguments)).returncode != 0:
            raise Mismatch(f"{arguments[0]} failed: {result.stderr.decode(errors='replace').strip()}")

    def answer(self, command, path, key):
        result = self.run(command, path, "--json")
        return json.loads(result.stdout)[key] if result.returncode < 2 else None

    def contents(self, path):
        variables = self.answer("ls", path, "variables") or []
        dumped = [variable["name"] for variable in variables[:: len(variables) // MOST_DUMPED + 1]]
        return {
            "variables": variables,
            "statistics": self.answer("stats", path, "variables"),
            "verdict": self.answer("verify", path, "ok"),
            "values": [self.run("dump", "--raw", path, "--", name).stdout for name in dumped],
        }

    def require_contents(self, expected, path):
        for key, found in self.contents(path).items():
            require_same(f"{key} of {path.relative_to(self.scratch)}", expected[key], found)

    def check(self, folder):
        case = json.loads((folder / "case.json").read_text())
        archive, out = self.scratch / "whole.ckptz", self.scratch / "whole"
        self.succeed("pack", folder, "--out", archive)
        self.succeed("unpack", archive, "--out", out)
        require_same("the unpacked folder", tree(folder), tree(out))
        for run in case.get("history", {}).get("open", []):
            there, here = (
                self.answer("history", root / run, "checkpoints") or [] for root in (folder, archive)
            )
            for key in ("name", "step", "state", "bytes", "time"):
                require_same(f"the history's {key}", [s[key] for s in there], [s[key] for s in here])
        for number, name in enumerate(case.get("open", [])):
            expected = self.contents(folder / name)
            self.require_contents(expected, archive / name)
            if expected["variables"] and folder / name != folder:
                self.check_alone(folder / name, expected, number)

    def check_alone(self, path, expected, number):
        archive, out = self.scratch / f"{number}.ckptz", self.scratch / str(number)
        self.succeed("pack", path, "--out", archive)
        self.succeed("unpack", archive, "--out", out)
        # A state file is packed as the file that it is, and stands for no save.
        if any(entry.name not in STATE_FILES for entry in out.iterdir()):
            self.require_contents(expected, archive)
            self.require_contents(expected, out / path.name if (out / path.name).is_file() else out)


def survives(program, folder):
    with tempfile.TemporaryDirectory() as scratch:
        try:
            Checker(program, Path(scratch)).check(folder)
        except Mismatch as mismatch:
            print(f"{folder.parent.name}/{folder.name}: {mismatch}", flush=True)
            return False
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the path of ckptscope-cli")
    parser.add_argument("corpus", type=Path, help="a corpus, one family of it, or one case")
    arguments = parser.parse_args()
    cases = sorted(path.parent for path in arguments.corpus.resolve().rglob("case.json"))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        failures = len(cases) - sum(pool.map(lambda folder: survives(arguments.program, folder), cases))
    print(f"{len(cases) - failures} of {len(cases)} cases survive an archive.")
    sys.exit(1 if failures or not cases else 0)


if __name__ == "__main__":
    main()
