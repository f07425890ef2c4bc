"""Faults to inject into PyTorch training, and harmless events that look like them.

Each is a generator, advanced by `Injector` at the three points of every step. It checks its own effect.
"""

import copy
import math
from collections.abc import Callable, Iterator
from statistics import fmean
from typing import Any

import torch
from labels import Outcome, require
from plans import Plan
from torch import Tensor

FORWARD, UPDATE, UPDATED = range(3)
Waits = Iterator[tuple[int, int]]  # the step and the point at which an event goes on


class Injector:
    def __init__(self, plan: Plan, model: Any, outcome: Outcome) -> None:
        self.plan, self.model, self.outcome = plan, model, outcome
        self.optimizer: Any = None
        self.hit_slots: list[str] = []
        self.event = EVENTS[plan.event](self) if plan.event in EVENTS else iter(())
        self.waits_for = next(self.event, None)

    def reach(self, step: int, point: int) -> None:
        while self.waits_for == (step, point):
            with torch.no_grad():
                self.waits_for = next(self.event, None)

    def finish(self) -> None:
        if self.waits_for:
            raise RuntimeError(f"{self.plan.name} never reached {self.waits_for}")

    def weights(self, *modules: str) -> dict[str, Tensor]:
        starts = tuple(f"{module}." for module in modules) or ("",)
        named = self.model.named_parameters()
        return {name: p for name, p in named if p.requires_grad and f"{name}.".startswith(starts)}

    def one_layer(self) -> str:
        return str(self.plan.rng.choice(self.model.layers))

    def declare(self, kind: str | None, about: str, culprits: Any = (), gradual: bool = False) -> None:
        self.outcome.kind, self.outcome.about = kind, about
        self.outcome.culprits, self.outcome.gradual = list(culprits), gradual


def flat(weights: dict[str, Tensor]) -> Tensor:
    return torch.cat([p.detach().flatten().float() for p in weights.values()])


def has_gradient(p: Tensor) -> bool:
    return p.grad is not None and bool(p.grad.to_dense().any())


def raised_rate(run: Injector) -> Waits:
    plan, whole = run.plan, run.plan.event == "hot-all"
    factor = plan.rng.choice([20, 50, 100] if whole else [20, 50, 100, 300, 1000])
    layers = [] if whole else plan.rng.sample(run.model.layers, 1 + (len(run.model.layers) > 3))
    hit = run.weights(*layers)
    about = f"The learning rate of {' and '.join(layers) or 'all weights'} is raised {factor}-fold."
    run.declare("divergence", about, () if whole else hit)
    moves = []
    for step in range(plan.start - 3, plan.steps + 1):
        yield step, UPDATE
        before, old = flat(hit), [p.clone() for p in hit.values()]
        if whole and step >= plan.start:
            for group in run.optimizer.param_groups:
                group["lr"] *= factor
        yield step, UPDATED
        if not whole and step >= plan.start:
            # Stretching the update equals a higher rate, and leaves no hint in the saved parameter groups.
            for p, was in zip(hit.values(), old, strict=True):
                p.add_(p - was, alpha=factor - 1)
        moves.append(float((flat(hit) - before).norm()))
    require(max(moves[3:6]) > 5 * fmean(moves[:3]), "the updates did not grow")


def poisoned_batch(run: Injector) -> Waits:
    start, scale = run.plan.start, run.plan.rng.choice([8, 10, 12])
    run.declare("divergence", f"The inputs of one batch are {scale} times too large.")
    yield start, FORWARD
    run.model.input_scale = scale
    yield start, UPDATED
    run.model.input_scale = 1
    yield start + 12, UPDATED
    losses = run.outcome.losses
    require(math.isfinite(losses[-1]), "the loss became NaN, which is another fault")
    require(fmean(losses[start : start + 10]) > 2 * fmean(losses[start - 11 : start - 1]), "it did no harm")


def overwritten(run: Injector) -> Waits:
    layer = run.one_layer()
    hit = {name: p for name, p in run.weights(layer).items() if p.dim() > 1}
    factor = run.plan.rng.choice([4, 10, 30])
    what = f"scaled {factor}-fold" if run.plan.event == "scaled" else "initialised anew"
    run.declare("divergence", f"The matrices of {layer} are {what}.", hit)
    yield run.plan.start, UPDATED
    before = flat(hit)
    for p in hit.values():
        if run.plan.event == "scaled":
            p.mul_(factor)
        else:
            torch.nn.init.kaiming_uniform_(p, a=5**0.5)
    require((flat(hit) - before).norm() > 0.9 * before.norm(), "the weights hardly changed")


