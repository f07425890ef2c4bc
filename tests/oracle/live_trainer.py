"""Saves into the folder given, five times a second, until standard input closes."""

import select
import sys

import tensorflow as tf


def main() -> None:
    root = tf.train.Checkpoint(weight=tf.Variable(0.0))
    manager = tf.train.CheckpointManager(root, sys.argv[1], max_to_keep=None)
    manager.save()
    print("saving", flush=True)
    while not select.select([sys.stdin], [], [], 0.2)[0]:
        root.weight.assign_add(1.0)
        manager.save()


if __name__ == "__main__":
    main()
