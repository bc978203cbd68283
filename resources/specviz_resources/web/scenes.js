// What every exported page shares: unpacking scenes, the moments between them, and painting them.
"use strict";
const part = (id) => document.getElementById(id);
let drawings = null;

// Lengths are in tenths of a pixel.
async function unpack() {
  const packed = Uint8Array.from(atob(part("drawings").textContent), (byte) => byte.charCodeAt(0));
  const data = await new Response(new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  const looks = data.looks.map((values) => Object.fromEntries(data.fields.map((name, i) => [name, values[i]])));
  const items = data.items.map(([key, look, rect, source, when, passing, steady, term]) => (
    { key, look: looks[look], rect, source, when, passing, steady, term }));
  drawings = { ...data, items };
}

function keyed(ids) {
  return new Map(ids.map((id) => [drawings.items[id].key, drawings.items[id]]));
}

// The moment between two scenes, as [item, rectangle, opacity]. This follows specviz/scene/core/motion.py.
function between(earlier, later, progress) {
  const drawn = [], left = 1 - progress / 0.15;
  for (const [key, item] of earlier) if (left > 0 && !later.has(key) && !item.passing) drawn.push([item, item.rect, left]);
  for (const [key, item] of later) {
    const before = earlier.get(key), [start, end] = item.when;
    const share = Math.min(1, Math.max(0, (progress - start) / (end - start)));
    const eased = item.steady ? share : share * share * (3 - 2 * share);
    const rect = (before?.rect ?? item.source ?? item.rect).map((from, i) => from + (item.rect[i] - from) * eased);
    if (item.passing) {
      if (share > 0 && share < 1 && !before) drawn.push([item, rect, 1]);
    } else if (!before) {
      if (share > 0) drawn.push([item, rect, item.source ? 1 : eased]);
    } else if (before.look === item.look || share === 1) drawn.push([item, rect, 1]);
    else if (item.look.fill) drawn.push([before, rect, 1], [item, rect, eased]);
    else drawn.push([share < 0.5 ? before : item, rect, Math.abs(1 - 2 * share)]);
  }
  return drawn;
}

function element(name, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) if (value !== undefined) made.setAttribute(key, value);
  made.append(...children);
  return made;
}

function* shapes([{ look, term }, rect, opacity]) {
  const [x, y, w, h] = rect.map((tenths) => tenths / 10), colours = drawings.colours;
  const paint = { fill: colours[look.fill] ?? "none", stroke: colours[look.line], "stroke-width": look.weight, opacity };
  if (look.dashed) paint["stroke-dasharray"] = "6 4";
  if (look.image) {
    yield element("image", { x, y, width: w, height: h, href: look.image, opacity });
  } else if (look.bend) {
    const first = look.bend[0] === "h" ? [x + 0.6 * w, y] : [x, y + 0.6 * h];
    const second = look.bend[1] === "h" ? [x + 0.4 * w, y + h] : [x + w, y + 0.4 * h];
    yield element("path", { d: "M" + [x, y] + "C" + [first, second, x + w, y + h], ...paint });
  } else if (look.fill || look.line) {
    yield element("rect", { x, y, width: Math.max(0, w), height: Math.max(0, h), rx: look.radius, ...paint });
  }
  if (look.text) {
    const fit = look.text.length > 2 ? { textLength: look.span, lengthAdjust: "spacingAndGlyphs" } : {};
    const place = { x: x + (w - look.span) * look.align, y: y + h / 2 + look.size * 0.35 };
    const style = { fill: colours[look.ink], "font-size": look.size, "font-weight": look.bold ? "bold" : undefined, opacity };
    yield element("text", { ...place, ...style, ...fit }, look.text, ...(term ? [element("title", {}, drawings.terms[term])] : []));
  }
}
