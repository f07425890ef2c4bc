"""Where the bundled samples lie, their file times, and their size limit."""

from pathlib import Path

SAMPLES = Path(__file__).resolve().parents[1] / "samples"
MOST_BYTES = 6_000_000


def record_times(sample: Path) -> None:
    """Git keeps no file times, so they are listed, and put back when the sample is opened."""
    files = sorted(path for path in sample.rglob("*") if path.is_file())
    lines = [f"{path.stat().st_mtime_ns // 1_000_000} {path.relative_to(sample)}\n" for path in files]
    sample.with_suffix(".times").write_text("".join(lines))


def check_size() -> None:
    size = sum(path.stat().st_size for path in SAMPLES.rglob("*") if path.is_file())
    print(f"{size:,} bytes in {SAMPLES}")
    if size >= MOST_BYTES:
        raise SystemExit(f"the samples must stay under {MOST_BYTES:,} bytes")
