"""The searches that the recipes in docs/debugging.md, and its released versions, are run on."""

from labkit.games import DotsAndBoxes
from tests.search import conventions, foreign


def given():
    game = DotsAndBoxes(2, 2)
    state = game.after("c2", "b5", "c4", "b1", "a4", "e4")
    table_search = foreign.TableSearch(game)
    return {
        "game": game,
        "state": state,
        "root": foreign.Node(state),
        "my_simulation": foreign.Textbook(game, 0).simulate,
        "searcher": foreign.SignedSearch(iterationLimit=300),
        "package_state": foreign.PackageState(game, state),
        "ListNode": foreign.ListNode,
        "list_search": foreign.ListSearch(game, state),
        "BookNode": conventions.BookNode,
        "closure_search": conventions.closures,
        "mean_search": foreign.MeanSearch(game),
        "table_search": table_search,
        "canonical": table_search.rules,
    }
