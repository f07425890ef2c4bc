"""Runs the program, and reads what it leaves with TensorFlow alone."""

import contextlib
import json
import os
import re
import subprocess
import tempfile
import unittest
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

tf1 = tf.compat.v1
tf.get_logger().setLevel("ERROR")

PROGRAM = Path(os.environ["CKPTSCOPE_CLI"]).resolve()
VALUE = "/.ATTRIBUTES/VARIABLE_VALUE"
HOUR_NS = 3600 * 10**9
# The file that makes a save: a V2 index, a V1 shard, or a V1 file by itself.
SAVE_FILE = re.compile(r"(?P<name>[\w.]+-\d+?)(?P<suffix>\.index|-\d{5}-of-(?P<shards>\d{5})|)")

Json = dict[str, Any]
Tensors = dict[str, tuple[str, tuple[int, ...], Any]]


def files_under(folder: Path) -> list[Path]:
    return [path for path in sorted(folder.rglob("*")) if path.is_file()]


def contents(folder: Path) -> dict[str, bytes]:
    """Every file's bytes, ckptscope's own records aside."""
    names = (path.relative_to(folder) for path in files_under(folder))
    return {str(name): (folder / name).read_bytes() for name in names if "_ckptscope" not in name.parts}


@contextlib.contextmanager
def an_hour_ago(folder: Path) -> Iterator[None]:
    """Backdates what the block writes, so that the program does not wait to see if a trainer is alive."""
    before = {path: path.stat().st_mtime_ns for path in files_under(folder)}
    yield
    for path in files_under(folder):
        written = path.stat().st_mtime_ns
        if before.get(path) != written:
            os.utime(path, ns=(written - HOUR_NS, written - HOUR_NS))


def read(prefix: str | Path) -> dict[str, Any]:
    """Every tensor but the variants. The restore op knows more dtypes than the reader's get_tensor."""
    dtypes = tf.train.load_checkpoint(str(prefix)).get_variable_to_dtype_map()
    return {
        name: tf.raw_ops.RestoreV2(
            prefix=str(prefix), tensor_names=[name], shape_and_slices=[""], dtypes=[dtype]
        )[0]
        for name, dtype in dtypes.items()
        if dtype != tf.variant
    }


def arrays(prefix: str | Path) -> dict[str, Any]:
    return {name: tensor.numpy() for name, tensor in read(prefix).items()}


def exactly(tensors: Mapping[str, Any]) -> Tensors:
    """A form that compares bit for bit, so that NaN equals NaN and -0 is not 0."""
    return {
        name: (
            tensor.dtype.name,
            tuple(tensor.shape),
            np.asarray(tensor.numpy(), object).tolist()
            if tensor.dtype == tf.string
            else tensor.numpy().tobytes(),
        )
        for name, tensor in tensors.items()
    }


def stored(prefix: str | Path) -> Tensors:
    return exactly(read(prefix))


def saves(run: Path) -> dict[str, Tensors]:
    """What each save in the folder holds, whether the state file lists it or not."""
    prefixes = {}
    for path in sorted(run.iterdir()):
        if found := SAVE_FILE.fullmatch(path.name):
            filespec = f"-?????-of-{found['shards']}" if found["shards"] else ""
            prefixes[found["name"]] = run / (found["name"] + filespec)
    return {name: stored(prefix) for name, prefix in prefixes.items()}


def resume_name(run: Path) -> str | None:
    latest = tf.train.latest_checkpoint(str(run))
    return None if latest is None else Path(latest).name.split("-?????")[0]


def remarks_of(answer: Json) -> list[str]:
    return [remark for plan in answer["plans"] for remark in plan["notes"] + plan["warnings"]]


def named_in(answer: Json, verb: str) -> set[str]:
    """The saves that the plan's notes and warnings name after this verb."""
    return {
        name for text in remarks_of(answer) for name in re.findall(r"[\w.]+-\d+", text.partition(verb)[2])
    }


class OracleTest(unittest.TestCase):
    def setUp(self) -> None:
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="oracle"))).resolve()
        self.environment = {**os.environ, "XDG_CACHE_HOME": str(self.scratch / "cache")}

    def folder(self, name: str = "run") -> Path:
        """A new empty folder, however often it is asked for."""
        # A random name that ends like "e5" would be taken for the save of an epoch.
        return Path(tempfile.mkdtemp(prefix=name + "_", suffix="x", dir=self.scratch))

    def start(self, *arguments: object) -> subprocess.Popen[str]:
        return subprocess.Popen(
            [str(PROGRAM), *map(str, arguments)],
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def call(self, status: int, *arguments: object) -> tuple[str, str]:
        with self.start(*arguments) as process:
            output, errors = process.communicate()
        self.assertEqual(process.returncode, status, f"{' '.join(map(str, arguments))}\n{errors}{output}")
        return output, errors

    def ask(self, *arguments: object) -> Json:
        answer: Json = json.loads(self.call(0, *arguments, "--json")[0])
        return answer

    def change(self, *arguments: object) -> Json:
        return self.ask(*arguments, "--yes")

    def refusal(self, *arguments: object) -> str:
        return self.call(2, *arguments, "--yes")[1]

    def written(self, *arguments: object) -> str:
        """Runs `save` or `restore` with an --out of its own, and gives the prefix."""
        prefix = self.folder("out") / "new"
        self.change(*arguments, "--out", prefix)
        shards = sorted(prefix.parent.glob("new-?????-of-?????"))
        return f"{prefix}-?????-of-{len(shards):05d}" if shards else str(prefix)

    def assert_same(self, actual: Mapping[str, Any], expected: Mapping[str, Any]) -> None:
        """Names what differs, where assertEqual would print whole tensors."""
        self.assertEqual(sorted(actual), sorted(expected))
        self.assertEqual([name for name in expected if actual[name] != expected[name]], [], "these differ")

    @contextlib.contextmanager
    def losing_only_what_is_named(self, run: Path, answer: Json) -> Iterator[None]:
        """The block trains on. Each save that it overwrites or deletes must be foretold by the plan."""
        before = saves(run)
        yield
        after = saves(run)
        self.assertTrue(after != before, "the trainer saved nothing")
        overwritten = {name for name in before if name in after and after[name] != before[name]}
        for lost, verb in [(overwritten, "write over"), (before.keys() - after.keys(), "rotate")]:
            if unnamed := sorted(lost - named_in(answer, verb)):
                self.fail(f"No remark with '{verb}' names {unnamed}: {remarks_of(answer)}")

    def assert_sound(self, run: Path) -> None:
        """The state file lists saves of this folder that load, and the program sees the same."""
        state = tf.train.get_checkpoint_state(str(run))
        self.assertEqual(state.all_model_checkpoint_paths[-1], state.model_checkpoint_path)
        for path in state.all_model_checkpoint_paths:
            self.assertEqual(Path(path).parent, run)
            self.assertTrue(read(path))
        history = self.ask("history", run)
        self.assertEqual(history["resume"], resume_name(run))
        states = {save["name"]: save["state"] for save in history["checkpoints"]}
        self.assertEqual(states, dict.fromkeys(saves(run), "complete"))
        self.assertEqual([finding for finding in history["findings"] if finding["severity"] == "error"], [])
