"""Timing, peak memory, and the lines that a benchmark prints."""

import os
import resource
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from time import perf_counter

MEMORY_CAP = 16 * 2**30


def timed(function, repeats=1):
    """The last result, and the median seconds."""
    seconds = []
    for _ in range(repeats):
        started = perf_counter()
        result = function()
        seconds.append(perf_counter() - started)
    return result, median(seconds)


def alone(function, *arguments):
    """Its result and peak GB, from a new process under the memory cap."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_with_peak, function, *arguments).result()


def _with_peak(function, *arguments):
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    result = function(*arguments)
    peak = next(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("VmHWM"))
    return result, int(peak.split()[1]) / 2**20


def command(program, *arguments):
    """Seconds and peak GB of an installed program. A small process starts it, as a child inherits its parent's peak."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_command, [Path(sys.executable).with_name(program), *map(str, arguments)]).result()


def _command(words):
    started = perf_counter()
    process = subprocess.Popen(words, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, words)
    return perf_counter() - started, usage.ru_maxrss / 2**20


def show_ratio(work, ours, peer, peers_seconds, target, note=""):
    ratio = peers_seconds / ours
    verdict = "met" if ratio >= target else "MISSED"
    print(
        f"{work}: {ours:.3g} s, {peer} {peers_seconds:.3g} s. {ratio:.1f}x, target {target}x: {verdict}. {note}",
        flush=True,
    )
