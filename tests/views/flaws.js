// What is wrong with a view's layout, as a list of sentences. It is given the view's root element.
// A position that is drawn small is a picture, so its marks do not count as text.
(view, least = 12) => {
  const SMALL_PICTURES = ".lk-thumb svg.lk-picture, .lk-node .lk-picture, .lk-game svg.lk-picture";
  const enlarged = view.getBoundingClientRect().width / view.offsetWidth;
  const slack = 1.5 * enlarged;
  const flaws = new Set();
  const say = (text) => JSON.stringify(text.trim().slice(0, 40));
  const isShown = (element) =>
    element.checkVisibility({ opacityProperty: true, visibilityProperty: true });

  /** The part of a box that is in sight. `isLost` if the rest cannot be scrolled or panned to. */
  function inSight(element, whole) {
    const box = { left: whole.left, right: whole.right, top: whole.top, bottom: whole.bottom };
    for (let pane = element; view.contains(pane); pane = pane.parentElement) {
      if (pane instanceof SVGElement && pane.ownerSVGElement) continue;
      const [style, edge] = [getComputedStyle(pane), pane.getBoundingClientRect()];
      const isContained = /strict|content|paint/.test(style.contain);
      const sides = [
        [style.overflowX, "left", "right"],
        [style.overflowY, "top", "bottom"],
      ];
      for (const [overflow, start, end] of sides) {
        if (overflow === "visible" && !isContained) continue;
        const sticksOut = box[start] < edge[start] - slack || box[end] > edge[end] + slack;
        const isWhole = pane.matches(".lk-sentence, .lk-why, .lk-caveat");
        if (sticksOut && (isWhole || !/auto|scroll/.test(overflow))) box.isLost = true;
        [box[start], box[end]] = [Math.max(box[start], edge[start]), Math.min(box[end], edge[end])];
        if (box[start] >= box[end]) return { ...box, isHidden: true };
      }
    }
    return box;
  }

  const isUnderHeading = (element, { left, right, top, bottom }) =>
    document.elementsFromPoint((left + right) / 2, (top + bottom) / 2).some(
      (other) =>
        view.contains(other) &&
        getComputedStyle(other).position === "sticky" &&
        !other.contains(element),
    );

  const texts = [];
  const walker = document.createTreeWalker(view, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const [node, element] = [walker.currentNode, walker.currentNode.parentElement];
    const isAside = element.closest(`title, option, ${SMALL_PICTURES}`);
    if (!node.data.trim() || isAside || !isShown(element)) continue;
    const matrix = element.getScreenCTM?.();
    const scale = matrix ? Math.hypot(matrix.a, matrix.b) : enlarged;
    const size = scale * parseFloat(getComputedStyle(element).fontSize);
    if (size < least - 0.05) flaws.add(`${say(node.data)} is ${size.toFixed(1)} px`);
    const range = document.createRange();
    range.selectNodeContents(node);
    for (const line of range.getClientRects()) {
      // A line's box is taller than its letters.
      const spare = line.height < 1.6 * size ? Math.max(line.height - 0.9 * size, 0) / 2 : 0;
      const letters = { ...line.toJSON(), top: line.top + spare, bottom: line.bottom - spare };
      const box = inSight(element, letters);
      if (box.isLost) flaws.add(`${say(node.data)} is clipped`);
      if (!box.isHidden && line.width) texts.push({ node, element, box });
    }
  }
  texts.forEach((one, index) => {
    for (const other of texts.slice(0, index)) {
      const [a, b] = [one.box, other.box];
      const across = Math.min(a.right, b.right) - Math.max(a.left, b.left);
      const down = Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top);
      if (one.node === other.node || across <= slack || down <= slack) continue;
      const isSticky = ({ element }) => element.closest("th, .lk-sticky, .lk-search > b");
      if (Boolean(isSticky(one)) === Boolean(isSticky(other)))
        flaws.add(`${say(one.node.data)} overlaps ${say(other.node.data)}`);
    }
  });

  for (const control of view.querySelectorAll("button, select, input, a, summary")) {
    if (!isShown(control)) continue;
    const name = say(control.ariaLabel ?? control.textContent);
    const box = inSight(control, control.getClientRects()[0]);
    if (box.isLost) flaws.add(`the control ${name} is clipped`);
    if (box.isHidden || box.bottom - box.top < 6 || isUnderHeading(control, box)) continue;
    for (const share of [0.2, 0.5, 0.8]) {
      const x = box.left + share * (box.right - box.left);
      const top = document.elementFromPoint(x, (box.top + box.bottom) / 2);
      if (view.contains(top) && !control.contains(top))
        flaws.add(`the control ${name} is covered by ${say(top.textContent || top.tagName)}`);
    }
  }
  return [...flaws];
};
