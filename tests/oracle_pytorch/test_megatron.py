"""dcp.save writes Megatron's `torch_dist` layout, and dcp.load reads what is written from it.

Megatron itself does not run here. The saves are those of three pipeline stages with two tensor ranks each.
"""

import argparse
import json
import pickle
import shutil
import tempfile
from pathlib import Path

import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
from program import backdate, contents
from sharded import launch, matching, restored, slot_name
from support import OracleTest, exactly
from test_distributed import load_flat
from torch.distributed.tensor import Replicate, Shard, distribute_tensor, init_device_mesh

LAYERS, TENSOR_RANKS = 3, 2
TRACKER = "latest_checkpointed_iteration.txt"
COMMON_ITEM = "common_state/shard_0_1"
TABLE = "embedding.word_embeddings.weight"
# The stored shape, and the axis that the tensor ranks cut. Axis 0 of `decoder.layers` is the layer.
STORED = {
    TABLE: ((16, 4), 0),
    "decoder.layers.self_attention.linear_qkv.layer_norm_weight": ((LAYERS, 4), None),
    "decoder.layers.self_attention.linear_qkv.weight": ((LAYERS, 12, 4), 1),
    "decoder.layers.mlp.linear_fc1.weight": ((LAYERS, 10, 4), 1),
    "decoder.layers.mlp.linear_fc2.weight": ((LAYERS, 4, 10), 2),
    "decoder.final_layernorm.weight": ((4,), None),
}
SLOTS = ("fp32_param", "exp_avg", "exp_avg_sq")


def is_stacked(key):
    return key.startswith("decoder.layers.")


def listed_names(key):
    return (
        [key.replace(".layers.", f".layers.{layer}.") for layer in range(LAYERS)]
        if is_stacked(key)
        else [key]
    )


def values_at(step):
    """Under the names that ckptscope lists."""
    random, values = torch.Generator().manual_seed(step), {}
    for key, (shape, _) in STORED.items():
        for name in listed_names(key):
            for slot in SLOTS:
                values[slot_name(name, slot)] = torch.rand(shape[is_stacked(key) :], generator=random)
            values[name] = values[slot_name(name, "fp32_param")].bfloat16()
    return values


def common_at(step):
    """What Megatron stores besides tensors."""
    args = argparse.Namespace(
        num_layers=LAYERS,
        tensor_model_parallel_size=TENSOR_RANKS,
        pipeline_model_parallel_size=LAYERS,
        consumed_train_samples=8 * step,
    )
    return {
        "args": args,
        "checkpoint_version": 3.0,
        "iteration": step,
        "opt_param_scheduler": {"num_steps": 8 * step},
    }


def flattened_ranges(key, tensor):
    """A slot as the distributed optimizer of 0.12 stores it: a grid of blocks, each flat on a last axis."""
    axis = STORED[key][1]
    grid = [LAYERS if is_stacked(key) else 1] + [1] * (tensor.ndim - 1)
    if axis is not None:
        grid[axis] = TENSOR_RANKS
    blocks = [tensor]
    for axis, count in enumerate(grid):
        blocks = [piece for block in blocks for piece in block.chunk(count, axis)]
    return torch.stack(blocks).reshape(*grid, -1)


