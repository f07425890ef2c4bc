#!/usr/bin/env python3
"""Run every command on runs with ten times the usual number of saves, ranks and files.

Needs the Python of tests/oracle_deepspeed, and 2 GiB in FOLDER. Each cell is the growth in time and then in
memory, from the best of the rounds, with the cache off. It fails if either is above twelve times.
"""

import json
import os
import shutil
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import ranks
import torch
from measuring import Cost, argument_parser, measure_command, print_heading, print_row, remove, run
from safetensors.torch import save_file

MOST_GROWTH = 12
MATRIX = "lm_head.weight"
Writer = Callable[[int, Path], None]


def weights(count: int = 8) -> dict[str, torch.Tensor]:
    return {name: torch.rand(32, 32) for name in (MATRIX, *(f"layers.{n}.weight" for n in range(1, count)))}


def trainer_saves(count: int, folder: Path, shards: int = 1) -> None:
    for step in range(10, 10 * count + 1, 10):
        save = folder / f"checkpoint-{step}"
        save.mkdir()
        if shards == 1:
            save_file(weights(), save / "model.safetensors")
        else:
            places = {}
            for number, (name, weight) in enumerate(weights(shards).items(), 1):
                places[name] = f"model-{number:05}-of-{shards:05}.safetensors"
                save_file({name: weight}, save / places[name])
            (save / "model.safetensors.index.json").write_text(json.dumps({"weight_map": places}))
        log = [{"loss": 1 / logged, "step": logged} for logged in range(1, step + 1)]
        state = {"best_model_checkpoint": None, "global_step": step, "log_history": log, "max_steps": 10**6}
        (save / "trainer_state.json").write_text(json.dumps(state, indent=2))
        (save / "config.json").write_text("{}")


def script_saves(count: int, folder: Path) -> None:
    for epoch in range(1, count + 1):
        torch.save(weights(), folder / f"epoch_{epoch}.pt")


def converted_saves(program: str, form: str, name: str, count: int, folder: Path) -> None:
    source = folder.parent / "source.safetensors"
    for step in range(1, count + 1):
        save_file(weights(), source)
        run(program, "save", source, "--format", form, "--out", folder / name.format(step), "--yes")


def zero_ranks(count: int, folder: Path) -> None:
    for step in (1, 2, 3):
        ranks.write_run(folder, ranks.llama_shapes(16), count, step)


def other_files(count: int, folder: Path) -> None:
    script_saves(3, folder)
    for number in range(count):
        (folder / f"sample_{number}.png").write_bytes(b"\x89PNG\r\n\x1a\n")


def commands_on(program: str, folder: Path, out: Path) -> dict[str, list[object]]:
    """In an order in which each finds something to do."""
    saves = json.loads(run(program, "history", folder, "--json").stdout)["checkpoints"]
    first, last = saves[0]["path"], saves[-1]["path"]
    restore = ["restore", last, "--from", first, "--match", MATRIX]
    return {
        **{name: [name, folder] for name in ("ls", "verify", "stats", "shards", "history", "drift", "check")},
        "runs": ["runs", folder.parent],
        "diff": ["diff", first, last],
        "dump": ["dump", folder, MATRIX],
        "rows": ["rows", folder, MATRIX],
        "save": ["save", last, "--format", "safetensors", "--out", out / "model.safetensors"],
        "pack": ["pack", folder, "--out", out / "run.ckptz"],
        "unpack": ["unpack", out / "run.ckptz", "--out", out / "run"],
        "pin": ["pin", first],
        "unpin": ["unpin", first],
        "restore --in-place": [*restore, "--in-place", "--yes"],
        "restore --into": [*restore, "--into", folder, "--force", "--yes"],
        "rm": ["rm", saves[1]["path"], "--force", "--yes"],
        "resume-from": ["resume-from", first, "--force", "--yes"],
        "undo": ["undo", folder, "--force", "--yes"],
        "prune": ["prune", folder, "--keep-last", 1, "--yes"],
        "trash": ["trash", folder],
        "recover": ["recover", folder],
        "trash --empty": ["trash", folder, "--empty", "--yes"],
    }


def written(folder: Path, write: Writer, count: int) -> Path:
    if not folder.exists():
        draft = folder.with_name("draft")
        remove(draft)
        draft.mkdir(parents=True)
        write(count, draft)
        # Otherwise its newest save counts as still being written.
        for path in draft.rglob("*"):
            os.utime(path, (time.time(), path.stat().st_mtime - 86_400))
        draft.rename(folder)
    return folder


def costs_on(program: str, original: Path, rounds: int) -> dict[str, Cost]:
    work, out = original.with_name("work"), original.with_name("out")
    costs: dict[str, Cost] = {}
    for _ in range(rounds):
        remove(work)
        remove(out)
        out.mkdir()
        shutil.copytree(original, work / "run")
        os.sync()
        for name, words in commands_on(program, work / "run", out).items():
            cost, _ = measure_command(program, *words, worst_status=1)
            costs[name] = min(cost, costs.get(name, cost))
    return costs


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--only", default="", help="run only the columns whose title has this text")
    arguments = parser.parse_args()
    program = arguments.program
    kinds: list[tuple[str, Writer, int]] = [
        ("Trainer saves", trainer_saves, 200),
        ("script saves", script_saves, 500),
        ("TensorFlow saves", partial(converted_saves, program, "tf-v2", "model-{}"), 500),
        ("Paddle passes", partial(converted_saves, program, "paddle-pass", "pass-{:05}"), 500),
        ("ZeRO-3 ranks", zero_ranks, 320),
        ("shards", lambda count, folder: trainer_saves(3, folder, count), 1000),
        ("other files", other_files, 50_000),
    ]
    columns: dict[str, dict[str, tuple[float, float]]] = {}
    for title, write, count in (kind for kind in kinds if arguments.only in kind[0]):
        small, large = (
            costs_on(program, written(arguments.folder / f"{size} {title}", write, size), arguments.rounds)
            for size in (count // 10, count)
        )
        columns[f"{count:,} {title}"] = {
            name: (cost.seconds / small[name].seconds, cost.peak_mib / small[name].peak_mib)
            for name, cost in large.items()
        }
    print_heading("command", *columns)
    for name in next(iter(columns.values())):
        print_row(f"`{name}`", *("{:.1f}x, {:.1f}x".format(*column[name]) for column in columns.values()))
    if max(max(growth) for column in columns.values() for growth in column.values()) > MOST_GROWTH:
        raise SystemExit(f"A command grew more than {MOST_GROWTH} times.")


if __name__ == "__main__":
    main()
