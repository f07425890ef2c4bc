"""Tiny training programs. Each `train` is one start of the program: resume, then step and save."""

import itertools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tensorflow as tf
from support import an_hour_ago, tf1

V1, V2 = tf1.train.SaverDef.V1, tf1.train.SaverDef.V2
TWO_DEVICES = tf1.ConfigProto(device_count={"CPU": 2})
# Each start aims at a new target, so that a save which is overwritten never has its old values.
TARGETS = itertools.count(2)


def build_graph(target: float, scope: str = "net") -> Any:
    """A table in two parts and two dense variables over two devices, under Adam. Gives the training op."""
    step = tf1.train.get_or_create_global_step()
    with tf1.variable_scope(scope, initializer=tf1.random_uniform_initializer(seed=1)):
        with tf.device("/cpu:0"):
            table = tf1.get_variable("table", [5, 2], partitioner=tf1.fixed_size_partitioner(2))
            kernel = tf1.get_variable("kernel", [2, 3])
        with tf.device("/cpu:1"):
            bias = tf1.get_variable("bias", [3])
    loss = tf.reduce_sum(tf.square(tf.matmul(tf.convert_to_tensor(table), kernel) + bias - target))
    return tf1.train.AdamOptimizer(0.1).minimize(loss, step)


@dataclass
class SaverTrainer:
    """Resumes as Estimator does, and writes absolute paths into the state file."""

    version: int = V2
    sharded: bool = False
    keep: int = 3
    scope: str = "net"

    def name(self, step: int) -> str:
        return f"model.ckpt-{step}"

    def saver(self) -> Any:
        return tf1.train.Saver(write_version=self.version, sharded=self.sharded, max_to_keep=self.keep)

    def train(self, run: Path, steps: int, target: float | None = None, start: str | None = None) -> int:
        """Gives the step that it resumed from."""
        with an_hour_ago(run), tf.Graph().as_default(), tf1.Session(config=TWO_DEVICES) as session:
            update = build_graph(target or next(TARGETS), self.scope)
            saver = self.saver()
            if latest := start or tf.train.latest_checkpoint(str(run)):
                saver.restore(session, latest)
            else:
                session.run(tf1.global_variables_initializer())
            if state := tf.train.get_checkpoint_state(str(run)):
                saver.recover_last_checkpoints(state.all_model_checkpoint_paths)
            resumed = int(session.run(tf1.train.get_global_step()))
            for step in range(resumed + 1, resumed + steps + 1):
                session.run(update)
                saver.save(session, str(run / "model.ckpt"), step)
        return resumed


class MonitoredTrainer(SaverTrainer):
    """MonitoredTrainingSession, which also saves once as it starts."""

    def train(self, run: Path, steps: int, target: float | None = None, start: str | None = None) -> int:
        with an_hour_ago(run), tf.Graph().as_default():
            update = build_graph(target or next(TARGETS), self.scope)
            step = tf1.train.get_global_step()
            with tf1.train.MonitoredTrainingSession(
                checkpoint_dir=str(run),
                scaffold=tf1.train.Scaffold(saver=self.saver()),
                config=TWO_DEVICES,
                save_checkpoint_steps=1,
                save_summaries_steps=None,
                save_summaries_secs=None,
                log_step_count_steps=None,
            ) as session:
                resumed = int(session.run_step_fn(lambda step_context: step_context.session.run(step)))
                for _ in range(steps):
                    session.run(update)
            tf1.summary.FileWriterCache.clear()  # An open event file is the sign of a live trainer.
        return resumed


def layer(value: float) -> Any:
    return tf.train.Checkpoint(kernel=tf.Variable([value, value + 1]), bias=tf.Variable(-value))


def descend(optimizer: Any, layers: list[Any], target: float) -> None:
    variables = [variable for each in layers for variable in (each.kernel, each.bias)]
    optimizer.apply_gradients([(variable - target, variable) for variable in variables])


@dataclass
class ManagerTrainer:
    """CheckpointManager, numbering its saves by their count or, with `stride`, by the step."""

    stride: int | None = None
    keep: int = 3

    def name(self, count: int) -> str:
        return f"ckpt-{count * (self.stride or 1)}"

    def train(self, run: Path, steps: int, target: float | None = None, start: str | None = None) -> int:
        """Gives the number that it resumed from: the step with `stride`, else the count of saves."""
        target = target or next(TARGETS)
        root = tf.train.Checkpoint(
            step=tf.Variable(0, dtype=tf.int64),
            body=layer(1.0),
            head=layer(5.0),
            optimizer=tf1.train.AdamOptimizer(0.1),
        )
        with an_hour_ago(run):
            manager = tf.train.CheckpointManager(root, str(run), max_to_keep=self.keep)
            status = root.restore(start or manager.latest_checkpoint)
            resumed = int(root.step if self.stride else root.save_counter)
            for _ in range(steps):
                descend(root.optimizer, [root.body, root.head], target)
                if resumed:
                    status.assert_consumed()
                root.step.assign_add(self.stride or 7)
                manager.save(int(root.step) if self.stride else None)
        return resumed


SAVERS = {
    "V2": SaverTrainer(),
    "V2 sharded": SaverTrainer(sharded=True),
    "V1": SaverTrainer(V1),
    "V1 sharded": SaverTrainer(V1, sharded=True),
}
# A run can be changed under any of these. Their saves are numbered 1, 2, 3.
TRAINERS: dict[str, SaverTrainer | ManagerTrainer] = {
    "Saver": SaverTrainer(),
    "Saver V1 sharded": SaverTrainer(V1, sharded=True),
    "CheckpointManager": ManagerTrainer(),
}
