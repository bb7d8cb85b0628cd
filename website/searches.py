"""A few searches as pages of their own, which can be scrubbed with nothing installed."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from labkit.games import ConnectFour, GameTree
from labkit.prover import RMaxTS
from labkit.search import MCTS, AlphaBeta, BestFirst, Graph

_OPENING = """# Searches to try in your browser

Each of these is a real search, exported with [`to_html`](debugging.md#share-it). It needs no Python
and no network. Drag the timeline, step with the arrow keys, and click a node.
"""


def pages() -> Iterator[tuple[str, str | bytes]]:
    """A page for each search, and one that lists them, each with its place in the site."""
    game, roads = ConnectFour(), Graph.romania()
    searches = {
        "UCT finds the block in Connect Four": MCTS(game, game.after(*"dadad")).run(300),
        "Alpha-beta prunes a tree": AlphaBeta(GameTree([[3, 12, 8], [2, 4, 6], [14, 5, 2]])).run(),
        "A* crosses Romania": BestFirst(roads, heuristic=roads.distance, order="astar").run(),
        "RMaxTS proves a theorem in Lean": RMaxTS.recorded(),
    }
    lines = [_OPENING]
    with tempfile.TemporaryDirectory() as folder:
        for title, search in searches.items():
            name = f"{search.kind}.html"
            search.trace.to_html(Path(folder, name))
            yield f"searches/{name}", Path(folder, name).read_bytes()
            lines.append(f"- [{title}](searches/{name})")
    yield "searches.md", "\n".join(lines)
