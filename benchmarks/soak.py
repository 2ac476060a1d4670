"""A long run with faults: a dying anchor, a restarting broker, churning tag ids and a stalled listener.

Simulated reads arrive over HTTP and MQTT. Memory must stay flat, and every accepted read be accounted for.
"""

import argparse
import logging
import socket
import tempfile
import time
from collections import Counter
from pathlib import Path

import httpx
import numpy as np
import polars as pl

from benchmarks.serving import add_zones, megabytes, office_model, walking_reads
from tests.server.harness import MQTT_SOURCE, TOKEN, Server, until
from tests.sources.broker import Mosquitto

TAGS = 1_000
READS_PER_S = 20_000
LIFE_S = 20  # of a tag id
FAULT_S = 60  # each fault comes round this often
SETTINGS = """
[tags]
forget_after_s = 10
[history]
megabytes = 20
[mqtt]
host = "127.0.0.1"
port = {port}
tags = ["steady"]
"""


def stalled_listener(server: Server) -> socket.socket:
    """Ask for events and never read them."""
    listener = socket.create_connection(("127.0.0.1", httpx.URL(server.url).port))
    listener.sendall(
        f"GET /api/v1/events HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {TOKEN}\r\n\r\n".encode()
    )
    return listener


def soak(server: Server, broker: Mosquitto, seconds: int) -> tuple[Counter[str], list[float]]:
    frames, counts, memory = walking_reads(TAGS, READS_PER_S), Counter[str](), []
    steady = frames[0].filter(pl.col("tag") == frames[0]["tag"][0]).with_columns(tag=pl.lit("steady"))
    stalled, began_s, states = stalled_listener(server), time.time(), set()
    for second in range(seconds):
        time.sleep(max(0.0, began_s + second - time.time()))
        phase = second % FAULT_S
        generation = (pl.col("tag").hash() % LIFE_S + second) // LIFE_S
        reads = frames[second % len(frames)].with_columns(tag=pl.format("{}-{}", "tag", generation))
        dead = pl.col("anchor") == ("node3" if 10 <= phase < 55 else "")
        answer = server.api.post("/reads", content=reads.filter(~dead).write_json())
        counts["calls refused"] += answer.status_code == 429
        counts["accepted over HTTP"] += answer.json().get("accepted", 0)
        if phase == 20:
            broker.stop()
        elif phase == 23:
            broker.start()
            counts["broker restarts"] += 1
        elif not 20 < phase < 23:
            broker.publish(("reads", steady.filter(~dead).write_json()))
        metrics = server.metrics()
        memory.append(megabytes(metrics))
        if second and not metrics["radiofix_event_listeners"]:
            counts["listeners cut off"] += 1
            stalled.close()
            stalled = stalled_listener(server)
        if phase in (9, 54):
            states.add((second // FAULT_S, phase, metrics['radiofix_anchor_up{anchor="node3"}']))
    counts["anchor deaths seen"] = sum(phase == 54 and not up for _, phase, up in states)
    counts["anchor returns seen"] = sum(cycle > 0 and phase == 9 and up == 1 for cycle, phase, up in states)
    stalled.close()
    return counts, memory


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=20)
    minutes = parser.parse_args().minutes
    logging.getLogger("paho").setLevel(logging.CRITICAL)  # it complains of each clean disconnection
    with tempfile.TemporaryDirectory() as scratch:
        model, broker = office_model(Path(scratch)), Mosquitto(Path(scratch, "broker"))
        broker.start()
        try:
            with Server(
                Path(scratch, "site"),
                "--model",
                model,
                settings=(SETTINGS + MQTT_SOURCE).format(port=broker.port),
            ) as server:
                add_zones(server)
                counts, memory = soak(server, broker, 60 * minutes)
                time.sleep(1)
                until(lambda: server.metrics()["radiofix_reads_waiting"] == 0)
                status, metrics = server.get("/status"), server.metrics()
        finally:
            broker.stop()
    [source] = status["sources"]
    taken = counts["accepted over HTTP"] + source["reads"]
    missing = taken - status["reads"]["accepted"] - sum(status["reads"]["rejected"].values())
    quarters = [float(np.median(part)) for part in np.array_split(memory, 4)]
    written, kept = metrics["radiofix_history_fixes_total"], status["storage"]["history_bytes"] / 1e6
    print(
        f"soak, {minutes} min: {', '.join(f'{count:,} {what}' for what, count in counts.items())}",
        f"{source['reads']:,} reads over MQTT; rejected {status['reads']['rejected']}; {missing} missing",
        f"memory by quarter: {', '.join(f'{size:.0f}' for size in quarters)} MB; at most {max(memory):.0f}",
        f"history: {written:,.0f} fixes written, {kept:.1f} MB kept (limit 20)",
        sep="\n  ",
    )
    if missing or status["warnings"] or source["state"] != "connected" or quarters[3] > 1.1 * quarters[1]:
        raise SystemExit(f"failed: {source['state']}, {status['warnings']}")


if __name__ == "__main__":
    main()
