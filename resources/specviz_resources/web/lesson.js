// Steps through lessons, asks their questions and keeps the score. A teacher's words only ever become text nodes.
const phone = matchMedia("(max-width: 899px), (max-height: 499px)"), calm = matchMedia("(prefers-reduced-motion: reduce)");
const HOME = -1, GRACE = 14, BACK_SECONDS = 0.3, ruler = document.createElement("canvas").getContext("2d");
// `state` is the slide's own until the viewer changes the picture. `picked` is the answer just given.
let number = HOME, index = 0, state = null, picked = null, shown = new Map(), motion = 0, refreshers = [];
const answers = {};

const lesson = () => drawings.lessons[number];
const slide = () => (number === HOME ? drawings.opening : lesson().slides[index]);
const layout = () => slide().layouts[+phone.matches];
const readings = () => (state ? FORMULAS[slide().formula].readings(state) : {});

function made(name, properties, ...children) {
  const node = Object.assign(document.createElement(name), properties);
  node.append(...children);
  return node;
}

function styled(spans) {
  return spans.map(([text, bold, role]) => {
    const node = made(bold ? "b" : "span", {}, text);
    node.style.color = drawings.colours[role + "/ink"];
    return node;
  });
}

// ---- The score. Only a first answer counts, and none that follows the reveal.

function stored(action) {
  try {
    return action(localStorage);
  } catch {
    return null; // Some browsers keep nothing for a file. The score then lasts as long as the page.
  }
}

function answersTo({ quiz }) {
  return (answers[quiz] ??= stored((store) => JSON.parse(store.getItem("specviz " + quiz))) ?? {});
}

function record(choice) {
  const given = answersTo(lesson());
  given[slide().step] ??= choice;
  stored((store) => store.setItem("specviz " + lesson().quiz, JSON.stringify(given)));
}

function score(lessons) {
  const asked = lessons.flatMap((each) => each.slides.filter(({ question }) => question?.revealed)
    .map(({ step, question }) => [answersTo(each)[step] ?? -1, question.right]));
  const right = asked.filter(([given, wanted]) => given === wanted).length;
  return { right, answered: asked.filter(([given]) => given >= 0).length, all: asked.length };
}

function clearScore() {
  for (const { quiz } of number === HOME ? drawings.lessons : [lesson()]) {
    answers[quiz] = {};
    stored((store) => store.removeItem("specviz " + quiz));
  }
  go(number, 0, 0);
}

// ---- The picture

// This follows Board.resolved in specviz/lessons/figures/board.py.
function resolved(ids, values) {
  const scene = keyed(ids);
  for (const [key, { moves, looks }] of Object.entries(layout().bindings)) {
    const item = scene.get(+key);
    let { rect, look } = item;
    for (const [name, unit] of Object.entries(moves)) rect = rect.map((length, i) => length + 10 * unit[i] * values[name]);
    for (const [field, name] of Object.entries(looks)) look = { ...look, [field]: values[name] };
    for (; looks.text; look.size--) {
      ruler.font = `${look.bold ? "bold" : ""} ${look.size}px ${getComputedStyle(document.body).fontFamily}`;
      const span = ruler.measureText(look.text).width;
      look.span = Math.min(span, rect[2] / 10);
      if (span <= rect[2] / 10 || look.size <= drawings.smallest) break;
    }
    // `between` tells looks apart by identity.
    const before = shown.get(+key)?.look;
    scene.set(+key, { ...item, rect, look: JSON.stringify(before) === JSON.stringify(look) ? before : look });
  }
  return scene;
}

function paint(drawn) {
  const picture = element("svg", { viewBox: [0, 0, layout().width, layout().height].join(" "), "aria-hidden": true });
  picture.append(...drawn.flatMap((each) => [...shapes(each)]));
  part("drawing").replaceChildren(picture);
}

// Plays [scene, seconds] after [scene, seconds]. Nothing waits for it: the next call cuts it short.
function play(beats) {
  cancelAnimationFrame(motion);
  motion = 0;
  let from = shown, began = performance.now();
  const last = beats.at(-1)[0], words = [...last.values()].filter((item) => !item.passing).map((item) => item.look.text);
  part("drawing").ariaLabel = slide().said ?? words.filter(Boolean).join(" ");
  const advance = () => {
    while (beats.length && (calm.matches || performance.now() - began >= 1000 * beats[0][1])) {
      began += 1000 * beats[0][1];
      from = beats.shift()[0];
    }
    shown = beats[0]?.[0] ?? last;
    motion = beats.length && requestAnimationFrame(advance);
    paint(beats.length ? between(from, shown, (performance.now() - began) / (1000 * beats[0][1])) : between(new Map(), last, 1));
  };
  advance();
}

