"""Real ranks save Distributed Checkpoints of DTensors, and load what is written from them."""

import multiprocessing
import pickle
import shutil
import tempfile
from pathlib import Path

import safetensors.torch
import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
from models import Net, take_step
from program import backdate, contents, flip
from support import OracleTest, exactly, plain_values, raw
from torch.distributed.checkpoint.format_utils import dcp_to_torch_save
from torch.distributed.checkpoint.state_dict import get_state_dict, set_state_dict
from torch.distributed.tensor import Replicate, Shard, distribute_tensor, init_device_mesh


def load_flat(folder):
    stored = dcp.FileSystemReader(folder).read_metadata().state_dict_metadata
    state = {
        name: torch.zeros(item.size, dtype=item.properties.dtype) if hasattr(item, "size") else None
        for name, item in stored.items()
    }
    dcp.load(state, checkpoint_id=folder, no_dist=True)
    return state


def on_ranks(count, work, *arguments):
    def join(rank, store):
        dist.init_process_group("gloo", f"file://{store}/store", rank=rank, world_size=count)
        work(*arguments)
        dist.barrier()
        dist.destroy_process_group()

    with tempfile.TemporaryDirectory() as store:
        fork = multiprocessing.get_context("fork")
        ranks = [fork.Process(target=join, args=(rank, store), daemon=True) for rank in range(count)]
        for rank in ranks:
            rank.start()
        for rank in ranks:
            rank.join(90)
    assert [rank.exitcode for rank in ranks] == [0] * count


def whole(step):
    random = torch.Generator().manual_seed(step)
    shapes = {"rows": (10, 3), "short": (3, 2), "columns": (4, 7), "grid": (5, 6), "copied": (4,)}
    model = {name: torch.randn(shape, generator=random) for name, shape in shapes.items()}
    model["columns"] = model["columns"].bfloat16()
    return {"model": model, "scale": torch.tensor(step / 2), "step": step, "config": {"betas": (0.9, 0.99)}}


def save_steps(run):
    line, square = init_device_mesh("cpu", (4,)), init_device_mesh("cpu", (2, 2))
    cuts = {"rows": [Shard(0)], "short": [Shard(0)], "columns": [Shard(1)], "copied": [Replicate()]}
    for step in (10, 20):
        state = whole(step)
        for name, tensor in state["model"].items():
            mesh, cut = (line, cuts[name]) if name in cuts else (square, [Shard(0), Shard(1)])
            state["model"][name] = distribute_tensor(tensor, mesh, cut)
        dcp.save(state, checkpoint_id=run / f"step-{step}")


def load_on_ranks(folder, expected):
    mesh = init_device_mesh("cpu", (dist.get_world_size(),))
    state = whole(0)
    state["model"] = {
        name: distribute_tensor(each, mesh, [Shard(0)]) for name, each in state["model"].items()
    }
    dcp.load(state, checkpoint_id=folder)
    state["model"] = {name: each.full_tensor() for name, each in state["model"].items()}
    assert exactly(state) == exactly(expected)
    assert plain_values(state) == plain_values(expected)


