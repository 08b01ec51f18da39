"""Time one contender in a process of its own, so that its memory and its failures are its own."""

import json
import os
import resource
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from benchmarks.speed.jobs import Job, all_jobs

SETUP_LIMIT = 120  # seconds for imports, inputs and warming up
REPEATS, REPEAT_WITHIN = 5, 4.0  # the best of five calls, or of as many as start within four seconds


def measure(job: Job, contender: str, small: bool) -> dict:
    """`status`, and if that is "ok" also `seconds`, `cpu_seconds`, `peak_mb` and `error`."""
    with tempfile.TemporaryDirectory() as folder:
        result, log = Path(folder, "result.json"), Path(folder, "log")
        command = [sys.executable, "-m", __name__, job.name, contender, str(int(small)), result]
        with log.open("w") as output:
            worker = subprocess.Popen(command, stdout=output, stderr=output, start_new_session=True)
        try:
            worker.wait()
        finally:
            with suppress(ProcessLookupError):  # whatever it started, R for one, ends with it
                os.killpg(worker.pid, signal.SIGKILL)
        if worker.returncode == 0:
            return json.loads(result.read_text())
        if worker.returncode == -signal.SIGALRM and result.exists():
            return {"status": "timed out"}
        print(f"{contender} ended with code {worker.returncode}:", log.read_text()[-1000:], file=sys.stderr)
        return {"status": "failed"}


def _work(job: Job, contender: str, small: bool, result: Path) -> dict:
    signal.alarm(SETUP_LIMIT)  # unhandled, an alarm ends even a long native call
    wall, cpu = [], []
    with contextmanager(job.contenders[contender])(small) as call:
        result.touch()  # from here on, an alarm means that the call itself was too slow
        while len(wall) < REPEATS and sum(wall) < REPEAT_WITHIN:
            signal.alarm(job.time_limit)
            started, cpu_started = time.perf_counter(), time.process_time()
            value = call()
            wall.append(time.perf_counter() - started)
            cpu.append(time.process_time() - cpu_started)
        signal.alarm(0)
    peak = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    peak_mb = peak / (2**20 if sys.platform == "darwin" else 2**10)
    error = float(job.error(value, small))
    return {"status": "ok", "seconds": min(wall), "cpu_seconds": min(cpu), "peak_mb": peak_mb, "error": error}


if __name__ == "__main__":
    name, contender, small, path = sys.argv[1:]
    try:
        outcome = _work(all_jobs()[name], contender, small == "1", Path(path))
    except ImportError:
        outcome = {"status": "not installed"}
    Path(path).write_text(json.dumps(outcome))
