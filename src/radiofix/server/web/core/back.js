// The browser's Back, and a phone's back gesture, close an inner screen before they leave the section.

import { attempt } from "./actions.js";

let close; // of the screen in view, if it is an inner one
let innerHash = null; // while the browser is at an entry that was added for an inner screen

function noteEntry() {
  innerHash = history.state?.inner ? location.hash : null;
}

export function offerBack(back) {
  close = back;
  if (back && !history.state?.inner) history.pushState({ inner: true }, "");
  noteEntry();
}

addEventListener("popstate", () => {
  const leftInner = innerHash === location.hash && !history.state?.inner;
  noteEntry();
  if (!leftInner) return;
  if (close) attempt(close);
  else history.back(); // the screen was closed on the page, which left its entry behind
});
