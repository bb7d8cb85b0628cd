"""A board as a matplotlib figure."""

from labkit.views.figures.box import Box
from labkit.views.figures.legend import draw_legend
from labkit.views.figures.lettering import BODY, STRONG, clipped
from labkit.views.figures.pictures import draw_picture, picture_keys
from labkit.views.figures.slide import Figure, Slide, place_words
from labkit.views.figures.tables import draw_table, simple_table
from labkit.views.scene import Frame

_CHIP = 19  # points from one row of moves to the next


def draw_board(slide: Slide, box: Box, picture: Frame, badges: list[Frame], meaning: str) -> None:
    """A board with its rings and badges, over their legend."""
    board, legend = box.cut(box.height - 36, gap=4)
    draw_picture(slide, board, picture, badges)
    draw_legend(slide, legend, picture_keys(picture, badges, meaning))


def _paint(player: int) -> str:
    return "muted" if player < 0 else f"player{player}"


def _draw_seats(slide: Slide, box: Box, frame: Frame) -> Box:
    if len(frame["seats"]) < 2:
        return box
    for player, name in enumerate(frame["seats"]):
        row, box = box.cut(BODY.line + 2)
        font, y = STRONG if player == frame["mover"] else BODY, row.centre[1]
        score = str(frame["scores"][player]) if frame["scores"] else ""
        words = f"Player {player}: {name}" if name else f"Player {player}"
        slide.mark("round", (row.x + 6, y), 5, _paint(player))
        slide.text(row.x + 17, y, clipped(words, row.width - 25 - font.width(score), font), font)
        slide.text(row.right, y, score, font, align=1)
    return box.inset(top=8)


def _search_table(search: Frame) -> Frame:
    moves = search["moves"]
    priors, most = moves[0]["prior"] is not None, moves[0]["visits"] or 1
    rows = []
    for move in moves:
        visits = {"text": f"{move['visits']:,}", "share": move["visits"] / most}
        rows.append([move["name"], visits, *([move["prior"]] if priors else []), move["value"]])
    head = ["move", "visits", *(["prior"] if priors else []), f"average{search['whose']}"]
    return simple_table(search["title"], head, rows)


def _mistakes_table(frame: Frame) -> Frame:
    found = {step: move for step, move in enumerate(frame["moves"], 1) if move["mistake"]}
    rows = [
        [
            {"text": str(step), "colour": _paint(move["player"])},
            {"text": move["mistake"], "chosen": step == frame["step"]},
        ]
        for step, move in found.items()
    ]
    table = simple_table("Mistakes, judged by perfect play", ["move", ""], rows)
    note = frame["own_verdict"] or ("" if found else "No move so far has thrown anything away.")
    return table | {"follow": sum(step < frame["step"] for step in found), "note": note}


def _draw_moves(slide: Slide, box: Box, frame: Frame) -> None:
    """As many rows of them as fit, with the move on screen among them."""
    box = slide.paragraph(box, "Moves", STRONG)
    chips, x, row = [], 0.0, 0
    for step, move in enumerate(frame["moves"], 1):
        sign = " ??" if move["grave"] else " ?" if move["mistake"] else ""
        text = clipped(f"{step}. {move['name']}{sign}", box.width - 8, BODY)
        width = BODY.width(text) + 8
        if x + width > box.width:
            x, row = 0.0, row + 1
        chips.append((row, x, width, text))
        x += width + 2
    room, now = int(box.height / _CHIP), chips[frame["step"] - 1][0] if frame["step"] else 0
    first = max(min(now - room // 2, row + 1 - room), 0)
    for step, ((row, x, width, text), move) in enumerate(
        zip(chips, frame["moves"], strict=True), 1
    ):
        if first <= row < first + room:
            chip = Box(box.x + x, box.y + (row - first) * _CHIP, width, _CHIP - 2)
            if step == frame["step"]:
                slide.rectangle(chip, "band", "explore", 0.8, radius=3)
            slide.text(*chip.centre, text, BODY, _paint(move["player"]), align=0.5)


def board_figure(frame: Frame, badges: list[Frame]) -> Figure:
    """A board beside the players, the latest search or the review, and the moves."""
    slide, search = Slide(frame["sentence"], place_words("move", frame["step"])), frame["search"]
    main, side = slide.body.columns(1.4, 1, gap=24)
    draw_board(slide, main, frame["picture"], badges, search["meaning"] if search else "")
    side = _draw_seats(slide, side, frame)
    if frame["reviewing"] or any(move["searched"] for move in frame["moves"]) or search:
        table, side = side.cut(250 if frame["reviewing"] else 215, gap=4)
        if frame["reviewing"]:
            draw_table(slide, table, _mistakes_table(frame))
        elif search:
            draw_table(slide, table, _search_table(search))
    _draw_moves(slide, side, frame)
    slide.give_axes()
    return slide.page
