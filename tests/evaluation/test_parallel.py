import os
import signal
import subprocess
import sys
import time
from functools import partial

import pytest

from radiofix.evaluation.parallel import run_jobs

SLEEPERS = """
import functools, os, pathlib, time, typer
from radiofix.evaluation.parallel import run_jobs

def sleep():
    pathlib.Path(f"{os.getpid()}.pid").touch()
    time.sleep(600)

typer.run(lambda: run_jobs([("sleeping", sleep)] * 6, lambda stage, done: None, workers=2))
"""


def test_results_keep_their_order_and_progress_reaches_the_end():
    shares = []
    jobs = [("power", partial(pow, n, 2)) for n in range(5)]
    assert run_jobs(jobs, lambda stage, done: shares.append(done), workers=2) == [0, 1, 4, 9, 16]
    assert shares == [0, 0.2, 0.4, 0.6, 0.8, 1]


@pytest.mark.skipif(os.name != "posix", reason="sends Ctrl-C to a process group")
def test_ctrl_c_ends_the_workers_without_a_traceback(tmp_path):
    (tmp_path / "signal.py").write_text("raise SystemExit('a user file took the place of a library')")
    default = partial(signal.signal, signal.SIGINT, signal.default_int_handler)
    options = {"cwd": tmp_path, "stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen([sys.executable, "-P", "-c", SLEEPERS], preexec_fn=default, **options) as process:
        deadline = time.monotonic() + 120
        while (
            len(list(tmp_path.glob("*.pid"))) < 2 and process.poll() is None and time.monotonic() < deadline
        ):
            time.sleep(0.05)
        os.killpg(process.pid, signal.SIGINT)
        assert process.communicate(timeout=60)[1] == ""
    assert process.returncode == 130
    workers = [int(path.stem) for path in tmp_path.glob("*.pid")]
    assert len(workers) == 2
    for worker in workers:
        with pytest.raises(ProcessLookupError):
            os.kill(worker, 0)
