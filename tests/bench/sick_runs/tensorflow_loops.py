"""One recommender, trained with Keras optimizers and CheckpointManager, and as in TensorFlow 1."""

from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from plans import Plan

v1 = tf.compat.v1
RATES = {"adam": 3e-3, "adamw": 3e-3, "adagrad": 0.15, "rmsprop": 2e-3, "momentum": 0.03}


def initial_weights(plan: Plan, rng: np.random.Generator, rows: int) -> dict[str, Any]:
    width = plan.rng.choice([24, 48, 64])
    values = {f"{table}_embedding": rng.normal(0, 0.05, (rows, 16)) for table in ("user", "item")}
    for layer, shape in {"dense0": (32, width), "dense1": (width, width), "head": (width, 2)}.items():
        values[f"{layer}_kernel"] = rng.normal(0, shape[0] ** -0.5, shape)
        values[f"{layer}_bias"] = np.zeros(shape[1])
    return {name: value.astype(np.float32) for name, value in values.items()}


def loss_of(weights: dict[str, Any], ids: Any, clicks: Any) -> Any:
    x = tf.concat(
        [tf.gather(weights[f"{t}_embedding"], ids[:, i]) for i, t in enumerate(("user", "item"))], 1
    )
    for layer in ("dense0", "dense1"):
        x = x @ weights[f"{layer}_kernel"] + weights[f"{layer}_bias"]
        mean, variance = tf.nn.moments(x, 1, keepdims=True)
        x = tf.nn.relu((x - mean) * tf.math.rsqrt(variance + 1e-5))
    logits = x @ weights["head_kernel"] + weights["head_bias"]
    return tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(clicks, logits))


class ManagerLoop:
    origin = f"tensorflow {tf.__version__} CheckpointManager, Keras optimizer"
    save_name = "ckpt-{}"
    weight_name = "model/{}/.ATTRIBUTES/VARIABLE_VALUE"

    def __init__(self, plan: Plan, values: dict[str, Any], run: Path) -> None:
        self.plan = plan
        self.weights = {name: tf.Variable(value, name=name) for name, value in values.items()}
        self.checkpoint = tf.train.Checkpoint(
            model=tf.train.Checkpoint(**self.weights), step=tf.Variable(0, dtype=tf.int64)
        )
        self.manager = tf.train.CheckpointManager(self.checkpoint, str(run), max_to_keep=None)
        self.restart(keep_optimizer=False)

    def restart(self, keep_optimizer: bool) -> None:
        kinds = tf.keras.optimizers
        kind = {"adam": kinds.Adam, "adamw": kinds.AdamW, "adagrad": kinds.Adagrad, "rmsprop": kinds.RMSprop}
        self.optimizer = kind[self.plan.optimizer](weight_decay=self.plan.decay)
        self.optimizer.build(list(self.weights.values()))
        self.checkpoint.optimizer = self.optimizer
        if keep_optimizer:
            self.checkpoint.restore(self.manager.latest_checkpoint).assert_consumed()
        self.update = tf.function(self.update_eagerly)

    def update_eagerly(self, ids: Any, clicks: Any, trained: tuple[str, ...]) -> Any:
        weights = [self.weights[name] for name in trained]
        with tf.GradientTape() as tape:
            loss = loss_of(self.weights, ids, clicks)
        self.optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights, strict=True))
        return loss

    def step(self, ids: Any, clicks: Any, rate: float, trained: tuple[str, ...]) -> float:
        self.optimizer.learning_rate = rate
        return float(self.update(ids, clicks, trained))

    def slots(self) -> list[Any]:
        return [slot for slot in self.optimizer.variables if slot.name != "learning_rate"]

    def read(self, variable: Any) -> Any:
        return variable.numpy()

    def write(self, variable: Any, value: Any) -> None:
        variable.assign(value)

    def save(self, step: int) -> None:
        self.checkpoint.step.assign(step)
        self.manager.save(step)


class SaverLoop:
    origin = f"tensorflow {tf.__version__} Saver"
    save_name = "model.ckpt-{}"
    weight_name = "{}"

    def __init__(self, plan: Plan, values: dict[str, Any], run: Path) -> None:
        self.prefix, self.session = str(run / "model.ckpt"), v1.Session(graph=tf.Graph())
        self.updates: dict[tuple[str, ...], Any] = {}
        with self.session.graph.as_default():
            self.weights = {name: v1.get_variable(name, initializer=value) for name, value in values.items()}
            self.inputs = (
                v1.placeholder(tf.int64, (None, 2)),
                v1.placeholder(tf.int64, (None,)),
                v1.placeholder(tf.float32, ()),
            )
            self.loss, rate = loss_of(self.weights, *self.inputs[:2]), self.inputs[2]
            self.optimizer = {
                "adam": v1.train.AdamOptimizer(rate),
                "adagrad": v1.train.AdagradOptimizer(rate),
                "rmsprop": v1.train.RMSPropOptimizer(rate),
                "momentum": v1.train.MomentumOptimizer(rate, 0.9),
            }[plan.optimizer]
            self.global_step = v1.train.create_global_step()
            self.update(tuple(values))
            self.saver = v1.train.Saver(max_to_keep=None, save_relative_paths=True)
            self.weight_saver = v1.train.Saver([*self.weights.values(), self.global_step])
            self.initialise = v1.global_variables_initializer()
        self.session.run(self.initialise)

    def restart(self, keep_optimizer: bool) -> None:
        self.session.run(self.initialise)
        with self.session.graph.as_default():
            (self.saver if keep_optimizer else self.weight_saver).restore(self.session, self.latest)

    def update(self, trained: tuple[str, ...]) -> Any:
        if trained not in self.updates:
            with self.session.graph.as_default():
                weights = [self.weights[name] for name in trained]
                self.updates[trained] = self.optimizer.minimize(self.loss, self.global_step, weights)
        return self.updates[trained]

    def step(self, ids: Any, clicks: Any, rate: float, trained: tuple[str, ...]) -> float:
        feed = dict(zip(self.inputs, (ids, clicks, rate), strict=True))
        return float(self.session.run([self.loss, self.update(trained)], feed)[0])

    def slots(self) -> list[Any]:
        with self.session.graph.as_default():
            return list(self.optimizer.variables())

    def read(self, variable: Any) -> Any:
        return self.session.run(variable).copy()

    def write(self, variable: Any, value: Any) -> None:
        self.session.run(variable.initializer, {variable.initializer.inputs[1]: value})

    def save(self, step: int) -> None:
        with self.session.graph.as_default():
            self.latest = self.saver.save(self.session, self.prefix, step, write_meta_graph=False)
