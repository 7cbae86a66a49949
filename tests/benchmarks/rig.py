"""The programs, the models and the machine that the benchmark's groups share."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from catalog import input_text

HERE = Path(__file__).parent


class Failure(Exception):
    pass


@dataclass
class Finished:
    output: str
    seconds: float
    peak_bytes: int

    def json(self):
        return json.loads(self.output)


def say(text):
    print(f"bench: {text}", file=sys.stderr, flush=True)


def words(command):
    return [str(word) for word in command]


def failure(command, log):
    log.seek(0)
    return Failure("\n".join([f"This failed: {' '.join(words(command))}", *log.read().splitlines()[-4:]]))


def run(*command, **variables):
    """Runs a process to its end, with more environment variables, and measures the whole of it."""
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        with subprocess.Popen(
            words(command), stdout=subprocess.PIPE, stderr=log, text=True, env=os.environ | variables
        ) as process:
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
        seconds = time.perf_counter() - start
        if process.returncode != 0:
            if log.tell() == 0:
                log.write(output)
            raise failure(command, log)
    return Finished(output, seconds, usage.ru_maxrss * 1024)


def in_turn(rounds, *actions):
    """Each action's results. The order is reversed in every other round, so that none gains from its place."""
    results = [[] for _ in actions]
    for index in range(rounds):
        for action, of_action in list(zip(actions, results, strict=True))[:: -1 if index % 2 else 1]:
            of_action.append(action())
    return results


class Rig:
    def __init__(self, build, store, device):
        self.build = build
        self.store = store
        self.device = device
        self.summary = self.view("graded", "summary", "--iterations", 1, "--warmup", 0)
        self.device = self.fact("device")

    def fact(self, key):
        return next(row["value"] for row in self.summary if row["key"] == key)

    def program(self, name):
        path = self.build / "bin" / name
        if not path.exists():
            raise Failure(f"{path} has not been built. Run this through packaging/quickstart bench.")
        return path

    def model(self, name):
        """Written at its first use, and again once the recipes or PyTorch's environment have changed."""
        recipes = b"".join((HERE / file).read_bytes() for file in ("models.py", "catalog.py")) + sys.prefix.encode()
        folder = self.store / "bench-models" / hashlib.sha256(recipes).hexdigest()[:8]
        if not folder.exists():
            shutil.rmtree(folder.parent, ignore_errors=True)
            folder.mkdir(parents=True)
        file = folder / f"{name}.pt"
        if not file.exists():
            say(f"writing the model {name}")
            run(sys.executable, HERE / "models.py", name, file)
        return file

    def profile(self, name, *options):
        common = ["--input", input_text(name), "--device", self.device, "--threads", 1, "--format", "json"]
        return run(self.program("layerscope-cli"), "profile", self.model(name), *common, *options)

    def view(self, name, view, *options):
        return self.profile(name, "--view", view, *options).json()

    def describe(self):
        processors = (line for line in Path("/proc/cpuinfo").read_text().splitlines() if line.startswith("model name"))
        processor = next(processors, os.uname().machine).split(": ")[-1]
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE") / 2**30
        host = f"{len(os.sched_getaffinity(0))} cores of {processor}, {memory:.0f} GiB, Linux"
        gpu = "" if self.device == "cpu" else f"{self.fact('device_name')} with "
        return f"{gpu}{host}, {self.fact('libraries')}. Load average at the start: {os.getloadavg()[0]:.1f}."
