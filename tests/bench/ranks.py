#!/usr/bin/env python3
"""Time ckptscope-cli on ZeRO-3 saves: merging a large one, and listing those of many ranks.

Needs the Python of tests/oracle_deepspeed, 11 GiB in FOLDER, and 8 GiB of memory for zero_to_fp32.py. Ours
is the whole process, with its cache off; the peers are timed inside Python, until their files are synced. The
page cache is warm, and each figure is the best of the rounds. It fails unless both merges give the same
weights and ours stays under 256 MiB.
"""

import contextlib
import io
import json
import math
import os
import shutil
import sys
import zipfile
from collections import OrderedDict
from functools import partial
from pathlib import Path

import torch
from measuring import (
    MIB,
    Cost,
    and_sync,
    apart,
    argument_parser,
    best_of,
    measure_apart,
    measure_command,
    print_heading,
    print_row,
    remove,
)
from safetensors import safe_open

sys.path.append(str(Path(__file__).resolve().parents[1] / "oracle_deepspeed"))
from cpu_deepspeed import deepspeed
from deepspeed.runtime.fp16.loss_scaler import LossScaler
from deepspeed.runtime.zero.config import ZeroStageEnum
from deepspeed.utils.zero_to_fp32 import convert_zero_checkpoint_to_fp32_state_dict

STEP = 1000
TAG = f"global_step{STEP}"
LAYERS = 33
MERGED_RANKS, LISTED_RANKS = 8, (64, 256, 1024)
MOST_MIB = 256

Shapes = dict[str, torch.Size]


def llama_shapes(width: int) -> Shapes:
    """300 parameters. A width of 1024 gives 2 GiB of float32."""
    hidden, words = width * 7 // 2, width * 267 // 16
    layer = {
        **{f"self_attn.{name}_proj": (width, width) for name in "qkvo"},
        "mlp.gate_proj": (hidden, width),
        "mlp.up_proj": (hidden, width),
        "mlp.down_proj": (width, hidden),
        "input_layernorm": (width,),
        "post_attention_layernorm": (width,),
    }
    modules = {
        "model.embed_tokens": (words, width),
        **{
            f"model.layers.{number}.{name}": shape
            for number in range(LAYERS)
            for name, shape in layer.items()
        },
        "model.norm": (width,),
        "lm_head": (words, width),
    }
    return {f"{name}.weight": torch.Size(shape) for name, shape in modules.items()}


def write_run(run: Path, shapes: Shapes, ranks: int, step: int = STEP) -> None:
    """Random masters and moments in DeepSpeed's layout, with the usual two groups: matrices, and the rest."""
    torch.manual_seed(step)
    tag = f"global_step{step}"
    (run / tag).mkdir(parents=True, exist_ok=True)
    groups = [OrderedDict(item for item in shapes.items() if len(item[1]) == axes) for axes in (2, 1)]
    lengths = [sum(math.ceil(shape.numel() / ranks) for shape in group.values()) for group in groups]
    model_states = {
        "module": OrderedDict((name, torch.empty(0, dtype=torch.bfloat16)) for name in shapes),
        "buffer_names": [],
        "optimizer": None,
        "param_shapes": groups,
        "frozen_param_shapes": OrderedDict(),
        "shared_params": {},
        "frozen_param_fragments": OrderedDict(),
        "lr_scheduler": None,
        "skipped_steps": 0,
        "global_steps": step,
        "global_samples": step * ranks,
        "dp_world_size": ranks,
        "mp_world_size": 1,
        "ds_config": {"bf16": {"enabled": True}, "zero_optimization": {"stage": 3}},
        "ds_version": deepspeed.__version__,
    }
    for rank in range(ranks):
        moments = {
            group: {"step": step, "exp_avg": torch.rand(length), "exp_avg_sq": torch.rand(length)}
            for group, length in enumerate(lengths)
        }
        optimizer = {
            "zero_stage": ZeroStageEnum.weights,
            "loss_scaler": LossScaler(),
            "dynamic_loss_scale": False,
            "overflow": False,
            "partition_count": ranks,
            "optimizer_state_dict": {
                "state": moments,
                "param_groups": [{"lr": 1e-4, "params": [group]} for group in moments],
            },
            "fp32_flat_groups": [torch.rand(length) for length in lengths],
        }
        stem = f"zero_pp_rank_{rank}_mp_rank_00"
        torch.save(model_states, run / tag / f"{stem}_model_states.pt")
        torch.save({"optimizer_state_dict": optimizer}, run / tag / f"bf16_{stem}_optim_states.pt")
    (run / "latest").write_text(tag)


