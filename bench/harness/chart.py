"""Bars, as an SVG that needs no script, font or style sheet."""

from collections.abc import Mapping
from html import escape
from pathlib import Path

from .rounds import Spread

_COLUMNS = 2
_PANEL_WIDTH = 440
_LABEL_WIDTH = 135
_LONGEST_BAR = 240
_LINE = 20
_OWN_COLOUR = "#1f6fd0"
_PEER_COLOUR = "#a9b1ba"


def draw(path: Path, title: str, panels: Mapping[str, Mapping[str, Spread]]) -> None:
    """A panel for each workload, with a scale of its own. Whiskers are the quartiles."""
    shapes = [_text(10, _LINE, title, weight="bold")]
    top = 2 * _LINE
    items = list(panels.items())
    for start in range(0, len(items), _COLUMNS):
        row = items[start : start + _COLUMNS]
        for column, (name, bars) in enumerate(row):
            shapes += _panel(10 + column * _PANEL_WIDTH, top, name, bars)
        top += (2 + max(len(bars) for _, bars in row)) * _LINE
    size = f'width="{_COLUMNS * _PANEL_WIDTH}" height="{top}"'
    lines = [f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">']
    path.write_text("\n".join([*lines, f'<rect {size} fill="white"/>', *shapes, "</svg>\n"]))


def _panel(left: int, top: int, name: str, bars: Mapping[str, Spread]) -> list[str]:
    scale = _LONGEST_BAR / max(each.upper for each in bars.values())
    start = left + _LABEL_WIDTH
    shapes = [_text(left, top + 14, name, weight="bold")]
    for line, (server, cost) in enumerate(bars.items(), start=1):
        y = top + line * _LINE
        colour = _OWN_COLOUR if server.startswith("dunlin") else _PEER_COLOUR
        shapes += [
            _text(left, y + 14, server),
            f'<rect x="{start}" y="{y + 3}" width="{cost.median * scale:.1f}" height="14" fill="{colour}"/>',
            f'<path d="M{start + cost.lower * scale:.1f} {y + 10}H{start + cost.upper * scale:.1f}" stroke="black"/>',
            _text(round(start + cost.upper * scale) + 5, y + 14, f"{cost.median:,.1f}"),
        ]
    return shapes


def _text(x: int, y: int, text: str, *, weight: str = "normal") -> str:
    return f'<text x="{x}" y="{y}" font-weight="{weight}">{escape(text)}</text>'
