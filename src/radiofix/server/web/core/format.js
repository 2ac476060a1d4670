// Numbers, times and lists as the page words them.

import { now } from "./state.js";

export const byName = new Intl.Collator(undefined, { numeric: true }).compare;

export const count = (n, thing) => `${n.toLocaleString("en")} ${thing}${n === 1 ? "" : "s"}`;

export const metres = (value) => `${value.toFixed(value < 100 ? 1 : 0)} m`;

export const dbm = (value) => `${Math.round(value)} dBm`.replace("-", "−");

export const percent = (share) => `${Math.round(100 * share)} %`;

export const coordinates = ({ x, y }) => `${x.toFixed(1)}, ${y.toFixed(1)} m`;

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const clock = (time) => new Date(time * 1000).toLocaleTimeString();

export const dateAndTime = (time) =>
  new Date(time * 1000).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

export function duration(seconds) {
  const whole = Math.round(seconds);
  if (whole < 60) return `${whole} s`;
  if (whole < 3600) return `${Math.floor(whole / 60)} min`;
  if (whole < 48 * 3600) return `${Math.floor(whole / 3600)} h ${Math.floor((whole % 3600) / 60)} min`;
  return `${Math.floor(whole / 86400)} days`;
}

export const ago = (time) => (now() - time < 5 ? "just now" : `${duration(now() - time)} ago`);

export const joined = (...parts) => parts.filter(Boolean).join(" · ");

export const matches = (search, ...texts) =>
  texts.some((text) => text?.toLowerCase().includes(search.trim().toLowerCase()));
