"""Small DeepSpeed jobs. Values come from DeepSpeed's own accessors, under the names that ckptscope uses."""

import shutil
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import torch
import torch.distributed as dist
from cpu_deepspeed import deepspeed
from deepspeed.pipe import LayerSpec, PipelineModule, TiedLayerSpec
from deepspeed.utils import safe_get_full_fp32_param, safe_get_full_optimizer_state
from program import backdate
from sharded import is_finite, launch, restored, slot_name
from support import OracleTest, exactly
from torch import nn

WORDS, WIDTH, HIDDEN = 23, 7, 11
# On three ranks, stage 3 cuts the table inside row 7, and stage 2 inside row 11.
NAN_ROWS = [7, 11]
SCRATCH = tempfile.TemporaryDirectory(prefix="oracle")


def loss_of(logits, labels):
    return nn.functional.cross_entropy(logits.float(), labels)


class Net(nn.Module):
    """It has tied weights, a frozen one, buffers, and a parameter of fewer elements than there are ranks."""

    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(WORDS, WIDTH)
        self.up = nn.Linear(WIDTH, HIDDEN)
        self.norm = nn.BatchNorm1d(HIDDEN)
        self.down = nn.Linear(HIDDEN, WIDTH)
        self.down.weight.requires_grad_(False)
        self.gains = nn.Parameter(torch.tensor([0.5, 1.5]))
        self.head = nn.Linear(WIDTH, WORDS, bias=False)
        self.head.weight = self.embed.weight

    def forward(self, ids, labels):
        hidden = self.down(self.norm(self.up(self.embed(ids))).tanh())
        return loss_of(self.head(hidden) * self.gains.prod(), labels)


def new_pipeline():
    """Two stages, which share the table."""
    table = ("embed", nn.Embedding, WORDS, WIDTH)
    layers = [
        TiedLayerSpec(*table),
        LayerSpec(nn.Linear, WIDTH, HIDDEN),
        LayerSpec(nn.Tanh),
        LayerSpec(nn.Linear, HIDDEN, WIDTH),
        LayerSpec(nn.LayerNorm, WIDTH),
        TiedLayerSpec(*table, forward_fn=lambda embed, hidden: hidden @ embed.weight.T),
    ]
    return PipelineModule(layers, num_stages=2, loss_fn=loss_of, partition_method="uniform")


@dataclass(frozen=True)
class Job:
    stage: int
    ranks: int = 3
    precision: str = "bf16"
    pipeline: bool = False
    seed: int = 0
    nan_at: int | None = None


@dataclass
class State:
    values: dict[str, torch.Tensor]  # masters, moments, frozen weights and rank 0's buffers
    working_copies: dict[str, torch.Tensor]

    def restored(self, source, weights, rows=None, slots="with"):
        return State(
            restored(self.values, source.values, weights, rows, slots),
            restored(self.working_copies, source.working_copies, weights, rows),
        )


def new_engine(job):
    deepspeed.init_distributed("gloo")
    torch.manual_seed(job.seed)
    model = new_pipeline() if job.pipeline else Net()
    groups = {}
    for name, weight in model.named_parameters():
        if weight.requires_grad:
            groups.setdefault(name if name == "gains" else weight.ndim, []).append(weight)
    optimizer = torch.optim.AdamW([{"params": group} for group in groups.values()], lr=0.01)
    config = {
        "train_micro_batch_size_per_gpu": 8,
        "bf16": {"enabled": job.precision == "bf16"},
        "fp16": {"enabled": job.precision == "fp16", "initial_scale_power": 6},
        "zero_optimization": {
            "stage": job.stage,
            "overlap_comm": False,
            "reduce_bucket_size": 2000,
            "allgather_bucket_size": 2000,
            "stage3_param_persistence_threshold": 20,
        },
    }
    return deepspeed.initialize(model=model, optimizer=optimizer, config=config)[0]


def take_step(engine):
    """Gives the loss. The batch depends only on the step and the data-parallel rank."""
    seed = 100 * engine.global_steps + dist.get_rank(engine.data_parallel_group)
    ids = torch.randint(WORDS, (8,), generator=torch.Generator().manual_seed(seed))
    batch = (ids, (ids + 1) % WORDS)
    if isinstance(engine.module, PipelineModule):
        return engine.train_batch(iter([batch])).item()
    loss = engine(*batch)
    engine.backward(loss)
    engine.step()
    return loss.item()


