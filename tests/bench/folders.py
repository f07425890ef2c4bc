#!/usr/bin/env python3
"""Time `ckptscope-cli runs` on folders of 1,000 runs of 20 saves, beside `find` and reading one index a run.

Needs PyTorch, Transformers, Accelerate and Lightning, which train one tiny run of each kind. The other runs
are hard links to its files. The TensorFlow run is a sample's. With --window, it also times the window.
"""

import io
import json
import os
import pickle
import shutil
import struct
import time
import zipfile
from collections import OrderedDict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from measuring import argument_parser, best_of, measure_command, print_heading, print_row, run

RUNS = 1000
SAVES = 20
SAMPLE = Path(__file__).parents[2] / "resources/samples/click-model"


def tiny_llama() -> Any:
    import transformers

    sizes = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 4, "num_attention_heads": 2}
    return transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=64, **sizes))


def batches() -> list[dict[str, Any]]:
    import torch

    return [{"input_ids": ids, "labels": ids} for ids in torch.randint(64, (SAVES * 10, 8))]


def train_with_trainer(folder: Path) -> None:
    import transformers

    options = transformers.TrainingArguments(
        str(folder), per_device_train_batch_size=1, max_steps=SAVES * 10, save_steps=10, logging_steps=1
    )
    transformers.Trainer(tiny_llama(), options, train_dataset=batches()).train()


def train_with_lightning(folder: Path) -> None:
    import lightning
    import torch

    class Module(lightning.LightningModule):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.model = tiny_llama()

        def training_step(self, batch: dict[str, Any]) -> Any:
            return self.model(**batch).loss

        def configure_optimizers(self) -> Any:
            return torch.optim.Adam(self.parameters())

    saving = lightning.pytorch.callbacks.ModelCheckpoint(folder, every_n_train_steps=10, save_top_k=-1)
    trainer = lightning.Trainer(max_epochs=1, callbacks=[saving], logger=False, enable_progress_bar=False)
    trainer.fit(Module(), torch.utils.data.DataLoader(batches()))


def save_by_script(folder: Path) -> None:
    import torch

    folder.mkdir()
    for step in range(1, SAVES + 1):
        torch.save({"model": tiny_llama().state_dict(), "step": step}, folder / f"step_{step}.pt")


def copy_the_sample(folder: Path) -> None:
    folder.mkdir()
    for step in range(1, SAVES + 1):
        for file in SAMPLE.glob("model.ckpt-1000.*"):
            shutil.copy(file, folder / file.name.replace("-1000.", f"-{step}."))
    (folder / "checkpoint").write_text(f'model_checkpoint_path: "model.ckpt-{SAVES}"\n')


class IndexReader(pickle.Unpickler):
    """Reads a torch file's pickle, and makes no tensors."""

    def find_class(self, module: str, name: str) -> Any:
        return OrderedDict if name == "OrderedDict" else lambda *arguments: arguments

    def persistent_load(self, storage: Any) -> Any:
        return storage


def read_index(path: Path) -> None:
    """Less than a framework would do. Of TensorFlow's index, it reads only the bytes."""
    if path.suffix == ".safetensors":
        with path.open("rb") as file:
            json.loads(file.read(struct.unpack("<Q", file.read(8))[0]))
    elif path.suffix == ".index":
        path.read_bytes()
    else:
        with zipfile.ZipFile(path) as archive:
            IndexReader(io.BytesIO(archive.read(archive.namelist()[0]))).load()


KINDS: dict[str, tuple[Callable[[Path], None], str]] = {
    "Trainer": (train_with_trainer, "checkpoint-200/model.safetensors"),
    "Lightning": (train_with_lightning, "epoch=0-step=200.ckpt"),
    "PyTorch script": (save_by_script, "step_20.pt"),
    "TensorFlow": (copy_the_sample, "model.ckpt-20.index"),
}


def write_runs(folder: Path, write_one: Callable[[Path], None]) -> None:
    folder.mkdir(parents=True)
    write_one(folder / "run-0")
    for number in range(1, RUNS):
        shutil.copytree(folder / "run-0", folder / f"run-{number}", copy_function=os.link)


def write_data_set(folder: Path) -> None:
    import torch

    (folder / "data").mkdir(parents=True)
    save_by_script(folder / "run-0")
    for number in range(1_000_000):
        path, first = (folder / "data" / f"{each:07}.pt" for each in (number, number - number % 50_000))
        torch.save({"x": torch.zeros(4)}, path) if path == first else os.link(first, path)


def seconds_of_peer(folder: Path, index: str) -> float:
    start = time.perf_counter()
    run("find", folder, "-printf", "%s\n")
    for each in folder.glob("run-*"):
        read_index(each / index)
    return time.perf_counter() - start


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--window", help="the path of ckptscope-window-bench")
    options = parser.parse_args()
    jobs = [
        (kind, partial(write_runs, write_one=write), index, RUNS) for kind, (write, index) in KINDS.items()
    ]
    jobs.append(("a run beside a million data files", write_data_set, "step_20.pt", 1))  # type: ignore[arg-type]
    folders = {title: options.folder / title.replace(" ", "-") for title, *_ in jobs}
    for title, write, *_ in jobs:
        if not folders[title].exists():
            write(folders[title])
    print_heading("Folder", "`runs`", "Peak memory", "`find` and one index a run", "Ratio")
    for title, _, index, count in jobs:
        command = (options.program, "runs", folders[title], "--json")
        cost, output = best_of(options.rounds, partial(measure_command, *command))
        if [each["saves"] for each in json.loads(output)["runs"]] != [SAVES] * count:
            raise SystemExit(f"The runs of {folders[title]} were not listed right.")
        peer = min(seconds_of_peer(folders[title], index) for _ in range(options.rounds))
        print_row(title, *cost.cells(2), f"{peer:.2f} s", f"{cost.seconds / peer:.2f}x")
    if options.window:
        print_heading("Folder", "First rows", "All listed", "All indexes and logs read", "Longest stall")
        for title, folder in folders.items():
            times = run("env", "QT_QPA_PLATFORM=offscreen", options.window, folder).stdout.decode().split()
            print_row(title, *(f"{each} ms" for each in times))


if __name__ == "__main__":
    main()
