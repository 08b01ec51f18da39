"""One look for every figure."""

import io
import math
import textwrap
import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from numpy.typing import ArrayLike

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
GREY = "#777777"
DPI = 100

matplotlib.rcParams.update(
    {
        "text.parse_math": False,  # labels hold users' text, in which $ is a dollar
        "font.size": 9.5,
        "axes.prop_cycle": cycler(color=COLOURS),
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titlelocation": "left",
        "axes.titlesize": 10,
        "figure.titlesize": 11.5,
        "figure.titleweight": "bold",
        "figure.labelsize": 9.5,
        "legend.frameon": False,
    }
)


def panels(
    title: str, count: int = 1, columns: int = 3, size: tuple[float, float] = (3.0, 2.6), **sharing: bool
) -> tuple[Figure, list[Axes]]:
    """A titled figure of `count` panels, each `size` inches."""
    columns = min(count, columns)
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(max(6.5, size[0] * columns), size[1] * rows + 0.6), layout="constrained")
    # matplotlib's own wrapping parses $ as mathematics, whatever the setting above.
    figure.suptitle(textwrap.fill(title, int(11 * figure.get_figwidth())), x=0.01, ha="left")
    axes = list(figure.subplots(rows, columns, squeeze=False, **sharing).flat)  # type: ignore[call-overload]
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def label(name: str) -> str:
    """A domain or column name as words."""
    return str(name).replace("_", " ")


def png(figure: Figure, source: str = "") -> bytes:
    """The figure as an image, with `source` (who answered, real or simulated) under it."""
    if source:
        figure.text(1, 0, source, ha="right", va="top", color=GREY, fontsize=8.5)
    image = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(image, format="png", dpi=DPI, bbox_inches="tight", metadata={"Software": None})
    return image.getvalue()


def dots_with_intervals(
    axes: Axes,
    row: ArrayLike,
    value: ArrayLike,
    low: ArrayLike,
    high: ArrayLike,
    colour: str,
    marker: str = "o",
    **dot: Any,
) -> None:
    """Estimates as dots, each on a line for its interval, at these heights. `dot` goes to `plot`."""
    axes.hlines(row, low, high, color=colour, linewidth=1.3)
    axes.plot(value, row, marker, color=colour, markersize=5.5, **dot)


def name_rows(axes: Axes, names: Sequence[str], **text: Any) -> None:
    """Label the heights 0, 1, ... from the top down, shade every second one, and draw a line at zero."""
    for row in range(0, len(names), 2):
        axes.axhspan(row - 0.5, row + 0.5, color="#f3f3f3", zorder=0)
    axes.axvline(0, color=GREY, linewidth=0.8, zorder=1)
    axes.set_yticks(range(len(names)), names, **text)
    axes.set_ylim(max(len(names), 1) - 0.5, -0.5)
