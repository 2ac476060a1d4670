"""Frames a second while the floor plan is panned, with 1,000 simulated tags walking about on it.

The server, the simulated radios and a headless Chromium, which draws without a GPU, share this machine.
"""

import shutil
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import Page, sync_playwright

import radiofix
from tests.server.harness import Server
from tests.web.office import PLAN, office, survey_csv
from tests.web.visitor import CHROMIUM_OPTIONS, SCREENS

TAGS = 1000
SECONDS = 10
TARGET = 30

# Drag in a circle, one step in each frame, and return the frames' times and how many places the plan took.
DRAG = """async ([x, y, seconds]) => {
  const [times, places] = [[], new Set()];
  const pane = document.querySelector(".leaflet-map-pane");
  while (times.length < 2 || times.at(-1) - times[0] < 1000 * seconds) {
    times.push(await new Promise(requestAnimationFrame));
    const turn = times.at(-1) / 300;
    const at = { clientX: x + 60 * Math.cos(turn), clientY: y + 60 * Math.sin(turn), bubbles: true };
    pane.dispatchEvent(new MouseEvent("mousemove", at));
    places.add(pane.style.transform);
  }
  return [times, places.size];
}"""


def keep_walking(server: Server, leave: threading.Event) -> None:
    phase = np.random.default_rng(0).uniform(0, 2 * np.pi, (TAGS, 2))
    while not leave.wait(0.5):
        xy_m = (8.5, 5.5) + (7, 4) * np.sin(phase + time.monotonic() * np.array([0.11, 0.17]))
        server.tags = {f"tag-{n}": place for n, place in enumerate(xy_m.tolist())}


def pan(page: Page) -> str:
    box = page.locator("#map").bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(x, y)
    page.mouse.down()
    times_ms, places = page.evaluate(DRAG, [x, y, SECONDS])
    assert places > 20, "the plan did not move"
    gaps_ms = np.diff(times_ms)
    return (
        f"{1000 / gaps_ms.mean():.0f} frames a second (target {TARGET}); "
        f"95 % of frames within {np.percentile(gaps_ms, 95):.0f} ms"
    )


def main() -> None:
    if not (chromium := shutil.which("chromium")):
        raise SystemExit("skipped: there is no `chromium` on PATH")
    leave = threading.Event()
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        survey, model = Path(folder, "survey.csv"), Path(folder, "model.rfx")
        survey.write_bytes(survey_csv())
        radiofix.fit(survey).save(model)
        with office(Path(folder, "site"), "--model", model, step_s=1, rounds=1) as server:
            server.call("PUT", "/floors/0/plan", content=PLAN)
            server.call("PUT", "/floors/0", {"metres_per_pixel": 0.025})
            threading.Thread(target=keep_walking, args=[server, leave], daemon=True).start()
            browser = playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_OPTIONS)
            for screen, pixel_ratio in [("desk", 1), ("phone", 3)]:
                page = browser.new_page(viewport=SCREENS[screen]["viewport"], device_scale_factor=pixel_ratio)
                page.goto(server.link)
                page.get_by_text(f"And {TAGS - 60} more tags").wait_for(timeout=120_000)
                print(f"panning {TAGS:,} moving tags, {screen}: {pan(page)}", flush=True)
                page.close()
            leave.set()


if __name__ == "__main__":
    main()