def zero_to_fp32(run: Path, file: Path) -> None:
    with contextlib.redirect_stdout(io.StringIO()):
        convert_zero_checkpoint_to_fp32_state_dict(run, file)


def hold_the_same_weights(ours: Path, theirs: Path) -> bool:
    wanted = torch.load(theirs, mmap=True)
    with safe_open(ours, "pt") as file:
        return set(file.keys()) == set(wanted) and all(
            file.get_tensor(name).equal(tensor) for name, tensor in wanted.items()
        )


def index_bytes(file: Path) -> int:
    """The pickle and the zip's directory, which are all that a listing needs of a file."""
    with zipfile.ZipFile(file) as archive:
        pickles = (entry.file_size for entry in archive.infolist() if entry.filename.endswith("/data.pkl"))
        return sum(pickles) + file.stat().st_size - archive.start_dir


def time_merging(program: str, run: Path, rounds: int) -> Cost:
    ours, theirs = run.parent / "ours", run.parent / "theirs"
    merged, converted = ours / "merged" / "model.safetensors", theirs / "pytorch_model.bin"
    save = partial(measure_command, program, "save", run, "--format", "safetensors", "--out", merged.parent)
    cost, _ = best_of(rounds, save, ours)
    copying, _ = best_of(rounds, partial(measure_apart, and_sync, shutil.copy, merged, theirs), theirs)
    script, _ = best_of(rounds, partial(measure_apart, and_sync, zero_to_fp32, run, converted), theirs)
    print_heading(
        f"{merged.stat().st_size / MIB:,.0f} MiB of masters on {MERGED_RANKS} ranks",
        "time",
        "peak memory",
        "times the copy",
    )
    print_row("`save --format safetensors`", *cost.cells(2), f"{cost.seconds / copying.seconds:.2f}")
    print_row("copying and syncing the result", copying.cells(2)[0], "", "1")
    print_row("`zero_to_fp32.py`", *script.cells(2), f"{script.seconds / copying.seconds:.2f}")
    if not apart(hold_the_same_weights, merged, converted):
        raise SystemExit(f"{merged} and {converted} differ")
    remove(ours)
    remove(theirs)
    return cost


def time_listing(program: str, runs: dict[int, Path], shapes: Shapes, rounds: int) -> None:
    print_heading("ranks", "the files' indexes", "`ls`", "its peak memory")
    for ranks, run in runs.items():
        cost, output = best_of(rounds, partial(measure_command, program, "ls", run, "--json"))
        listed = {each["name"]: tuple(each["shape"]) for each in json.loads(output)["variables"]}
        if not shapes.items() <= listed.items():
            raise SystemExit(f"`ls` does not give every parameter of {run} with its shape")
        indexes = sum(map(index_bytes, (run / TAG).iterdir()))
        print_row(f"{ranks:,}", f"{indexes / MIB:.1f} MiB", *cost.cells())


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument(
        "--only", choices=("writing", "merging", "listing"), help="`writing` measures nothing"
    )
    arguments = parser.parse_args()

    def written(width: int, ranks: int) -> Path:
        run: Path = arguments.folder / f"zero3-width-{width}-ranks-{ranks}"
        if not (run / "latest").exists():
            apart(write_run, run, llama_shapes(width), ranks)
        return run

    large, small = written(1024, MERGED_RANKS), {ranks: written(64, ranks) for ranks in LISTED_RANKS}
    cores = len(os.sched_getaffinity(0))
    print(f"DeepSpeed {deepspeed.__version__}, PyTorch {torch.__version__}, {cores} cores")
    if arguments.only in (None, "listing"):
        time_listing(arguments.program, small, llama_shapes(64), arguments.rounds)
    if arguments.only in (None, "merging"):
        peak = time_merging(arguments.program, large, arguments.rounds).peak_mib
        if peak >= MOST_MIB:
            raise SystemExit(f"Merging took {peak:.0f} MiB, and must stay under {MOST_MIB}")


if __name__ == "__main__":
    main()
