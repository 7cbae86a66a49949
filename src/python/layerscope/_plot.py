"""Draws the core's description of the three charts with matplotlib."""

import math
from collections.abc import Mapping
from typing import Any

from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

# About the size of one chart's plot in the figure below. The core fits the bars and the labels to it.
PLOT_PIXELS = (900, 160)

_Description = Mapping[str, Any]


def draw(description: _Description) -> Figure:
    figure, all_axes = pyplot.subplots(3, 1, sharex=True, figsize=(10, 7), layout="constrained")
    heading = ["Dry run" if description["is_dry_run"] else "", description["in_sight"]]
    if any(heading):
        figure.suptitle(". ".join(filter(None, heading)))
    for axes, chart in zip(all_axes, description["charts"], strict=True):
        _draw_chart(axes, chart)
    last = all_axes[-1]
    last.set_xlim(description["range"])
    last.set_xticks([tick["at"] for tick in description["ticks"]], [tick["text"] for tick in description["ticks"]])
    _draw_bands(last, description)
    pyplot.close(figure)  # or a notebook would show it twice
    result: Figure = figure
    return result


def _draw_chart(axes: Axes, chart: _Description) -> None:
    axes.set_title(chart["title"], loc="left")
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_yticks([tick["at"] for tick in chart["ticks"]], [tick["text"] for tick in chart["ticks"]])
    axes.set(ylim=chart["range"], ylabel=chart["unit"])
    if not chart["bars"]:
        axes.text(0.5, 0.5, "Not measured", transform=axes.transAxes, ha="center")
        return
    edges = [bar["from"] for bar in chart["bars"]] + [chart["bars"][-1]["to"]]
    live = [math.nan if bar["live"] is None else bar["live"] for bar in chart["bars"]]
    is_cumulative = not all(map(math.isnan, live))
    for fill in chart["fills"]:
        if is_cumulative:
            axes.stairs(fill["tops"], edges, fill=True, color=fill["color"], linewidth=0)
        else:
            _draw_bars(axes, chart, fill, (edges[-1] - edges[0]) / PLOT_PIXELS[0])
    if is_cumulative:
        axes.stairs(live, edges, baseline=None, color="black", linewidth=0.6)
    for label in chart["labels"]:
        x, y = label["at"]
        axes.text(x, y, label["text"], ha="center", va="bottom", fontsize="small", parse_math=False)
        axes.vlines(label["point"][0], label["point"][1], y, color="grey", linewidth=0.5)
    if chart["legend"]:
        swatches = [Patch(color=item["color"] or "none", label=item["text"]) for item in chart["legend"]]
        place: dict[str, Any] = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0}
        legend = axes.legend(
            handles=swatches, ncols=len(swatches), frameon=False, fontsize="small", handlelength=0.8, **place
        )
        for text in legend.get_texts():
            text.set_parse_math(False)


def _draw_bars(axes: Axes, chart: _Description, fill: _Description, pixel: float) -> None:
    shown = [(bar, top) for bar, top in zip(chart["bars"], fill["tops"], strict=True) if top > 0]
    middles = [(bar["from"] + bar["to"]) / 2 for bar, _ in shown]
    widths = [max(bar["to"] - bar["from"] - pixel, 1.5 * pixel) for bar, _ in shown]
    axes.bar(middles, [top for _, top in shown], widths, color=fill["color"])


def _draw_bands(axes: Axes, description: _Description) -> None:
    rows = 1 + max((cell["row"] for cell in description["bands"]), default=0)
    strip = axes.inset_axes((0, -0.16 - 0.1 * rows, 1, 0.1 * rows), xlim=description["range"], ylim=(rows, 0))
    strip.set(xticks=[], yticks=[], xlabel=description["unit"], frame_on=False)
    for cell in description["bands"]:
        strip.barh(cell["row"] + 0.5, cell["to"] - cell["from"], 0.92, cell["from"], color=cell["color"])
        middle = (cell["from"] + cell["to"]) / 2
        if cell["text"]:
            strip.text(middle, cell["row"] + 0.5, cell["text"], ha="center", va="center", size=8, parse_math=False)
