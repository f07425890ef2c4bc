#!/usr/bin/env python3
"""Train the bundled sample runs anew, into resources/samples. Needs TensorFlow 2.19 and NumPy."""

import shutil
from pathlib import Path

import click_model
import review_model

SAMPLES = Path(__file__).resolve().parents[1] / "samples"
MOST_BYTES = 3_000_000


def record_times(sample: Path) -> None:
    """Git keeps no file times, so they are listed, and put back when the sample is opened."""
    files = sorted(path for path in sample.rglob("*") if path.is_file())
    lines = [f"{path.stat().st_mtime_ns // 1_000_000} {path.relative_to(sample)}\n" for path in files]
    sample.with_suffix(".times").write_text("".join(lines))


def main() -> None:
    for name, train in (("click-model", click_model.train), ("review-model", review_model.train)):
        sample = SAMPLES / name
        shutil.rmtree(sample, ignore_errors=True)
        sample.mkdir(parents=True)
        train(sample)
        record_times(sample)
    size = sum(path.stat().st_size for path in SAMPLES.rglob("*") if path.is_file())
    print(f"{size:,} bytes in {SAMPLES}")
    if size >= MOST_BYTES:
        raise SystemExit(f"the samples must stay under {MOST_BYTES:,} bytes")


if __name__ == "__main__":
    main()
