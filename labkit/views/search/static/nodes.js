// A folded search tree in a game, as discs or small boards, and edges.
// A name is never cut. It goes in its disc or beside it, and where it has no room, zooming makes some.

import { colour, svg, textWidth, whole } from "../../static/dom.js";
import { HALF_LINE, space } from "./labels.js";
import { drawMinimax } from "./minimax.js";
import { drawPills } from "./pills.js";
import { smallBoard } from "./small.js";

/** @import {Frame, Send, Shape} from "../../static/dom.js" */

const LEAST_LANE = 17.5; // pixels, which two letters fit
const [LARGEST_DISC, LARGEST_BOARD] = [15, 52]; // radii
const LONGEST = 40; // letters of a name that is written

/** @param {number} mean  For player 0, from -1 to 1. */
export const shade = (mean) =>
  `color-mix(in srgb, ${colour(mean < 0 ? "player1" : "player0")} ${Math.round(75 * Math.sqrt(Math.min(Math.abs(mean), 1)))}%, ${colour("paper")})`;

/**
 * Any tree, in at least the size given.
 * @param {Frame} tree
 * @param {number} width @param {number} height
 * @param {Send} send
 * @returns {Shape}
 */
export function drawTree(tree, width, height, send) {
  if (tree.is_minimax) return drawMinimax(tree, width, height, send);
  if (tree.solution) return drawPills(tree, width, height, send);
  return drawDiscs(tree, Math.max(width, LEAST_LANE * tree.lanes), height, send);
}

/** Each node, and each root move not yet tried, with its place and size. @param {Frame} tree @param {number} width @param {number} height */
function arrange(tree, width, height) {
  const hasBoards = Boolean(tree.nodes[0].picture);
  const untried = tree.untried.map((/** @type {Frame} */ move) => ({ ...move, depth: 1 }));
  const radius = Math.min(
    hasBoards ? LARGEST_BOARD : LARGEST_DISC,
    width / tree.lanes / 2 - (hasBoards ? 4 : 0.4),
  );
  const moves = [...tree.nodes, ...untried].filter((node) => node.depth === 1);
  const places = moves.map((node) => node.x * width).sort((a, b) => a - b);
  const gaps = places.map((x, i) => (i ? x - places[i - 1] : 2 * x));
  const first = Math.max(radius, Math.min(LARGEST_DISC, ...gaps.map((each) => each / 2 - 0.4)));
  // Edges fan out most near the root, so the first rows get the most room.
  const reach = (/** @type {number} */ depth) => depth + (hasBoards ? 0 : 0.3 * Math.min(depth, 2));
  const gapFor = (/** @type {number} */ rows) => (height - first - radius - 36) / reach(rows);
  // Rows close up a little before the root has to scroll out of sight.
  const deepest = Math.max(1, ...tree.nodes.map((/** @type {Frame} */ node) => node.depth));
  const least = Math.max(2 * radius + 14, Math.min(2 * radius + 21, gapFor(deepest)));
  const gap = Math.max(least, gapFor(tree.rows));
  /** @type {Frame[]} */
  const spots = [...tree.nodes, ...untried].map((node) => {
    const label = node.depth ? (node.short ?? node.name) : "root";
    const [x, y] = [node.x * width, Math.max(first, 12) + 5 + gap * reach(node.depth)];
    const r = node.depth > 1 || hasBoards ? radius : node.depth ? first : Math.max(first, 12);
    return { ...node, label, x, y, r, half: r, needs: textWidth(label) / 2, isInside: false };
  });
  if (hasBoards) return spots;
  // A row's discs stretch to hold their names if all of them can.
  for (const depth of new Set(spots.map((spot) => spot.depth))) {
    const row = spots.filter((spot) => spot.depth === depth).sort((a, b) => a.x - b.x);
    const halves = row.map(({ r, needs }) => (needs < r - 0.5 ? r : needs + 4));
    const canStretch = row.every(
      ({ x }, i) =>
        x - halves[i] >= (i ? row[i - 1].x + halves[i - 1] : 0) && x + halves[i] <= width,
    );
    row.forEach((spot, i) => {
      spot.isInside = canStretch || halves[i] === spot.r;
      spot.isOdd = i % 2 === 1; // names take turns above and below
      if (canStretch) spot.half = halves[i];
    });
  }
  return spots;
}

