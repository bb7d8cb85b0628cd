"""The tree debugger, and two searches side by side."""

from labkit.views.figures.box import Box
from labkit.views.figures.dashboards import MARKS, draw_pieces
from labkit.views.figures.film import steady_size
from labkit.views.figures.legend import Key, draw_legend, keys_of
from labkit.views.figures.lettering import BODY, CODE, SMALL, STRONG, clipped, wrapped
from labkit.views.figures.pictures import draw_picture, text_height
from labkit.views.figures.plots import draw_plot
from labkit.views.figures.slide import Figure, Slide, place_words
from labkit.views.figures.tables import draw_table, simple_table
from labkit.views.scene import Frame
from labkit.views.search.figures.bars import draw_bars
from labkit.views.search.figures.discs import disc_keys, draw_discs
from labkit.views.search.figures.minimax import draw_minimax
from labkit.views.search.figures.pills import draw_pills

_UNDER = 140  # points under the tree, for its plots or its report


def _draw_tree(slide: Slide, box: Box, tree: Frame) -> None:
    if tree.get("is_minimax"):
        count = draw_minimax(slide, box.inset(bottom=SMALL.line), tree)
    elif "solution" in tree:
        count = draw_pills(slide, box.inset(bottom=SMALL.line), tree)
    else:
        count = draw_discs(slide, box.inset(bottom=SMALL.line), tree)
    if count < tree["size"]:
        words = f"{count} of {tree['size']:,} nodes"
        slide.text(box.right, box.bottom - SMALL.line / 2, words, SMALL, "muted", align=1)


def _tree_keys(tree: Frame, look: Frame | None) -> list[Key]:
    if look is None:
        return disc_keys(tree) if "scale" in tree else []
    keys = keys_of(look["keys"])
    if "solution" in tree:
        keys.append(Key("muted", "+n folded", "none"))
    return keys


def _draw_report(slide: Slide, box: Box, report: Frame) -> None:
    """The lines from just before the first that is new, beside the message."""
    left, right = box.columns(1.2, 1)
    keys = [Key(MARKS.get(key["kind"], "paper"), key["text"]) for key in report["keys"]]
    left, lines = draw_legend(slide, left, keys), report["lines"]
    rows = [
        (text, line["kind"])
        for line in lines[:200]
        for text in wrapped(line["text"], left.width, CODE, 2)
    ]
    room = int(left.height / CODE.line)
    new = next((row for row, (_, kind) in enumerate(rows) if kind != "before"), len(rows))
    first = max(min(new - 1, len(rows) - room), 0)
    if len(rows) > first + room:
        rows[first + room - 1] = "…", "before"
    for row, (text, kind) in enumerate(rows[first : first + room]):
        line = Box(left.x, left.y + row * CODE.line, left.width, CODE.line)
        if kind in MARKS:
            slide.rectangle(line, MARKS[kind])
        slide.text(line.x, line.centre[1], text, CODE, "ink" if kind in MARKS else "muted")
    slide.paragraph(slide.paragraph(right, report["title"], STRONG), report["message"], CODE)


def _draw_findings(slide: Slide, box: Box, findings: Frame, unit: str) -> None:
    box = slide.paragraph(box, findings["summary"], STRONG, most=2)
    found = (f"{f['kind']}, at {unit} {f['step']:,}: {f['message']}" for f in findings["found"])
    slide.paragraph(box, "\n".join([*found, *findings["unexplained"], *findings["fitted"]]), SMALL)


def _draw_sum(slide: Slide, box: Box, parts: Frame) -> None:
    """A state, over the patterns that its priority is the sum of."""
    state, terms = box.cut(3 * CODE.line + 4, gap=2)
    draw_pieces(slide, state, [{"text": piece, "kind": ""} for piece in parts["pieces"]])
    rows = [[term["pattern"], term["product"], term["value"]] for term in parts["terms"]]
    head = "pattern", "weight × count", f"= {parts['total']}"
    draw_table(slide, terms, simple_table("", head, rows))


