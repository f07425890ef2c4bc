"""A small review classifier, trained with NumPy on simulated reviews and saved as Paddle's trainer saves.

Paddle itself did not write these files. The run has a save inside each pass, a dumped config that gives the
shapes, a frozen table, a log in the trainer's form, and a last save that was stopped before `done`.
"""

import struct
from datetime import datetime
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

WORDS, WIDTH, HIDDEN, CLASSES, LENGTH = 300, 16, 32, 3, 12
PASSES, BATCHES, BATCH, SAVE_AFTER_BATCH, LOG_EVERY = 7, 2000, 64, 1001, 100
RATE = 0.003

Array = NDArray[np.float32]
Ids = NDArray[np.int64]

DONE = (
    "paddle version: 0.0.0\n\twithGpu: false\n\twithAvx: true\n\twithPyDataProvider: true\n"
    "\twithTimer: false\n\twithFpga: false\n\treal byte size: 4\n\n"
)
TRAINER_CONFIG = f"""\
from paddle.trainer_config_helpers import *

settings(batch_size={BATCH}, learning_rate={RATE})

word = data_layer("word", size={WORDS})
vectors = embedding_layer(word, size={WIDTH}, param_attr=ParamAttr(name="word_vectors", is_static=True))
review = pooling_layer(vectors, pooling_type=AvgPooling())
hidden = fc_layer(review, size={HIDDEN}, act=TanhActivation())
hidden = fc_layer(hidden, size={HIDDEN}, act=TanhActivation())
stars = fc_layer(hidden, size={CLASSES}, act=SoftmaxActivation())
outputs(classification_cost(stars, data_layer("label", size={CLASSES})))
"""


class Classifier:
    def __init__(self) -> None:
        self.random = np.random.default_rng(3)
        # The frozen vectors stand in for pretrained ones: words of one mood lie near each other.
        moods = np.repeat(self.random.normal(0, 0.25, (CLASSES, WIDTH)), WORDS // CLASSES, axis=0)
        self.vectors = (moods + self.random.normal(0, 0.3, (WORDS, WIDTH))).astype(np.float32)
        shapes = [(WIDTH, HIDDEN), (HIDDEN, HIDDEN), (HIDDEN, CLASSES)]
        self.weights = [self.random.normal(0, 0.08, shape).astype(np.float32) for shape in shapes]
        self.biases = [np.zeros((1, shape[1]), np.float32) for shape in shapes]

    def parameters(self) -> dict[str, Array]:
        named = {"word_vectors": self.vectors}
        for layer, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            named |= {f"___fc_layer_{layer}__.w0": weight, f"___fc_layer_{layer}__.wbias": bias}
        return named

    def reviews(self, count: int) -> tuple[Ids, Ids]:
        labels = self.random.integers(0, CLASSES, count)
        per_mood = WORDS // CLASSES
        telling = labels[:, None] * per_mood + self.random.integers(0, per_mood, (count, LENGTH))
        filler = self.random.integers(0, WORDS, (count, LENGTH))
        return np.where(self.random.random((count, LENGTH)) < 0.45, telling, filler), labels

    def step(self, words: Ids, labels: Ids, rate: float) -> tuple[float, float]:
        """Take one step of gradient descent, and return the cost and the error rate before it."""
        inputs = [self.vectors[words].mean(axis=1)]
        for weight, bias in zip(self.weights[:-1], self.biases[:-1], strict=True):
            inputs.append(np.tanh(inputs[-1] @ weight + bias))
        odds = np.exp(inputs[-1] @ self.weights[-1] + self.biases[-1])
        chances = odds / odds.sum(axis=1, keepdims=True)
        gradient = (chances - np.eye(CLASSES, dtype=np.float32)[labels]) / len(labels)
        for weight, bias, below in reversed(list(zip(self.weights, self.biases, inputs, strict=True))):
            onward = gradient @ weight.T * (1 - below**2)
            weight -= rate * below.T @ gradient
            bias -= rate * gradient.sum(axis=0)
            gradient = onward
        cost = -np.log(chances[np.arange(len(labels)), labels]).mean()
        return float(cost), float((chances.argmax(axis=1) != labels).mean())


class Trainer:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.model = Classifier()
        self.test_set = self.model.reviews(2000)

    def log(self, source: str, message: str) -> None:
        with (self.folder / "train.log").open("a") as log:
            log.write(f"I{datetime.now():%m%d %H:%M:%S.%f}     1 {source}] {message}\n")

    def dump_config(self) -> None:
        text = 'type: "nn"\n'
        for name, values in self.model.parameters().items():
            dims = "".join(f"  dims: {length}\n" for length in values.shape)
            static = "  is_static: true\n" if name == "word_vectors" else ""
            text += f'parameters {{\n  name: "{name}"\n  size: {values.size}\n{dims}{static}}}\n'
        (self.folder / "model_config.protostr").write_text(text)

    def save(self, name: str, finish: bool = True) -> None:
        cost, error = self.model.step(*self.test_set, rate=0)
        samples = len(self.test_set[1])
        self.log(
            "Tester.cpp:115", f" Test samples={samples} cost={cost:g} Eval: classification_error={error:g} "
        )
        self.log("GradientMachine.cpp:63", f"Saving parameters to ./{self.folder.name}/{name}")
        save = self.folder / name
        save.mkdir()
        parameters = list(self.model.parameters().items())
        for parameter, values in parameters if finish else parameters[:4]:
            (save / parameter).write_bytes(struct.pack("<iIQ", 0, 4, values.size) + values.tobytes())
        if finish:
            (save / "done").write_text(DONE)
            (save / "trainer_config.py").write_text(TRAINER_CONFIG)
            (save / "path.txt").write_text("trainer_config.py")

    def run_pass(self, number: int) -> None:
        results = []
        for batch in range(1, BATCHES + 1):
            results.append(self.model.step(*self.model.reviews(BATCH), rate=RATE))
            if batch % LOG_EVERY == 0:
                cost, error = np.mean(results, axis=0)
                current = np.mean(results[-LOG_EVERY:], axis=0)[0]
                so_far = f"Batch={batch} samples={batch * BATCH} AvgCost={cost:g}"
                evaluation = f"Eval: classification_error={error:g}"
                self.log("TrainerInternal.cpp:165", f" {so_far} CurrentCost={current:g} {evaluation} ")
            if batch == SAVE_AFTER_BATCH:
                self.save(f"pass-{number:05}-001")
        self.log("TrainerInternal.cpp:181", f" Pass={number} {so_far} {evaluation} ")
        self.save(f"pass-{number:05}", finish=number < PASSES - 1)


def train(folder: Path) -> None:
    trainer = Trainer(folder)
    trainer.dump_config()
    for number in range(PASSES):
        trainer.run_pass(number)
