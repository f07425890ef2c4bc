#!/usr/bin/env python3
"""Count how many of the generated runs `check` judges as their injected fault says, and list the others."""

import argparse
import json
import os
import subprocess
from collections import Counter
from pathlib import Path


def outcome_of(program: str, label_file: Path) -> str:
    label = json.loads(label_file.read_text(encoding="utf-8"))
    command = [program, "check", str(label_file.parent / label["open"]), "--json"]
    environment = {**os.environ, "CKPTSCOPE_CACHE_MIB": "0"}
    answer = json.loads(subprocess.run(command, capture_output=True, env=environment, check=False).stdout)
    if label["ok"]:
        return "healthy" if answer["ok"] else "false alarm"
    if answer["ok"]:
        return "missed"
    worst = [problem["variables"][:1] for problem in answer["problems"] if problem["kind"] == label["kind"]]
    blames_a_culprit = any(
        culprit in name for names in worst for name in names for culprit in label["culprits"]
    )
    is_right = (
        worst and (blames_a_culprit or not label["culprits"]) and answer["last_good"] in label["last_good"]
    )
    return "found" if is_right else "misjudged"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the path of ckptscope-cli")
    parser.add_argument("folders", type=Path, nargs="+")
    arguments = parser.parse_args()
    counts: Counter[str] = Counter()
    for label_file in sorted(file for folder in arguments.folders for file in folder.rglob("diagnosis.json")):
        outcome = outcome_of(arguments.program, label_file)
        counts[outcome] += 1
        if outcome not in ("healthy", "found"):
            print(f"{outcome}: {label_file.parent}")
    print(dict(counts))


if __name__ == "__main__":
    main()
