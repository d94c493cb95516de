"""The rows that benchmarks return, and their table."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    """One figure. `ratio` is how many times better medgloss is than this row's system."""

    work: str
    system: str
    value: float
    unit: str
    ratio: float | None = None
    note: str = ""


def markdown(rows: list[Row]) -> str:
    lines = ["| Work | System | Figure | Ratio | Note |", "|---|---|---|---|---|"]
    for row in rows:
        value = f"{row.value:,.0f}" if abs(row.value) >= 100 else f"{row.value:.2f}"
        ratio = "" if row.ratio is None else f"{row.ratio:.2f}"
        lines.append(f"| {row.work} | {row.system} | {value} {row.unit} | {ratio} | {row.note} |")
    return "\n".join(lines)
