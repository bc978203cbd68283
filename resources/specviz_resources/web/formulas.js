// The arithmetic behind the bars and the sliders. Each formula follows the class of its name in specviz/lessons,
// and a test compares the two: change them together.
const sum = (values) => values.reduce((a, b) => a + b, 0);
const halfUp = (value) => Math.floor(value + 0.5 + 1e-9);
const percent = (share) => fixed(100 * share, 0) + "%";
const expectedTokens = (alpha, k) => (alpha === 1 ? k + 1 : (1 - alpha ** (k + 1)) / (1 - alpha));

function fixed(value, places) {
  const digits = { minimumFractionDigits: places, maximumFractionDigits: places };
  return (halfUp(value * 10 ** places) / 10 ** places).toLocaleString("en-US", digits);
}

function verdict(speedup) {
  const shown = halfUp(speedup * 100);
  return shown === 100 ? ["no gain", "muted"] : shown > 100 ? ["✓ faster", "accepted"] : ["✕ slower", "rejected"];
}

function speedupBars(speedups, chosen, idle = Infinity) {
  const top = Math.max(2, ...speedups), readings = { level: 1 / top };
  speedups.forEach((speedup, index) => {
    const role = index >= idle ? "muted" : verdict(speedup)[1], bar = "bar" + index, under = (1 - speedup) / top;
    readings[bar] = speedup / top;
    readings[bar + " lift"] = (under > 0 && under < 0.2 ? 1 : speedup) / top;
    readings[bar + " text"] = fixed(speedup, speedup < 9.99 ? 2 : 1);
    readings[bar + " fill"] = index === chosen ? role : role + "/35";
    readings[bar + " ink"] = role + "/ink";
  });
  return readings;
}

const roundSliders = ({ alpha, k, draft_cost }) => ({
  alpha: Math.round(100 * alpha), "alpha text": percent(alpha),
  k, "k text": String(k),
  draft_cost: Math.round(100 * draft_cost), "draft_cost text": percent(draft_cost),
});

const bars = {
  changed(state, control, hundredths) {
    const model = control.slice(0, -1), token = Number(control.at(-1));
    const others = state[model].filter((_, index) => index !== token), total = sum(others);
    let running = 0, given = 0;
    const rest = others.map((share) => {
      const before = given;
      running += total ? share / total : 1 / others.length;
      given = halfUp(running * (100 - hundredths));
      return given - before;
    });
    rest.splice(token, 0, hundredths);
    return { ...state, [model]: rest.map((each) => each / 100) };
  },

  readings({ target, draft }) {
    const chances = draft.map((q, token) => (q ? Math.min(1, target[token] / q) : null));
    const kept = draft.map((q, token) => q * (chances[token] ?? 0)), accepted = Math.min(1, sum(kept));
    const residual = target.map((p, token) => Math.max(0, p - draft[token]));
    const corrected = residual.map((gap) => ((1 - accepted) * gap) / (sum(residual) || 1));
    const written = kept.map((share, token) => share + corrected[token]);
    const distance = sum(written.map((share, token) => Math.abs(share - target[token]))) / 2;
    const readings = {
      kept: percent(accepted),
      corrected: percent(1 - accepted),
      written: distance < 1e-9 ? "exactly p" : fixed(100 * distance, 1) + "% from p",
    };
    chances.forEach((chance, token) => {
      readings["chance" + token] = chance === null ? "–" : percent(chance);
      readings[`lost${token} text`] = draft[token] - kept[token] > 0.295 ? "✕" : "";
      for (const [name, shares] of Object.entries({ target, draft, kept, corrected, written })) {
        const share = shares[token];
        readings[name + token] = 100 * share;
        readings[`${name}${token} text`] = share < 1e-9 ? "0" : share < 0.005 ? "<.01" : fixed(share, 2);
      }
    });
    return readings;
  },
};

const payoff = {
  changed(state, control, value) {
    if (control === "batch") return { ...state, batch: value, free_checking: false };
    if (control === "free_checking") return { ...state, free_checking: !state.free_checking };
    return { ...state, [control]: control === "k" ? value : value / 100 };
  },

  seconds(passes, positions) {
    const after = passes.findIndex(([size]) => size > positions), [largest, longest] = passes.at(-1);
    if (after < 0) return (longest * positions) / largest;
    const [[x0, y0], [x1, y1]] = passes.slice(after - 1);
    return y0 + ((y1 - y0) * (positions - x0)) / (x1 - x0);
  },

  readings(state) {
    const { passes, alpha, k, draft_cost, batch, free_checking } = state;
    const checking = (n) => (free_checking ? 1 : Math.max(1, this.seconds(passes, batch * (n + 1)) / this.seconds(passes, batch)));
    const speedup = (n) => expectedTokens(alpha, n) / (n * draft_cost + checking(n));
    const [words, role] = verdict(speedup(k));
    return {
      ...roundSliders(state),
      ...speedupBars(Array.from({ length: state.most_k }, (_, index) => speedup(index + 1)), k - 1),
      batch, "batch text": String(batch),
      free_checking: Number(free_checking), "free_checking text": free_checking ? "✓" : "",
      tokens: fixed(expectedTokens(alpha, k), 2),
      drafting: fixed(k * draft_cost, 2),
      checking: fixed(checking(k), 2),
      speedup: fixed(speedup(k), 2) + "×",
      verdict: words, "verdict ink": role + "/ink",
    };
  },
};