function draw(direction) {
  const beats = layout().beats, [ids, seconds] = beats.at(-1), values = readings(), last = resolved(ids, values);
  const leading = direction > 0 ? beats.slice(0, -1).map(([each, time]) => [keyed(each), time]) : [];
  // A beat that would change nothing is no reason to wait.
  if (leading.length && [...leading[0][0]].every(([key, item]) => shown.get(key) === item) && leading[0][0].size === shown.size) leading.shift();
  play([...leading, [last, direction > 0 ? seconds : direction ? BACK_SECONDS : 0]]);
  for (const refresh of refreshers) refresh(values);
  const changed = JSON.stringify(state) !== JSON.stringify(slide().state ?? null);
  part("reset").hidden = !changed;
  part("source").textContent = changed && slide().goesStale ? drawings.altered : slide().source ?? "";
}

function change(name, value) {
  state = FORMULAS[slide().formula].changed(state, name, value);
  draw(0);
}

// ---- Unseen elements over the scene's controls. They bring the pointer, the keys and the screen reader.

function slider({ kind, name, rect, low, high, step }) {
  const upright = kind === "upright", node = made("div", { className: kind, role: "slider", tabIndex: 0 });
  Object.assign(node, { ariaValueMin: low, ariaValueMax: high, ariaOrientation: upright ? "vertical" : "horizontal" });
  const set = (value) => change(name, Math.max(low, Math.min(high, value)));
  const follow = (event) => {
    const box = node.getBoundingClientRect(), length = rect[upright ? 3 : 2];
    const share = upright ? (box.bottom - event.clientY) / box.height : (event.clientX - box.left) / box.width;
    set(low + Math.round(((share * (length + 2 * GRACE) - GRACE) / length) * (high - low)));
  };
  node.onpointerdown = (event) => {
    if (event.button) return;
    node.setPointerCapture(event.pointerId);
    // A finger may be about to scroll the page.
    if (upright || event.pointerType !== "touch") follow(event);
  };
  node.onpointermove = node.onpointerup = (event) => node.hasPointerCapture(event.pointerId) && follow(event);
  node.onkeydown = (event) => {
    const direction = { ArrowUp: 1, "+": 1, "=": 1, ArrowDown: -1, "-": -1 }[event.key];
    if (!direction || event.ctrlKey || event.metaKey) return;
    set(Math.round(readings()[name]) + direction * step);
    event.preventDefault();
  };
  refreshers.push((values) => Object.assign(node, { ariaValueNow: Math.round(values[name]), ariaValueText: values[name + " text"] }));
  return node;
}

function button({ kind, name, low }) {
  const node = made("button", { onclick: () => change(name, low) });
  refreshers.push((values) => (node.ariaPressed = values[name] === (kind === "switch" ? 1 : low)));
  return node;
}

function field({ name, low, high }) {
  const node = made("input", { type: "number", min: low, max: high, step: "any", inputMode: "decimal" });
  node.onfocus = () => node.select();
  node.onchange = () => {
    const value = Math.round(100 * node.valueAsNumber) / 100;
    if (Number.isNaN(value)) draw(0);
    else change(name, Math.max(low, Math.min(high, value)));
  };
  refreshers.push((values) => (node.value = values[name + " text"]));
  return node;
}

function control(each) {
  const node = ({ option: button, switch: button, number: field }[each.kind] ?? slider)(each);
  const [x, y, w, h] = each.rect, { width, height } = layout();
  const [dx, dy] = { across: [GRACE, 7], upright: [0, GRACE] }[each.kind] ?? [0, 0];
  const share = (length, whole) => (100 * length) / whole + "%";
  Object.assign(node.style, { left: share(x - dx, width), top: share(y - dy, height), width: share(w + 2 * dx, width), height: share(h + 2 * dy, height) });
  node.ariaLabel = each.label;
  return node;
}

// ---- The slide

function choice(text, at) {
  const { right, revealed } = slide().question;
  const [mark, role, said] = !revealed ? [] : at === right ? ["✓ ", "accepted", "The right answer: "]
    : at === picked ? ["✕ ", "rejected", "Your answer, which is wrong: "] : [];
  const node = made("button", { disabled: revealed, dir: "auto", onclick: () => move(1, at) }, (mark ?? "") + text);
  node.ariaLabel = (said ?? "") + text;
  const colours = drawings.colours;
  if (role) Object.assign(node.style, { color: colours[role + "/ink"], borderColor: colours[role], background: colours[role + "/16"], fontWeight: "bold" });
  return node;
}

function entry(each) {
  const { right, answered, all } = score([each]);
  return made("li", {}, made("a", { href: `#${each.name}/1` }, each.title, made("span", {}, answered ? `${right} / ${all}` : "")));
}

function neighbour(by) {
  if (number !== HOME && lesson().slides[index + by]) return [number, index + by];
  if (number + by === HOME && drawings.opening) return [HOME, 0];
  const other = drawings.lessons[number + by];
  if (other) return [number + by, by > 0 ? 0 : other.slides.length - 1];
  return by > 0 && drawings.opening ? [HOME, 0] : null;
}

function move(by, answer = null) {
  if (neighbour(by)) go(...neighbour(by), by, answer);
}

