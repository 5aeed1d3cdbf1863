"""Draws the ratios in weft-bench's JSON reports, a panel for each report.

python3 bench/chart.py docs/performance.svg CUDA=cuda.json cpu=kernels.json,arrays.json
"""

import argparse
import json
from pathlib import Path

from matplotlib import pyplot, ticker
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

# For each row and its peer, the ratio at each sizing.
Ratios = dict[str, dict[str, float]]

WIN, LOSS, INK = "#6aa5d8", "#e8945a", "#222222"
MARKERS = {"tenth": ("o", "a tenth of the size"), "odd": ("x", "odd extents")}


def read_ratios(paths: list[Path]) -> Ratios:
    """A later report's figure replaces an earlier one's. A row without a peer has no ratio."""
    ratios: Ratios = {}
    for path in paths:
        for row in json.loads(path.read_text())["rows"]:
            if not row["correct"]:
                raise ValueError(f"{path}: {row['name']} failed: {row['error']}")
            if "ratio" in row:
                label = f"{row['name']} / {row['peer']['name']}"
                ratios.setdefault(label, {})[row["sizing"]] = row["ratio"]
    if not ratios:
        raise ValueError(f"no row of {', '.join(map(str, paths))} was timed beside a peer")
    return ratios


def draw_panel(axes: Axes, title: str, ratios: Ratios) -> None:
    for place, by_sizing in enumerate(ratios.values()):
        if (full := by_sizing.get("full")) is not None:
            axes.barh(place, full - 1, left=1, height=0.7, color=WIN if full >= 1 else LOSS)
            axes.text(1.01, place, f"{full:.2f}", transform=axes.get_yaxis_transform(), va="center")
        for sizing, (marker, _) in MARKERS.items():
            if sizing in by_sizing:
                axes.plot(by_sizing[sizing], place, marker, color=INK, fillstyle="none", ms=4)
    axes.set_title(title, loc="left", fontweight="bold")
    axes.set_yticks(range(len(ratios)), list(ratios))
    axes.set_ylim(len(ratios) - 0.4, -0.6)
    axes.set_xscale("log", base=2)
    every = [ratio for by_sizing in ratios.values() for ratio in by_sizing.values()]
    axes.set_xlim(min(0.5, min(every) / 1.1), max(2, max(every) * 1.1))
    axes.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
    axes.tick_params(left=False)
    axes.axvline(1, color=INK, linewidth=0.8)
    axes.grid(axis="x", color="#dddddd")
    axes.set_axisbelow(True)
    axes.spines[["left", "top", "right"]].set_visible(False)


def draw(panels: dict[str, Ratios], output: Path) -> None:
    # Text stays text, and the same reports give the same bytes.
    pyplot.rcParams.update({"font.size": 8, "svg.fonttype": "none", "svg.hashsalt": "weft"})
    pyplot.rcParams["text.parse_math"] = False
    heights = [len(ratios) for ratios in panels.values()]
    figure, grid = pyplot.subplots(
        len(panels),
        figsize=(8, 0.17 * sum(heights) + 0.5 * len(panels) + 0.6),
        height_ratios=heights,
        squeeze=False,
        layout="constrained",
    )
    for axes, (title, ratios) in zip(grid.flat, panels.items(), strict=True):
        draw_panel(axes, title, ratios)
    grid[-1, 0].set_xlabel("The peer's time over Weft's: right of 1, Weft is faster")
    keys = [
        Line2D([], [], marker=marker, label=label, color=INK, fillstyle="none", linestyle="")
        for marker, label in MARKERS.values()
    ]
    figure.legend(handles=keys, loc="outside upper right", ncols=len(keys), frameon=False)
    figure.savefig(output, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("output", type=Path, help="an .svg or .png file")
    parser.add_argument("panels", nargs="+", metavar="TITLE=REPORT[,REPORT...]")
    arguments = parser.parse_args()
    panels = {}
    for panel in arguments.panels:
        title, _, reports = panel.rpartition("=")
        try:
            panels[title or reports] = read_ratios([Path(path) for path in reports.split(",")])
        except (OSError, ValueError) as error:
            parser.error(f"{panel}: {error}")
        except (KeyError, TypeError):
            parser.error(f"{panel}: expected what weft-bench --json prints")
    draw(panels, arguments.output)


if __name__ == "__main__":
    main()
