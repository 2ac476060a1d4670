"""`kill -9` at random moments of `fit`, survey capture and history writes.

Afterwards every file must open, nothing acknowledged be missing, and history lack at most its last 2 s.
"""

import argparse
import random
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

import httpx

import radiofix
from tests.server.harness import Server, reads_at, room_survey, until

SETTINGS = "[tags]\nstep_s = 0.1\n[history]\nevery_fix = true"


def kill_fit(folder: Path, kills: int, rng: random.Random) -> None:
    """Half the kills come at any moment of the command, and half as soon as it starts to write."""
    room_survey().write_csv(folder / "survey.csv")
    command = [sys.executable, "-m", "radiofix", "fit", "survey.csv", "-o", "room.rfx"]
    began = time.monotonic()
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    whole_s = time.monotonic() - began
    for kill in range(kills):
        before = set(folder.iterdir())
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        if kill % 2:
            time.sleep(rng.uniform(0, whole_s))
        while not kill % 2 and process.poll() is None and set(folder.iterdir()) == before:
            time.sleep(0.0002)
        process.kill()
        process.wait()
        assert len(radiofix.load(folder / "room.rfx").locate(folder / "survey.csv")) == 30


def work(server: Server, acknowledged: dict[str, dict], rng: random.Random) -> None:
    """Capture, change settings and send reads until the server dies. Note what it has answered for."""
    with suppress(httpx.TransportError):
        while True:
            x, y, name = rng.uniform(0, 10), rng.uniform(0, 8), f"{rng.getrandbits(64):x}"
            places = [{"tag": "wand", "x": x, "y": y}]
            [capture] = server.call("POST", "/survey/captures", {"places": places, "seconds": 600})
            tags = ["wand", *(f"tag{n}" for n in range(200))]
            server.call("POST", "/reads", [read for tag in tags for read in reads_at(tag, x, y, 1)])
            acknowledged["captures"][capture["id"]] = server.call(
                "POST", f"/survey/captures/{capture['id']}/finish"
            )
            acknowledged["assets"][name] = server.call("PUT", f"/assets/{name}", {"name": name})


def check(server: Server, acknowledged: dict[str, dict]) -> None:
    saved = {capture["id"]: capture for capture in server.get("/survey/captures")}
    assert all(saved.get(id) == capture for id, capture in acknowledged["captures"].items())
    assert acknowledged["assets"].keys() <= {asset["tag"] for asset in server.get("/assets")}
    assert not saved or server.api.get("/survey.csv").text.count("\n") == 1 + sum(
        c["reads"] for c in saved.values()
    )
    assert server.get("/model")["current"]


def train_until(server: Server, progress: float) -> None:
    until(lambda: server.api.post("/training").is_success)
    until(lambda: (now := server.get("/training"))["state"] != "running" or now["progress"] > progress, 600)


def kill_server(folder: Path, kills: int, rng: random.Random) -> tuple[int, float]:
    """Every third kill comes while a model is being trained or goes live."""
    acknowledged: dict[str, dict] = {"captures": {}, "assets": {}}
    lost_s = killed_s = 0.0
    for kill in range(kills + 1):
        first = ("--model", folder / "room.rfx") if kill == 0 else ()
        with Server(folder / "site", *first, settings=SETTINGS) as server:
            check(server, acknowledged)
            if kill:
                [last] = server.get("/tags/wand/history", since=killed_s + 3600, carry=True)
                lost_s = max(lost_s, killed_s - last["time"])
            if kill == kills:
                break
            server.hold("wand", 5, 4, lambda: server.get("/tags/wand/history", since=time.time() - 1))
            worker = threading.Thread(target=work, args=(server, acknowledged, random.Random(rng.random())))
            worker.start()
            if kill % 3 == 2:
                train_until(server, rng.uniform(0, 1.2))
            time.sleep(rng.uniform(0, 0.3 if kill % 3 == 2 else 2))
            assert worker.is_alive()
            killed_s = time.time()
            server.kill()
            worker.join()
    for name in ("site.db", "history.db"):
        with closing(sqlite3.connect(folder / "site" / name)) as database:
            assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    return len(acknowledged["captures"]), lost_s


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng, of_fit = random.Random(options.seed), options.kills // 3
    with tempfile.TemporaryDirectory() as scratch:
        kill_fit(Path(scratch), of_fit, rng)
        captures, lost_s = kill_server(Path(scratch), options.kills - of_fit, rng)
    print(
        f"kill -9: {of_fit} of fit and {options.kills - of_fit} of the server; every file opened; "
        f"all {captures} acknowledged captures kept; history lost up to {lost_s:.2f} s (target 2)"
    )
    if lost_s > 2:
        raise SystemExit("failed: too much history was lost")


if __name__ == "__main__":
    main()