function go(toNumber, toIndex, direction, answer = null) {
  [number, index, picked] = [toNumber, toIndex, answer];
  const home = number === HOME, { heading, text = [], points = [], question, notes, layouts, source } = slide();
  if (question?.revealed && direction > 0) record(answer ?? -1);
  state = slide().state ?? null;
  const focused = document.activeElement;
  part("words").hidden = home;
  part("heading").replaceChildren(...styled(heading ?? []));
  part("text").replaceChildren(...styled(text));
  part("choices").replaceChildren(...(question?.choices ?? []).map(choice));
  part("choices").style.setProperty("--choice", question?.choices.some((each) => each.length > 7) ? (question.choices.length === 3 ? "30%" : "40%") : "20%");
  part("points").replaceChildren(...points.map((point) => made("li", { dir: "auto" }, ...styled(point))));
  part("contents").replaceChildren(...(home ? drawings.lessons.map(entry) : []));
  part("notes").lastChild.textContent = notes ?? "";
  part("source").textContent = source ?? "";
  for (const [id, wanted] of Object.entries({ points: points.length, contents: home, notes, frame: layouts.length, reset: false })) part(id).hidden = !wanted;
  refreshers = [];
  part("controls").replaceChildren(...(layout()?.controls ?? []).map(control));
  if (layouts.length) {
    part("picture").style.setProperty("--ratio", layout().width / layout().height);
    draw(direction);
  } else {
    cancelAnimationFrame(motion);
    [motion, shown] = [0, new Map()];
  }
  showStatus();
  if (!focused?.isConnected || focused.disabled || focused.hidden) document.querySelector("main").focus({ preventScroll: true });
  history.replaceState(null, "", home ? "#" : `#${lesson().name}/${index + 1}`);
  if (direction) scrollTo(0, 0);
}

function showStatus() {
  const home = number === HOME, last = !home && index === lesson().slides.length - 1;
  const { right, answered, all } = score(home ? drawings.lessons : [lesson()]), asking = slide().question?.revealed === false;
  part("place").textContent = home ? `${drawings.title}: ${drawings.lessons.length} lessons, ${all} questions`
    : `Step ${slide().step} of ${lesson().slides.at(-1).step} · ${lesson().title}`;
  part("score").textContent = answered ? `Score: ${right} of ${home || last ? all : answered}` : "";
  part("next").textContent = home ? "Start ▸" : asking ? "Reveal ▸" : !last || !neighbour(1) ? "Next ▸" : drawings.lessons[number + 1] ? "Next lesson ▸" : "Finish ▸";
  part("next").disabled = !neighbour(1);
  part("back").disabled = !neighbour(-1);
  part("home").hidden = home || !drawings.opening;
  part("clear").hidden = !answered || !(home || (last && !drawings.opening));
  part("play").hidden = calm.matches || !(layout()?.beats.length > 1);
}

function follow() {
  const [name, place] = location.hash.slice(1).split("/"), found = drawings.lessons.findIndex((each) => each.name === name);
  if (found < 0) return go(drawings.opening ? HOME : 0, 0, 1);
  go(found, Math.max(0, Math.min(drawings.lessons[found].slides.length, parseInt(place) || 1) - 1), 1);
}

function press(event) {
  const tag = event.target.tagName, { question } = slide(), key = event.key;
  if (event.altKey || event.ctrlKey || event.metaKey || (tag === "INPUT" && !key.startsWith("Page"))) return;
  const by = { ArrowRight: 1, PageDown: 1, ArrowLeft: -1, PageUp: -1 }[key];
  if (question?.revealed === false && /^[1-4]$/.test(key) && key <= question.choices.length) move(1, key - 1);
  else if (by && event.shiftKey) drawings.lessons[number + by] && go(number + by, 0, 1);
  else if (by) move(by);
  else if (["Home", "End"].includes(key) && number !== HOME) go(number, key === "End" ? lesson().slides.length - 1 : 0, -1);
  else if (key === "Escape" && drawings.opening) go(HOME, 0, -1);
  else if (key === " " && !["BUTTON", "SUMMARY"].includes(tag) && !part("play").hidden) draw(1);
  else if (key.toLowerCase() === "n") part("notes").open = !part("notes").open;
  else return;
  event.preventDefault();
}

unpack().then(() => {
  addEventListener("keydown", press);
  addEventListener("hashchange", follow);
  phone.addEventListener("change", () => {
    const changed = state;
    go(number, index, 0, picked);
    state = changed;
    if (state) draw(0);
  });
  for (const [id, onclick] of Object.entries({
    back: () => move(-1),
    next: () => move(1),
    home: () => go(HOME, 0, -1),
    play: () => draw(1),
    reset: () => go(number, index, 0, picked),
    clear: clearScore,
  })) part(id).onclick = onclick;
  follow();
}, () => (part("source").textContent = "This browser cannot unpack the lesson. Use one from 2023 or later."));
