"""Trains with the hook until it is asked to stop: hooked_trainer.py KIND FOLDER [FAULT].

`weight` goes up by one with each step, and `table` by two. It prints "ready", and at the end its last step.
"""

import multiprocessing
import os
import signal
import sys
import time
from pathlib import Path

import tensorflow as tf

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "resources" / "hooks"))
from ckptscope_hook import SaveOnRequest, session_run_hook

tf1 = tf.compat.v1


def in_a_session(folder):
    tf1.disable_eager_execution()
    step = tf1.train.get_or_create_global_step()
    weight, table = tf1.Variable(0.0, name="weight"), tf1.Variable(0.0, name="table")
    train = [step.assign_add(1), weight.assign_add(1), table.assign_add(2)]
    with tf1.train.MonitoredTrainingSession(
        checkpoint_dir=folder, chief_only_hooks=[session_run_hook(folder)], save_checkpoint_secs=3600
    ) as session:
        print("ready", flush=True)
        while not session.should_stop():
            last = session.run(train)[0]
            time.sleep(0.01)
    print(last)


def in_a_loop(folder, fault=None):
    root = tf.train.Checkpoint(weight=tf.Variable(0.0), table=tf.Variable(0.0))
    manager = tf.train.CheckpointManager(root, folder, max_to_keep=None)
    faults = [fault]

    def save():
        fault = faults.pop() if faults else None
        if fault == "raise":
            tf.io.write_file("/dev/full", "no room")
        if fault == "die":
            Path(folder, "ckpt-1.data-00000-of-00001").write_bytes(b"half")
            os.kill(os.getpid(), signal.SIGKILL)
        manager.save()

    hook = SaveOnRequest(folder, save, restore=lambda path: root.restore(path).assert_consumed())
    print("ready", flush=True)
    while not hook.poll():
        root.weight.assign_add(1)
        root.table.assign_add(2)
        time.sleep(0.01)
    print(int(root.weight))


def as_a_rank(folder, rank, pipe):
    def broadcast(value):
        if rank == 0:
            pipe.send(value)
            return pipe.recv()
        value = pipe.recv()
        pipe.send(value)
        return value

    root = tf.train.Checkpoint(weight=tf.Variable(0.0))
    manager = tf.train.CheckpointManager(root, f"{folder}/second" if rank else folder, max_to_keep=None)
    hook = SaveOnRequest(folder, manager.save, agree=broadcast)
    while not hook.poll():
        if root.weight.assign_add(1) == 1 and rank == 0:
            print("ready", flush=True)
        time.sleep(0.01)


def on_two_ranks(folder):
    ours, theirs = multiprocessing.Pipe()
    second = multiprocessing.get_context("spawn").Process(target=as_a_rank, args=(folder, 1, theirs))
    second.start()
    as_a_rank(folder, 0, ours)
    second.join()
    sys.exit(second.exitcode)


if __name__ == "__main__":
    {"session": in_a_session, "loop": in_a_loop, "ranks": on_two_ranks}[sys.argv[1]](*sys.argv[2:])
