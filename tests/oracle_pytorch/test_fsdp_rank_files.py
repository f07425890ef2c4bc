"""Real FSDP2 ranks each save their own DTensors in verl's layout, and resume from what is written."""

import json
import shutil
import tempfile
from pathlib import Path

import safetensors.torch
import torch
import torch.distributed as dist
from models import Net, take_step
from program import backdate, contents
from sharded import is_finite, launch, matching, restored, whole_state
from support import OracleTest, exactly
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import init_device_mesh

TRACKER = "latest_checkpointed_iteration.txt"
TABLE = ["embed.weight", "head.weight"]


def new_job(mesh_shape, seed):
    torch.manual_seed(seed)
    model = Net()
    mesh = init_device_mesh("cpu", mesh_shape, mesh_dim_names=("ddp", "fsdp")[-len(mesh_shape) :])
    for module in (model.hidden, model):
        fully_shard(module, mesh=mesh)
    optimizer = torch.optim.AdamW(model.parameters(), lr=0.05)
    schedule = torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.9)
    return model, optimizer, schedule


def rank_file(run, step, kind):
    name = f"{kind}_world_size_{dist.get_world_size()}_rank_{dist.get_rank()}.pt"
    return run / f"global_step_{step}" / "actor" / name


def train(run, mesh_shape):
    """Saves at steps 2 and 4, and gives the whole tensors of each save."""
    model, optimizer, schedule = new_job(mesh_shape, seed=0)
    states = {}
    for step in range(1, 5):
        take_step(model, optimizer)
        schedule.step()
        if step % 2:
            continue
        actor = rank_file(run, step, "model").parent
        actor.mkdir(parents=True, exist_ok=True)
        extra = {"lr_scheduler": schedule.state_dict(), "rng": {"cpu": torch.get_rng_state()}}
        parts = {"model": model.state_dict(), "optim": optimizer.state_dict(), "extra_state": extra}
        for kind, part in parts.items():
            torch.save(part, rank_file(run, step, kind))
        states[step] = whole_state(model, optimizer)
        if dist.get_rank() == 0:
            config = {"FSDP_version": 2, "world_size": dist.get_world_size()}
            (actor / "fsdp_config.json").write_text(json.dumps(config))
            torch.save({"_num_yielded": step}, actor.parent / "data.pt")
            (run / TRACKER).write_text(str(step))
    return states


def resume(run, mesh_shape):
    """Gives the tracker's step, the tensors as loaded, and whether they are finite two steps later."""
    model, optimizer, schedule = new_job(mesh_shape, seed=99)
    step = int((run / TRACKER).read_text())
    model.load_state_dict(torch.load(rank_file(run, step, "model"), weights_only=False))
    optimizer.load_state_dict(torch.load(rank_file(run, step, "optim"), weights_only=False))
    schedule.load_state_dict(torch.load(rank_file(run, step, "extra_state"))["lr_scheduler"])
    loaded = whole_state(model, optimizer)
    for _ in range(2):
        take_step(model, optimizer)
    return step, loaded, is_finite(whole_state(model, optimizer).values())


class RankFiles:
    @classmethod
    def setUpClass(cls):
        cls.original = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.ranks = torch.Size(cls.mesh_shape).numel()
        states = launch(cls.ranks, train, cls.original, cls.mesh_shape)[0]
        cls.early, cls.late = states[2], states[4]
        backdate(cls.original)

    def setUp(self):
        super().setUp()
        self.output = shutil.copytree(self.original, self.scratch / "run")

    def restore(self, *options):
        self.change("restore", self.output, "--from", self.output / "global_step_2", *options)
        self.assertEqual(self.ask("verify", self.output)["findings"], [])

    def assert_resumes(self, step, expected):
        for found, loaded, stays_finite in launch(self.ranks, resume, self.output, self.mesh_shape):
            self.assert_same(exactly(loaded), exactly(expected))
            self.assertEqual((found, stays_finite), (step, True))

    def test_values_are_the_full_tensors(self):
        self.assert_same(self.seen(self.output), exactly(self.late))

    def test_a_restore_into_the_run_and_its_undo(self):
        before = contents(self.output)
        weights = [*TABLE, "hidden.bias", "norm.running_var"]
        self.restore(*matching(weights[1:]), "--into", self.output)
        saves = [self.output / f"global_step_{step}" for step in (4, 5)]
        self.assertEqual(*(sorted(contents(save)) for save in saves))
        self.assert_resumes(5, restored(self.late, self.early, weights))
        self.change("undo", self.output)
        self.assertEqual(contents(self.output), before)

    def test_a_restore_in_place(self):
        self.restore("--match", "hidden.*", "--in-place")
        self.assert_resumes(4, restored(self.late, self.early, ["hidden.weight", "hidden.bias"]))

    def test_a_restore_of_rows(self):
        self.restore("--match", "embed.weight", "--rows", "3:6,9", "--in-place")
        self.assert_resumes(4, restored(self.late, self.early, TABLE, [3, 4, 5, 9]))

    def test_a_roll_back(self):
        self.change("resume-from", self.output / "global_step_2")
        self.assert_resumes(2, self.early)

    def test_the_merged_model_loads(self):
        folder = self.written("save", self.output, "--format", "safetensors", name="merged")
        weights = safetensors.torch.load_file(folder / "model.safetensors")
        Net().load_state_dict(weights, strict=True)
        self.assert_same(exactly(weights), exactly({name: self.late[name] for name in weights}))


class ThreeShards(RankFiles, OracleTest):
    """The third rank gets none of a layer's four rows."""

    mesh_shape = (3,)


class TwoReplicasOfTwoShards(RankFiles, OracleTest):
    mesh_shape = (2, 2)