def state_of(engine):
    """What this rank holds. In a pipeline, that is one stage."""
    stage, model = engine.zero_optimization_stage(), engine.module
    if stage < 3:
        # DeepSpeed finds the moments through links that it does not renew after loading.
        engine.optimizer._hp_optimizer_states_linked = False
        engine.optimizer._lazy_init_hp_params_optimizer_state()
    state = State({}, {})
    for name, weight in model.named_parameters():
        with deepspeed.zero.GatheredParameters([weight], enabled=stage == 3):
            state.values[name] = state.working_copies[name] = weight.detach().clone()
        if weight.requires_grad:
            state.values[name] = safe_get_full_fp32_param(weight).clone()
            for slot in ("exp_avg", "exp_avg_sq"):
                state.values[slot_name(name, slot)] = safe_get_full_optimizer_state(weight, slot).clone()
    if isinstance(model, Net):
        for tensors in (state.values, state.working_copies):
            tensors["head.weight"] = tensors["embed.weight"]
    if dist.get_rank() == 0:
        state.values |= {name: buffer.clone() for name, buffer in model.named_buffers()}
    return state


def spoil_gradients(model):
    rows = torch.tensor(NAN_ROWS)
    model.embed.weight.register_hook(lambda gradient: gradient.index_fill(0, rows, torch.nan))
    model.up.bias.register_hook(lambda gradient: gradient * torch.nan)


def train(job, run):
    """Saves at steps 2, 4 and 6. Gives the state at each save, and the loss of each step."""
    engine, states, losses = new_engine(job), {}, {}
    for step in range(1, 7):
        if step == job.nan_at:
            spoil_gradients(engine.module)
        losses[step] = take_step(engine)
        if step % 2 == 0:
            # ds_to_universal refuses a save without this key.
            engine.save_checkpoint(run, client_state={"universal_checkpoint_info": {}})
            states[step] = state_of(engine)
    return states, losses


@dataclass
class Resumed:
    tag: str
    step: int
    loaded: State
    losses: list[float]
    stays_finite: bool


def resume(job, run, saves_again=False):
    """Loads the save that DeepSpeed finds in the run, and takes two steps: a wrong master shows only then."""
    engine = new_engine(Job(job.stage, job.ranks, job.precision, job.pipeline, seed=99))
    path, _ = engine.load_checkpoint(run)
    assert path, "DeepSpeed finds no save, and would train from scratch"
    step, loaded = engine.global_steps, state_of(engine)
    losses = [take_step(engine) for _ in range(2)]
    if saves_again:
        engine.save_checkpoint(run)
    finite = is_finite([torch.tensor(losses), *state_of(engine).values.values(), *engine.module.buffers()])
    return Resumed(Path(path).parent.name, step, loaded, losses, finite)


def joined(states):
    return State(
        {name: tensor for state in states for name, tensor in state.values.items()},
        {name: tensor for state in states for name, tensor in state.working_copies.items()},
    )


@dataclass
class Run:
    job: Job
    path: Path
    states: dict[int, State]
    losses: dict[int, float]  # of rank 0

    def save(self, step):
        return self.path / f"global_step{step}"

    def tags(self):
        return sorted(path.name for path in self.path.glob("global_step*"))


@cache
def trained(job):
    """Each job is run once. Tests change only copies of its run."""
    path = Path(tempfile.mkdtemp(dir=SCRATCH.name))
    ranks = launch(job.ranks, train, job, path)
    backdate(path)
    states = {step: joined([states[step] for states, _ in ranks]) for step in (2, 4, 6)}
    return Run(job, path, states, ranks[0][1])


class DeepSpeedTest(OracleTest):
    def run_of(self, job):
        original = trained(job)
        path = shutil.copytree(original.path, self.folder() / "run")
        return Run(job, path, original.states, original.losses)

    def assert_sound(self, run):
        """Only stage 3 stores every rank's batch statistics, and they differ."""
        said = [finding["message"] for finding in self.ask("verify", run.path)["findings"]]
        expected = "the replicas of norm.running_mean and norm.running_var disagree"
        self.assertEqual([each for each in said if run.job.stage < 3 or expected not in each], [])

    def assert_resumes(self, run, step, expected):
        """Every rank loads exactly this state from this step's save, and trains on. Gives the losses."""
        ranks = launch(run.job.ranks, resume, run.job, run.path)
        self.assertEqual(sorted(joined([rank.loaded for rank in ranks]).values), sorted(expected.values))
        for rank in ranks:
            self.assertEqual((rank.tag, rank.step), (run.save(step).name, step))
            for kind, loaded in vars(rank.loaded).items():
                wanted = {name: vars(expected)[kind][name] for name in loaded}
                self.assert_same(exactly({kind: loaded}), exactly({kind: wanted}))
            self.assertTrue(rank.stays_finite, f"NaN after the losses {rank.losses}")
        return ranks[0].losses
