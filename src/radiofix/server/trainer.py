"""The process that trains a site's model. It takes a job on standard input, and reports as lines of JSON."""

import json
import logging
import os
import sys
import threading

from radiofix.core.errors import RadiofixError


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _report(note=record.getMessage())


def _report(**fields: object) -> None:
    print(json.dumps(fields), flush=True)


def _end_with_the_server() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def main() -> None:
    job = json.loads(sys.stdin.readline())
    threading.Thread(target=_end_with_the_server, daemon=True).start()
    if os.name == "posix":
        os.nice(10)  # live positions come first
    logger = logging.getLogger("radiofix")
    logger.addHandler(_Notes())
    logger.setLevel(logging.INFO)

    import polars as pl

    from radiofix.model.file import load
    from radiofix.model.fitting import fit

    try:
        model = fit(
            pl.read_parquet(job["survey"], glob=False),
            anchors=pl.DataFrame(job["anchors"], infer_schema_length=None) if job["anchors"] else None,
            method=job["method"],
            update=load(job["base"]) if job["base"] else None,
            progress=lambda stage, done: _report(stage=stage, progress=done),
        )
        model.save(job["model"])
    except (RadiofixError, OSError) as error:
        _report(error=str(error))
        sys.exit(1)


if __name__ == "__main__":
    main()
