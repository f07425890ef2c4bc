#!/usr/bin/env python3
"""Train the bundled sample runs anew, into resources/samples. Needs TensorFlow 2.19 and NumPy."""

import argparse
import shutil
from pathlib import Path

import click_model
import feed_model
import review_model

SAMPLES = Path(__file__).resolve().parents[1] / "samples"
MOST_BYTES = 3_000_000
TRAINERS = {
    "click-model": click_model.train,
    "feed-model": feed_model.train,
    "review-model": review_model.train,
}


def record_times(sample: Path) -> None:
    """Git keeps no file times, so they are listed, and put back when the sample is opened."""
    files = sorted(path for path in sample.rglob("*") if path.is_file())
    lines = [f"{path.stat().st_mtime_ns // 1_000_000} {path.relative_to(sample)}\n" for path in files]
    sample.with_suffix(".times").write_text("".join(lines))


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
    size = sum(path.stat().st_size for path in SAMPLES.rglob("*") if path.is_file())
    print(f"{size:,} bytes in {SAMPLES}")
    if size >= MOST_BYTES:
        raise SystemExit(f"the samples must stay under {MOST_BYTES:,} bytes")


if __name__ == "__main__":
    main()