def _draw_about(slide: Slide, box: Box, frame: Frame) -> Box:
    """The node's position, and why the search chose as it did. Returns the room under them."""
    side, picture, bars = frame["side"], frame["side"]["picture"], frame["side"]["bars"]
    if frame["has_map"]:
        own, box = box.cut(170, gap=4)
        _draw_tree(slide, own, frame["tree"])
        return _paragraph(slide, box, side["why"], "why", 5)
    if side.get("sum"):
        own, box = box.cut(170, gap=4)
        _draw_sum(slide, own, side["sum"])
        return _paragraph(slide, box, side["why"], "why", 4)
    needed = text_height(picture, box.width)
    if needed is not None:
        own, box = box.cut(steady_size("state", min(needed, 8 * CODE.line)), gap=6)
        draw_picture(slide, own, picture)
        return _paragraph(slide, box, side["why"], "why", 5)
    own, box = box.cut(9 * BODY.line, gap=4)
    board, words = own.columns(1, 1.6, gap=10)
    spots = picture.get("spots") or []
    is_spotted = bars and len(spots) == len(bars["options"])
    draw_picture(slide, board, picture, chosen=spots[bars["chosen"]] if is_spotted else None)
    slide.paragraph(words, side["why"])
    return box


def _paragraph(slide: Slide, box: Box, text: str, name: object, most: int) -> Box:
    """A paragraph that keeps its room through a film. Returns the room under it."""
    lines = steady_size(name, len(wrapped(text, box.width, BODY, most)) if text else 0)
    slide.paragraph(box, text, most=most)
    return box.inset(top=lines * BODY.line + 4)


def _draw_side(slide: Slide, box: Box, frame: Frame) -> None:
    side = frame["side"]
    box = slide.paragraph(box, side["title"], STRONG, most=3)
    box = slide.paragraph(box, side["facts"], SMALL, "muted", most=2).inset(top=2)
    box = _draw_about(slide, box, frame)
    if side["bars"]:
        draw_bars(slide, box, side)


def tree_figure(frame: Frame, unit: str) -> Figure:
    """The tree over its curves, beside a panel about one node."""
    place = place_words(unit, frame["step"])
    slide, tree, curves = Slide(frame["sentence"], place), frame["tree"], frame["curves"]
    if frame["by_phase"] and frame["phases"]:
        slide.text(slide.body.right, 35, frame["phases"][frame["phase"]], SMALL, "muted", align=1)
    main, side = slide.body.columns(1.75, 1)
    _draw_side(slide, side, frame)
    main = slide.footnote(main, frame["caveat"])
    if frame["findings"] or frame["report"] or curves:
        main, under = main.cut(main.height - _UNDER - 6, gap=6)
        if frame["findings"]:
            _draw_findings(slide, under, frame["findings"], unit)
        elif frame["report"]:
            _draw_report(slide, under, frame["report"])
        else:
            for box, name in zip(under.columns(1, 1), ("visits", "values"), strict=True):
                draw_plot(slide, box, curves["x"], curves[name], frame["step"], unit)
    keys = _tree_keys(tree, frame["look"])
    if frame["has_map"]:
        keys = keys_of(frame["look"]["keys"])
        draw_picture(slide, draw_legend(slide, main, keys, below=True), frame["side"]["picture"])
    else:
        _draw_tree(slide, draw_legend(slide, main, keys, below=True), tree)
    slide.give_axes()
    return slide.page


def compare_figure(frame: Frame, unit: str = "step") -> Figure:
    """Each search's tree, over its choice at the node where they differ."""
    slide = Slide(frame["sentence"], place_words(unit, frame["step"]))
    keys = _tree_keys(frame["panels"][0]["tree"], frame["look"])
    body = draw_legend(slide, slide.body, keys, below=True)
    all_bars = [panel["side"]["bars"] for panel in frame["panels"]]
    rivals = [option for bars in all_bars if bars for option in bars["options"]]
    for box, panel in zip(body.columns(1, 1, gap=24), frame["panels"], strict=True):
        side = panel["side"]
        box = slide.paragraph(box, panel["name"], STRONG, most=2)
        went, box = box.cut(2 * SMALL.line)
        slide.paragraph(went, panel["went"], SMALL, "muted")
        tree, box = box.cut(box.height - 195, gap=2)
        _draw_tree(slide, tree, panel["tree"])
        why, box = box.cut(3 * BODY.line, gap=3)
        slide.paragraph(why, f"{clipped(side['title'], why.width, BODY)}. {side['why']}")
        if side["bars"]:
            draw_bars(slide, box, side, rivals)
    slide.give_axes()
    return slide.page
