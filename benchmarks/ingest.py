"""Live reads over HTTP into a real server, with the load generator on the same machine.

Simulated tags walk through an office with four zones. Every read has a time, history is written, and one
listener takes all events. A fix's latency runs from the start of its step until the listener has it.
The targets are no read lost, under 1,000 MB, and with 1,000 tags a latency under 1.5 s for 99 % of fixes.
"""

import argparse
import json
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import httpx
import numpy as np
import polars as pl

from benchmarks.serving import add_zones, megabytes, office_model, walking_reads
from tests.server.harness import Server, until

LOADS = ((1_000, 100_000), (5_000, 200_000))  # tags, and reads a second
CALL = 5_000  # reads
SENDERS = 4
STEP_S = 1.0


def bodies(tags: int, reads_per_s: int) -> list[bytes]:
    """Encode the calls beforehand. Each `@` is to be replaced by the time, to a hundredth of a second."""
    timed = pl.format("@{}", pl.int_range(pl.len()).cast(pl.String).str.zfill(4))
    return [
        call.with_columns(time=timed).write_json().replace('"@', "@").replace('"}', "}").encode()
        for second in walking_reads(tags, reads_per_s)
        for call in second.iter_slices(CALL)
    ]


def listen(server: Server, latencies: list[tuple[float, int]]) -> None:
    with suppress(httpx.HTTPError), server.api.stream("GET", "/events", params={"columns": True}) as answer:
        for line in answer.iter_lines():
            if line.startswith('data: {"tag":['):
                times = json.loads(line.removeprefix("data: "))["time"]
                latencies.append((time.time() - times[0] + STEP_S, len(times)))


def offer(server: Server, calls: list[bytes], reads_per_s: float, seconds: float) -> dict[str, float]:
    """Send at a steady rate, or as near to it as the server's answers allow."""
    began_s, gap_s, memory = time.time(), CALL / reads_per_s, []

    def send(number: int) -> tuple[int, int]:
        time.sleep(max(0.0, began_s + number * gap_s - time.time()))
        body = calls[number % len(calls)].replace(b"@", b"%.2f" % (began_s + number * gap_s))
        answer = server.api.post("/reads", content=body)
        if number % round(1 / gap_s) == 0:
            memory.append(server.metrics())
        return answer.status_code, answer.json().get("accepted", 0)

    with ThreadPoolExecutor(SENDERS) as senders:
        statuses, accepted = np.array(list(senders.map(send, range(round(seconds / gap_s))))).T
    taken_s, later = time.time() - began_s, [megabytes(metrics) for metrics in memory[len(memory) // 3 :]]
    cpu = [metrics["process_cpu_seconds_total"] for metrics in memory]
    return {
        "rate": accepted.sum() / max(taken_s, seconds),
        "lost": CALL * len(statuses) - accepted.sum(),
        "refused": (statuses == 429).sum(),
        "cores": (cpu[-1] - cpu[0]) / taken_s,
        "peak": max(map(megabytes, memory)),
        "growth": np.subtract(*[np.median(half) for half in np.array_split(later, 2)][::-1]),
    }


def overload(server: Server, calls: list[bytes]) -> str:
    """Send the largest calls from many connections at once, and then see an ordinary one taken."""
    untimed = b",".join(call[1:-1] for call in calls[:10]).replace(b'"time":@', b'"unused":1')
    with ThreadPoolExecutor(32) as senders:
        answers = list(senders.map(lambda _: server.api.post("/reads", content=b"[%s]" % untimed), range(96)))
    ended_s, refused = time.time(), sum(answer.status_code == 429 for answer in answers)
    until(lambda: server.api.post("/reads", json=[]).is_success)
    others = sum(answer.status_code not in (200, 429) for answer in answers)
    return f"{refused} of 96 calls got 429, {others} failed; ready again in {time.time() - ended_s:.1f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60, help="for each load")
    parser.add_argument("--load", nargs=2, type=int, metavar=("TAGS", "READS_PER_S"), help="only this load")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        model = office_model(Path(scratch))
        for tags, reads_per_s in [options.load] if options.load else LOADS:
            calls, latencies = bodies(tags, reads_per_s), []
            with Server(Path(scratch, f"site{tags}"), "--model", model) as server:
                add_zones(server)
                threading.Thread(target=listen, args=(server, latencies), daemon=True).start()
                run = offer(server, calls, reads_per_s, options.seconds)
                until(lambda: server.metrics()["radiofix_reads_waiting"] == 0)
                each = np.repeat(*zip(*latencies, strict=True))
                print(
                    f"live ingest, {tags:,} tags, {options.seconds:g} s: {run['rate']:,.0f} reads/s "
                    f"(offered {reads_per_s:,}); {run['lost']:,} lost, {run['refused']} calls refused; "
                    f"{len(each):,} fixes, 99 % visible within {np.quantile(each, 0.99):.2f} s; "
                    f"server {run['cores']:.2f} cores, {run['peak']:.0f} MB at most, "
                    f"{run['growth']:+.0f} MB from the middle third to the last",
                    flush=True,
                )
                print(f"  past its capacity: {overload(server, calls)}", flush=True)


if __name__ == "__main__":
    main()
