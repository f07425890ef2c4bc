"""Small models, and tensors of every kind."""

import copy

import torch
from torch import nn

DTYPES = [
    *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float8_e4m3fn", "float8_e5m2", "float16", "bfloat16", "float32", "float64", "complex64", "complex128"),
]


class Net(nn.Module):
    """It has buffers, one that is not saved, and tied weights."""

    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(10, 4)
        self.hidden = nn.Linear(4, 4)
        self.norm = nn.BatchNorm1d(4)
        self.head = nn.Linear(4, 10)
        self.head.weight = self.embed.weight
        self.register_buffer("scratch", torch.ones(3), persistent=False)

    def forward(self, ids):
        return self.head(self.norm(self.hidden(self.embed(ids))))


def take_step(model, optimizer):
    ids = torch.arange(10)
    optimizer.zero_grad()
    nn.functional.cross_entropy(model(ids), ids.roll(1)).backward()
    optimizer.step()


def train(epochs):
    """Gives what a script would save after each epoch."""
    model = Net()
    optimizer = torch.optim.AdamW(model.parameters(), lr=0.05)
    schedule = torch.optim.lr_scheduler.MultiStepLR(optimizer, [2, 4])
    saves = []
    for epoch in range(1, epochs + 1):
        take_step(model, optimizer)
        schedule.step()
        parts = {"model": model, "optimizer": optimizer, "scheduler": schedule}
        state = {name: part.state_dict() for name, part in parts.items()}
        saves.append(copy.deepcopy({**state, "epoch": epoch, "rng": torch.get_rng_state(), "note": "é<b>"}))
    return saves


def resume_and_step(save):
    model = Net()
    optimizer = torch.optim.AdamW(model.parameters())
    model.load_state_dict(save["model"])
    optimizer.load_state_dict(copy.deepcopy(save["optimizer"]))
    take_step(model, optimizer)
    return model


def noise(dtype, *shape):
    """Any bits, NaN and negative zero among them."""
    if dtype == torch.bool:
        return torch.rand(shape) > 0.5
    return torch.randint(256, (*shape[:-1], shape[-1] * dtype.itemsize), dtype=torch.uint8).view(dtype)


def of_all_dtypes(without=()):
    tensors = {name: noise(getattr(torch, name), 3, 5) for name in DTYPES if name not in without}
    return {**tensors, "scalar": torch.tensor(2.5), "empty": torch.zeros(0, 3), "名 /{x}": torch.ones(1)}


def views():
    base = torch.randn(6, 8, 10)
    waves = torch.randn(4, 3, dtype=torch.complex64)
    return {
        "base": base,
        "tied": base,
        "row": base[2],
        "element": base[1, 2, 3],
        "strided": base[1::2, :, 3::3],
        "permuted": base.permute(2, 0, 1),
        "expanded": base[0, 0].expand(5, 10),
        "diagonal": base[0].diagonal(),
        "windows": base[0, 0].unfold(0, 4, 2),
        "nothing": base[:, 8:],
        "channels_last": torch.randn(2, 3, 4, 5).to(memory_format=torch.channels_last),
        "conjugated": waves.conj(),
        "negated": waves.clone().conj().imag,
        "wide": torch.randn(1100, 1000).T,
        "parameter": nn.Parameter(torch.randn(3, 2).T),
    }


def oddities():
    dense = torch.tensor([[0.0, 2, 0], [3, 0, 4]])
    scales, zeros = torch.tensor([0.1, 0.2]), torch.tensor([0, 1])
    return {
        "w": torch.randn(2, 3),
        "coo": dense.to_sparse(),
        "csr": dense.to_sparse_csr(),
        "qint8": torch.quantize_per_tensor(dense, 0.1, 3, torch.qint8),
        "quint8": torch.quantize_per_channel(dense, scales, zeros, 0, torch.quint8),
        "qint32": torch.quantize_per_tensor(dense, 0.01, 0, torch.qint32),
        "meta": torch.empty(4, 2, device="meta"),
        "fnuz": noise(torch.float8_e4m3fnuz, 2, 3),
        "halves": noise(torch.complex32, 2, 3),
    }
