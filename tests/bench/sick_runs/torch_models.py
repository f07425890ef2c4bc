# mypy: allow-subclassing-any
"""Tiny PyTorch models, each with synthetic data that it can learn."""

import torch
from plans import Plan
from torch import Tensor, nn
from torch.nn import functional


def markov_text(vocabulary: int, count: int, length: int = 13) -> Tensor:
    """Sequences in which each token depends on the one before, and some tokens are rare."""
    logits = 3 * torch.randn(vocabulary, vocabulary) - torch.arange(1, vocabulary + 1).log()
    tokens = [torch.randint(vocabulary, (count,))]
    for _ in range(length - 1):
        tokens.append(torch.multinomial(logits[tokens[-1]].softmax(-1), 1)[:, 0])
    return torch.stack(tokens, 1)


class Task(nn.Module):
    layers: list[str]  # the modules that a fault may hit
    normalised: str  # a weight whose scale hardly affects the loss
    inputs: Tensor
    targets: Tensor
    batch = 32
    input_scale = 1.0
    shuffle_targets = False

    def loss(self) -> Tensor:
        rows = torch.randint(len(self.inputs), (self.batch,))
        inputs = self.inputs[rows] if self.input_scale == 1 else self.inputs[rows] * self.input_scale
        targets = self.targets[rows.roll(1) if self.shuffle_targets else rows]
        outputs = self(inputs).float()
        if targets.is_floating_point():
            return functional.mse_loss(outputs, targets)
        return functional.cross_entropy(outputs.flatten(0, -2), targets.flatten())


class Experts(nn.Module):
    def __init__(self, width: int, count: int, stacked: bool) -> None:
        super().__init__()
        self.router = nn.Linear(width, count, bias=False)
        self.stacked = stacked
        self.preference = torch.linspace(0.4, -0.4, count)  # makes the routing uneven
        self.tokens = torch.zeros(count)
        if stacked:
            self.up = nn.Parameter(torch.randn(count, width, width) / width**0.5)
            self.down = nn.Parameter(torch.randn(count, width, width) / width)
        else:
            self.experts = nn.ModuleList(feed_forward(width, width) for _ in range(count))

    def forward(self, x: Tensor) -> Tensor:
        logits = self.router(x) + self.preference
        best, chosen = (logits + 0.5 * torch.randn_like(logits)).topk(2)
        gates = torch.zeros_like(logits).scatter(-1, chosen, best.softmax(-1))
        self.tokens += chosen.flatten().bincount(minlength=len(self.tokens))
        if self.stacked:
            hidden = functional.gelu(torch.einsum("btw,ewh->bteh", x, self.up))
            return torch.einsum("bteh,ehw->btw", hidden * gates[..., None], self.down)
        return sum(gates[..., i, None] * expert(x) for i, expert in enumerate(self.experts))


def feed_forward(width: int, hidden: int) -> nn.Module:
    return nn.Sequential(nn.Linear(width, hidden), nn.GELU(), nn.Linear(hidden, width))


class Block(nn.Module):
    def __init__(self, width: int, mlp: nn.Module) -> None:
        super().__init__()
        self.ln1, self.qkv, self.proj = (
            nn.LayerNorm(width),
            nn.Linear(width, 3 * width),
            nn.Linear(width, width),
        )
        self.ln2, self.mlp = nn.LayerNorm(width), mlp
        self.register_buffer("mask", torch.full((12, 12), -torch.inf).triu(1))

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = self.qkv(self.ln1(x)).unflatten(-1, (3, 2, -1)).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(q, k, v, self.mask)
        x = x + self.proj(attended.transpose(1, 2).flatten(2))
        return x + self.mlp(self.ln2(x))


class Gpt(Task):
    batch = 8

    def __init__(self, plan: Plan) -> None:
        super().__init__()
        width, vocabulary = plan.rng.choice([16, 24, 32, 48]), plan.rng.randint(40, 120)
        text = markov_text(vocabulary, 24 if plan.has("overfit") else 2000)
        self.inputs, self.targets = text[:, :-1], text[:, 1:]
        self.wte, self.wpe = nn.Embedding(vocabulary, width), nn.Parameter(torch.zeros(12, width))
        nn.init.normal_(self.wte.weight, std=plan.rng.choice([0.02, 0.2, 1]))
        experts = plan.rng.choice([4, 6, 8])
        if plan.model.startswith("moe"):
            mlps = [Experts(width, experts, plan.model == "moe-stacked") for _ in range(2)]
        else:
            mlps = [feed_forward(width, 2 * width) for _ in range(plan.rng.randint(2, 4))]
        self.blocks = nn.Sequential(*(Block(width, mlp) for mlp in mlps))
        self.ln_f, self.head = nn.LayerNorm(width), nn.Linear(width, vocabulary, bias=False)
        self.layers, self.normalised = [f"blocks.{i}" for i in range(len(mlps))], "blocks.0.proj.weight"
        if plan.has("zero-init"):
            for layer in [self.head, *(block.proj for block in self.blocks)]:
                nn.init.zeros_(layer.weight)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.head(self.ln_f(self.blocks(self.wte(tokens) + self.wpe)))


