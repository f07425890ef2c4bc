"""Runs the plans, and labels each run with the fault that was injected."""

import argparse
import json
import math
import shutil
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from statistics import fmean

from plans import Plan


class Dropped(Exception):
    """The run did not do what its plan says, so its label would be wrong."""


@dataclass
class Outcome:
    origin: str
    names: dict[int, str]  # of the saves, by step
    losses: list[float]
    about: str = ""
    kind: str | None = None
    culprits: list[str] = field(default_factory=list)
    gradual: bool = False  # the save after the fault's start is acceptable as the last good one too


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise Dropped(otherwise)


def require_learning(plan: Plan, outcome: Outcome) -> None:
    sound = outcome.losses[: plan.start - 1] if outcome.kind and not plan.has("early") else outcome.losses
    require(all(map(math.isfinite, sound)), "the loss is not finite")
    first, last = fmean(sound[:5]), fmean(sound[-15:])
    require(last < 0.93 * first, f"the loss went from {first:.3g} to {last:.3g}")
    peak = max(fmean(sound[i : i + 15]) for i in range(len(sound) // 3, len(sound) - 14))
    require(plan.event == "blip" or peak < 1.1 * first, f"the loss blew up to {peak:.3g}")
    if outcome.kind != "nonfinite":
        require(all(map(math.isfinite, outcome.losses)), "the loss became NaN, which is another fault")


def label(plan: Plan, outcome: Outcome) -> dict[str, object]:
    about = outcome.about or "Nothing goes wrong."
    if plan.event:
        about += f" It begins at step {plan.start}."
    good = [plan.save_before, plan.save_after][: 1 + outcome.gradual] if outcome.kind else plan.saves[-1:]
    setup = [plan.model, plan.optimizer, plan.schedule, f"weight decay {plan.decay}", *plan.options.split()]
    ends = [0, *filter(None, plan.saves)]
    return {
        "about": f"{about} ({', '.join(setup)})",
        "origin": outcome.origin,
        "open": "run",
        "ok": outcome.kind is None,
        "kind": outcome.kind,
        "last_good": [outcome.names[step] for step in good],
        "culprits": sorted(outcome.culprits),
        "mean_loss": {b: f"{fmean(outcome.losses[a:b]):.4g}" for a, b in pairwise(ends)},
    }


def main(description: str | None, plans: list[Plan], train: Callable[[Plan, Path], Outcome]) -> None:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("out", type=Path, help="gets a folder for each run")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", nargs="+", metavar="NAME", choices=[plan.name for plan in plans])
    options = parser.parse_args()
    chosen = [plan for plan in plans if not options.only or plan.name in options.only]
    for plan in chosen:
        if (options.out / plan.name).exists():
            parser.error(f"{options.out / plan.name} exists already")
    counts: Counter[str] = Counter()
    for plan in chosen:
        plan.draw(options.seed)
        folder, began = options.out / plan.name, time.monotonic()
        (folder / "run").mkdir(parents=True)
        try:
            outcome = train(plan, folder / "run")
            require_learning(plan, outcome)
        except Dropped as reason:
            shutil.rmtree(folder)
            counts["dropped"] += 1
            print(f"dropped {plan.name}: {reason}", flush=True)
            continue
        (folder / "diagnosis.json").write_text(json.dumps(label(plan, outcome), indent=1) + "\n")
        counts[outcome.kind or "healthy"] += 1
        print(f"wrote {plan.name} in {time.monotonic() - began:.1f} s", flush=True)
    print(dict(counts))
