// A list of zone entries and exits.

import { h } from "../core/dom.js";
import { clock } from "../core/format.js";
import { nameOf } from "../core/tags.js";
import { icon } from "../ui/icons.js";
import { heading, help, list, row } from "../ui/widgets.js";

export function eventList(events, { named, pick }) {
  const eventRow = (event) => {
    const what = `${event.event === "enter" ? "Entered" : "Left"} ${event.zone}`;
    return row({
      key: JSON.stringify(event),
      start: h("span.event", { class: event.event }, icon(event.event)),
      title: what,
      detail: named && nameOf(event.tag),
      end: clock(event.time),
      onclick: () => pick(event),
    });
  };
  return [
    heading("Entries and exits"),
    events.length ? list("Entries and exits", events.map(eventRow)) : help("None yet."),
  ];
}
