"""A learning curve, laid out for a small SVG plot."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from medgloss.report.rows import Row

WIDTH, HEIGHT = 300, 150
LEFT, RIGHT, TOP, BOTTOM = 44, 288, 10, 120
_POINTS = 200


@dataclass(frozen=True)
class Curve:
    """Each point and tick has its place in the plot, and its value."""

    title: str
    points: list[tuple[float, float, str]]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]


def curve(title: str, epochs: Sequence[Row], column: str) -> Curve | None:
    values = [(row["epoch"], row[column]) for row in epochs if row[column] is not None]
    values = [(epoch, value) for epoch, value in values if math.isfinite(value)]
    if len(values) < 2:
        return None
    values = values[:: -math.ceil(len(values) / _POINTS)][::-1]
    x_ticks = _ticks([epoch for epoch, _ in values], least_step=1)
    y_ticks = _ticks([value for _, value in values], least_step=0.001)

    def x(epoch: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * (epoch - x_ticks[0]) / (x_ticks[-1] - x_ticks[0]), 1)

    def y(value: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * (value - y_ticks[0]) / (y_ticks[-1] - y_ticks[0]), 1)

    return Curve(
        title,
        [(x(epoch), y(value), f"epoch {epoch:g}: {value:.4g}") for epoch, value in values],
        [(x(tick), f"{tick:g}") for tick in x_ticks],
        [(y(tick), f"{tick:g}") for tick in y_ticks],
    )


def _ticks(values: Sequence[float], least_step: float) -> list[float]:
    """A few round numbers, from at most the least value to at least the greatest."""
    rough = max((max(values) - min(values)) / 4, least_step)
    power = 10 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    first = math.floor(min(values) / step)
    return [index * step for index in range(first, max(math.ceil(max(values) / step), first + 1) + 1)]
