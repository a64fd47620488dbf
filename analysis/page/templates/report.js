"use strict";

// One row plays at a time. `play` does not bubble, so it is caught on its way down.
document.addEventListener("play", (event) => {
  for (const player of document.querySelectorAll("audio, video")) if (player !== event.target) player.pause();
}, true);

const search = document.getElementById("search");
if (search) {
  const only = document.getElementById("only");
  const fold = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  const texts = new Map([...document.querySelectorAll(".tile")].map((tile) => {
    const parts = [...tile.querySelectorAll(".caption, bdi")].map((part) => part.textContent);
    return [tile, fold([tile.dataset.id, ...parts].join(" "))];
  }));
  const filter = () => {
    const words = fold(search.value).split(/\s+/);
    for (const shelf of document.querySelectorAll(".shelf")) {
      const isChosen = !only.value || only.value === shelf.dataset.config;
      for (const tile of shelf.querySelectorAll(".tile")) {
        tile.hidden = !isChosen || !words.every((word) => texts.get(tile).includes(word));
      }
      shelf.hidden = !shelf.querySelector(".tile:not([hidden])");
    }
    const shown = document.querySelectorAll(".tile:not([hidden])").length;
    document.getElementById("found").value = `${shown} of ${texts.size} rows`;
  };
  search.addEventListener("input", filter);
  only.addEventListener("input", filter);
  filter();
}
