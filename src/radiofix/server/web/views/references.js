// Laying out reference tags, to capture them all at once. This browser keeps the layout.

import { edited } from "../core/actions.js";
import { startCaptures } from "../core/capturing.js";
import { floorIfSeveral, isHere, levelKey, sameLevel } from "../core/floors.js";
import { coordinates, count, joined } from "../core/format.js";
import { kept, state } from "../core/state.js";
import { heardTags, nameOf } from "../core/tags.js";
import { button, dot, help, iconButton, list, note, primary, row, tagSelect } from "../ui/widgets.js";

const CAPTIONS = 30;

let layout = kept.get("references", []); // { tag, x, y, floor, building }
let chosen = "";

function keep(places) {
  layout = places;
  kept.set("references", layout);
}

function change(places, text) {
  const before = layout;
  keep(places);
  edited(text, () => keep(before));
}

export function moveReferences(floor, { scale, shift: [dx, dy] }) {
  const moved = (place) => ({ ...place, x: scale * place.x + dx, y: scale * place.y + dy });
  keep(layout.map((place) => (sameLevel(place, floor) ? moved(place) : place)));
}

const without = (tag) => layout.filter((place) => place.tag !== tag);

const put = (tag, point) =>
  change([...without(tag), { tag, ...point, ...state.level }], `Placed ${nameOf(tag)}.`);

const placeKey = (place) => joined(place.tag, coordinates(place), levelKey(place));

function captureAll() {
  chosen = "";
  return startCaptures(layout);
}

export function drawReferences() {
  const heard = heardTags();
  const placed = new Set(layout.map(({ tag }) => tag));
  const waiting = heard.filter((tag) => !placed.has(tag));
  if (!waiting.includes(chosen)) chosen = "";
  const placeChosen = (point) => {
    put(chosen, point);
    chosen = waiting[waiting.indexOf(chosen) + 1] ?? "";
  };
  const placeRow = (place) =>
    row({
      key: place.tag,
      start: dot(heard.includes(place.tag) ? "good" : "bad"),
      title: nameOf(place.tag),
      detail: joined(coordinates(place), floorIfSeveral(place), !heard.includes(place.tag) && "not heard"),
      tools: iconButton("close", `Take ${nameOf(place.tag)} off the plan`, () =>
        change(without(place.tag), `Removed ${nameOf(place.tag)}.`),
      ),
    });
  const captured = new Set(state.captures.map(placeKey));
  const isCaptured = layout.length > 0 && layout.every((place) => captured.has(placeKey(place)));
  const handle = (place) => ({
    ...place,
    key: `reference ${place.tag}`,
    kind: "reference",
    label: `Reference tag ${nameOf(place.tag)}`,
    text: layout.length <= CAPTIONS && nameOf(place.tag),
    move: (point) => put(place.tag, point),
  });
  return {
    panel: {
      chooser: tagSelect("Tag to place", waiting, chosen, (tag) => (chosen = tag)),
      body: [
        isCaptured &&
          note("All of these are in the survey. Train next, or move them and capture more.", "good"),
        help(
          "Lay tags out over the floor. Choose the first and tap where it lies; the next one then comes up by itself.",
        ),
        list("Reference tags", layout.map(placeRow)),
      ],
      actions: [
        layout.length > 0 && button("Clear", () => change([], "Cleared the reference tags.")),
        isCaptured
          ? button("Capture again", captureAll)
          : primary(`Capture ${count(layout.length, "tag")}`, captureAll, { disabled: !layout.length }),
      ],
    },
    scene: {
      handles: layout.filter(isHere).map(handle),
      ...(chosen && { hint: `Tap where ${nameOf(chosen)} lies`, tap: placeChosen }),
    },
  };
}
