// Marks a rule change's gate that goes out of date while the inbox is open.

const POLL_MILLISECONDS = 2000;

async function isStale({ dataset }) {
  const response = await fetch(dataset.gates, { redirect: "manual" }).catch(() => null);
  return response?.ok && (await response.json()).some((gate) => gate.stale);
}

// The card keeps its parts, since one that changed size could move another flight's Approve under the pointer.
function mark(card) {
  card.querySelector("h2 .badge").hidden = false;
  card.querySelector("[value=approve]")?.setAttribute("disabled", "");
  card.querySelector(".covers")?.replaceChildren("An approval would apply nothing: reload the page to see why.");
}

async function watch(card) {
  if (!document.hidden && (await isStale(card))) mark(card);
  else setTimeout(watch, POLL_MILLISECONDS, card);
}

for (const card of document.querySelectorAll("[data-gates]")) setTimeout(watch, POLL_MILLISECONDS, card);
