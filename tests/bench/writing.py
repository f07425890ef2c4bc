#!/usr/bin/env python3
"""Time ckptscope-cli's writers beside a TensorFlow script for the same job, and beside a plain copy.

Needs TensorFlow and about 6.1 GiB in FOLDER. Ours is the whole process, with its cache off: it also syncs the
new files and reads them back. The script is timed inside Python, with a sync after it. The page cache is
warm, and each figure is the best of the rounds. TensorFlow must read the same values from both results.
"""

import hashlib
import os
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import tensorflow as tf
from measuring import (
    Cost,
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
from numpy.typing import NDArray
from reading import SHARDS, TABLE_COLUMNS, TABLE_ROWS, write_large

Tensors = dict[str, NDArray[np.float32]]


def load(prefix: str) -> Tensors:
    reader = tf.train.load_checkpoint(prefix)
    return {name: reader.get_tensor(name) for name in reader.get_variable_to_shape_map()}


def store(tensors: Tensors, prefix: str, parts: int = SHARDS, is_v1: bool = False) -> None:
    table, rows = tensors.pop("table"), TABLE_ROWS // parts
    names = [*tensors, *["table"] * parts]
    slices = [""] * len(tensors) + [
        f"{TABLE_ROWS} {TABLE_COLUMNS} {part * rows},{rows}:-" for part in range(parts)
    ]
    values = [*tensors.values(), *np.split(table, parts)]
    if is_v1:
        tf.raw_ops.SaveSlices(filename=prefix, tensor_names=names, shapes_and_slices=slices, data=values)
    else:
        tf.raw_ops.SaveV2(prefix=prefix, tensor_names=names, shape_and_slices=slices, tensors=values)


def save_anew(base: str, prefix: str, is_v1: bool = False) -> None:
    store(load(base), prefix, is_v1=is_v1)


def restore(wanted: str, base: str, source: str, prefix: str) -> None:
    reader = tf.train.load_checkpoint(base)
    tensors = {name: reader.get_tensor(name) for name in reader.get_variable_to_shape_map() if name != wanted}
    store(tensors | {wanted: tf.train.load_checkpoint(source).get_tensor(wanted)}, prefix)


def deal_anew(base: str, parts: int, prefix: str) -> None:
    tensors = load(base)
    by_id = tensors["table"].reshape(SHARDS, -1, TABLE_COLUMNS).swapaxes(0, 1).reshape(-1, TABLE_COLUMNS)
    tensors["table"] = np.concatenate([by_id[part::parts] for part in range(parts)])
    store(tensors, prefix, parts)


def copy_files(base: str, prefix: str) -> None:
    shutil.copytree(Path(base).parent, Path(prefix).parent, dirs_exist_ok=True)


def digest(prefix: str) -> str:
    """Through the restore op, since the reader cannot join the slices of a V1 file."""
    whole = hashlib.sha256()
    for name, _ in tf.train.list_variables(prefix):
        (tensor,) = tf.raw_ops.RestoreV2(
            prefix=prefix, tensor_names=[name], shape_and_slices=[""], dtypes=[tf.float32]
        )
        whole.update(tensor.numpy())
    return whole.hexdigest()


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--only", default="", help="run only the jobs whose title has this text")
    arguments = parser.parse_args()
    large, later = (str(arguments.folder / name / "model") for name in ("large", "later"))
    for seed, prefix in enumerate((large, later), 1):
        if not Path(prefix + ".index").exists():
            Path(prefix).parent.mkdir(parents=True, exist_ok=True)
            apart(write_large, prefix, seed)

    jobs: list[tuple[str, list[str], Callable[[str], None]]] = [
        ("`save --shards 3`", ["save", large, "--shards", "3"], partial(save_anew, large)),
        (
            "`restore` the table",
            ["restore", large, "--from", later, "--match", "table"],
            partial(restore, "table", large, later),
        ),
        (
            "`save --partition table=4 --ids mod`",
            ["save", large, "--partition", "table=4", "--ids", "mod"],
            partial(deal_anew, large, 4),
        ),
        (
            "`save --format tf-v1`",
            ["save", large, "--format", "tf-v1", "--shards", "1"],
            partial(save_anew, large, is_v1=True),
        ),
    ]
    out = arguments.folder / "out"
    prefix = str(out / "model")

    def measure(job: Callable[..., tuple[Cost, object]], *words: object) -> tuple[Cost, str]:
        """The quickest round, and a digest of what was written."""
        cost, _ = best_of(arguments.rounds, partial(job, *words), out)
        written = apart(digest, prefix)
        remove(out)
        return cost, written

    print(f"TensorFlow {tf.__version__}, {len(os.sched_getaffinity(0))} cores")
    print_heading("job", "ckptscope", "its peak memory", "TensorFlow", "its peak memory")
    for title, words, script in (job for job in jobs if arguments.only in job[0]):
        ours, written = measure(measure_command, arguments.program, *words, "--out", prefix)
        theirs, wanted = measure(measure_apart, and_sync, script, prefix)
        if written != wanted:
            raise SystemExit(f"{title} wrote other values than the script")
        print_beside_peer(title, ours, theirs, digits=1)
    copying, _ = measure(measure_apart, and_sync, copy_files, large, prefix)
    print(f"\nCopying the files and syncing takes {copying.seconds:.1f} s.")


if __name__ == "__main__":
    main()
