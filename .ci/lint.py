"""Compiles each C++ file by itself, and runs clang-tidy on each folder, unless it has passed before.

clang-tidy spends most of its time on the headers that all files share, so it gets the files of a folder as
one. They are joined and not included, because several of its checks look at the main file alone.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TIDY = "clang-tidy-22"
PROJECT_INCLUDE = re.compile(r'^(?:#include|import) "([^"]+)"', re.MULTILINE)
USING = re.compile(r"^using [\w:]+::(\w+);", re.MULTILINE)
PRECOMPILED_HEADER = re.compile(r"-Winvalid-pch|-Xclang \S+")


@dataclass(frozen=True)
class Source:
    path: Path
    flags: str


def run(command: Iterable[str | Path]) -> str:
    """What a command said if it failed, and otherwise nothing."""
    environment = os.environ | {"LD_PRELOAD": "libmimalloc.so.2"}  # Clang parses faster with this allocator.
    result = subprocess.run(list(command), env=environment, capture_output=True, text=True, check=False)
    return (
        "" if result.returncode == 0 else result.stdout or result.stderr or f"exit code {result.returncode}"
    )


@functools.cache
def included_by(path: Path) -> list[Path]:
    """The project's files that `path` includes. A generated header stands for its .proto file."""
    names = (name.replace(".pb.h", ".proto") for name in PROJECT_INCLUDE.findall(path.read_text()))
    return [ROOT / name for name in names if (ROOT / name).is_file()]


def tidy_settings(source: Source) -> list[Path]:
    return [file for folder in source.path.parents if (file := folder / ".clang-tidy").is_file()]


def fingerprint(sources: list[Source], tool: str) -> str:
    pending = [source.path for source in sources]
    files = {*pending, *tidy_settings(sources[0]), Path(__file__).resolve()}
    while pending:
        fresh = set(included_by(pending.pop())) - files
        files |= fresh
        pending.extend(fresh)
    digest = hashlib.sha256((tool + sources[0].flags).replace(str(ROOT), "").encode())
    for path in sorted(files):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def compile_alone(sources: list[Source]) -> str:
    """Finds what the other files of a unit would hide: a missing include, or an unused `using`."""
    (source,) = sources
    text = source.path.read_text()
    unused = [name for name in USING.findall(text) if not re.search(rf"(?<!::)\b{name}\b", text)]
    return run([*shlex.split(source.flags), "-fsyntax-only", source.path]) + "".join(
        f"{source.path}: error: `using {name}` is unused\n" for name in unused
    )


def tidy_together(build: Path, sources: list[Source]) -> str:
    flags = shlex.split(PRECOMPILED_HEADER.sub("", sources[0].flags))[1:]
    if len(sources) == 1:
        return run([TIDY, "--quiet", sources[0].path, "--", *flags])
    lines: list[str] = []
    origins: list[str] = []
    declared: set[tuple[str, str]] = set()
    for source in sources:
        earlier = set(declared)
        namespace = ""
        for number, line in enumerate(source.path.read_text().split("\n"), 1):
            namespace = line if line.startswith("namespace ckptscope") else namespace
            lines.append("" if (namespace, line) in earlier else line)
            origins.append(f"{source.path}:{number}")
            if line.startswith(("#include", "using ")):
                declared.add((namespace, line))
    joined = build / "joined" / sources[0].path.relative_to(ROOT)
    joined.parent.mkdir(parents=True, exist_ok=True)
    joined.write_text("\n".join(lines))
    said = run([TIDY, "--quiet", joined, "--", *flags])
    return re.sub(rf"{re.escape(str(joined))}:(\d+)", lambda place: origins[int(place[1]) - 1], said)


def by_folder(sources: list[Source]) -> list[list[Source]]:
    groups: dict[tuple[Path, str], list[Source]] = defaultdict(list)
    for source in sources:
        # Highway includes such a file again for each instruction set.
        is_apart = "hwy/foreach_target.h" in source.path.read_text()
        groups[source.path if is_apart else source.path.parent, source.flags].append(source)
    return sorted(groups.values(), key=len, reverse=True)


def check_changed(
    title: str, check: Callable[[list[Source]], str], groups: list[list[Source]], cache: Path
) -> bool:
    tool = title + subprocess.check_output([TIDY, "--version"], text=True).splitlines()[0]
    stale = [(group, mark) for group in groups if not (mark := cache / fingerprint(group, tool)).exists()]

    def passes(group: list[Source], mark: Path) -> bool:
        if said := check(group):
            print(said, flush=True)
        else:
            mark.touch()
        return not said

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = sum(pool.map(lambda job: passes(*job), stale))
    print(f"{title}: {passed} of {len(stale)} pass; {len(groups) - len(stale)} are unchanged.", flush=True)
    return passed == len(stale)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder of the preset `lint`")
    parser.add_argument("cache", type=Path, help="where passes are remembered")
    arguments = parser.parse_args()
    build: Path = arguments.build.resolve()
    arguments.cache.mkdir(parents=True, exist_ok=True)

    sources = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        path = Path(entry["file"]).resolve()
        if path.name == "cmake_pch.hxx.cxx":
            # Asked for this header, Ninja would first build every library that its target links.
            subprocess.run(shlex.split(entry["command"]), cwd=entry["directory"], check=True)
        elif not path.is_relative_to(build):
            sources.append(Source(path, entry["command"].rpartition(" -o ")[0]))
    sources.sort(key=lambda source: source.path)
    for file in {file for source in sources for file in tidy_settings(source)}:
        copy = build / "joined" / file.relative_to(ROOT)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, copy)

    compiled = check_changed("Files alone", compile_alone, [[source] for source in sources], arguments.cache)
    tidy = check_changed(
        "clang-tidy", functools.partial(tidy_together, build), by_folder(sources), arguments.cache
    )
    return 0 if compiled and tidy else 1


if __name__ == "__main__":
    sys.exit(main())
