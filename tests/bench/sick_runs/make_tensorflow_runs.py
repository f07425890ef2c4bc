#!/usr/bin/env python3
"""Train tiny healthy and sick TensorFlow runs, as make_pytorch_runs.py does for PyTorch."""

from pathlib import Path

import labels
import numpy as np
import tensorflow as tf
from labels import Outcome, require
from plans import Plan
from tensorflow_loops import RATES, ManagerLoop, SaverLoop, initial_weights

HEALTHY = [
    Plan("manager-resume", "recommender", "resume", "adam"),
    Plan("manager-adamw-pruned", "recommender", "", "adamw", decay=0.1, options="pruned"),
    Plan("manager-adagrad", "recommender", "", "adagrad", "warmup", options="from-zero"),
    Plan("manager-warm-restarts", "recommender", "", "rmsprop", "restarts"),
    Plan("saver-resume", "recommender", "resume", "adam", options="from-zero"),
    Plan("saver-adam-long", "recommender", "", "adam", "cosine", options="long uneven"),
    Plan("saver-adagrad", "recommender", "", "adagrad", "constant", options="from-zero uneven"),
    Plan("saver-momentum", "recommender", "", "momentum", "drops"),
    Plan("saver-rmsprop", "recommender", "", "rmsprop", "one-cycle"),
]
SICK = [
    Plan("manager-lost-optimizer", "recommender", "lost-optimizer", "adam"),
    Plan("manager-hot-layer", "recommender", "hot-layer", "adamw"),
    Plan("manager-frozen", "recommender", "frozen", "adam"),
    Plan("manager-nan-rows", "recommender", "nan-rows", "adagrad", "constant"),
    Plan("saver-adam-lost-optimizer", "recommender", "lost-optimizer", "adam"),
    Plan("saver-adam-lost-optimizer-early", "recommender", "lost-optimizer", "adam", options="early"),
    Plan("saver-adagrad-lost-optimizer", "recommender", "lost-optimizer", "adagrad", "constant"),
    Plan("saver-hot-layer", "recommender", "hot-layer", "adagrad", "constant"),
    Plan("saver-growth", "recommender", "growth", "adam"),
    Plan("saver-frozen", "recommender", "frozen", "momentum"),
    Plan("saver-nan-slot", "recommender", "nan-slot", "adam"),
]
EVENTS = {
    "": (None, ""),
    "resume": (None, "The run is resumed with its optimizer's state."),
    "lost-optimizer": ("optimizer_reset", "The run is resumed without its optimizer's state."),
    "hot-layer": ("divergence", "The learning rate of {name} is raised {factor}-fold."),
    "growth": ("divergence", "{name} grows {growth:.0%} with each save."),
    "frozen": ("stalled", "{name} is left out of the trained variables by mistake."),
    "nan-rows": ("nonfinite", "Rows of {name} that are never looked up become NaN."),
    "nan-slot": ("nonfinite", "NaN is in a slot of {name} one save before it is in any weight."),
}


def restart(loop: ManagerLoop | SaverLoop, keep_optimizer: bool, initial: list[np.ndarray]) -> None:
    expected = [loop.read(slot) for slot in loop.slots()] if keep_optimizer else initial
    loop.restart(keep_optimizer)
    found = [loop.read(slot) for slot in loop.slots()]
    require(all(map(np.array_equal, expected, found)), "the optimizer's state is not as planned")


def train(plan: Plan, run: Path) -> Outcome:
    rng, rows, event = (
        np.random.default_rng(plan.rng.randrange(2**31)),
        plan.rng.randint(1000, 5000),
        plan.event,
    )
    values, appeal = initial_weights(plan, rng, rows), rng.normal(size=rows)
    loop = ManagerLoop(plan, values, run) if plan.name.startswith("manager") else SaverLoop(plan, values, run)
    popularity = np.arange(1, rows - 49) ** -1.1
    rate = RATES[plan.optimizer] * plan.rng.uniform(0.6, 1.6)

    tables, kernels = ["user_embedding", "item_embedding"], ["dense0_kernel", "dense1_kernel"]
    name = plan.rng.choice({"growth": kernels, "nan-rows": tables}.get(event, tables + kernels))
    weight, factor, growth = (
        loop.weights[name],
        plan.rng.choice([20, 50, 200, 1000]),
        plan.rng.uniform(0.25, 0.6),
    )
    kind, about = EVENTS[event]
    outcome = Outcome(loop.origin, {step: loop.save_name.format(step) for step in plan.saves}, [])
    outcome.kind, outcome.about = kind, about.format(name=name, factor=factor, growth=growth)
    outcome.gradual = event in ("growth", "frozen")
    outcome.culprits = [loop.weight_name.format(name)] if kind not in (None, "optimizer_reset") else []
    if event == "nan-slot":
        plan.start = plan.save_after

    initial_slots, moves = [loop.read(slot) for slot in loop.slots()], []
    if 0 in plan.saves:
        loop.save(0)
    for step in range(1, plan.steps + 1):
        active = event if step >= plan.start else ""
        if step == plan.start and event in ("resume", "lost-optimizer"):
            restart(loop, event == "resume", initial_slots)
        ids = rng.choice(len(popularity), (128, 2), p=popularity / popularity.sum())
        clicks = (appeal[ids].sum(1) + rng.normal(0, 0.3, 128) > 0).astype(np.int64)
        trained = tuple(other for other in values if other != name or active != "frozen")
        before = loop.read(weight)
        outcome.losses.append(loop.step(ids, clicks, rate * plan.rate(step - 1), trained))
        after = loop.read(weight)
        if active == "hot-layer":
            loop.write(weight, before + factor * (after - before))
        elif active == "growth":
            loop.write(weight, after * (1 + growth) ** (1 / (plan.save_after - plan.save_before)))
        elif active == "nan-rows":
            after[-3:] = np.nan
            loop.write(weight, after)
        elif active == "nan-slot" and step == plan.start:
            slot = loop.optimizer.get_slot(weight, "v")
            moments = loop.read(slot)
            moments[1:3] = np.nan
            loop.write(slot, moments)
        moves.append(np.linalg.norm(loop.read(weight) - before))
        if step in plan.saves:
            loop.save(step)

    earlier, later = moves[: plan.start - 1], moves[plan.start - 1 :]
    if event == "hot-layer":
        require(max(later[:3]) > 5 * np.mean(earlier[-3:]), "the updates did not grow")
    elif event == "frozen":
        require(earlier[-1] and not any(later), "the weight did not stop")
    elif kind == "nonfinite":
        require(np.isnan(later[-1]) and np.isfinite(earlier).all(), "NaN did not reach the weight")
    elif event == "growth":
        saved = [
            tf.train.load_variable(str(run / outcome.names[s]), outcome.culprits[0])
            for s in plan.saves[-4::3]
        ]
        require(np.linalg.norm(saved[1]) > 1.5 * np.linalg.norm(saved[0]), "the norm did not grow")
    return outcome


if __name__ == "__main__":
    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    labels.main(__doc__, HEALTHY + SICK, train)