const roofline = {
  changed(state, control, value) {
    if (control === "hardware") return { ...state, hardware: state.machines[value] };
    const unit = { bandwidth: 1e9, flops: 1e12 }[control], steps = state.steps[control];
    if (unit) return { ...state, hardware: { ...state.hardware, [control]: value * unit, name: state.typed, memory: null } };
    return { ...state, [control]: steps ? steps[value] : ["size", "k"].includes(control) ? value : value / 100 };
  },

  // This follows Workload in specviz/roofline/passes.py.
  pass({ sizes, size, hardware, bits, context, batch }, positions) {
    const model = sizes[size], tokens = batch * positions, weights = model.parameters - model.looked_up;
    const attended = context + (positions + 1) / 2;
    const readingWeights = (weights * bits) / 8 / hardware.bandwidth;
    const readingCache = (batch * (context + positions) * model.kv_bytes) / hardware.bandwidth;
    const seconds = Math.max(readingWeights, (2 * weights * tokens) / hardware.flops)
      + Math.max(readingCache, (4 * model.layers * model.width * attended * tokens) / hardware.flops);
    return { readingWeights, readingCache, seconds };
  },

  round(state) {
    const { sizes, size, hardware, bits, context, batch, alpha, k, draft_cost } = state;
    const plain = this.pass(state, 1), verify = this.pass(state, k + 1), tokens = expectedTokens(alpha, k);
    const drafting = k * draft_cost * plain.seconds, seconds = drafting + verify.seconds;
    const needed = (sizes[size].parameters * bits) / 8 + batch * context * sizes[size].kv_bytes;
    const fits = !hardware.memory || needed <= hardware.memory;
    return { plain, verify, tokens, drafting, seconds, needed, fits, speedup: (tokens * plain.seconds) / seconds };
  },

  readings(state) {
    const { hardware, machines, sizes, size, steps } = state, time = this.round(state);
    const batches = steps.batch.map((batch) => this.round({ ...state, batch })), [words, role] = verdict(time.speedup);
    const figure = (value) => String(Number(fixed(value, 2).replaceAll(",", "")));
    const duration = (s) => (s >= 1 ? fixed(s, 2) + " s" : fixed(s * 1000, s < 0.1 ? 2 : 0) + " ms");
    const room = hardware.memory ? ` of its ${fixed(hardware.memory / 1e9, 0)} GB${time.fits ? "" : ": it does not fit"}` : "";
    const readings = {
      ...roundSliders(state),
      ...speedupBars(batches.map((each) => each.speedup), steps.batch.indexOf(state.batch), sum(batches.map((each) => +each.fits))),
      bandwidth: hardware.bandwidth / 1e9, "bandwidth text": figure(hardware.bandwidth / 1e9),
      flops: hardware.flops / 1e12, "flops text": figure(hardware.flops / 1e12),
      context: steps.context.indexOf(state.context), "context text": fixed(state.context, 0),
      batch: steps.batch.indexOf(state.batch), "batch text": String(state.batch),
      machine: `${sizes[size].name} · ${hardware.name}`,
      memory: `Needs ${fixed(time.needed / 1e9, 1)} GB${room}`, "memory ink": time.fits ? "muted" : "rejected/ink",
      "plain text": `A plain pass: ${duration(time.plain.seconds)} for 1 token`,
      "round text": `A round: ${duration(time.seconds)} for ${fixed(time.tokens, 2)} tokens`,
      speedup: `${words}: ${fixed(time.speedup, 2)}×`, "verdict ink": role + "/ink",
    };
    for (const [name, chosen, offered] of [
      ["hardware", machines.findIndex((each) => each.name === hardware.name), machines],
      ["size", size, sizes],
      ["bits", steps.bits.indexOf(state.bits), steps.bits],
    ]) {
      readings[name] = chosen;
      offered.forEach((_, index) => {
        readings[`${name}${index} fill`] = index === chosen ? "text" : "panel";
        readings[`${name}${index} ink`] = index === chosen ? "panel" : "text";
      });
    }
    for (const [name, { readingWeights, readingCache, seconds }, drafting] of [["plain", time.plain, 0], ["round", time.verify, time.drafting]]) {
      const lengths = [readingWeights, readingCache, Math.max(0, seconds - readingWeights - readingCache), drafting];
      lengths.forEach((length, index) => (readings[name + index] = length / time.seconds));
    }
    return readings;
  },
};

const FORMULAS = { bars, payoff, roofline };