/** @param {Frame} node @param {Frame} tree */
function tooltip(node, tree) {
  const whose = tree.solo ? "" : " for player 0";
  const isNew = node.mean === null && !node.visits;
  const mean = isNew ? "not yet evaluated" : `mean ${Number(node.mean ?? NaN).toFixed(2)}${whose}`;
  const facts = [`${whole(node.visits)} visits`, mean];
  if (node.proved) facts.push("proved");
  if (node.odds) facts.push(`probability ${node.odds}`);
  if (node.folded) facts.push(`${node.folded} folded below it`);
  return `${node.name || "root"}: ${facts.join(", ")}`;
}

/** The texts outside the nodes, each where it hides nothing. The first have first pick. @param {Frame} tree @param {Frame[]} spots @param {number} width */
function annotations(tree, spots, width) {
  const room = space(width);
  spots.forEach(({ x, y, half, r }) => room.take([x, y, half, r]));
  const lit = new Set(tree.path);
  const ranked = spots.toSorted((a, b) => Number(lit.has(b.id)) - Number(lit.has(a.id)));

  /** @param {Frame} spot @param {string[]} sides @param {number} across @param {number} down */
  const beside = ({ x, y, half, r }, sides, across, down = HALF_LINE) => {
    /** @type {Record<string, number[]>} */
    const places = {
      right: [x + half + across + 2, y],
      left: [x - half - across - 2, y],
      above: [x, y - r - down - 1],
      below: [x, y + r + down + 1],
      lower: [x, y + r + 2 * HALF_LINE + down + 2],
      higher: [x, y - r - 3 * down - 1],
    };
    const inside = (/** @type {string} */ side) =>
      !["left", "right"].includes(side) ||
      Math.abs(places[side][0] - width / 2) < width / 2 - across;
    const centres = sides.filter(inside).map((side) => places[side]);
    return room.place(centres, across, down);
  };
  /** @param {Frame} spot @param {string} text @param {string} kind @param {string[]} sides */
  const note = (spot, text, kind, sides) => {
    const box = beside(spot, sides, textWidth(text) / 2 + 1.5);
    return box && svg("text", { class: `lk-mid lk-aside ${kind}`, x: box[0], y: box[1] }, text);
  };

  const names = ranked
    .filter((spot) => spot.depth && !spot.isInside && spot.label.length <= LONGEST)
    .map((spot) => {
      const sides = spot.isOdd ? ["below", "above"] : ["above", "below"];
      return note(spot, spot.label, "", [...sides, "right", "left", "higher"]);
    });
  const gains = tree.gains.map((/** @type {Frame} */ { node, text, to }) => {
    const spot = spots.find((each) => each.id === node);
    const half = textWidth(text, { bold: true }) / 2 + 4;
    const sides =
      to === undefined ? ["below", "lower"] : ["right", "left", "below", "above", "lower"];
    const box = spot && beside(spot, sides, half, 8);
    return (
      box &&
      svg(
        "g",
        { class: "lk-value", "data-to": to, transform: `translate(${box[0]} ${box[1]})` },
        svg("rect", { x: -half, y: -8, width: 2 * half, height: 16, rx: 4 }),
        svg("text", { class: "lk-mid" }, text),
      )
    );
  });
  const odds = ranked.map((spot) => spot.odds && note(spot, spot.odds, "lk-odds", ["above"]));
  const folding = ranked.filter((spot) => spot.folded > 0);
  const folded = folding.map((spot) => {
    const count = `+${spot.folded}`;
    const isNear = (/** @type {Frame} */ other) =>
      other !== spot && other.y === spot.y && Math.abs(other.x - spot.x) < textWidth(count) + 3;
    const [mark, sides] = [folding.some(isNear) ? "+" : count, ["below", "right", "left"]];
    return note(spot, mark, "lk-folded", sides);
  });
  return [...gains, ...names, ...odds, ...folded];
}

