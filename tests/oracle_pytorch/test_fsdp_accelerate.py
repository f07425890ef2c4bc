"""accelerate's own FSDP functions save on CPU ranks in a Trainer's layout, and load what is written.

The Trainer itself uses FSDP only on a GPU, so the files that it adds are written here.
"""

import shutil
import tempfile
from pathlib import Path

import accelerate
import torch
import torch.distributed as dist
import transformers
from accelerate.utils import load_fsdp_model, load_fsdp_optimizer, save_fsdp_model, save_fsdp_optimizer
from program import backdate, contents
from sharded import is_finite, launch, matching, restored, whole_state
from support import OracleTest, exactly
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import init_device_mesh
from transformers.trainer_utils import get_last_checkpoint

RANKS = 3
TABLE = ["model.embed_tokens.weight", "lm_head.weight"]
QUERY, NORM = "model.layers.1.self_attn.q_proj.weight", "model.norm.weight"


class CpuAccelerator(accelerate.Accelerator):
    # accelerate reports FSDP2 only on a GPU, and its loader of a full state dict asks.
    is_fsdp2 = True


class Job:
    def __init__(self, state_dict_type, seed):
        # An earlier test may have left its Accelerator's state in the parent process.
        accelerate.state.AcceleratorState._reset_state(reset_partial_state=True)
        plugin = accelerate.FullyShardedDataParallelPlugin(fsdp_version=2, state_dict_type=state_dict_type)
        self.fsdp = (plugin, CpuAccelerator(cpu=True))
        torch.manual_seed(seed)
        sizes = {"vocab_size": 16, "hidden_size": 8, "intermediate_size": 10, "num_hidden_layers": 2}
        config = transformers.LlamaConfig(**sizes, num_attention_heads=2, tie_word_embeddings=True)
        self.model = transformers.LlamaForCausalLM(config)
        mesh = init_device_mesh("cpu", (dist.get_world_size(),))
        for module in (*self.model.model.layers, self.model):
            fully_shard(module, mesh=mesh)
        self.optimizer = torch.optim.AdamW(self.model.parameters(), lr=0.05)

    def take_two_steps(self):
        ids = torch.arange(8)[None] + dist.get_rank()
        for _ in range(2):
            self.model(ids, labels=ids).loss.backward()
            self.optimizer.step()
            self.optimizer.zero_grad()

    def state(self):
        return whole_state(self.model, self.optimizer)


def train(run, state_dict_type):
    """Saves at steps 2 and 4, and gives the whole tensors of each save."""
    job, states = Job(state_dict_type, seed=0), {}
    for step in (2, 4):
        job.take_two_steps()
        save = run / f"checkpoint-{step}"
        save_fsdp_model(*job.fsdp, job.model, save)
        save_fsdp_optimizer(*job.fsdp, job.optimizer, job.model, save)
        torch.save({"cpu": torch.get_rng_state()}, save / f"rng_state_{dist.get_rank()}.pth")
        if dist.get_rank() == 0:
            torch.save({"last_epoch": step}, save / "scheduler.pt")
            transformers.TrainerState(global_step=step, max_steps=10).save_to_json(
                save / "trainer_state.json"
            )
        states[step] = job.state()
    return states


def resume(run, state_dict_type):
    """Gives the Trainer's step, the tensors as loaded, and whether they are finite two steps later."""
    job, save = Job(state_dict_type, seed=99), get_last_checkpoint(run)
    load_fsdp_model(*job.fsdp, job.model, save)
    load_fsdp_optimizer(*job.fsdp, job.optimizer, job.model, save)
    loaded = job.state()
    job.take_two_steps()
    step = transformers.TrainerState.load_from_json(f"{save}/trainer_state.json").global_step
    return step, loaded, is_finite(job.state().values())


class Restores:
    @classmethod
    def setUpClass(cls):
        cls.original = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        states = launch(RANKS, train, cls.original, cls.state_dict_type)[0]
        cls.early, cls.late = states[2], states[4]
        backdate(cls.original)

    def setUp(self):
        super().setUp()
        self.output = shutil.copytree(self.original, self.scratch / "output")

    def restore(self, weights, *options):
        names = [self.prefix + name for name in weights]
        self.change(
            "restore", self.output, "--from", self.output / "checkpoint-2", *matching(names), *options
        )

    def assert_resumes(self, step, expected, ranks=RANKS):
        for found, loaded, stays_finite in launch(ranks, resume, self.output, self.state_dict_type):
            self.assert_same(exactly(loaded), exactly(expected))
            self.assertEqual((found, stays_finite), (step, True))

    def test_two_ranks_resume_from_a_restore_into_the_run(self):
        before = contents(self.output)
        self.restore([QUERY, NORM], "--into", self.output)
        self.assertLessEqual(before.items(), contents(self.output).items())
        self.assertEqual(Path(get_last_checkpoint(self.output)).name, "checkpoint-5")
        self.assert_resumes(5, restored(self.late, self.early, [QUERY, NORM]), ranks=2)

    def test_a_restore_of_rows_in_place(self):
        self.restore([QUERY], "--rows", "2:4,7", "--in-place")
        self.assert_resumes(4, restored(self.late, self.early, [QUERY], [2, 3, 7]))

    def test_the_table_is_restored_with_the_head_that_is_tied_to_it(self):
        self.restore(TABLE[:1], "--in-place")
        self.assert_resumes(4, restored(self.late, self.early, TABLE))


class ShardedStateDict(Restores, OracleTest):
    state_dict_type, prefix = "SHARDED_STATE_DICT", "model."


class FullStateDict(Restores, OracleTest):
    state_dict_type, prefix = "FULL_STATE_DICT", ""