class TorchDist:
    master = "fp32_param"
    has_flattened_ranges = False
    has_common_file = True

    @classmethod
    def stored_tensors(cls, values):
        """Yields each stored name, the key of its weight, and the tensor as it is stored."""
        for key in STORED:
            for slot in (None, *SLOTS):
                layers = [values[slot_name(name, slot) if slot else name] for name in listed_names(key)]
                tensor = torch.stack(layers) if is_stacked(key) else layers[0]
                if not slot:
                    yield key, key, tensor
                    continue
                name = f"optimizer.state.{cls.master if slot == 'fp32_param' else slot}.{key}"
                yield name, key, flattened_ranges(key, tensor) if cls.has_flattened_ranges else tensor

    @classmethod
    def save_steps(cls):
        mesh = init_device_mesh("cpu", (LAYERS, TENSOR_RANKS))
        for step in (10, 20):
            state = {"rng_state/shard_0.0_3.2": [{"seed": step}]}
            for name, key, tensor in cls.stored_tensors(values_at(step)):
                axes = (0 if is_stacked(key) else None, STORED[key][1])
                cuts = [Replicate() if axis is None else Shard(axis) for axis in axes]
                state[name] = distribute_tensor(tensor, mesh, cuts, src_data_rank=None)
            if not cls.has_common_file:
                state[COMMON_ITEM] = [common_at(step)]
            save = cls.original / f"iter_{step:07}"
            dcp.save(state, checkpoint_id=save, planner=dcp.DefaultSavePlanner(flatten_state_dict=False))
            if dist.get_rank() == 0:
                cls.finish_save(save, step)

    @classmethod
    def finish_save(cls, save, step):
        if cls.has_flattened_ranges:
            metadata = dcp.FileSystemReader(save).read_metadata()
            metadata.mcore_data = {
                name: {"nd_reformulated_orig_global_shape": STORED[key][0]}
                for name, key, _ in cls.stored_tensors(values_at(step))
                if name != key
            }
            (save / ".metadata").write_bytes(pickle.dumps(metadata))
        if cls.has_common_file:
            torch.save(common_at(step), save / "common.pt")
        backend = {"sharded_backend": "torch_dist", "sharded_backend_version": 1}
        (save / "metadata.json").write_text(json.dumps(backend))
        (save.parent / TRACKER).write_text(str(step))

    @classmethod
    def setUpClass(cls):
        cls.original = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        launch(LAYERS * TENSOR_RANKS, cls.save_steps)
        backdate(cls.original)

    def setUp(self):
        super().setUp()
        self.output = shutil.copytree(self.original, self.scratch / "run")
        self.early, self.late = values_at(10), values_at(20)

    def restore(self, weights, *options):
        self.change(
            "restore", self.output, "--from", self.output / "iter_0000010", *matching(weights), *options
        )
        self.assertEqual(self.ask("verify", self.output)["findings"], [])

    def assert_resumes(self, step, expected, base_step=20):
        """The tracker names a save with these tensors and this iteration, and the rest as in the base."""
        self.assertEqual((self.output / TRACKER).read_text().strip(), str(step))
        save, base = self.output / f"iter_{step:07}", self.original / f"iter_{base_step:07}"
        state = load_flat(save)
        common = (
            torch.load(save / "common.pt", weights_only=False)
            if self.has_common_file
            else state.pop(COMMON_ITEM)[0]
        )
        self.assertEqual(common, common_at(base_step) | {"iteration": step})
        self.assertEqual(state.pop("rng_state/shard_0.0_3.2"), [{"seed": base_step}])
        wanted = {name: tensor for name, _, tensor in self.stored_tensors(expected)}
        self.assert_same(exactly(state), exactly(wanted))
        self.assertEqual(*(json.loads((each / "metadata.json").read_text()) for each in (save, base)))
        indexes = [dcp.FileSystemReader(each).read_metadata() for each in (save, base)]
        self.assertEqual(*(getattr(index, "mcore_data", None) for index in indexes))

    def test_each_layer_is_a_variable_with_its_slots(self):
        self.assert_same(self.seen(self.output), exactly(self.late))

    def test_a_restore_into_the_run_and_its_undo(self):
        before = contents(self.output)
        weights = [TABLE, "decoder.layers.1.mlp.linear_fc2.weight"]
        self.restore(weights, "--into", self.output)
        self.assert_resumes(21, restored(self.late, self.early, weights))
        self.change("undo", self.output)
        self.assertEqual(contents(self.output), before)

    def test_a_restore_of_rows_in_place(self):
        weights = ["decoder.layers.2.mlp.linear_fc1.weight"]
        self.restore(weights, "--rows", "0,4:7", "--in-place")
        self.assert_resumes(20, restored(self.late, self.early, weights, [0, 4, 5, 6]))

    def test_the_master_follows_its_weight_when_the_moments_do_not(self):
        weights = ["decoder.layers.0.self_attention.linear_qkv.weight"]
        for slots in ("keep", "zero"):
            with self.subTest(slots):
                self.restore(weights, "--slots", slots, "--into", self.output)
                self.assert_resumes(21, restored(self.late, self.early, weights, slots=slots))
                self.change("undo", self.output)

    def test_a_roll_back(self):
        self.change("resume-from", self.output / "iter_0000010")
        self.assert_resumes(10, self.early, base_step=10)


class PlainOptimizer(TorchDist, OracleTest):
    pass


class DistributedOptimizerOfVersion12(TorchDist, OracleTest):
    has_flattened_ranges = True


class DistributedOptimizerOfVersion19(TorchDist, OracleTest):
    master, has_common_file = "param", False