class Distributed(OracleTest):
    @classmethod
    def setUpClass(cls):
        cls.original = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        on_ranks(4, save_steps, cls.original)
        backdate(cls.original)

    def setUp(self):
        super().setUp()
        self.run_folder = shutil.copytree(self.original, self.scratch / "run")
        self.last = self.run_folder / "step-20"

    def test_chunks_are_joined_and_converted(self):
        self.assert_same(self.seen(self.run_folder), exactly(whole(20)))
        self.assertEqual(self.ask("verify", self.last)["checked"], "checksums")
        path = self.written("save", self.last, "--format", "safetensors", name="new.safetensors")
        self.assert_same(exactly(safetensors.torch.load_file(path)), exactly(whole(20)))

    def test_other_ranks_load_a_restored_save(self):
        run = self.run_folder
        before = contents(run)
        self.change(
            "restore", run, "--from", run / "step-10", "--match", "model.[gs]*", "--into", run, "--step", 30
        )
        expected = whole(20) | {"step": 30}
        expected["model"] |= {name: whole(10)["model"][name] for name in ("grid", "short")}
        on_ranks(2, load_on_ranks, run / "step-30", expected)
        dcp_to_torch_save(run / "step-30", self.scratch / "nested.pt")
        self.assertEqual(set(self.assert_loads_as(self.scratch / "nested.pt", expected)), set(expected))
        self.change("undo", run)
        self.assertEqual(contents(run), before)

    def test_restoring_in_place_from_one_file(self):
        self.change("restore", self.last, "--from", self.saved(whole(1)), "--match", "model.*", "--in-place")
        self.assert_same(exactly(load_flat(self.last)), exactly(whole(20) | {"model": whole(1)["model"]}))

    def test_other_files_and_names(self):
        path = self.written("save", self.last, "--shards", 2, "--rename", "model.=net.", name="new")
        self.assertEqual(len(list(path.glob("*.distcp"))), 2)
        expected = whole(20)
        expected["net"] = expected.pop("model")
        self.assert_same(exactly(load_flat(path)), exactly(expected))
        dcp_to_torch_save(path, self.scratch / "nested.pt")
        self.assertEqual(set(torch.load(self.scratch / "nested.pt")), set(expected))

    def test_a_hole_that_torch_loads_is_named(self):
        metadata = dcp.FileSystemReader(self.last).read_metadata()
        del metadata.state_dict_metadata["model.rows"].chunks[1]
        (self.last / ".metadata").write_bytes(pickle.dumps(metadata))
        self.assertEqual(load_flat(self.last)["model.rows"][3:6].count_nonzero(), 0)
        self.assertEqual(self.damaged(self.last), {"model.rows"})
        self.assertIn("model.rows", self.refusal("save", self.last, "--out", self.folder() / "new"))

    def test_a_flipped_bit_is_named_and_never_handed_out(self):
        flip(self.last / "__1_0.distcp", raw(whole(20)["model"]["rows"][3:6]))
        self.assertEqual(self.damaged(self.last), {"model.rows"})
        self.assertIn("CRC", self.call(2, "dump", self.last, "model.rows", "--raw")[1])
        stats = self.ask("stats", self.last)["variables"]
        self.assertEqual([each["name"] for each in stats if each.get("error")], ["model.rows"])
        for target in ("torch-dcp", "safetensors"):
            said = self.refusal("save", self.last, "--format", target, "--out", self.folder() / "new")
            self.assertIn("model.rows", said)

    def test_a_missing_rank_hits_what_it_held(self):
        places = dcp.FileSystemReader(self.last).read_metadata().storage_data
        held = {index.fqn for index, place in places.items() if place.relative_path == "__2_0.distcp"}
        (self.last / "__2_0.distcp").unlink()
        self.assertEqual(self.damaged(self.last), held)
        self.assertEqual(self.ask("history", self.run_folder)["newest_complete"], "step-10")

    def test_moments_follow_their_weight_by_name_and_the_optimizer_steps(self):
        def fresh():
            model = Net()
            return model, torch.optim.Adam(model.parameters(), lr=0.05)

        def state_of(model, optimizer):
            return dict(zip(("model", "optimizer"), get_state_dict(model, optimizer), strict=True))

        trained, run = fresh(), self.folder()
        for step in (1, 2):
            take_step(*trained)
            dcp.save(state_of(*trained), checkpoint_id=run / f"step-{step}", no_dist=True)
        early, late = (load_flat(run / f"step-{step}") for step in (1, 2))
        path = self.written(
            "restore", run / "step-2", "--from", run / "step-1", "--match", "model.hidden.weight", name="new"
        )
        resumed = fresh()
        state = state_of(*resumed)
        dcp.load(state, checkpoint_id=path, no_dist=True)
        self.assert_same(
            exactly(state), exactly(late | {name: early[name] for name in early if "hidden.weight" in name})
        )
        set_state_dict(*resumed, model_state_dict=state["model"], optim_state_dict=state["optimizer"])
        take_step(*resumed)
        self.assertEqual([resumed[1].state[each]["step"] for each in resumed[0].hidden.parameters()], [2, 3])
