"""The report's charts, as Plotly's JSON. No text in them comes from the data."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

from lateetl_assets.inspection.report.history import Arrival
from lateetl_assets.inspection.report.lateness import Lateness
from lateetl_assets.inspection.status import FACT_STATES
from lateetl_assets.inspection.wording import percent

Chart = dict[str, Any]

_HEIGHT, _FLOW_MARGIN, _FLOW_GAP = 230, 12, 18
_ACTIVE = {
    "complete": "active, complete",
    "inferred": "active, inferred member",
    "unknown": "active, unknown member",
}
# One colour for each meaning, in every chart.
_COLOURS = {
    "received": "#475569",
    "complete": "#0f766e",
    "superseded": "#94a3b8",
    "duplicate": "#a8a29e",
    "deleted": "#64748b",
    "queued": "#d97706",
    "discarded": "#9a3412",
    "rejected": "#dc2626",
    "inferred": "#2563eb",
    "unknown": "#9333ea",
    "out of bounds": "#65a30d",
    "missing value": "#0891b2",
    "adjusted": "#78716c",
    "failed expectation": "#0f172a",
}
_SERIES = ("#2563eb", "#d97706", "#0f766e", "#9333ea", "#db2777", "#0891b2", "#65a30d", "#475569")
_GRID = {
    "ticklabelstandoff": 6,
    "gridcolor": "#eef1f5",
    "automargin": True,
    "zeroline": False,
    "fixedrange": True,
}


def flow(totals: Mapping[str, int], by_members: Mapping[str, int]) -> Chart:
    """From received to each state. The bands are placed here, so that no label covers one."""
    received = totals["received"]
    counts = {**by_members, **{state: totals.get(state, 0) for state in FACT_STATES if state != "active"}}
    ends = {name: rows for name, rows in counts.items() if rows}
    middles = _middles([rows / received for rows in ends.values()])
    beside = {"xref": "paper", "yref": "paper", "x": 1.01, "xanchor": "left", "yanchor": "middle"}
    texts = [
        f"{_ACTIVE.get(name, name)} <b>{rows:,}</b> ({percent(rows / received)})"
        for name, rows in ends.items()
    ]
    labels = [
        {"text": text, "y": 1 - y, "showarrow": False, **beside}
        for text, y in zip(texts, middles, strict=True)
    ]
    margin = {"l": 4, "r": 270, "t": _FLOW_MARGIN, "b": _FLOW_MARGIN}
    return _chart([_sankey(received, ends, middles)], annotations=labels, margin=margin)


def _sankey(received: int, ends: Mapping[str, int], middles: Sequence[float]) -> dict[str, Any]:
    return {
        "type": "sankey",
        "arrangement": "fixed",
        "hoverinfo": "skip",
        "textfont": {"shadow": "none", "size": 13},
        "node": {
            "label": [f"received <b>{received:,}</b>", *("" for _ in ends)],
            "color": [_COLOURS[name] for name in ("received", *ends)],
            "x": [0.01, *(0.99 for _ in ends)],
            "y": [0.5, *middles],
            "pad": _FLOW_GAP,
            "thickness": 10,
            "line": {"width": 0},
        },
        "link": {
            "source": [0] * len(ends),
            "target": [*range(1, len(ends) + 1)],
            "value": [*ends.values()],
            "color": [_tint(_COLOURS[name]) for name in ends],
        },
    }


def _middles(shares: Sequence[float]) -> list[float]:
    """Where the middle of each band lies, from the top, when they are stacked with gaps between them."""
    gap = _FLOW_GAP / (_HEIGHT - 2 * _FLOW_MARGIN)
    heights = [share * (1 - gap * (len(shares) - 1)) for share in shares]
    return [sum(heights[:n]) + n * gap + height / 2 for n, height in enumerate(heights)]


def rates(loads: Sequence[Arrival]) -> Chart | None:
    lines = [
        {
            "name": condition,
            "x": [each.at.isoformat() for each in loads],
            "y": [each.rows[condition] / each.received for each in loads],
            "customdata": [each.rows[condition] for each in loads],
            "mode": "lines+markers" if len(loads) < 40 else "lines",
            "line": {"color": colour, "width": 2},
            "marker": {"size": 4},
            "cliponaxis": False,
            "hovertemplate": "%{y:.2%} (%{customdata:,})",
        }
        for condition, colour in _COLOURS.items()
        if any(each.rows[condition] for each in loads)
    ]
    yaxis = {**_GRID, "tickformat": ".2~%", "rangemode": "tozero"}
    xaxis = {**_GRID, "type": "date", "showgrid": False, "fixedrange": False}
    return _chart(lines, xaxis=xaxis, yaxis=yaxis, hovermode="x unified", showlegend=True) if lines else None


def ages(bands: Mapping[str, int]) -> Chart:
    bars = {
        "type": "bar",
        "x": [*bands],
        "y": [*bands.values()],
        "text": [f"{rows:,}" if rows else "" for rows in bands.values()],
        "textposition": "outside",
        "cliponaxis": False,
        "marker": {"color": _COLOURS["queued"]},
        "hoverinfo": "skip",
    }
    return _chart(
        [bars], xaxis={**_GRID, "type": "category", "showgrid": False}, yaxis={**_GRID, "visible": False}
    )


def delays(dimensions: Sequence[Lateness]) -> Chart | None:
    """For each wait, the share of late members that came within it."""
    if not (late := [each for each in dimensions if each.delays]):
        return None
    is_long = max(max(each.delays) for each in late) > timedelta(days=2)
    word, unit = ("days", timedelta(days=1)) if is_long else ("hours", timedelta(hours=1))
    steps = [
        {
            "name": each.dimension,
            "x": [0, *(delay / unit for delay, _ in each.cumulative)],
            "y": [0, *(so_far / each.delays.total() for _, so_far in each.cumulative)],
            "mode": "lines",
            "line": {"shape": "hv", "width": 2},
            "hovertemplate": f"%{{y:.0%}} within %{{x:.3~r}} {word}",
        }
        for each in late
    ]
    xaxis = {
        **_GRID,
        "title": {"text": f"{word} after the first row that names the member", "font": {"size": 12}},
    }
    yaxis = {**_GRID, "tickformat": ".0%", "range": [0, 1.03]}
    return _chart(steps, xaxis=xaxis, yaxis=yaxis, colorway=_SERIES, showlegend=True)


def _chart(traces: list[dict[str, Any]], **layout: object) -> Chart:
    shared = {
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": "#1e293b"},
        "margin": {"l": 8, "r": 8, "t": 20, "b": 8},
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
        "showlegend": False,
        "height": _HEIGHT,
    }
    return {"data": traces, "layout": shared | layout}


def _tint(colour: str) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red}, {green}, {blue}, 0.25)"
