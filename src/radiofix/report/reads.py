"""Figures of raw reads: their scatter, what a filter keeps, and their level over the floor."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from radiofix.core.arrays import Bools, Floats
from radiofix.report.style import BLUE, GREY, INK, VERMILION, drawing, label, panels

_MAX_DRAWN = 300  # reads along an axis


@drawing
def scatter_of_reads(rssi_dbm: Floats) -> Figure:
    """Draw one anchor's reads in turn, and their histogram under the fitted normal density."""
    figure, (series, histogram) = panels(2, 2, 2.0)
    first = rssi_dbm[:_MAX_DRAWN]
    series.plot(np.arange(len(first)) + 1, first, ".-", color=BLUE, linewidth=0.6)
    series.set(title="(a) Reads in order of time", xlabel="Read number", ylabel="RSSI (dBm)")
    low, high, mean, deviation = rssi_dbm.min(), rssi_dbm.max(), rssi_dbm.mean(), rssi_dbm.std(ddof=1)
    step_db = max(np.diff(np.unique(rssi_dbm)).min(), (high - low) / 40)
    edges = np.arange(low - step_db / 2, high + step_db, step_db)
    histogram.hist(rssi_dbm, edges.tolist(), density=True, color="#a9d3ee", edgecolor="white")
    level = np.linspace(min(low, mean - 3.5 * deviation), max(high, mean + 3.5 * deviation), 200)
    density = np.exp(-(((level - mean) / deviation) ** 2) / 2) / (deviation * np.sqrt(2 * np.pi))
    histogram.plot(level, density, color=INK)
    title = f"(b) Fitted normal: μ = {mean:.1f} dBm, σ = {deviation:.1f} dB".replace("-", "−")
    histogram.set(title=title, xlabel="RSSI (dBm)", ylabel="Density (1/dB)")
    return figure


@drawing
def filtered_reads(rssi_dbm: Floats, kept: Bools) -> Figure:
    figure, (before, after) = panels(2, 2, 2.0, sharex=True, sharey=True)
    turn = np.arange(min(len(rssi_dbm), _MAX_DRAWN))
    stays, goes = turn[kept[turn]], turn[~kept[turn]]
    for ax, title, mean_dbm in (
        (before, "(a) Before", rssi_dbm.mean()),
        (after, "(b) After", rssi_dbm[kept].mean()),
    ):
        dots = ax.plot(stays + 1, rssi_dbm[stays], "o", color=BLUE, markersize=2.5)
        line = ax.axhline(mean_dbm, color=GREY, linewidth=0.9)
        ax.set(title=f"{title}: mean {mean_dbm:.2f} dBm".replace("-", "−"), xlabel="Read number")
    crosses = before.plot(goes + 1, rssi_dbm[goes], "x", color=VERMILION, markersize=3.5)
    before.set_ylabel("RSSI (dBm)")
    figure.legend([*dots, *crosses, line], ["Kept", "Dropped", "Mean"], loc="outside upper center", ncols=3)
    return figure


@drawing
def relief(xy_m: Floats, levels_dbm: Mapping[str, Floats]) -> Figure:
    """Draw each anchor's level as a surface over the places. They must not lie on one line."""
    figure, axes = panels(len(levels_dbm), 2, 2.35, subplot_kw={"projection": "3d"})
    figure.set_layout_engine("constrained", rect=(0, 0.02, 0.95, 0.98))
    low, high = np.nanquantile(np.concatenate(list(levels_dbm.values())), [0, 1])
    width, depth = np.maximum(np.ptp(xy_m, axis=0) / np.ptp(xy_m, axis=0).max(), 0.5)
    for ax, (anchor, level_dbm) in zip(axes, levels_dbm.items(), strict=True):
        surface = ax.plot_trisurf(  # type: ignore[attr-defined]
            *xy_m.T, np.nan_to_num(level_dbm, nan=low), cmap="viridis", vmin=low, vmax=high
        )
        surface.set(edgecolor="face", linewidth=0.2, rasterized=len(xy_m) > 200)
        ax.set(xlabel="x (m)", ylabel="y (m)", zlabel="RSSI (dBm)", zlim=(low - 0.5, high + 0.5))
        for axis in (ax.xaxis, ax.yaxis, ax.zaxis):  # type: ignore[attr-defined]
            axis.labelpad = -2
        ax.set_title(label(anchor), loc="center", y=0.95)
        ax.set_box_aspect((width, depth, 0.5), zoom=0.95)  # type: ignore[arg-type, call-arg]
        ax.locator_params(nbins=4)
        ax.tick_params(labelsize=7, pad=0)
    return figure
