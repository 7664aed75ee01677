// Follows a flight's events, keeps its clock going, and fetches a tool's result when it is opened.

import { keepingWhatWasTyped, refreshOutcome, restoreDrafts } from "./forms.js";
import { morphChildren } from "./morph.js";

const RETRY_MILLISECONDS = 2000;
const HOLD_MILLISECONDS = 2000;
const flight = document.getElementById("flight");
const trace = document.getElementById("trace");
const connection = document.getElementById("connection");
const csrf = document.querySelector("meta[name=csrf]").content;
let source;

function parsed(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  for (const field of template.content.querySelectorAll("input[name=csrf]")) field.value = csrf;
  return template.content;
}

function tell(text) {
  connection.textContent = text;
  connection.hidden = !text;
}

const gatesShown = () => flight.querySelectorAll("[name=obligation]").length;

// As one gate closes the next moves up, and its Approve may come under a click that was meant for the first's.
function holdAnswers() {
  flight.classList.add("moved");
  setTimeout(() => flight.classList.remove("moved"), HOLD_MILLISECONDS);
}

function show(event) {
  const { rows, panels } = JSON.parse(event.data);
  const following = trace.scrollHeight - trace.scrollTop - trace.clientHeight < 24;
  trace.append(parsed(rows));
  const gates = gatesShown();
  keepingWhatWasTyped(() => {
    for (const [name, html] of Object.entries(panels)) {
      morphChildren(flight.querySelector(`[data-panel="${name}"]`), parsed(html));
    }
  });
  if (gatesShown() < gates) holdAnswers();
  tick();
  refreshOutcome();
  flight.dataset.seq = event.lastEventId;
  flight.dispatchEvent(new Event("facts"));
  if (following) trace.scrollTop = trace.scrollHeight;
}

function duration(seconds) {
  const [unit, size] = seconds < 60 ? ["s", 1] : seconds < 3600 ? ["min", 60] : ["h", 3600];
  return `${size === 1 ? Math.floor(seconds) : Number((seconds / size).toFixed(1))} ${unit}`;
}

// Time is spent between facts too, and a model can be silent for minutes.
function tick() {
  const meter = flight.querySelector("[data-running-since]");
  const bar = meter?.querySelector("progress");
  if (!bar || !connection.hidden) return;
  const silent = Math.max(Date.now() - Date.parse(meter.dataset.runningSince), 0) / 1000;
  bar.value = Number(meter.dataset.used) + silent;
  meter.querySelector(".muted").textContent = `${duration(bar.value)} of ${duration(bar.max)}`;
}

function finish(text) {
  delete flight.dataset.live;
  source.close();
  tell(text);
}

async function ended() {
  finish("");
  const steps = await fetch(`/flights/${flight.dataset.flight}/next-steps`, { redirect: "manual" }).catch(() => null);
  if (!steps?.ok) return;
  for (const part of parsed(await steps.text()).children) morphChildren(document.getElementById(part.id), part);
  restoreDrafts();
}

async function reconnect() {
  if (source.readyState !== EventSource.CLOSED) return;
  // The browser retries a dropped connection by itself, but gives up on a refusal and does not say which.
  const page = await fetch(location.pathname, { redirect: "manual" }).catch(() => null);
  if (page?.type === "opaqueredirect" || page?.status === 401) signedOut();
  else setTimeout(connect, RETRY_MILLISECONDS);
}

const signedOut = () => finish("You are signed out, so this page has stopped updating. Reload it to sign in.");

// A browser allows six connections to a host, so a tab that nobody sees gives its own up.
function connect() {
  source?.close();
  if (document.hidden || !("live" in flight.dataset)) return;
  source = new EventSource(`/flights/${flight.dataset.flight}/events?after=${flight.dataset.seq}`);
  source.onopen = () => tell("");
  source.onmessage = show;
  source.onerror = () => {
    tell("The connection dropped. Reconnecting…");
    reconnect();
  };
  source.addEventListener("ended", ended);
  source.addEventListener("signed-out", signedOut);
}

async function fetchResult({ target }) {
  const result = target.open && target.querySelector("pre[data-source]");
  if (!result) return;
  const response = await fetch(result.dataset.source, { redirect: "manual" }).catch(() => null);
  if (!response?.ok) return;
  result.textContent = await response.text();
  delete result.dataset.source;
}

trace.addEventListener("toggle", fetchResult, true);
document.addEventListener("visibilitychange", connect);
addEventListener("pagehide", () => source?.close());
addEventListener("pageshow", (event) => event.persisted && connect());
if ("live" in flight.dataset) trace.scrollTop = trace.scrollHeight;
setInterval(tick, 1000);
tick();
connect();
