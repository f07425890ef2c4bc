"""What a run does, apart from its framework: its length, saves and schedule, and when its fault begins."""

import math
import random
from dataclasses import dataclass

SCHEDULES = ("constant", "warmup", "cosine", "linear", "drops")


@dataclass
class Plan:
    """A field left empty is drawn from the seed."""

    name: str
    model: str
    event: str = ""  # a fault, or something harmless that looks like one
    optimizer: str = ""
    schedule: str = ""
    decay: float | None = None
    options: str = ""  # words such as "ema" and "uneven"

    def has(self, option: str) -> bool:
        return option in self.options.split()

    def draw(self, seed: int) -> None:
        self.rng = rng = random.Random(f"{seed} {self.name}")
        self.optimizer = self.optimizer or rng.choice(["adam", "adamw", "adamw", "rmsprop"])
        self.schedule = self.schedule or rng.choice(SCHEDULES)
        if self.decay is None:
            self.decay = rng.choice([0, 0.01, 0.1]) if self.optimizer == "adamw" else 0
        count = rng.randint(7 if self.event else 5, 13)
        if self.has("pruned"):
            count = rng.randint(20, 30)
        interval = round(rng.randint(180, 340) * (4 if self.has("long") else 1) / count)
        self.steps = count * interval
        self.saves = list(range(interval, self.steps + 1, interval))
        if self.has("uneven"):
            gaps = [rng.choice([0.15, 0.5, 1, 3]) for _ in range(count)]
            self.saves = [round(self.steps * sum(gaps[: i + 1]) / sum(gaps)) for i in range(count)]
        if self.has("pruned"):
            self.saves = self.saves[: rng.randint(1, 3)] + self.saves[9:-5:8] + self.saves[-5:]
        if self.has("from-zero"):
            self.saves.insert(0, 0)
        self.warmup = round(self.steps * rng.uniform(0.05, 0.3))
        self.cycles = rng.randint(2, 4)

        last = len(self.saves) - 1
        index = rng.randint(*((0, 1) if self.has("early") else (last // 3 + 1, max(2, last - 3))))
        self.save_before, self.save_after = self.saves[index : index + 2]
        # The first update that the event affects. A save at step N holds updates 1 to N.
        gap = self.save_after - self.save_before
        self.start = self.save_before + 1 + int(gap * rng.uniform(0.1, 0.7))
        if self.event in ("resume", "lost-optimizer"):
            self.start = self.save_before + 1

    def rate(self, done: int) -> float:
        """The factor on the learning rate after `done` updates."""
        share = done / self.steps
        if self.schedule == "constant":
            return 1
        if self.schedule == "drops":
            return 1 if share < 0.5 else 0.1 if share < 0.8 else 0.01
        if self.schedule == "restarts":
            return (1 + math.cos(math.pi * (share * self.cycles % 1))) / 2
        if self.schedule == "one-cycle":
            if share < 0.3:
                return 0.04 + 0.48 * (1 - math.cos(math.pi * share / 0.3))
            return (1 + math.cos(math.pi * (share - 0.3) / 0.7)) / 2
        if done < self.warmup:
            return done / self.warmup
        rest = (done - self.warmup) / (self.steps - self.warmup)
        return {"warmup": 1, "linear": 1 - rest, "cosine": (1 + math.cos(math.pi * rest)) / 2}[self.schedule]
