"""Print every table of docs/performance.md. `--chart FILE` also draws the first two."""

import argparse
import platform

from benchmarks import channels, decoration, defers, errors, goroutines, interrupts


def draw(rows, file):
    import matplotlib.pyplot as plt

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "goerr"})
    figure, axes = plt.subplots(figsize=(8, 9), layout="constrained")
    titles = [row.title.replace("`", "") for row in rows]
    bars = axes.barh(titles, [row.speedup for row in rows], color="#00add8")
    axes.bar_label(bars, fmt="%.1f", padding=3)
    axes.axvline(1, color="gray", linewidth=1)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel(f"times as fast as the fastest peer, Python {platform.python_version()}")
    figure.savefig(file, metadata={"Date": None, "Creator": None})


parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument("--chart", metavar="FILE")
chart = parser.parse_args().chart

print(f"Python {platform.python_version()}\n")
rows = defers.report()
if chart:
    draw(rows, chart)
for part in (errors, decoration, goroutines, channels, interrupts):
    print()
    part.report()