def growth(run: Injector) -> Waits:
    plan, name = run.plan, run.model.normalised
    p, per_save = run.weights(name)[name], plan.rng.uniform(1.25, 1.6)
    run.declare("divergence", f"{name} grows {per_save - 1:.0%} with each save.", [name], gradual=True)
    yield plan.start, FORWARD
    before = p.norm()
    for step in range(plan.start, plan.steps + 1):
        yield step, UPDATED
        p.mul_(per_save ** (1 / (plan.save_after - plan.save_before)))
    require(p.norm() > 1.5 * before, "the norm did not grow")


def frozen(run: Injector) -> Waits:
    plan, layer = run.plan, run.one_layer()
    modules = [layer]
    if plan.has("embedding"):
        modules = ["wte"]
    elif plan.event == "detached" and layer.startswith("blocks"):
        modules = [f"{layer}.mlp", f"{layer}.ln2"]
    hit = run.weights(*modules)
    run.declare("stalled", f"{modules[0]} is {plan.event} by mistake.", hit, gradual=True)
    yield plan.start - 1, UPDATE
    require(any(map(has_gradient, hit.values())), "the layer had no gradient before the fault")
    yield plan.start, FORWARD
    before = flat(hit)
    if plan.event == "detached":
        run.model.get_submodule(modules[0]).register_forward_hook(lambda _, __, output: output.detach())
    elif plan.event == "frozen":
        for p in hit.values():
            p.requires_grad_(False)
    else:
        # As when an optimizer is rebuilt from an incomplete list: the positions of later weights shift.
        gone = set(hit.values())
        for group in run.optimizer.param_groups:
            group["params"] = [p for p in group["params"] if p not in gone]
        for p in gone:
            del run.optimizer.state[p]
    yield plan.steps, UPDATE
    if plan.event == "dropped":
        require(flat(hit).equal(before), "the layer still moves")
    else:
        require(not any(map(has_gradient, hit.values())), "the layer still has a gradient")
    require(any(has_gradient(p) for name, p in run.weights().items() if name not in hit), "all has stopped")


def routing(run: Injector) -> Waits:
    """Kills experts if the plan says so, and checks that no other expert dies by itself."""
    plan = run.plan
    mixtures = {name: module for name, module in run.model.named_modules() if hasattr(module, "preference")}
    dead: dict[str, list[int]] = {}
    run.declare(None, "Some experts get far more tokens than others.")
    if plan.event == "dead-experts":
        names = plan.rng.sample(list(mixtures), plan.rng.randint(1, 2))
        dead = {name: plan.rng.sample(range(4), plan.rng.randint(1, 2)) for name in names}
        culprits = [weight for name in dead for weight in expert_weights(run, name, dead[name])]
        run.declare("stalled", f"These experts get no more tokens: {dead}.", culprits, gradual=True)
    for step in filter(None, plan.saves):
        if step == plan.save_after:
            yield plan.start, FORWARD
            for name, experts in dead.items():
                mixtures[name].preference[experts] = -1e4
        yield step, UPDATED
        for name, mixture in mixtures.items():
            idle = (mixture.tokens == 0).nonzero().flatten().tolist()
            expected = sorted(dead.get(name, [])) if step > plan.save_after else []
            require(idle == expected, f"experts {idle} of {name} are idle at step {step}")
            mixture.tokens.zero_()


def expert_weights(run: Injector, mixture: str, experts: list[int]) -> list[str]:
    if run.plan.model == "mixtral":
        # Transformers stacks the experts in memory, and saves each by itself.
        saved = mixture.replace(".mlp.gate", ".block_sparse_moe")
        return [f"{saved}.gate.weight", *(f"{saved}.experts.{e}.w{w}.weight" for e in experts for w in "123")]
    if run.plan.model == "moe-stacked":
        return list(run.weights(mixture))
    return list(run.weights(f"{mixture}.router", *(f"{mixture}.experts.{e}" for e in experts)))


def restart(run: Injector) -> Waits:
    lost = run.plan.event == "lost-optimizer"
    about = f"The run is resumed {'without' if lost else 'with'} its optimizer's state."
    run.declare("optimizer_reset" if lost else None, about)
    if run.plan.has("trainer"):
        return  # The Trainer is really stopped and resumed.
    yield 1, FORWARD
    empty = copy.deepcopy(run.optimizer.state_dict()["state"])
    yield run.plan.start, FORWARD
    state = copy.deepcopy(run.optimizer.state_dict())
    run.optimizer.load_state_dict(state | {"state": empty} if lost else state)
    yield run.plan.start, UPDATED
    counts = {int(slots["step"]) for slots in run.optimizer.state.values() if "step" in slots}
    require(counts == {1 if lost else run.plan.start}, f"the step counts are {counts}")


