"""Times loaderd and other loaders in turns, on the same cores and JPEGs.

    tools/dev compare FOLDER [--json FILE]

Training is RandomResizedCrop(224), a flip and Normalize to float32, shuffled. Evaluation is
Resize(256), CenterCrop(224) and Normalize. The other workloads train on JPEGs made from FOLDER's,
the thumbnails at their own size. All files are in the page cache. `taskset` chooses the cores.
"""

import argparse
import contextlib
import dataclasses
import json
import math
import re
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

from peers import PEERS
from peers.job import Job
from peers.process import PeerError, PeerProcess
from workloads import CORES, WORKLOADS, find_photos

Json = dict[str, Any]


def say(text: str) -> None:
    print(text, file=sys.stderr)


class Contest:
    """The peers' processes. One that fails is left out of that workload, and named at the end."""

    def __init__(self, keys: list[str]) -> None:
        self._running: dict[str, PeerProcess] = {}
        self.loaders: Json = {}
        self.failures: list[str] = []
        for key in keys:
            peer = PEERS[key]
            say(f"Setting up {peer.name}")
            with self._reporting(key, peer.name):
                self.loaders[key] = {
                    "name": peer.name,
                    "version": self._process(key).version,
                    "ours": peer.package == "loaderd",
                    "note": peer.note,
                }

    def close(self) -> None:
        for process in self._running.values():
            process.close()

    def run(self, title: str, job: Job, rounds: int) -> Json:
        jobs: dict[str, Job] = {}
        rates: dict[str, list[float]] = {key: [] for key in self.loaders}
        for number in range(rounds):
            say(f"{title}: round {number + 1} of {rounds}")
            for key in list(rates):
                so_far = rates.pop(key)
                with self._reporting(key, f"{PEERS[key].name} ({title})"):
                    if key not in jobs:
                        jobs[key] = self._with_best_workers(key, job)
                    rates[key] = [*so_far, self._process(key).images_per_second(jobs[key])]
        return {
            key: {
                "images_per_second": statistics.median(found),
                "rounds": found,
                "workers": jobs[key].workers,
            }
            for key, found in rates.items()
        }

    def _with_best_workers(self, key: str, job: Job) -> Job:
        counts = sorted({math.ceil(share * CORES) for share in PEERS[key].workers_per_core})

        def trial(count: int) -> float:
            shorter = dataclasses.replace(job, workers=count, seconds=job.seconds / 2)
            return self._process(key).images_per_second(shorter)

        best = max(counts, key=trial) if len(counts) > 1 else counts[0]
        return dataclasses.replace(job, workers=best)

    def _process(self, key: str) -> PeerProcess:
        if key not in self._running:
            self._running[key] = PeerProcess(key)
        return self._running[key]

    @contextlib.contextmanager
    def _reporting(self, key: str, subject: str) -> Any:
        try:
            yield
        except PeerError as error:
            self._running.pop(key, None)
            self.failures.append(f"{subject} {error}")
            say(self.failures[-1])


def describe_cell(key: str, results: Json) -> str:
    if key not in results:
        return "failed"
    rate = results[key]["images_per_second"]
    if key == "loaderd" or "loaderd" not in results:
        return f"{rate:,.0f}"
    return f"{rate:,.0f} ({results['loaderd']['images_per_second'] / rate:.2f}x)"


def describe_lead(key: str, results: Json, rivals: list[str]) -> str:
    rates = [results[rival]["images_per_second"] for rival in rivals if rival in results]
    if key not in results or not rates:
        return ""
    return f"{results[key]['images_per_second'] / max(rates):.2f}x"


def describe_spread(results: Json) -> str:
    spreads = [max(each["rounds"]) / min(each["rounds"]) - 1 for each in results.values()]
    return f"{statistics.median(spreads):.0%}, at most {max(spreads):.0%}" if spreads else ""


def print_report(report: Json) -> None:
    loaders = report["loaders"]
    columns = [workload["results"] for workload in report["workloads"].values()]
    rivals = [key for key, loader in loaders.items() if not loader["ours"]]
    rows = [["Images a second", *(workload["title"] for workload in report["workloads"].values())]]
    for key, loader in loaders.items():
        name = loader["name"] if loader["ours"] else f"{loader['name']} ({loader['version']})"
        rows.append([name, *(describe_cell(key, results) for results in columns)])
    for title, key, among in [
        ("loaderd over the fastest peer", "loaderd", rivals),
        ("the same with no AVX-512", "loaderd-avx2", rivals),
        ("loaderd over torch's best", "loaderd", ["torch-pillow", "torch-decode"]),
    ]:
        rows.append([title, *(describe_lead(key, results, among) for results in columns)])
    rows.append(["spread between rounds", *map(describe_spread, columns)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    for first, *cells in (row for row in rows if any(row[1:])):
        print("|", " | ".join([first.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]), "|")
    print(
        f"\n{report['cores']} cores of {report['cpu']}; the median of {report['rounds']} turns of "
        f"{report['seconds']:g} s. In brackets: how many times as fast loaderd is.\n"
    )
    notes = [f"{each['name']}: {each['note']}." for each in loaders.values() if each["note"]]
    for line in [*notes, *report["failures"]]:
        print("-", line)


def cpu_name() -> str:
    found = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return found[1] if found else "an unnamed CPU"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="holds JPEG photos, at any depth")
    parser.add_argument("--loaders", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=2, help="of each turn, after warming up")
    parser.add_argument("--json", type=Path, help="a file for the results, which chart.py draws")
    given = parser.parse_args()
    given.photos = find_photos(given.folder)
    if not given.photos:
        parser.error(f"there is no JPEG in {given.folder}")
    if given.rounds < 1 or not 0 < given.seconds < math.inf:
        parser.error("--rounds and --seconds must be positive")
    if given.json and not given.json.parent.is_dir():
        parser.error(f"there is no folder {given.json.parent}")
    return given


def main() -> int:
    given = parse_arguments()
    with (
        tempfile.TemporaryDirectory() as scratch,
        contextlib.closing(Contest(given.loaders)) as contest,
    ):
        report = {
            "cpu": cpu_name(),
            "cores": CORES,
            "rounds": given.rounds,
            "seconds": given.seconds,
            "loaders": contest.loaders,
            "failures": contest.failures,
            "workloads": {},
        }
        for key in given.workloads:
            workload = WORKLOADS[key]
            job = workload.write(given.photos, Path(scratch))
            job = dataclasses.replace(job, seconds=given.seconds)
            report["workloads"][key] = {
                "title": workload.title,
                "batch_size": job.batch_size,
                "results": contest.run(workload.title, job, given.rounds),
            }
            if given.json:
                given.json.write_text(json.dumps(report, indent=1) + "\n")
    print_report(report)
    return 1 if contest.failures else 0


if __name__ == "__main__":
    sys.exit(main())
