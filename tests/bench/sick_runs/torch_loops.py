"""Training loops that save with torch.save."""

from pathlib import Path
from typing import Any

import torch
import torch_models
from labels import Outcome
from plans import Plan
from torch import nn, optim
from torch.nn.functional import softplus
from torch_events import FORWARD, UPDATE, UPDATED, Injector

ORIGIN = f"pytorch {torch.__version__}, torch.save"
OPTIMIZERS = {
    "adam": (optim.Adam, 2e-3, {}),
    "adamw": (optim.AdamW, 2e-3, {}),
    "sgd": (optim.SGD, 0.1, {}),
    "momentum": (optim.SGD, 0.015, {"momentum": 0.9}),
    "adagrad": (optim.Adagrad, 0.03, {}),
    "rmsprop": (optim.RMSprop, 1e-3, {}),
    "adafactor": (optim.Adafactor, 0.015, {}),
}


def make_optimizer(plan: Plan, model: torch_models.Task) -> Any:
    kind, rate, extra = OPTIMIZERS[plan.optimizer]
    rate *= plan.rng.uniform(0.6, 1.6) * (10 if plan.has("high-rate") else 1)
    rate *= 3 if plan.model in ("lora", "lstm") else 0.6 if plan.has("bfloat16") else 1
    weights = [p for p in model.parameters() if p.requires_grad]
    groups: list[dict[str, Any]] = [{"params": weights}]
    if plan.has("layer-rates"):
        groups = [{"params": [p], "lr": rate * 0.01 ** (1 - i / len(weights))} for i, p in enumerate(weights)]
    elif plan.decay and plan.rng.random() < 0.5:
        groups = [
            {"params": [p for p in weights if p.dim() > 1]},
            {"params": [p for p in weights if p.dim() < 2], "weight_decay": 0},
        ]
    return kind(groups, lr=rate, weight_decay=plan.decay, **extra)


def train(plan: Plan, run: Path) -> Outcome:
    model = torch_models.build(plan)
    optimizer = make_optimizer(plan, model)
    rates = [group["lr"] for group in optimizer.param_groups]
    pattern = plan.rng.choice(["step_{step}.pt", "ckpt_{step:06d}.pth", "model-{step}.pt"])
    if plan.has("no-step"):
        pattern = "epoch_{epoch}.pt"
    outcome = Outcome(ORIGIN, {s: pattern.format(step=s, epoch=i + 1) for i, s in enumerate(plan.saves)}, [])
    injector = Injector(plan, model, outcome)
    injector.optimizer = optimizer
    average = {name: p.detach().clone() for name, p in model.named_parameters() if plan.has("ema")}
    dtype = (
        torch.float16 if plan.has("save-float16") else torch.bfloat16 if plan.has("save-bfloat16") else None
    )
    model_key = plan.rng.choice(["model", "model_state_dict", "state_dict"])
    with_loss = plan.rng.random() < 0.4

    def save(step: int) -> None:
        weights = {
            k: v.to(dtype) if dtype and v.is_floating_point() else v for k, v in model.state_dict().items()
        }
        contents: dict[str, Any] = {model_key: weights}
        if not plan.has("no-optimizer"):
            contents["optimizer"] = optimizer.state_dict()
        if not plan.has("no-step"):
            contents["step"] = step
        if average:
            contents["ema"] = average
        if with_loss and step:
            contents["loss"] = outcome.losses[-1]
        torch.save(weights if plan.has("bare") else contents, run / outcome.names[step])

    if 0 in plan.saves:
        save(0)
    for step in range(1, plan.steps + 1):
        for group, rate in zip(optimizer.param_groups, rates, strict=True):
            group["lr"] = rate * plan.rate(step - 1)
        injector.reach(step, FORWARD)
        # A gradient of zero lets momentum and weight decay go on; a missing one does not.
        model.zero_grad(set_to_none=not plan.has("zero-gradients"))
        loss = model.loss()
        loss.backward()
        outcome.losses.append(loss.item())
        injector.reach(step, UPDATE)
        optimizer.step()
        injector.reach(step, UPDATED)
        for name, mean in average.items():
            mean.lerp_(model.get_parameter(name).detach(), 0.02)
        if step in plan.saves:
            save(step)
    injector.finish()
    prefixes = [""] if plan.has("bare") else [f"{model_key}.", "ema."][: 1 + bool(average)]
    outcome.culprits = [prefix + name for prefix in prefixes for name in outcome.culprits]
    outcome.culprits += [f"optimizer.{slot}" for slot in injector.hit_slots]
    return outcome


def train_gan(plan: Plan, run: Path) -> Outcome:
    """A GAN's losses need not fall, so the distance between the real and the generated moments stands in."""
    width = plan.rng.choice([32, 48, 64])
    generator, critic = (
        nn.Sequential(
            nn.Linear(8, width),
            nn.LeakyReLU(0.2),
            nn.Linear(width, width),
            nn.LeakyReLU(0.2),
            nn.Linear(width, n),
        )
        for n in (8, 1)
    )
    optimizers = [optim.Adam(net.parameters(), 5e-4, betas=(0.5, 0.999)) for net in (generator, critic)]
    mixing, centre = torch.randn(8, 8) / 4, torch.randn(8)
    outcome = Outcome(ORIGIN, {s: f"gan_{s}.pt" for s in plan.saves}, [], "Two networks chase each other.")
    for step in range(1, plan.steps + 1):
        real, fake = torch.randn(64, 8) @ mixing + centre, generator(torch.randn(64, 8))
        critic.zero_grad()
        (softplus(-critic(real)) + softplus(critic(fake.detach()))).mean().backward()
        optimizers[1].step()
        generator.zero_grad()
        softplus(-critic(fake)).mean().backward()
        optimizers[0].step()
        outcome.losses.append(((real - fake).mean(0).norm() + (real.std(0) - fake.std(0)).norm()).item())
        if step in plan.saves:
            parts = {"G": generator, "D": critic, "optimizer_G": optimizers[0], "optimizer_D": optimizers[1]}
            torch.save(
                {k: v.state_dict() for k, v in parts.items()} | {"step": step}, run / outcome.names[step]
            )
    return outcome