class Lstm(Task):
    batch = 16

    def __init__(self, plan: Plan) -> None:
        super().__init__()
        width, vocabulary = plan.rng.choice([24, 32, 48]), plan.rng.randint(30, 80)
        text = markov_text(vocabulary, 2000)
        self.inputs, self.targets = text[:, :-1], text[:, 1:]
        self.wte, self.rnn = nn.Embedding(vocabulary, width), nn.LSTM(width, width, 2, batch_first=True)
        self.head = nn.Linear(width, vocabulary)
        self.layers = ["rnn"]

    def forward(self, tokens: Tensor) -> Tensor:
        return self.head(self.rnn(self.wte(tokens))[0])


class Conv(Task):
    batch = 16

    def __init__(self, plan: Plan) -> None:
        super().__init__()
        width = plan.rng.choice([16, 24])
        self.targets = torch.randint(10, (2000,))
        self.inputs = torch.randn(10, 3, 6, 6)[self.targets] + 2 * torch.randn(2000, 3, 6, 6)
        stages = [
            (
                nn.Conv2d(width if i else 3, width, 3, 1 + i % 2, 1, bias=False),
                nn.BatchNorm2d(width),
                nn.ReLU(),
            )
            for i in range(4)
        ]
        self.features = nn.Sequential(*(nn.Sequential(*stage) for stage in stages))
        self.head = nn.Linear(4 * width, 10)
        self.layers = [f"features.{i}" for i in range(4)]
        self.normalised = f"{plan.rng.choice(self.layers)}.0.weight"

    def forward(self, images: Tensor) -> Tensor:
        return self.head(self.features(images).flatten(1))


class Mlp(Task):
    def __init__(self, plan: Plan) -> None:
        super().__init__()
        width, depth = plan.rng.choice([32, 64, 96]), plan.rng.randint(3, 4)
        self.inputs = torch.randn(32 if plan.has("overfit") else 4000, 16)
        self.targets = (self.inputs @ torch.randn(16, 8) / 4).tanh() @ torch.randn(8, 4) / 2
        self.fc = nn.ModuleList(nn.Linear(width if i else 16, width) for i in range(depth))
        self.head = nn.Linear(width, 4)
        self.layers = [f"fc.{i}" for i in range(depth)]
        for layer in self.fc:
            nn.init.kaiming_normal_(layer.weight)

    def forward(self, x: Tensor) -> Tensor:
        for layer in self.fc:
            x = functional.relu(layer(x))
        return self.head(x)


class Recommender(Task):
    """Ids follow Zipf's law, and the last 50 rows of each table are never looked up."""

    batch = 128

    def __init__(self, plan: Plan) -> None:
        super().__init__()
        rows = plan.rng.randint(2000, 6000)
        popularity = torch.arange(1, rows - 49) ** -1.1
        self.inputs = torch.multinomial(popularity, 60000, replacement=True).view(-1, 2)
        self.targets = (torch.randn(rows)[self.inputs].sum(1) + 0.3 * torch.randn(30000) > 0).long()
        sparse = plan.optimizer in ("adagrad", "sgd")
        self.users, self.items = (nn.Embedding(rows, 16, sparse=sparse) for _ in range(2))
        for table in (self.users, self.items):
            nn.init.normal_(table.weight, std=0.05)
        self.tower = nn.Sequential(
            nn.Linear(32, 48), nn.LayerNorm(48), nn.ReLU(), nn.Linear(48, 24), nn.ReLU()
        )
        self.head = nn.Linear(24, 2)
        self.layers, self.normalised = ["users", "items"], "tower.0.weight"

    def forward(self, ids: Tensor) -> Tensor:
        return self.head(self.tower(torch.cat([self.users(ids[:, 0]), self.items(ids[:, 1])], 1)))


class Lora(nn.Module):
    def __init__(self, base: nn.Linear, rank: int) -> None:
        super().__init__()
        self.base = base
        self.lora_A = nn.Parameter(torch.randn(rank, base.in_features) / base.in_features**0.5)
        self.lora_B = nn.Parameter(torch.zeros(base.out_features, rank))

    def forward(self, x: Tensor) -> Tensor:
        return self.base(x) + 2 * x @ self.lora_A.T @ self.lora_B.T


def build(plan: Plan) -> Task:
    kinds = {"lstm": Lstm, "conv": Conv, "mlp": Mlp, "recommender": Recommender}
    model: Task = kinds.get(plan.model, Gpt)(plan)
    if plan.model == "lora":
        model.requires_grad_(False)
        rank = plan.rng.choice([4, 8])
        for block in model.blocks:
            block.qkv, block.mlp[0], block.mlp[2] = (Lora(x, rank) for x in (block.qkv, *block.mlp[::2]))
    if plan.has("frozen-start"):
        model.get_submodule(model.layers[0]).requires_grad_(False)
    if plan.has("bfloat16"):
        model.bfloat16()
    return model
