// Marks a rule change's gate that goes out of date, or is closed elsewhere, while the inbox is open.

const POLL_MILLISECONDS = 2000;
const SIGNED_OUT = "You are signed out: reload the page to sign in.";

function whyNot(gate) {
  if (!gate) return "It has been answered or withdrawn: reload the page.";
  return gate.stale && "An approval would apply nothing: reload the page to see why.";
}

// The card keeps its size, or another flight's Approve could move under the pointer.
function mark(card, form, why) {
  card.style.minHeight = `${card.offsetHeight}px`;
  form.querySelector("[value=approve]").disabled = true;
  form.querySelector(".covers").textContent = why;
  if (card.querySelector("[value=approve]:enabled")) return;
  card.querySelector("header .badge").textContent = why === SIGNED_OUT ? "Not updating" : "Out of date";
}

async function watch(card) {
  const forms = [...card.querySelectorAll("form:has([value=approve]:enabled)")];
  if (!forms.length) return;
  const response = document.hidden ? null : await fetch(card.dataset.gates).catch(() => null);
  const gates = response?.ok && (await response.json().catch(() => null));
  for (const form of forms) {
    const isShown = ({ obligation, shown }) => obligation === form.obligation.value && shown === form.shown.value;
    const why = response?.status === 401 ? SIGNED_OUT : gates && whyNot(gates.find(isShown));
    if (why) mark(card, form, why);
  }
  setTimeout(watch, POLL_MILLISECONDS, card);
}

for (const card of document.querySelectorAll("[data-gates]")) setTimeout(watch, POLL_MILLISECONDS, card);
