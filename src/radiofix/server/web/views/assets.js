// Assets: a table of every listed or heard tag, with its last zone and time.

import { url } from "../core/api.js";
import { h } from "../core/dom.js";
import { floorIfSeveral } from "../core/floors.js";
import { ago, byName, dateAndTime, joined, matches } from "../core/format.js";
import { canEdit, go, state } from "../core/state.js";
import { conditionOf, fixOf, knownTags, nameOf } from "../core/tags.js";
import { icon } from "../ui/icons.js";
import {
  button,
  buttons,
  conditionChip,
  download,
  empty,
  fileButton,
  help,
  iconButton,
  searchBox,
  tabs,
} from "../ui/widgets.js";
import { addAsset, importAssets, removeTag, rename } from "./naming.js";
import { selectTag } from "./tag.js";

const PAGE_ROWS = 100;
const ORDERS = {
  Name: () => 0, // the rows come in name order
  Tag: (a, b) => byName(a.tag, b.tag),
  "Last zone": (a, b) => byName(a.zone ?? "", b.zone ?? ""),
  "Last seen": (a, b) => (a.time ?? 0) - (b.time ?? 0),
  Status: (a, b) => byName(conditionOf(a), conditionOf(b)),
};
const GROUPS = {
  All: () => true,
  Missing: (fix) => state.assets.has(fix.tag) && ["lost", "never"].includes(conditionOf(fix)),
  Unnamed: (fix) => !state.assets.has(fix.tag),
};

const shown = { search: "", group: "All", order: "Name", reversed: false, rows: PAGE_ROWS };

function columnHead(order) {
  const isSorted = order === shown.order;
  const sort = () => Object.assign(shown, { order, reversed: isSorted && !shown.reversed });
  return h(
    "th",
    { key: order, "aria-sort": isSorted ? (shown.reversed ? "descending" : "ascending") : null },
    h("button", { onclick: sort }, order, isSorted && icon(shown.reversed ? "down" : "up")),
  );
}

function assetRow(fix) {
  const { tag } = fix;
  const open = () => {
    selectTag(tag);
    go("live");
  };
  return h(
    "tr",
    { key: tag },
    h("td.name", h("button", { onclick: open }, nameOf(tag))),
    h("td.id", tag),
    h("td.zone", joined(fix.zone ?? (fix.x === null ? "–" : "No zone"), floorIfSeveral(fix))),
    h("td.seen", { title: fix.time && dateAndTime(fix.time) }, fix.time ? ago(fix.time) : "–"),
    h("td.status", conditionChip(conditionOf(fix))),
    h(
      "td.edit",
      canEdit() && iconButton("edit", `Name ${nameOf(tag)}`, () => rename(tag)),
      canEdit() && iconButton("remove", `Remove ${nameOf(tag)}`, () => removeTag(tag)),
    ),
  );
}

function table(fixes) {
  const found = fixes
    .filter((fix) => GROUPS[shown.group](fix) && matches(shown.search, fix.tag, nameOf(fix.tag), fix.zone))
    .sort(ORDERS[shown.order]);
  if (shown.reversed) found.reverse();
  const groups = Object.entries(GROUPS).map(([name, test]) => [name, `${name} ${fixes.filter(test).length}`]);
  return [
    h(
      "div.filters",
      searchBox("Search assets", shown.search, (text) => (shown.search = text)),
      tabs("Which assets", groups, shown.group, (group) => (shown.group = group)),
    ),
    h(
      "table",
      h("thead", h("tr", Object.keys(ORDERS).map(columnHead), h("th", { "aria-label": "Edit" }))),
      h("tbody", found.slice(0, shown.rows).map(assetRow)),
    ),
    !found.length && help("No asset matches."),
    found.length > shown.rows && buttons(button("Show more", () => (shown.rows += PAGE_ROWS))),
  ];
}

function draw() {
  const fixes = knownTags().map(fixOf);
  const nothing = empty(
    "assets",
    "No assets yet",
    "Import a CSV file with the columns tag and name, or name tags as they are heard.",
  );
  const actions = [
    canEdit() && [
      button("Add", addAsset, { symbol: "plus" }),
      fileButton("Import", ".csv,.tsv,.txt", importAssets),
    ],
    download("Export", url("/assets.csv")),
  ];
  return { panel: { title: "Assets", body: fixes.length ? table(fixes) : nothing, actions, sheet: "whole" } };
}

export const assets = { id: "assets", label: "Assets", draw };
