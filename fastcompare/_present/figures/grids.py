"""What a grid teaches: a portfolio's loss as it grows, and each setting's share of the variance."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from fastcompare._present.figures.options import FigureOptions
from fastcompare._present.figures.rows import WIDEST_NAME, rows_to_show
from fastcompare._present.figures.sheet import ROW, NumberLine, Sheet, sheet_room
from fastcompare._present.figures.style import BLUE, COLOURS, FAINT, MUTED, name_look
from fastcompare._present.figures.text import SMALL, name_at, shorten, shorten_all


def plot_portfolio(members: pd.DataFrame, row_noun: str, options: FigureOptions, ax: Axes | None) -> Axes:
    """Draw a row for each member, with the losses of the portfolio that ends with it."""
    names, width = pd.Index(members["candidate"]), sheet_room(ax)[0]
    shown, highlighted = rows_to_show(names, ax, options), options.positions(names)
    losses = 100 * members.drop(columns="candidate").iloc[shown]
    axis = NumberLine.around([0, max(losses.max().max(), 1)], float(np.clip(0.5 * width, 130, 260)))
    sheet, y = _sheet(axis, "Candidates that beat the portfolio (%)"), ROW * (0.9 + np.arange(len(shown)))
    texts = shorten_all(
        [name_at(names, i) for i in shown], min(max(width - axis.length - 40, 60), WIDEST_NAME)
    )
    for height, position, text in zip(y, shown, texts, strict=True):
        sheet.line([0, axis.length], height, 0.6, color=FAINT, zorder=1)
        sheet.text(-28, height, text, "right", gid="name", **name_look(position in highlighted))
        sheet.text(-8, height, str(position + 1), "right", 8, color=MUTED)
    bottom = _count_the_rest(sheet, y[-1], len(names) - len(shown)) + 0.5 * ROW
    curves: list[tuple[str, str, dict[str, Any]]] = [
        ("held_out_loss", f"On {row_noun}s that were left out", {"color": BLUE, "zorder": 3}),
        (
            "loss",
            f"On the {row_noun}s that chose it",
            {"color": MUTED, "markerfacecolor": "white", "ls": ":"},
        ),
        ("random_loss", "As many random candidates", {"color": COLOURS[1], "marker": "s", "ls": "--"}),
    ]
    for row, (column, label, look) in enumerate(curves, 1):
        sheet.line(axis.x(losses[column]), y, 1.1, 4, gid=column, **look)
        sheet.line([0, 9, 18], bottom + 11 * row, 1.1, 4, markevery=[1], **look)
        sheet.text(24, bottom + 11 * row, label, size=SMALL)
    sheet.note("Each row adds one candidate to those above it. Left is better.")
    return sheet.show(ax, options)


def plot_shares(settings: pd.DataFrame, level: str, options: FigureOptions, ax: Axes | None) -> Axes:
    """Draw a bar for each setting, with its interval and its good range, under the name of its family."""
    names, width = pd.Index(settings["setting"]), sheet_room(ax)[0]
    shown, highlighted = rows_to_show(names, ax, options), options.positions(names)
    axis = NumberLine(0, 100, float(np.clip(0.36 * width, 110, 200)))
    text_width = float(np.clip((width - axis.length - 30) / 2, 60, 170))
    sheet = _sheet(axis, "Share of the variance (%)")
    sheet.text(axis.length + 16, -10, "Good range", size=8, color=MUTED)
    texts = shorten_all([name_at(names, i) for i in shown], text_width)
    y, heading = 0.0, None if settings["within"].nunique() > 1 else settings["within"].iloc[0]
    for position, text, row in zip(shown, texts, settings.iloc[shown].to_dict("records"), strict=True):
        if row["within"] != heading:
            y, heading = y + 1.15 * ROW, row["within"]
            sheet.text(0, y, shorten(f"Within {heading}", axis.length + text_width, 8), size=8, color=MUTED)
        y += 0.9 * ROW
        share, low, high = axis.x([100 * row[name] for name in ("share", "share_low", "share_high")])
        sheet.text(-8, y, text, "right", gid="name", **name_look(position in highlighted))
        sheet.box(0, y - 4, axis.length, 8, color=FAINT, alpha=0.6, zorder=0)
        sheet.box(0, y - 4, np.nan_to_num(share), 8, color=BLUE, alpha=0.6, gid="share")
        if not np.isnan(low):
            sheet.line([low, high], y, 1.1, gid="interval")
        sheet.text(axis.length + 16, y, shorten(row["good"], text_width, 8), size=8, gid="good")
    _count_the_rest(sheet, y, len(names) - len(shown))
    if settings["share_low"].notna().any():
        sheet.note(f"Lines are {level} intervals, each for its own setting.")
    sheet.note("What the bars leave is due to interactions, other settings and noise.")
    return sheet.show(ax, options)


def _sheet(axis: NumberLine, label: str) -> Sheet:
    sheet = Sheet()
    axis.draw(sheet, 0)
    sheet.text(axis.length / 2, -23, label, "center", 8, color=MUTED)
    return sheet


def _count_the_rest(sheet: Sheet, y: float, n_hidden: int) -> float:
    """Say how many rows are not shown, under the row at `y`. Return the height of the last line."""
    if not n_hidden:
        return y
    sheet.text(-8, y + ROW, f"and {n_hidden:,} more", "right", SMALL, color=MUTED, gid="rest")
    return y + ROW
