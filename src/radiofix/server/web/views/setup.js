// Set-up: the checklist that leads from an empty site to moving dots.
//
// A step has a `title`, `isDone()` and `summary()`, and either `draw()` like a view or `open()` to go elsewhere.

import { h } from "../core/dom.js";
import { count, metres } from "../core/format.js";
import { go, state } from "../core/state.js";
import { icon } from "../ui/icons.js";
import { help, list, primary, progress, row } from "../ui/widgets.js";
import { anchorsStep, readersStep } from "./anchors.js";
import { phoneStep } from "./phone.js";
import { planStep } from "./plan.js";
import { scaleStep } from "./scale.js";
import { openSurvey } from "./survey.js";

/** Two rooms by name, or the corners of one by coordinates. */
const leastPlaces = () => (state.captures[0]?.x === null ? 2 : 4);

const surveyStep = {
  title: "Survey",
  isDone: () => state.captures.length >= leastPlaces() || Boolean(state.model.current),
  summary: () =>
    state.captures.length
      ? `${count(state.captures.length, "place")} captured`
      : "Carry a tag to places that you tap",
  open: () => openSurvey("capture"),
};

const trainStep = {
  title: "Train",
  isDone: () => Boolean(state.model.current),
  summary() {
    const median = state.model.current?.error?.median;
    return median
      ? `Live, with a median error of ${metres(median)}`
      : state.model.current
        ? "Live"
        : "Learn the site, and go live";
  },
  open: () => openSurvey("train"),
};

const STEPS = [readersStep, planStep, scaleStep, anchorsStep, phoneStep, surveyStep, trainStep];

let opened = null;

function open(step) {
  opened?.leave?.();
  opened = step?.draw ? step : null;
  step?.open?.();
}

const stepRow = (step, index, next) =>
  row({
    key: step.title,
    start: h(
      "span.step",
      { class: step.isDone() ? "done" : step === next && "next" },
      step.isDone() ? icon("check") : index + 1,
    ),
    title: step.title,
    detail: step.summary(),
    end: step.isDone() ? h("span.unseen", "Done") : step.isOptional && "Optional",
    onclick: () => open(step),
  });

function drawChecklist() {
  const needed = STEPS.filter((step) => !step.isOptional);
  const next = state.model.current ? undefined : needed.find((step) => !step.isDone());
  const done = needed.filter((step) => step.isDone()).length;
  return {
    panel: {
      title: "Set-up",
      tools:
        next && h("span.tally", `${done} of ${needed.length}`, progress("Steps done", done / needed.length)),
      body: [
        help(
          next
            ? "From an empty site to moving dots in about ten minutes."
            : "The site is live. Come back to any step to change it.",
        ),
        list(
          "Checklist",
          STEPS.map((step, index) => stepRow(step, index, next)),
        ),
      ],
      actions: next
        ? primary(`Next: ${next.title}`, () => open(next))
        : primary("See the tags", () => go("live")),
      prefersTall: true,
    },
    scene: { setsScale: true, places: true },
  };
}

function draw() {
  if (!opened) return drawChecklist();
  const following = STEPS.slice(STEPS.indexOf(opened) + 1).find((step) => step.isOptional || !step.isDone());
  const proceed = () => open(state.model.current ? null : following);
  const { panel, scene } = opened.draw();
  const actions = panel.actions ?? primary(state.model.current ? "Done" : "Continue", proceed);
  return {
    panel: { title: opened.title, back: () => open(null), ...panel, actions },
    scene: { setsScale: true, ...scene },
  };
}

export const setup = { id: "setup", label: "Set-up", edits: true, draw, leave: () => open(null) };