def nan_slot(run: Injector) -> Waits:
    name, p = next(item for item in run.weights(run.one_layer()).items() if item[1].dim() > 1)
    run.plan.start = run.plan.save_after
    run.declare("nonfinite", f"NaN is in a slot of {name} one save before it is in any weight.", [name])
    yield run.plan.start, UPDATED
    run.optimizer.state[p]["exp_avg_sq"][1:3] = torch.nan
    order = [id(q) for group in run.optimizer.param_groups for q in group["params"]]
    run.hit_slots = [f"state.{order.index(id(p))}.exp_avg_sq"]
    require(flat(run.weights()).isfinite().all(), "a weight is not finite yet")
    yield run.plan.start + 1, UPDATED
    require(p.isnan().any(), "NaN did not reach the weight")


def nan_rows(run: Injector) -> Waits:
    name, p = next(item for item in run.weights(run.one_layer()).items() if item[1].dim() > 1)
    yield run.plan.start, UPDATED
    p[-run.plan.rng.randint(1, 5) :] = torch.nan
    yield run.plan.save_after, UPDATED
    spread = sum(bool(q.isnan().any()) for q in run.weights().values()) > 1
    about = f"Some rows of {name} become NaN{', which spreads before the next save' * spread}."
    run.declare("nonfinite", about, [] if spread else [name])


def half_overflow(run: Injector) -> Waits:
    name = run.model.normalised
    p = run.weights(name)[name]
    run.declare("nonfinite", f"{name} becomes too large for the float16 it is saved in.", [name])
    yield run.plan.start, UPDATED
    p.mul_(1e5 / p.abs().max())
    yield run.plan.save_after, UPDATED
    require(p.half().isinf().any() and flat(run.weights()).isfinite().all(), "it did not overflow alone")


def overflow(run: Injector) -> Waits:
    run.declare("nonfinite", "The inputs of one batch are so large that the gradients overflow.")
    yield run.plan.start, FORWARD
    run.model.input_scale = 1e25
    yield run.plan.start, UPDATED
    run.model.input_scale = 1
    require(not flat(run.weights()).isfinite().all(), "nothing overflowed")


def blip(run: Injector) -> Waits:
    start, losses = run.plan.start, run.outcome.losses
    run.declare(None, "Two batches have the wrong targets, and the loss recovers.")
    yield start, FORWARD
    run.model.shuffle_targets = True
    yield start + 1, UPDATED
    run.model.shuffle_targets = False
    yield run.plan.steps, UPDATED
    before = fmean(losses[start - 16 : start - 1])
    require(losses[start - 1] > 1.2 * before, "the loss showed no blip")
    require(fmean(losses[-15:]) < 1.05 * before, "the loss did not recover")


def unfreezing(run: Injector) -> Waits:
    plan, layers = run.plan, run.model.layers[::-1]
    run.declare(None, "The backbone starts frozen, and is unfrozen on purpose.")
    yield 1, FORWARD
    for layer in layers:
        run.model.get_submodule(layer).requires_grad_(False)
    gap = (plan.steps - plan.start) // len(layers) if plan.has("gradually") else 0
    for i, layer in enumerate(layers):
        yield plan.start + i * gap, FORWARD
        run.model.get_submodule(layer).requires_grad_(True)
    yield plan.steps, UPDATE
    require(any(map(has_gradient, run.weights(layers[-1]).values())), "the backbone did not start")


EVENTS: dict[str, Callable[[Injector], Waits]] = {
    "hot-all": raised_rate,
    "hot-layers": raised_rate,
    "poisoned": poisoned_batch,
    "scaled": overwritten,
    "reinitialised": overwritten,
    "growth": growth,
    "frozen": frozen,
    "detached": frozen,
    "dropped": frozen,
    "uneven-routing": routing,
    "dead-experts": routing,
    "resume": restart,
    "lost-optimizer": restart,
    "nan-slot": nan_slot,
    "nan-rows": nan_rows,
    "half-overflow": half_overflow,
    "overflow": overflow,
    "blip": blip,
    "unfreezing": unfreezing,
}
