#!/usr/bin/env python3
"""Train the bundled sample runs anew, into resources/samples. Needs TensorFlow 2.19 and NumPy.

make_language_model.py trains the one that needs PyTorch.
"""

import argparse
import shutil

import click_model
import feed_model
import review_model
from sample_files import SAMPLES, check_size, record_times

TRAINERS = {
    "click-model": click_model.train,
    "feed-model": feed_model.train,
    "review-model": review_model.train,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=TRAINERS, help="leave the other samples as they are")
    only = parser.parse_args().only
    for name in [only] if only else TRAINERS:
        sample = SAMPLES / name
        shutil.rmtree(sample, ignore_errors=True)
        sample.mkdir(parents=True)
        TRAINERS[name](sample)
        record_times(sample)
    check_size()


if __name__ == "__main__":
    main()
