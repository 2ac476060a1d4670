// What hears a tag right now.

import { api, path } from "../core/api.js";
import { fetched } from "../core/fetched.js";

let polled = null;

const load = (tag) => api.get(path`/tags/${tag}/signal`);
const first = fetched(load);

/** { reason, anchors }, or undefined until the server has answered. */
export const signalOf = (tag) => (polled?.tag === tag ? polled : first(tag));

export async function pollSignal(tag) {
  polled = tag ? await load(tag) : null;
}
