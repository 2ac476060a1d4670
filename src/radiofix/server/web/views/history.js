// History: replaying one tag's day, and its time in each zone.

import { allPages, api, path, url } from "../core/api.js";
import { h } from "../core/dom.js";
import { fetched } from "../core/fetched.js";
import { floorIfSeveral, isHere, levelKey, showFloorOf, surveyedByRoom } from "../core/floors.js";
import { clock, count, duration, joined } from "../core/format.js";
import { now, redraw, state } from "../core/state.js";
import { knownTags } from "../core/tags.js";
import { colours, zoneColour } from "../core/theme.js";
import {
  bars,
  buttons,
  download,
  empty,
  field,
  heading,
  help,
  iconButton,
  select,
  tagSelect,
} from "../ui/widgets.js";
import { eventList } from "./events.js";
import { roomNames } from "./rooms.js";

const SPEEDS = [1, 10, 60, 600];
const PLAY_MS = 100;
const TRAIL_FIXES = 12;
const PATH_FIXES = 5000; // the faint path shows this many, up to the slider
const STRIP_PARTS = 240;
const EVENTS = 100;

const replay = { date: null, time: null, speed: 10, timer: null, level: null, visit: 0 };

function today() {
  const date = new Date(now() * 1000);
  return new Date(date - date.getTimezoneOffset() * 60000).toISOString().slice(0, 10);
}

function spanOf(date) {
  const start = new Date(`${date}T00:00`);
  return { since: start / 1000, until: new Date(start).setDate(start.getDate() + 1) / 1000 };
}

const dayOf = fetched(async (tag, span) => {
  const [fixes, stays, events] = await Promise.all([
    allPages(path`/tags/${tag}/history`, { ...span, carry: true, limit: 10000 }),
    api.get(path`/tags/${tag}/time-in-zones`, span),
    api.get("/zone-events", { ...span, tag, limit: EVENTS }),
  ]);
  const last = fixes.at(-1);
  const end = last?.status === "lost" ? last.time : Math.min(span.until, now());
  const start = Math.max(span.since, fixes[0]?.time ?? end);
  return start < end ? { fixes, stays, events, start, end, rooms: roomNames(fixes) } : null;
});

/** The index of the fix that holds at a time. */
function indexAt(fixes, time) {
  let [low, high] = [0, fixes.length - 1];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (fixes[middle].time <= time) low = middle;
    else high = middle - 1;
  }
  return low;
}

function colourOf(zone, day) {
  const drawn = state.zones.findIndex(({ name }) => name === zone);
  return zone === null
    ? colours.lost
    : zoneColour(drawn < 0 ? state.zones.length + day.rooms.indexOf(zone) : drawn);
}

/** The day's zones from left to right, as the stops of a gradient. */
function strip(day) {
  return Array.from({ length: STRIP_PARTS }, (_, part) => {
    const fix =
      day.fixes[indexAt(day.fixes, day.start + ((part + 0.5) / STRIP_PARTS) * (day.end - day.start))];
    return `${fix.status === "lost" ? colours.grid : colourOf(fix.zone, day)} 0 ${(100 * (part + 1)) / STRIP_PARTS}%`;
  }).join();
}

function pause() {
  clearInterval(replay.timer);
  replay.timer = null;
}

function play(day) {
  if ((replay.time ?? day.end) >= day.end) replay.time = day.start;
  replay.timer = setInterval(() => {
    replay.time = Math.min(replay.time + (replay.speed * PLAY_MS) / 1000, day.end);
    if (replay.time === day.end) pause();
    redraw();
  }, PLAY_MS);
}

function reset() {
  pause();
  Object.assign(replay, { time: null, level: null, visit: replay.visit + 1 });
}

