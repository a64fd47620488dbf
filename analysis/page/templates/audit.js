"use strict";

const items = [...document.querySelectorAll(".item")];
const verdicts = [...document.querySelectorAll(".verdicts button")];
const [back, next, place, done, save] = ["back", "next", "place", "done", "save"].map((id) => document.getElementById(id));
const key = `reelset-audit-${document.querySelector("main").dataset.key}`;

// A browser may deny storage to a local file. Marks then last as long as the page, and leaving it asks first.
let marks = {};
let isSafe = true;
try {
  marks = JSON.parse(localStorage.getItem(key)) ?? {};
} catch {}
let current = Math.max(0, items.findIndex((_, number) => !marks[number]));

function show(number, play = true) {
  items[current].hidden = true;
  items[current].querySelector("audio, video")?.pause();
  current = Math.max(0, Math.min(items.length - 1, number));
  const item = items[current];
  const count = Object.keys(marks).length;
  item.hidden = false;
  if (play) item.querySelector("audio, video")?.play().catch(() => {});
  for (const button of verdicts) button.setAttribute("aria-pressed", button.value === marks[current]);
  place.value = `${current + 1} of ${items.length} · ${item.dataset.config}`;
  done.value = count === items.length ? "All marked" : `${count} marked`;
  document.querySelector("progress").value = count;
  back.disabled = current === 0;
  next.disabled = current === items.length - 1;
  save.disabled = count === 0;
}

for (const button of verdicts) {
  button.addEventListener("click", () => {
    marks[current] = button.value;
    try {
      localStorage.setItem(key, JSON.stringify(marks));
    } catch {
      isSafe = false;
    }
    show(current + 1, !next.disabled);
  });
}
back.addEventListener("click", () => show(current - 1));
next.addEventListener("click", () => show(current + 1));

save.addEventListener("click", () => {
  const saved = Object.entries(marks).map(([number, mark]) => ({ ...items[number].dataset, mark }));
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([JSON.stringify({ marks: saved }, null, 1)], { type: "application/json" }));
  link.download = "marks.json";
  link.click();
  isSafe = true;
});

document.addEventListener("keydown", (event) => {
  const isSeeking = event.key.startsWith("Arrow") && event.target.matches("audio, video");
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey || isSeeking) return;
  [...verdicts, back, next].find((button) => button.getAttribute("aria-keyshortcuts") === event.key)?.click();
});
window.addEventListener("beforeunload", (event) => isSafe || event.preventDefault());

show(current, false);
