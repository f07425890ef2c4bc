"""Runs clang-tidy on each source file that has changed, itself or in a header, since it last passed."""

import argparse
import functools
import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TIDY = "clang-tidy-22"
INCLUDE = re.compile(rb'^(?:#include|import) "([^"]+)"', re.MULTILINE)


@functools.cache
def included_by(path: Path) -> list[Path]:
    """The project's files that `path` includes. A generated header stands for its .proto file."""
    names = (name.decode().replace(".pb.h", ".proto") for name in INCLUDE.findall(path.read_bytes()))
    return [ROOT / name for name in names if (ROOT / name).is_file()]


def fingerprint(source: Path, settings: str) -> str:
    files = {source, *(config for folder in source.parents if (config := folder / ".clang-tidy").is_file())}
    pending = [source]
    while pending:
        fresh = set(included_by(pending.pop())) - files
        files |= fresh
        pending.extend(fresh)
    digest = hashlib.sha256(settings.replace(str(ROOT), "").encode())
    for path in sorted(files):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def check(source: Path, build: Path, mark: Path) -> bool:
    result = subprocess.run(
        [TIDY, "--quiet", "-p", build, source],
        env=os.environ | {"LD_PRELOAD": "libmimalloc.so.2"},  # Clang parses faster with this allocator.
        capture_output=True,
        text=True,
        check=False,
    )
    if result.returncode == 0:
        mark.touch()
    else:
        print(result.stdout or result.stderr, flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder with compile_commands.json")
    parser.add_argument("cache", type=Path, help="where passes are remembered")
    arguments = parser.parse_args()
    build: Path = arguments.build.resolve()
    arguments.cache.mkdir(parents=True, exist_ok=True)

    version = subprocess.check_output([TIDY, "--version"], text=True)
    marks = {
        source: arguments.cache / fingerprint(source, version + entry["command"])
        for entry in json.loads((build / "compile_commands.json").read_text())
        if not (source := Path(entry["file"]).resolve()).is_relative_to(build)
    }
    stale = [source for source, mark in marks.items() if not mark.exists()]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = sum(pool.map(lambda source: check(source, build, marks[source]), stale))
    print(f"{passed} of {len(stale)} changed files pass; {len(marks) - len(stale)} are unchanged.")
    return 0 if passed == len(stale) else 1


if __name__ == "__main__":
    sys.exit(main())
