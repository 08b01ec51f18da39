// Sorts and searches the items. Only a page of them is laid out at a time, so a large bank stays quick.
document.body.classList.add("paged");
document.addEventListener("DOMContentLoaded", () => {
  const PAGE = 50;
  const byId = (id) => document.getElementById(id);
  const rank = (card, unrated) => (card.dataset.rank ? Number(card.dataset.rank) : unrated);
  const name = (card) => card.querySelector("h3").textContent;
  const flagged = (card) => (card.querySelector(".flag") ? 1 : 0);
  const names = new Intl.Collator(undefined, { numeric: true });
  const orders = {
    hardest: (a, b) => rank(b, -1) - rank(a, -1),
    easiest: (a, b) => rank(a, 2) - rank(b, 2),
    flagged: (a, b) => flagged(b) - flagged(a),
    id: (a, b) => names.compare(name(a), name(b)),
  };
  const cards = [...byId("items").children];
  const words = new Map(cards.map((card) => [card, card.textContent.toLowerCase()]));
  let limit = PAGE;

  function show() {
    const wanted = byId("search").value.toLowerCase().split(/\s+/);
    const found = cards.filter((card) => wanted.every((word) => words.get(card).includes(word)));
    found.sort(orders[byId("order").value]);
    // An item that a link points to is shown wherever it ranks.
    const linked = cards.filter((card) => `#${card.id}` === location.hash && !byId("search").value);
    byId("items").replaceChildren(...new Set([...found.slice(0, limit), ...linked]));
    byId("count").textContent = `${Math.min(limit, found.length)} of ${found.length} items`;
    byId("more").hidden = found.length <= limit;
  }

  byId("search").oninput = byId("order").onchange = () => ((limit = PAGE), show());
  byId("more").onclick = () => ((limit += 10 * PAGE), show());
  window.onhashchange = () => {
    byId("search").value = "";
    show();
    byId(location.hash.slice(1))?.scrollIntoView();
  };
  window.onbeforeprint = () => ((limit = cards.length), show());
  byId("controls").hidden = false;
  show();
  document.body.classList.remove("paged");
});
