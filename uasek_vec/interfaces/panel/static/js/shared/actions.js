// Carrying out changes, saying how they went, and taking them back.
//
// A plan is a `step` (an operation, its arguments and perhaps a space), what is `said` once it is
// done, and a function from its reply to the steps that `undo` it.

import { call } from "./api.js";
import { counted, number } from "./parts.js";
import { recall, remember } from "./remembered.js";
import { go, route } from "./route.js";
import { toast } from "./toasts.js";

const MOST_LOGGED = 100;
const MOST_NOTES = 3;
const PATIENCE_MS = 400;

/** What was changed in this tab, newest first. */
export const log = recall("log", []);

const underWay = new Set();

/** Resolves to each plan's outcome: its `entry` in the log, or its `error`. */
export async function change(plans, saidOfMany) {
  const key = JSON.stringify(plans.map(({ step }) => step));
  if (underWay.has(key)) return [];
  const { space = "" } = route();
  const outcomes = [];
  await working(key, plans.length, async (advance) => {
    for (const plan of plans) {
      const [operation, args, inSpace = space] = plan.step;
      outcomes.push(await call(operation, args, inSpace).then(
        (reply) => ({ reply, entry: logged(plan, reply, space) }),
        (error) => ({ error })));
      advance();
    }
  });
  const done = outcomes.filter(({ entry }) => entry);
  const entries = done.map(({ entry }) => entry);
  if (done.length === 1) announce(entries[0], done[0].reply);
  else if (done.length) announceMany(entries, saidOfMany(done.length));
  reportFailures(outcomes.flatMap(({ error }) => error ?? []), plans.length);
  return outcomes;
}

export function logged(plan, reply, space) {
  const entry = { at: Date.now(), said: plan.said, steps: plan.undo?.(reply) ?? [], space };
  log.unshift(entry);
  return entry;
}

export function announce(entry, reply) {
  const clashes = reply.conflicts?.length > 0;
  const repeats = reply.duplicates?.length > 0;
  const finding = clashes ? " It conflicts with another memory." : repeats ? " It may repeat another memory." : "";
  const decide = finding && { label: "Decide", run: () => go({ space: entry.space, view: "inbox" }) };
  last = [entry];
  toast(entry.said + finding, { offers: [decide, undoOffer()], notes: reply.warnings });
  changed();
}

function announceMany(entries, message) {
  last = entries;
  toast(message, { offers: [undoOffer()] });
  changed();
}

export const canUndo = (entry) => entry.steps.length > 0;

let last = [];
const undoOffer = (entries = last) =>
  entries.some(canUndo) && { label: "Undo", key: "u", run: () => undo(entries) };

/** The last change, of however many items; then the one before it. */
export function undoLast() {
  const entries = last.some(canUndo) ? last : log.filter((entry) => !entry.undone).slice(0, 1);
  if (entries.some(canUndo)) undo(entries);
  else toast(entries.length ? `This cannot be undone: ${entries[0].said}` : "There is nothing to undo.");
}

export async function undo(entries) {
  const wanted = entries.filter(canUndo).reverse();
  if (!wanted.length || underWay.has(wanted[0])) return;
  const errors = [];
  await working(wanted[0], wanted.length, async (advance) => {
    for (const entry of wanted) {
      try {
        for (; entry.steps.length; entry.steps.shift()) {
          const [operation, args, space = entry.space] = entry.steps[0];
          await call(operation, args, space);
        }
        entry.undone = true;
      } catch (error) {
        errors.push(error);
        if ([404, 409].includes(error.status)) entry.steps = []; // It never could be again.
      }
      advance();
    }
  });
  const undone = wanted.filter((entry) => entry.undone);
  if (undone.length) toast(`Undone: ${undone.length > 1 ? counted(undone.length, "change") : undone[0].said}`);
  reportFailures(errors, wanted.length);
  changed();
}

function reportFailures(errors, of) {
  if (!errors.length) return;
  const messages = [...new Set(errors.map(({ message }) => message))];
  if (of === 1) toast(messages[0], { failed: true });
  else toast(`${number(errors.length)} of ${number(of)} were not done.`, { failed: true, notes: messages.slice(0, MOST_NOTES) });
  changed();
}

async function working(key, total, work) {
  let done = 0;
  let close = null;
  const tell = () => (close = toast(total > 1 ? `Working: ${number(done)} of ${number(total)}…` : "Working…"));
  const slow = setTimeout(tell, PATIENCE_MS);
  document.body.ariaBusy = underWay.add(key).size > 0;
  try {
    await work(() => ++done && close && tell());
  } finally {
    clearTimeout(slow);
    close?.();
    underWay.delete(key);
    document.body.ariaBusy = underWay.size > 0;
  }
}

function changed() {
  log.splice(MOST_LOGGED);
  remember("log", log);
  dispatchEvent(new Event("storechange"));
}

/** The second click of a double click would land on whatever took the first one's place. */
export function ignoreDoubleClick(event) {
  if (event.detail > 1 && event.target.closest("button")) {
    event.stopPropagation();
    event.preventDefault();
  }
}