/** @param {Frame} tree @param {number} width @param {number} height @param {Send} send */
function drawDiscs(tree, width, height, send) {
  const spots = arrange(tree, width, height);
  const [nodes, untried] = [spots.slice(0, tree.nodes.length), spots.slice(tree.nodes.length)];
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const lit = new Set(tree.path);
  const most = Math.max(nodes[0].visits, 1);
  const followed = nodes[0].id === tree.focus ? tree.path.at(-1) : tree.focus;

  /** From the foot of a node's parent to its top. @param {Frame} node @param {string} kind @param {number} extra */
  const edge = (node, kind, extra) => {
    const from = /** @type {Frame} */ (byId.get(node.parent));
    const [top, bottom] = [from.y + from.r - 2, node.y - node.r + 1];
    return svg("path", {
      class: kind,
      d: `M${from.x} ${top}Q${node.x} ${(top + bottom) / 2} ${node.x} ${bottom}`,
      "stroke-width": extra + 1 + 6 * Math.sqrt(Math.min(Math.abs(node.visits) / most, 1)),
    });
  };

  /** @param {Frame} spot @param {number} extra */
  const outline = ({ half, r, over, chance, picture }, extra = 0) => {
    const isDiamond = chance && half === r && !picture;
    const [across, down] = [half, r].map((side) => (isDiamond ? 0.82 : 1) * side + extra);
    return {
      ...{ x: -across, y: -down, width: 2 * across, height: 2 * down },
      rx: over || isDiamond ? 2 : picture ? 8 : down,
      transform: isDiamond && "rotate(45)",
    };
  };

  /** @param {Frame} node */
  const disc = (node) => {
    const [low, high] = tree.scale;
    const share = (Number(node.mean ?? NaN) - low) / (high - low);
    return svg(
      "g",
      {
        class: `lk-node ${lit.has(node.id) ? "lk-lit" : ""} ${node.id === tree.focus ? "lk-focus" : ""}`,
        transform: `translate(${node.x} ${node.y})`,
        "data-node": node.id,
        "data-visits": node.visits,
        "data-follow": node.id === followed,
        onpointerdown: (/** @type {Event} */ event) => {
          event.stopPropagation();
          send("select", { node: node.id });
        },
      },
      svg("title", {}, tooltip(node, tree)),
      svg("rect", {
        ...outline(node),
        style: `fill: ${shade((tree.solo ? Math.max(share, 0) ** 2 : 2 * share - 1) || 0)}`,
        "stroke-dasharray": node.mean === null && "3 2",
      }),
      node.proved && svg("rect", { class: "lk-proof", ...outline(node, 1.5) }),
      node.isInside && svg("text", { class: "lk-mid" }, node.label),
      node.picture && smallBoard(node.picture, 2 * node.r - 9),
    );
  };

  /** @param {Frame} move */
  const waiting = (move) =>
    svg(
      "g",
      { class: "lk-untried", transform: `translate(${move.x} ${move.y})` },
      svg("title", {}, `${move.name}: not tried yet`),
      svg("rect", outline(move)),
      move.isInside && svg("text", { class: "lk-mid" }, move.label),
    );

  const children = nodes.slice(1);
  const path = children.filter((node) => lit.has(node.id));
  return svg(
    "svg",
    { width, height: Math.max(height, ...spots.map((spot) => spot.y + spot.r + 20)) },
    ...children.map((node) => edge(node, "lk-edge", 0)),
    ...path.map((node) => edge(node, "lk-glow", 5)),
    ...path.map((node) => edge(node, "lk-edge lk-lit", 0)),
    ...untried.map(waiting),
    ...nodes.map(disc),
    ...annotations(tree, spots, width),
  );
}
