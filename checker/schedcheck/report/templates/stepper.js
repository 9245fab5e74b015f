"use strict";
const byId = (id) => document.getElementById(id);
const { steps, race, order } = JSON.parse(byId("data").textContent);
let current = 0;

// Text only ever goes in as text.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function drawn(box) {
  const parts = box.parts.length ? [element("div", "", ...box.parts.map(drawn))] : [];
  return element("div", `box ${box.mark}`, box.label, ...parts);
}

function show(number, scrolls) {
  byId(`step-${current}`).classList.remove("current");
  current = Math.max(0, Math.min(steps.length - 1, number));
  const step = steps[current];
  const row = byId(`step-${current}`);
  row.classList.add("current");
  if (scrolls) row.scrollIntoView({ block: "nearest" });
  byId("position").textContent = current ? `After step ${current} of ${steps.length - 1}: ${step.title}` : "The start";
  byId("picture").replaceChildren(...(step.picture ? [drawn(step.picture)] : []));
  byId("changes").replaceChildren(...(current ? step.changes : []).map((text) => element("li", "", text)));
  const state = new Map(steps.slice(0, current + 1).flatMap((earlier) => earlier.values));
  const changed = new Map(current ? step.values : []);
  byId("state").replaceChildren(...[...state].map(([name, value]) =>
    element("tr", changed.has(name) ? "changed" : "", element("th", "", name), element("td", "", value))));
  for (const excerpt of document.querySelectorAll(".excerpt")) excerpt.hidden = excerpt.dataset.action !== step.name;
}

function arrow(from, to, kind) {
  const origin = byId("timeline").getBoundingClientRect();
  const [a, b] = [from, to].map((number) => byId(`step-${number}`).querySelector(".event").getBoundingClientRect());
  const middle = (box) => box.top + box.height / 2 - origin.top;
  const centre = (box) => box.left + box.width / 2 - origin.left;
  const [rightward, leftward] = [b.left > a.right, b.right < a.left];
  const path = document.createElementNS(byId("arrows").namespaceURI, "path");
  if ((rightward || leftward) && kind === "race") {
    // From the side, since other steps may lie above the target.
    const x = (rightward ? b.left : b.right) - origin.left;
    path.setAttribute("d", `M${centre(a)},${a.bottom - origin.top} Q${centre(a)},${middle(b)} ${x},${middle(b)}`);
  } else if (rightward || leftward) {
    const x = (rightward ? a.right : a.left) - origin.left;
    path.setAttribute("d", `M${x},${middle(a)} Q${centre(b)},${middle(a)} ${centre(b)},${b.top - origin.top}`);
  } else if (kind === "race") {
    const [x1, x2] = [a.left - origin.left, b.left - origin.left];
    const bulge = Math.min(x1, x2) - 34;
    path.setAttribute("d", `M${x1},${middle(a)} C${bulge},${middle(a)} ${bulge},${middle(b)} ${x2},${middle(b)}`);
  }
  path.setAttribute("class", kind);
  return path;
}

function drawArrows() {
  const others = order.filter(([from, to]) => !race || from !== race[0] || to !== race[1]);
  byId("paths").replaceChildren(...others.map((edge) => arrow(...edge, "order")), ...(race ? [arrow(...race, "race")] : []));
}

function followLink() {
  const linked = location.hash.match(/^#step-(\d+)$/);
  show(linked ? Number(linked[1]) : steps.length - 1, Boolean(linked));
}

addEventListener("keydown", (event) => {
  const next = { ArrowRight: current + 1, ArrowDown: current + 1, ArrowLeft: current - 1, ArrowUp: current - 1, Home: 0, End: steps.length }[event.key];
  if (next === undefined || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  show(next, true);
});
byId("timeline").addEventListener("click", (event) => {
  const row = event.target.closest(".step");
  if (row) show(Number(row.id.split("-")[1]), false);
});
byId("back").addEventListener("click", () => show(current - 1, true));
byId("forward").addEventListener("click", () => show(current + 1, true));
addEventListener("hashchange", followLink);
addEventListener("resize", drawArrows);
followLink();
drawArrows();
