// Sends each form once, keeps what is typed until it has been recorded, and follows an action to its outcome.

const POLL_MILLISECONDS = 1000;
const SENT = "sent";
const sending = new Set();

// A draft belongs to one gate's work or one attempt, so that it never answers a later question.
function keyOf(form) {
  const about = ["obligation", "shown", "attempt"].map((name) => form.elements[name]?.value ?? "");
  return ["draft", form.getAttribute("action"), ...about].join(" ");
}

const isPosted = (form) => form?.getAttribute("method") === "post";
const draftAt = (key) => JSON.parse(sessionStorage.getItem(key) ?? "{}");
const typedIn = (form) => [...form.querySelectorAll("textarea[name], input:is([type=text], [type=number])[name]")];

function save(form) {
  const draft = Object.fromEntries(typedIn(form).map((field) => [field.name, field.value]));
  sessionStorage.setItem(keyOf(form), JSON.stringify(draft));
}

export function restoreDrafts() {
  for (const form of [...document.forms].filter(isPosted)) {
    const draft = draftAt(keyOf(form));
    for (const field of typedIn(form).filter((one) => !one.value && draft[one.name])) {
      field.value = draft[field.name];
      field.closest("details")?.setAttribute("open", "");
    }
  }
}

function settleWhatWasSent() {
  const sent = sessionStorage.getItem(SENT);
  const kept = document.querySelector("#typed");
  sessionStorage.removeItem(SENT);
  if (sent && document.querySelector("#outcome")) sessionStorage.removeItem(sent);
  if (!sent || !kept) return;
  const text = Object.values(draftAt(sent)).filter(Boolean).join("\n\n");
  kept.querySelector("textarea").value = text;
  kept.hidden = !text;
}

// Someone else's answer can take away a form that is being filled in.
export function keepingWhatWasTyped(change) {
  const fields = [...document.forms].filter((form) => isPosted(form) && !sending.has(form)).flatMap(typedIn);
  change();
  const lost = fields.filter((field) => !field.isConnected && field.value).map((field) => field.value);
  const kept = document.querySelector("#unsent textarea");
  kept.value = [kept.value, ...lost].filter(Boolean).join("\n\n");
  kept.closest("label").hidden = !kept.value;
}

// For a page that has seen the flight move on. A pending outcome is being followed already.
export function refreshOutcome() {
  const shown = document.querySelector("#outcome:not([data-pending])");
  if (shown?.toggleAttribute("data-pending")) followOutcome();
}

async function followOutcome() {
  const shown = document.querySelector("#outcome[data-pending]");
  if (!shown) return;
  const response = await fetch(shown.dataset.source, { redirect: "manual" }).catch(() => null);
  if (response?.type === "opaqueredirect") return;
  const template = document.createElement("template");
  template.innerHTML = response?.ok ? await response.text() : "";
  const now = template.content.firstElementChild;
  if (now && !now.isEqualNode(shown)) shown.replaceWith(now);
  if (!now || "pending" in now.dataset) setTimeout(followOutcome, POLL_MILLISECONDS);
}

document.addEventListener("input", ({ target }) => isPosted(target.form) && save(target.form));
// The second click of a double click may fall on the next page, where another flight's button has taken the place.
document.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (event.detail > 1 && button?.type === "submit" && isPosted(button.form)) event.preventDefault();
});
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!isPosted(form)) return;
  if (sending.has(form)) return event.preventDefault();
  sending.add(form);
  // The person may cancel a slow request, which no event reports.
  setTimeout(() => sending.delete(form), 5000);
  if (form.getAttribute("action") === "/sign-out") return sessionStorage.clear();
  // A form with only a button may share its key with one that holds a draft.
  if (!typedIn(form).length) return;
  save(form);
  sessionStorage.setItem(SENT, keyOf(form));
});
addEventListener("pageshow", () => sending.clear());

const address = new URL(location);
if (address.searchParams.has("acted")) {
  address.searchParams.delete("acted");
  history.replaceState(null, "", address);
}
settleWhatWasSent();
restoreDrafts();
setTimeout(followOutcome, POLL_MILLISECONDS / 4);