function player(day, time, fix) {
  const where = fix.status === "lost" ? "Not heard" : joined(fix.zone ?? "No zone", floorIfSeveral(fix));
  return h(
    "div.player",
    h("input.timeline", {
      type: "range",
      "aria-label": "Time",
      "aria-valuetext": `${clock(time)}, ${where}`,
      "--strip": strip(day),
      min: Math.floor(day.start),
      max: Math.ceil(day.end),
      value: String(Math.ceil(time)),
      oninput: (event) => (replay.time = Number(event.target.value)),
    }),
    replay.timer ? iconButton("pause", "Pause", pause) : iconButton("play", "Play", () => play(day)),
    h("div.moment", h("strong", clock(time)), h("span", where)),
    select(
      "Speed",
      SPEEDS.map((speed) => [speed, `${speed} ×`]),
      String(replay.speed),
      (speed) => (replay.speed = Number(speed)),
    ),
  );
}

function summary(tag, day, span) {
  const stay = ({ zone, seconds, visits }) => ({
    name: zone ?? "No zone",
    share: seconds / day.stays[0].seconds,
    text: joined(duration(seconds), count(visits, "visit")),
    colour: colourOf(zone, day),
  });
  return [
    heading("Time per zone"),
    bars("Time per zone", day.stays.map(stay)),
    heading("Export as CSV"),
    buttons(
      download("Time per zone", url(path`/tags/${tag}/time-in-zones.csv`, span)),
      download("Positions", url(path`/tags/${tag}/history.csv`, span)),
    ),
    eventList(day.events, { pick: (event) => (replay.time = event.time) }),
  ];
}

/** The way so far, broken where the tag was lost or on another floor. */
function stretches(fixes) {
  const found = [[]];
  for (const fix of fixes) {
    if (isHere(fix) && fix.status !== "lost") found.at(-1).push(fix);
    else if (found.at(-1).length) found.push([]);
  }
  return found;
}

function replayScene(day, index) {
  const fix = day.fixes[index];
  if (levelKey(fix) !== replay.level) showFloorOf(fix);
  replay.level = levelKey(fix);
  if (surveyedByRoom())
    return { cover: empty("zones", fix.zone ?? "Not heard", `at ${clock(replay.time ?? day.end)}`) };
  const way = stretches(day.fixes.slice(Math.max(0, index - PATH_FIXES), index + 1));
  return {
    fixes: [{ ...fix, condition: fix.status === "lost" ? "lost" : "live" }],
    lines: [
      ...way.map((points) => ({ points, alpha: 0.35, width: 1.5 })),
      { points: way.at(-1).slice(-TRAIL_FIXES), width: 2.5 },
    ],
  };
}

function choosers(tag, date) {
  const chooseTag = (chosen) => {
    reset();
    state.selected = chosen || null;
  };
  const chooseDate = ({ target }) => {
    reset();
    replay.date = target.value || replay.date;
  };
  const tags = [...new Set([...knownTags(), tag ?? []].flat())];
  return h(
    "div.pair",
    tagSelect("Tag", tags, tag, chooseTag),
    field("Day", h("input", { type: "date", value: date, max: today(), onchange: chooseDate })),
  );
}

function draw() {
  const [tag, date] = [state.selected, replay.date ?? today()];
  const span = spanOf(date);
  const day = tag === null ? null : dayOf(tag, span, replay.visit);
  const panel = { title: "History", plainTitle: true, body: [choosers(tag, date)] };
  if (!day) {
    const nothing =
      tag === null
        ? ["Replay a tag's day", "Choose a tag to see where it went, and how long it stayed."]
        : ["Nothing on this day", "The tag had no position. Choose another day."];
    panel.body.push(day === undefined ? help("Loading…") : empty("history", ...nothing));
    return { panel, scene: {} };
  }
  const time = replay.time ?? day.end;
  const index = indexAt(day.fixes, time);
  panel.body.push(summary(tag, day, span));
  panel.actions = player(day, time, day.fixes[index]);
  return { panel, scene: replayScene(day, index) };
}

export const history = { id: "history", label: "History", draw, leave: reset };
