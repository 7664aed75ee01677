// Opens flights through the API, and keeps what is typed until one has opened.

const diagnose = document.querySelector("#diagnose");
const other = document.querySelector("#other");
const source = diagnose.elements.source;
const megabytes = Number(document.querySelector(".start").dataset.megabytes);
const NAME = /^(<?https?:\/\/\S+|[\w.-]+(:\d+)?\/\S+|(\S+|(["']|[a-z]:\\).+)\.(log|txt|out|gz|zip)["']?)$/i;
const RUN_LINK =
  /(https?:\/\/|(?<![\w./@:-])[\w-]+((\.[\w-]+)+(:\d+)?|:\d+)\/)\S+\/(actions\/runs|pull|-\/(pipelines|jobs|merge_requests))\/\d/;
// One line that starts as a question does. Errors often end as one, with "Did you mean x?".
const QUESTION = /^((why|how|who) .*|(what|which|where|when|is|are|was|does|did|do|can|should)['’ ](?!t ).*\?)$/i;
const attached = new Map();
const uploaded = new WeakMap();

// A log may hold a run's link too, but is longer than a remark about one.
const namesABuild = (typed) => NAME.test(typed) || (typed.length <= 500 && RUN_LINK.test(typed));

// XMLHttpRequest, because fetch does not report an upload's progress.
function post(url, body, type, onProgress) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("POST", url);
    request.responseType = "json";
    request.setRequestHeader("Content-Type", type);
    request.setRequestHeader("X-CSRF-Token", document.querySelector("meta[name=csrf]").content);
    if (onProgress) request.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    request.onerror = () => reject(new Error("The server could not be reached: check that it is running, and try again."));
    request.onload = () =>
      request.status === 201 ? resolve(request.response) : reject(new Error(refusal(request), { cause: request.status }));
    request.send(body);
  });
}

const refusal = ({ response, status }) => response?.detail ?? `The server answered ${status}: try again.`;

function showProgress(form, words, share) {
  const sending = form.querySelector(".sending");
  const bar = sending.querySelector("progress");
  sending.hidden = !words;
  sending.querySelector("span").textContent = words;
  if (share < 1) bar.value = share;
  else bar.removeAttribute("value");
}

function showError(form, words, status) {
  const alert = Object.assign(form.querySelector("[role=alert]"), { hidden: !words, textContent: words });
  if (status === 401) alert.append(" ", Object.assign(document.createElement("a"), { href: "/sign-in", text: "Sign in" }));
}

// The choices are kept with the words, or a restored question could go to another repository or model.
function keepDraft(form) {
  const fields = [...form.querySelectorAll("[name]:not([type=hidden])")];
  const held = (field) => (field.type === "checkbox" ? "checked" : "value");
  const draft = JSON.parse(sessionStorage.getItem(form.id) ?? "{}");
  for (const field of fields.filter(({ name }) => name in draft)) {
    const value = draft[field.name];
    if (!field.options || [...field.options].some((option) => option.value === value)) field[held(field)] = value;
  }
  if (draft.intent) form.closest("details").open = true;
  form.addEventListener("input", () => {
    sessionStorage.setItem(form.id, JSON.stringify(Object.fromEntries(fields.map((one) => [one.name, one[held(one)]]))));
  });
}

function repositoryIn(typed) {
  const link = typed.match(/^https?:\/\/(?:[^/]*@)?([^/]+)\/(.+?)(?:\.git)?\/?$/);
  return link ? { host: link[1], name: link[2] } : { name: typed };
}

function onSubmit(form, subject) {
  const button = form.querySelector("[type=submit]");
  const settle = () => {
    button.disabled = false;
    showProgress(form, "");
  };
  // The Back button may restore the page as it was left.
  addEventListener("pageshow", (event) => event.persisted && settle());
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (button.disabled) return;
    const focused = document.activeElement;
    const { kind, deep, repository, environment, model, base, runs } = Object.fromEntries(new FormData(form));
    button.disabled = true;
    showError(form, "");
    try {
      if (attached.get(form) && form.querySelector("textarea").value.trim()) {
        throw new Error("A flight takes the text or the file, not both: clear the text, or remove the file.");
      }
      const asked = {
        ...(await (attached.get(form) ? upload(form, attached.get(form)) : subject())),
        kind: deep ? "diagnose-deep" : kind,
        repository: repository.trim() ? repositoryIn(repository.trim()) : null,
        environment: environment || null,
        model: model || null,
        base: base?.trim() || null,
        runs: runs ? Number(runs) : null,
      };
      showProgress(form, "Opening the flight…");
      const { flight } = await post("/api/flights", JSON.stringify(asked), "application/json");
      sessionStorage.removeItem(form.id);
      location.assign(`/flights/${flight}`);
    } catch (error) {
      settle();
      showError(form, error.message, error.cause);
      focused?.focus();
    }
  });
}

// The kind decides whether a file is a log or a ticket.
async function upload(form, file) {
  if (file.size > megabytes * 2 ** 20) throw new Error(`${file.name} is over the limit of ${megabytes} MB: gzip it.`);
  const kind = form.elements.kind.value;
  if (uploaded.get(file)?.kind !== kind) {
    const report = (share) =>
      showProgress(form, share < 1 ? `Uploading ${file.name}…` : "Cleaning it and removing secrets…", share);
    report(0);
    const query = new URLSearchParams({ name: file.name, kind, holds: form === diagnose ? "log" : "either" });
    uploaded.set(file, { kind, ...(await post(`/api/uploads?${query}`, file, "application/octet-stream", report)) });
  }
  const { upload: id, holds } = uploaded.get(file);
  return holds === "ticket" ? { ticket: id } : { logs: [id] };
}

function attach(form, file) {
  const [chosen, box] = [form.querySelector(".chosen"), form.querySelector("textarea")];
  attached.set(form, file);
  chosen.hidden = !file;
  chosen.firstElementChild.textContent = file?.name ?? "";
  form.querySelector(".drop-hint").hidden = Boolean(file);
  box.required = form === other && !file;
  // The file takes the place of its typed name.
  const typed = box.value.trim().replace(/^["']|["']$/g, "");
  if (!typed.includes("\n") && typed.split(/[/\\]/).pop() === file?.name) box.value = "";
  form.querySelector("[type=file]").value = "";
  showError(form, "");
  (file ? form.querySelector("[type=submit]") : box).focus();
}

function attachOne(form, files) {
  if (files.length > 1) showError(form, "That is several files: give one, or a run's zip.");
  else if (files.length) attach(form, files[0]);
}

onSubmit(diagnose, async () => {
  const typed = source.value.trim();
  if (!typed) throw new Error("Paste a run's URL or a log, or choose a file.");
  if (namesABuild(typed)) return { intent: typed };
  if (QUESTION.test(typed)) {
    throw new Error("That is a question, and this box takes a log or a run's URL: add one, or start another kind of flight below.");
  }
  return upload(diagnose, new File([source.value], "pasted log"));
});
onSubmit(other, async () => ({ intent: other.elements.intent.value }));

source.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || !namesABuild(source.value.trim())) return;
  event.preventDefault();
  diagnose.requestSubmit();
});

