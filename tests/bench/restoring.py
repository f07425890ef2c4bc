#!/usr/bin/env python3
"""Time row and vocabulary restores and a LoRA merge beside a PyTorch script for the same job.

Needs PyTorch, PEFT and about 8 GiB in FOLDER. The table has 10 million rows of 16 floats, with Adam's two
slots. Ours is the whole process, with its cache off: it also syncs the new files and reads them back. The
script is timed inside Python, with a sync after it. The page cache is warm, and each figure is the best of
the rounds. Both results must hold the same values.
"""

import json
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import peft
import torch
from measuring import (
    and_sync,
    apart,
    argument_parser,
    best_of,
    measure_apart,
    measure_command,
    print_beside_peer,
    print_heading,
    remove,
)
from safetensors.torch import load_file, save_file
from torch import nn

ROWS, COLUMNS, RANK = 10_000_000, 16, 8
LAYERS, WIDTH, LAYER_RANK = 32, 4096, 16


def tables_in(save: dict[str, Any]) -> list[torch.Tensor]:
    state = save["optimizer"]["state"][0]
    return [save["model"]["embedding.weight"], state["exp_avg"], state["exp_avg_sq"]]


def model_of(name: str) -> nn.ModuleDict:
    if name == "table":
        return nn.ModuleDict({"embedding": nn.Embedding(ROWS, COLUMNS)})
    layers = {f"fc{number}": nn.Linear(WIDTH, WIDTH, dtype=torch.bfloat16) for number in range(LAYERS)}
    return nn.ModuleDict(layers)


def write_inputs(folder: Path) -> None:
    random = np.random.default_rng(0)
    for name in ("old", "new"):
        model = model_of("table")
        optimizer = torch.optim.Adam(model.parameters())
        for weight in model.parameters():
            weight.grad = torch.randn_like(weight)
        optimizer.step()
        save = {"model": model.state_dict(), "optimizer": optimizer.state_dict()}
        for table in tables_in(save) if name == "new" else []:
            table[::1000] = torch.nan
        torch.save(save, folder / f"{name}.pt")
    np.savetxt(folder / "rows.txt", random.permutation(ROWS)[: ROWS // 2], fmt="%d")
    (folder / "old.txt").write_text("\n".join(f"w{word}" for word in range(ROWS)))
    (folder / "new.txt").write_text("\n".join(f"w{word}" for word in random.permutation(ROWS) + ROWS // 10))
    for name, rank in (("table", RANK), ("layers", LAYER_RANK)):
        model = model_of(name)
        save_file(model.state_dict(), folder / f"{name}.safetensors")
        config = peft.LoraConfig(r=rank, target_modules=list(model), init_lora_weights=False)
        peft.get_peft_model(model, config).save_pretrained(folder / f"{name}-lora")
    (folder / "done.json").write_text(json.dumps({"rows": ROWS}))


def restore(choose: Callable[[Path, dict[str, Any]], tuple[Any, Any]], folder: Path, out: Path) -> None:
    base, source = torch.load(folder / "new.pt"), torch.load(folder / "old.pt", mmap=True)
    rows, source_rows = choose(folder, base)
    for ours, theirs in zip(tables_in(base), tables_in(source), strict=True):
        ours[rows] = theirs[source_rows]
    torch.save(base, out)


def nan_rows(_: Path, base: dict[str, Any]) -> tuple[Any, Any]:
    rows = torch.stack([~table.isfinite().all(1) for table in tables_in(base)]).any(0)
    return rows, rows


def listed_rows(folder: Path, _: dict[str, Any]) -> tuple[Any, Any]:
    rows = torch.from_numpy(np.loadtxt(folder / "rows.txt", np.int64))
    return rows, rows


def rows_of_words(folder: Path, _: dict[str, Any]) -> tuple[Any, Any]:
    old = {word: row for row, word in enumerate((folder / "old.txt").read_text().split())}
    found = torch.tensor([old.get(word, -1) for word in (folder / "new.txt").read_text().split()])
    return found >= 0, found[found >= 0]


def merge(name: str, folder: Path, out: Path) -> None:
    with torch.device("meta"):
        model = model_of(name)
    model.load_state_dict(load_file(folder / f"{name}.safetensors"), assign=True)
    merged = peft.PeftModel.from_pretrained(model, folder / f"{name}-lora").merge_and_unload()
    save_file(merged.state_dict(), out)


def require_same(ours: Path, theirs: Path) -> None:
    if ours.suffix == ".pt":
        tables = [tables_in(torch.load(path, mmap=True)) for path in (ours, theirs)]
        torch.testing.assert_close(*tables, rtol=0, atol=0, equal_nan=True)
    else:
        torch.testing.assert_close(load_file(ours), load_file(theirs))


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--only", default="", help="run only the jobs whose title has this text")
    arguments = parser.parse_args()
    folder = arguments.folder
    if not (folder / "done.json").exists():
        folder.mkdir(parents=True, exist_ok=True)
        apart(write_inputs, folder)
    table = ["restore", folder / "new.pt", "--from", folder / "old.pt", "--match", "model.embedding.weight"]
    vocabularies = ["--vocab-from", folder / "old.txt", "--vocab-to", folder / "new.txt"]
    jobs: list[tuple[str, list[object], Callable[[Path, Path], None]]] = [
        ("10,000 NaN rows", [*table, "--rows", "nonfinite"], partial(restore, nan_rows)),
        ("5 million listed rows", [*table, "--rows", f"@{folder}/rows.txt"], partial(restore, listed_rows)),
        ("10 million shuffled words", [*table, *vocabularies], partial(restore, rows_of_words)),
    ]
    for name, title in (("table", "an adapter on the table"), ("layers", "an adapter on 1 GiB of layers")):
        words = ["save", folder / f"{name}.safetensors", "--adapter", folder / f"{name}-lora"]
        jobs.append((title, words, partial(merge, name)))

    print(f"PyTorch {torch.__version__}, PEFT {peft.__version__}, {len(os.sched_getaffinity(0))} cores")
    print_heading("job", "ckptscope", "its peak memory", "PyTorch", "its peak memory")
    for title, words, script in (job for job in jobs if arguments.only in job[0]):
        suffix = ".pt" if words[0] == "restore" else ".safetensors"
        ours, theirs = (folder / name / f"result{suffix}" for name in ("ours", "theirs"))
        command = partial(measure_command, arguments.program, *words, "--out", ours)
        cost, _ = best_of(arguments.rounds, command, ours.parent)
        peer, _ = best_of(
            arguments.rounds, partial(measure_apart, and_sync, script, folder, theirs), theirs.parent
        )
        apart(require_same, ours, theirs)
        remove(ours.parent)
        remove(theirs.parent)
        print_beside_peer(title, cost, peer, digits=1)
    reading, _ = measure_command(
        arguments.program, *table, *vocabularies, "--dry-run", "--out", folder / "x.pt"
    )
    print(f"\nA dry run, which only reads the vocabularies and scans for NaN: {', '.join(reading.cells(1))}.")


if __name__ == "__main__":
    main()
