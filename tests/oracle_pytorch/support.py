"""Puts what PyTorch sees in the form in which the program's answers are compared."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import torch
from program import ProgramTest, Tensors, backdate

OPAQUE = {"float8_e8m0fnu", "float4_e2m1fn_x2", "complex32"}


def leaves(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, Any]]:
    if isinstance(value, torch.nn.Module):
        value = value.state_dict()
    if isinstance(value, Mapping | list | tuple):
        for key, child in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from leaves(child, (*path, str(key)))
    else:
        yield ".".join(path) or "tensor", value


def raw(tensor: torch.Tensor) -> bytes:
    values = tensor.int_repr() if tensor.is_quantized else tensor.detach().resolve_conj().resolve_neg()
    flat = torch.empty(values.numel(), dtype=values.dtype)
    flat.view(values.shape).copy_(values)
    return flat.view(torch.uint8).numpy().tobytes()


def exactly(value: Any) -> Tensors:
    """The tensors in it, in a form that compares bit for bit."""
    found: Tensors = {}
    for name, tensor in leaves(value):
        if isinstance(tensor, torch.Tensor):
            dtype = str(tensor.dtype).removeprefix("torch.")
            if dtype in OPAQUE or tensor.layout != torch.strided or tensor.is_meta:
                found[name] = ("opaque", tuple(tensor.shape), None)
            else:
                found[name] = (dtype, tuple(tensor.shape), raw(tensor))
    return found


def plain_values(value: Any) -> dict[str, str]:
    return {name: repr(leaf) for name, leaf in leaves(value) if not isinstance(leaf, torch.Tensor)}


class OracleTest(ProgramTest):
    def setUp(self) -> None:
        super().setUp()
        torch.manual_seed(0)

    def saved(self, value: Any, name: str = "model.pt", **options: Any) -> Path:
        path = self.folder() / name
        torch.save(value, path, **options)
        backdate(path.parent)
        return path

    def assert_loads_as(self, path: Path, expected: Any) -> Any:
        """The safe loader finds the same tensors and plain values, mapped and not."""
        for mmap in (True, False):
            loaded = torch.load(path, weights_only=True, mmap=mmap)
            self.assert_same(exactly(loaded), exactly(expected))
            self.assertEqual(plain_values(loaded), plain_values(expected))
        return loaded
