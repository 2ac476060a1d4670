"""Figures of errors and times: distributions, intervals, curves and bars."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter, PercentFormatter

from radiofix.core.arrays import Floats
from radiofix.report.style import BLUE, GREY, INK, MARKERS, PALE, drawing, label, panels, strokes

_PLAIN = FuncFormatter(lambda value, _: f"{value:g}")


@drawing
def error_cdf(errors_m: Mapping[str, Floats], reference: str | None = None) -> Figure:
    """Draw the share of samples within each error. The reference is the black line."""
    figure, (ax,) = panels(1, 1, 2.9)
    shares = np.linspace(0, 1, 201)
    styles = strokes()
    lines, reach_m = [], []
    for name, error_m in errors_m.items():
        quantiles_m = np.nanquantile(error_m, shares, method="inverted_cdf")
        style = {"color": INK, "zorder": 3} if name == reference else next(styles)
        lines += ax.plot(quantiles_m, shares, **style)
        reach_m.append(np.nanquantile(error_m, 0.97))
    # One wild method must not squeeze the others into a corner.
    right_m = max(min(max(reach_m), 1.3 * float(np.median(reach_m))) * 1.15, 0.01)
    ax.set(xlim=(0, right_m), ylim=(0, 1.005), xlabel="Error (m)", ylabel="Samples within that error")
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.grid()
    if len(lines) == 1:
        for share, name in ((0.5, "median"), (0.9, "90th percentile")):
            error = float(np.nanquantile(error_m, share))
            ax.plot(error, share, "o", color=BLUE)
            ax.annotate(f"{name} {error:.2f} m", (error, share), (6, -10), textcoords="offset points")
        return figure
    ax.legend(lines, [label(name) for name in errors_m], loc="lower right", ncols=1 + len(lines) // 13)
    return figure


@drawing
def intervals(names: Sequence[str], columns: Mapping[str, Floats]) -> Figure:
    """Draw a panel per column, of (n_names, 3) estimates with their low and high ends.

    The last panel holds differences, and gets a line at zero.
    """
    figure, axes = panels(len(columns), len(columns), 0.22 * len(names) + 0.2, sharey=True)
    rows = np.arange(len(names))
    for ax, (unit, values) in zip(axes, columns.items(), strict=True):
        middle, low, high = values.T
        ax.hlines(rows, low, high, color=BLUE)
        ax.plot(middle, rows, "o", color=BLUE)
        _keep_to_the_bulk(ax, middle, low, high)
        ax.set_xlabel(unit)
        ax.grid()
    axes[-1].axvline(0, color=INK, linewidth=0.8)
    axes[0].set_yticks(rows, [label(name) for name in names])
    axes[0].set_ylim(len(names) - 0.4, -0.6)
    return figure


def _keep_to_the_bulk(ax: Axes, middle: Floats, low: Floats, high: Floats) -> None:
    """End the axis before a far outlier, and print that one at the edge."""
    if not np.isfinite(high).any():
        return
    start = np.nanmin(low)
    far = middle > start + 5 * (np.nanmedian(high) - start)
    if far.any() and (span := np.nanmax(high[~far]) - start) > 0:
        ax.set_xlim(start - 0.05 * span, start + 1.1 * span)
        for row in np.flatnonzero(far):
            ax.text(start + 1.1 * span, row, f"{middle[row]:.3g} →", ha="right", va="center", color=BLUE)
            ax.collections[0].set_alpha(np.where(far, 0.0, 1.0))


@dataclass(frozen=True)
class Curves:
    """One panel: per name, (n_runs, n_x) values, drawn as their median or mean and middle half."""

    title: str
    x: Sequence[int]
    runs: Mapping[str, Floats]
    marks: Mapping[str, float] = field(default_factory=dict)  # labelled places on the x axis


@drawing
def curves(shown: Sequence[Curves], x_unit: str, *, log_x: bool = False, wild: bool = False) -> Figure:
    """Draw mean error over x. `wild` runs differ by orders of magnitude, and get medians on a log axis."""
    columns = min(len(shown), 2)
    figure, axes = panels(len(shown), columns, 2.9 if len(shown) == 1 else 2.1, sharey=True)
    for n, (ax, panel) in enumerate(zip(axes, shown, strict=True)):
        lines = []
        for k, (runs, style, marker) in enumerate(zip(panel.runs.values(), strokes(), MARKERS, strict=False)):
            step = k - (len(panel.runs) - 1) / 2  # side by side, so that the bars stay apart
            x = np.multiply(panel.x, (panel.x[-1] / panel.x[0]) ** (0.014 * step * log_x))
            x += 0.004 * step * panel.x[-1] * (not log_x)
            ax.vlines(x, *np.quantile(runs, [0.25, 0.75], axis=0), style["color"], linewidth=0.8, alpha=0.6)
            lines += ax.plot(x, (np.median if wild else np.mean)(runs, axis=0), marker=marker, **style)
        for name, at in panel.marks.items():
            ax.axvline(at, color=GREY, linewidth=0.8, linestyle=":")
            ax.annotate(
                name, (at, 1), (3, -2), ("data", "axes fraction"), "offset points", va="top", color=GREY
            )
        if log_x:
            ax.set_xscale("log")
            ax.set_xticks(panel.x, [f"{tick:,}" for tick in panel.x])
            ax.minorticks_off()
        if wild:
            ax.set_yscale("log")
            decades = np.ptp(np.log10(ax.get_ylim()))
            ax.yaxis.set_major_locator(LogLocator(subs=(1,) if decades > 2.5 else (1, 2, 3, 5)))
            ax.yaxis.set_major_formatter(_PLAIN)
            ax.yaxis.set_minor_formatter(NullFormatter())
        ax.set(title=panel.title, xlabel=x_unit * (n + columns >= len(shown)))
        ax.set_ylabel("Mean error (m)" * (n % columns == 0))
        ax.grid()
    figure.legend(lines, list(shown[0].runs), loc="outside upper center", ncols=len(lines))
    return figure


@drawing
def beside_published(names: Sequence[str], runs_m: Sequence[Floats], published_m: Sequence[float]) -> Figure:
    """Draw each run's mean error as a dot, beside the paper's figure in a panel of its own."""
    figure, (ours, theirs) = panels(2, 2, 0.26 * len(names) + 0.4, sharey=True)
    rows = np.arange(len(names))
    ours.barh(rows, [runs.mean() for runs in runs_m], 0.62, color="#a9d3ee")
    for row, runs in enumerate(runs_m):
        ours.plot(runs, row + np.linspace(-0.18, 0.18, len(runs)), "o", color=BLUE, markersize=2.2)
    ours.sharex(theirs)
    bars = theirs.barh(rows, published_m, 0.62, color=PALE)
    theirs.bar_label(bars, [f"{m:.2f}" if np.isfinite(m) else "" for m in published_m], padding=3)
    theirs.margins(x=0.15)
    for ax, title in ((ours, "Here"), (theirs, "Published, in another room")):
        ax.set(title=title, xlabel="Mean error (m)")
        ax.grid(axis="x")
    ours.set_yticks(rows, names)
    ours.set_ylim(len(names) - 0.4, -0.6)
    return figure
