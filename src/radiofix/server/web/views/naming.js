// Editing the asset list.

import { edited, notify } from "../core/actions.js";
import { api, path } from "../core/api.js";
import { count } from "../core/format.js";
import { reload } from "../core/site.js";
import { state } from "../core/state.js";
import { nameOf } from "../core/tags.js";
import { ask } from "../ui/dialog.js";

const write = (tag, asset) =>
  asset ? api.put(path`/assets/${tag}`, { name: asset.name }) : api.delete(path`/assets/${tag}`);

async function change(tag, asset, text) {
  const before = state.assets.get(tag);
  await write(tag, asset);
  edited(text, () => write(tag, before));
}

export async function rename(tag) {
  const answer = await ask({
    title: "Name this tag",
    text: `Tag ${tag} joins the asset list, which keeps its last zone and time for good.`,
    fields: [{ name: "name", label: "Name", value: state.assets.get(tag)?.name ?? "" }],
    choices: [{ label: "Save" }],
  });
  if (answer) await change(tag, { name: answer.name.trim() }, `Named ${answer.name}.`);
}

export async function addAsset() {
  const answer = await ask({
    title: "Add an asset",
    fields: [
      { name: "tag", label: "Tag id" },
      { name: "name", label: "Name" },
    ],
    choices: [{ label: "Add" }],
  });
  if (answer) await change(answer.tag.trim(), { name: answer.name.trim() }, `Added ${answer.name}.`);
}

export async function importAssets(file) {
  const before = state.assets;
  const { imported } = await api.post("/assets", file);
  await reload("assets");
  const changed = [...state.assets.values()].filter(({ tag, name }) => before.get(tag)?.name !== name);
  edited(`Imported ${count(imported, "asset")}.`, async () => {
    for (const { tag } of changed) await write(tag, before.get(tag));
  });
}

export async function removeTag(tag) {
  const name = nameOf(tag);
  const answer = await ask({
    title: `Remove ${name}?`,
    choices: [
      state.assets.has(tag) && {
        label: "Take it off the asset list",
        detail: "It loses its name. Its history stays.",
      },
      {
        label: "Erase its data",
        value: "erase",
        kind: "danger",
        detail: "Its name, history and zone events go. This cannot be undone.",
      },
    ].filter(Boolean),
  });
  if (answer?.choice === "erase") {
    await api.delete(path`/tags/${tag}`);
    await reload("zoneEvents");
    notify(`Erased ${name}.`);
  } else if (answer) await change(tag, null, `Took ${name} off the list.`);
}
