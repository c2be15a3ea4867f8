"""What the figures share: colours that suit colour-blind readers, and a record of each figure."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

Record = dict[str, Any]

# Okabe and Ito's palette.
BLUE, ORANGE, GREEN, VERMILION, PURPLE, SKY, GREY = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#d55e00",
    "#cc79a7",
    "#56b4e9",
    "#666666",
)
COLOURS = [BLUE, ORANGE, GREEN, VERMILION, PURPLE, SKY, GREY, "#000000"]
MARKERS = "osD^vP*X"
WIDTH = 9.5


@dataclass
class Plot:
    name: str
    title: str
    caption: str
    figure: Figure


def use_style() -> None:
    mpl.rcParams.update(
        {
            "axes.axisbelow": True,
            "axes.spines.right": False,
            "axes.spines.top": False,
            "axes.titlesize": 10,
            "font.size": 9,
            "grid.color": "#e4e4e4",
            "legend.frameon": False,
            "svg.hashsalt": "lanewise",
            "text.parse_math": False,
        }
    )


def new_figure(height: float, rows: int = 1, columns: int = 1, share_y: bool = False) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(WIDTH, height), layout="constrained")
    return figure, list(figure.subplots(rows, columns, sharey=share_y, squeeze=False).flat)


def colour_of(series: int) -> str:
    return COLOURS[series % len(COLOURS)]


def marker_of(series: int) -> str:
    return MARKERS[series % len(MARKERS)]


def shape_of(gemm: Record) -> str:
    return f"{gemm['m']}×{gemm['n']}×{gemm['k']}"


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def log_axis(axes: Axes, which: str) -> None:
    """Labelled with plain numbers."""
    axis = axes.xaxis if which == "x" else axes.yaxis
    (axes.set_xscale if which == "x" else axes.set_yscale)("log")
    axis.set_major_formatter(lambda value, _: number(value))
    axis.set_minor_formatter("")


def bars(axes: Axes, labels: Sequence[str], series: Sequence[tuple[str, str, Sequence[float]]], unit: str) -> None:
    """Horizontal bars, the first label on top. Each series is a name, a colour and a value for each label."""
    thickness = 0.8 / len(series)
    for i, (name, colour, values) in enumerate(series):
        places = [row - 0.4 + thickness * (i + 0.5) for row in range(len(labels))]
        drawn = axes.barh(places, values, thickness, color=colour, label=name)
        axes.bar_label(drawn, [number(value) if value else "" for value in values], padding=2, fontsize=8)
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.set_xlabel(unit)
    axes.margins(x=0.12)
    axes.grid(axis="x")