for (const form of [diagnose, other]) {
  keepDraft(form);
  const picker = form.querySelector("[type=file]");
  form.querySelector("textarea").addEventListener("paste", (event) => {
    const { files } = event.clipboardData;
    const text = event.clipboardData.getData("text");
    // A text box freezes on a long log, so that is attached instead.
    if (form === diagnose && text.length > 200_000) attach(form, new File([text], "pasted log"));
    else if (files.length) attachOne(form, files);
    else return;
    event.preventDefault();
  });
  form.querySelector(".choose").addEventListener("click", () => picker.click());
  picker.addEventListener("change", () => attachOne(form, picker.files));
  form.querySelector(".chosen button").addEventListener("click", () => attach(form, null));
}

for (const name of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(name, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    const fold = other.closest("details");
    const target = fold.contains(event.target) || (fold.open && !diagnose.contains(event.target)) ? other : diagnose;
    for (const form of [diagnose, other]) {
      form.closest(".card").classList.toggle("dropping", form === target && name === "dragover");
    }
    if (name !== "drop") return;
    fold.open ||= target === other;
    attachOne(target, event.dataTransfer.files);
  });
}

function describeKind() {
  const kind = other.elements.kind.selectedOptions[0]?.dataset ?? {};
  document.querySelector("#about-kind").textContent = kind.about ?? "";
  // A disabled field keeps its text, and is not sent.
  for (const label of other.querySelectorAll("[data-needs]")) {
    label.hidden = label.control.disabled = !(label.dataset.needs in kind);
  }
}
other.elements.kind.addEventListener("change", describeKind);
describeKind();
