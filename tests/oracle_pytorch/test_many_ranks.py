"""The index of a Distributed Checkpoint grows with tensors times ranks."""

import os
import pickle

import torch
from support import OracleTest, raw
from torch.distributed.checkpoint import metadata as dcp
from torch.distributed.checkpoint.filesystem import _StorageInfo

# As many as a Llama of 70B parameters has.
TENSORS = 723
RANKS = int(os.environ.get("CKPTSCOPE_TEST_RANKS", "256"))


def write_save(folder):
    """Each rank holds one value of each tensor: its own number."""
    entries, places = {}, {}
    for rank in range(RANKS):
        torch.save(torch.tensor([[float(rank)]]), folder / f"__{rank}_0.distcp")
    sizes = [(folder / f"__{rank}_0.distcp").stat().st_size for rank in range(RANKS)]
    for name in (f"layers.{number}.weight" for number in range(TENSORS)):
        chunks = [
            dcp.ChunkStorageMetadata(torch.Size([rank, 0]), torch.Size([1, 1])) for rank in range(RANKS)
        ]
        entries[name] = dcp.TensorStorageMetadata(
            dcp.TensorProperties(torch.float32), torch.Size([RANKS, 1]), chunks
        )
        for rank, size in enumerate(sizes):
            places[dcp.MetadataIndex(name, [rank, 0], rank)] = _StorageInfo(f"__{rank}_0.distcp", 0, size)
    (folder / ".metadata").write_bytes(pickle.dumps(dcp.Metadata(entries, storage_data=places)))


class ManyRanks(OracleTest):
    def test_a_large_model_opens(self):
        folder = self.folder()
        write_save(folder)
        values = self.call(0, "dump", folder, f"layers.{TENSORS - 1}.weight", "--raw")[0]
        self.assertEqual(values, raw(torch.arange(float(RANKS))))
