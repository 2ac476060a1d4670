// Running what the user asked for: its outcome is shown, and an edit can be undone.

import { Refusal } from "./api.js";
import { redraw, state } from "./state.js";

const TOAST_MS = { note: 5000, error: 15000 };
const PASSING = [0, 429, 502, 503, 504, 507]; // statuses after which an undo can be tried again
const edits = [];
let undoing = Promise.resolve();
let toastTimer;

export function notify(text, { kind = "note", undoable = false } = {}) {
  state.toast = { text, kind, undoable };
  clearTimeout(toastTimer);
  toastTimer = setTimeout(dismiss, TOAST_MS[kind]);
  redraw();
}

export function dismiss() {
  state.toast = null;
  redraw();
}

async function run(work, refused) {
  try {
    await work();
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    refused(error);
  } finally {
    redraw();
  }
}

export function attempt(work) {
  redraw();
  return run(work, (refusal) => notify(refusal.message, { kind: "error" }));
}

/** For background work, whose failure the offline banner already shows. */
export const quietly = (work) => run(work, () => {});

/** Announce an edit that was made, and keep the way back. */
export function edited(text, revert) {
  edits.push({ text, revert });
  notify(text, { undoable: true });
}

export const lastEdit = () => edits.at(-1)?.text;

async function undoLast() {
  const edit = edits.at(-1);
  if (!edit) return;
  const forget = () => edits.splice(edits.indexOf(edit), 1);
  try {
    await edit.revert();
  } catch (error) {
    if (!PASSING.includes(error.status)) forget();
    throw error;
  }
  forget();
  notify(`Undone: ${edit.text}`);
}

/** One at a time, since an earlier edit's way back starts from where the later one's ends. */
export const undo = () => (undoing = undoing.then(undoLast, undoLast));
