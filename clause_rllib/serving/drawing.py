"""The working subgraph as SVG, one column per hop."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from html import escape

from clause_env.graph.names import relation_words
from clause_env.graph.store import ANYTHING
from clause_env.program.execution import Edge
from clause_env.rules.episode import Episode
from clause_env.rules.trails import forward

_ROW, _BOX_WIDTH, _BOX_HEIGHT, _GAP, _TOP = 30, 190, 24, 100, 34
_MAX_ROWS, _LABEL_CHARACTERS = 14, 27
_STYLES = ("selected", "walked", "added")  # The most important first.


def draw_subgraph(episode: Episode) -> str:
    graph = episode.rules.graph
    edges = sorted(_styled_edges(episode), key=lambda edge: _STYLES.index(edge[2]))
    if not edges:
        return "<p>No edges were added.</p>"
    columns: list[dict[int, str]] = [{} for _ in range(2 + max(hop for hop, _, _ in edges))]
    for hop, (source, _, target), style in edges:
        columns[hop].setdefault(source, style)
        columns[hop + 1].setdefault(target, style)
    rows = min(max(map(len, columns)), _MAX_ROWS + 1)
    places = {
        (hop, node): (hop * (_BOX_WIDTH + _GAP) + 1, _TOP + _ROW * (row + max(0, rows - len(column)) / 2))
        for hop, column in enumerate(columns)
        for row, node in enumerate(list(column)[:_MAX_ROWS])
    }
    parts = []
    for hop, (source, _, target), style in reversed(edges):
        if (hop, source) in places and (hop + 1, target) in places:
            (x, y), (to_x, to_y) = places[hop, source], places[hop + 1, target]
            x, y, to_y, middle = x + _BOX_WIDTH, y + _BOX_HEIGHT / 2, to_y + _BOX_HEIGHT / 2, to_x - _GAP / 2
            parts.append(f'<path class="{style}" d="M{x} {y}C{middle} {y} {middle} {to_y} {to_x} {to_y}"/>')
    for (hop, node), (x, y) in places.items():
        name = graph.name(node)
        label = name if len(name) <= _LABEL_CHARACTERS else name[: _LABEL_CHARACTERS - 1] + "…"
        parts.append(
            f'<g class="{columns[hop][node]}"><title>{escape(name)}</title>'
            f'<rect x="{x}" y="{y}" width="{_BOX_WIDTH}" height="{_BOX_HEIGHT}" rx="5"/>'
            f'<text x="{x + 8}" y="{y + 16}">{escape(label)}</text></g>'
        )
    for hop, column in enumerate(columns):
        x = hop * (_BOX_WIDTH + _GAP)
        if len(column) > _MAX_ROWS:
            parts.append(
                f'<text class="note" x="{x + 8}" y="{_TOP + _ROW * _MAX_ROWS + 16}">'
                f"and {len(column) - _MAX_ROWS} more</text>"
            )
        if relations := dict.fromkeys(edge[1] for at, edge, _ in edges if at == hop):
            words = (relation_words(graph.relation_name(r)) for r in relations)
            heading = ", ".join(f"← {w}" if r & 1 else f"{w} →" for r, w in zip(relations, words, strict=True))
            heading = escape(textwrap.shorten(heading, 44, placeholder="…"))
            parts.append(
                f'<text class="note" text-anchor="middle" x="{x + _BOX_WIDTH + _GAP / 2}" y="18">{heading}</text>'
            )
    width, height = len(columns) * (_BOX_WIDTH + _GAP) - _GAP + 2, _TOP + rows * _ROW
    return (
        f'<svg viewBox="0 0 {width} {height}" width="{width}" role="img" aria-label="Subgraph">{"".join(parts)}</svg>'
    )


def _styled_edges(episode: Episode) -> Iterator[tuple[int, Edge, str]]:
    context = episode.context
    selected = {forward(edge) for item in context.items for edge in item.path}
    bought = {forward(edge) for fan in episode.fans for edge in fan.edges}
    hops = {node: 0 for anchor in episode.query.anchors for node in anchor.nodes}
    edges = [
        (
            edge,
            "selected"
            if forward(edge) in selected or _is_chosen_sentence(episode, edge[2])
            else "walked"
            if fan.walked
            else "added",
        )
        for fan in episode.fans
        for edge in fan.edges
    ]
    edges += [(edge, "selected") for item in context.items for edge in item.path if forward(edge) not in bought]
    for (source, relation, target), style in dict.fromkeys(edges):
        if target != ANYTHING and episode.rules.graph.neighbours_among(source, relation, [target]):
            hop = hops.setdefault(source, 0)
            hops.setdefault(target, hop + 1)
            yield hop, (source, relation, target), style


def _is_chosen_sentence(episode: Episode, node: int) -> bool:
    return node in episode.context.ends and episode.rules.graph.position(node) >= 0
