"""Timing, peak memory, and the lines that a benchmark prints."""

import resource
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from time import perf_counter

import psutil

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


def command(program, *arguments, cwd=None):
    """Seconds and peak GB of an installed program with all its processes, whose shared pages count once."""
    started, peak = perf_counter(), 0
    process = psutil.Popen(
        [Path(sys.executable).with_name(program), *map(str, arguments)], cwd=cwd, stdout=subprocess.DEVNULL
    )
    while True:
        try:
            if process.wait(0.5):
                raise subprocess.CalledProcessError(process.returncode, program)
            return perf_counter() - started, peak / 2**30
        except psutil.TimeoutExpired:
            with suppress(psutil.Error):
                peak = max(
                    peak, sum(member.memory_full_info().pss for member in (process, *process.children(recursive=True)))
                )


def show_ratio(work, ours, peer, peers_seconds, target, note=""):
    ratio = peers_seconds / ours
    verdict = "met" if ratio >= target else "MISSED"
    print(
        f"{work}: {ours:.3g} s, {peer} {peers_seconds:.3g} s. {ratio:.1f}x, target {target}x: {verdict}. {note}",
        flush=True,
    )
