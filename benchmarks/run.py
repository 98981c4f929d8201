"""Races the course against PyTorch and JAX, and prints the tables of docs/performance.md. Needs the peers extra.

python benchmarks/run.py
python benchmarks/run.py --only train_step
"""

import argparse
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import geometric_mean, median

import costs
from race import ALLOCATORS, Times, race
from runtimes import PEERS
from works import MEAN_TARGETS, WORKS, Work


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", help='words from the name or group of the work to time, or "costs"')
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--chart", type=Path, help="where to save a PNG of the ratios")
    options = parser.parse_args()
    if hasattr(os, "sched_setaffinity"):  # JAX has no setting for its number of threads
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    works = [work for work in WORKS if (options.only or "") in f"{work.group} {work.name}"]
    if not works and options.only != "costs":
        parser.error(f"Nothing is called {options.only!r}. The names are in works.py.")
    if works:
        results = {allocator: race(works, allocator, options.rounds) for allocator in ALLOCATORS}
        for allocator, times in results.items():
            report(works, times, allocator)
        if options.chart:
            chart(works, results, options.chart)
    if options.only in (None, "costs"):
        table(["what", "measured", "at most"], costs.measure())


def fastest_peer(times: Times) -> str:
    return min((name for name in PEERS if name in times), key=lambda name: median(times[name]))


def ratio(times: Times) -> float:
    return median(times[fastest_peer(times)]) / median(times["course"])


def report(works: list[Work], results: list[Times], allocator: str) -> None:
    def short(ms: float) -> str:
        return f"{ms:.{(ms < 100) + (ms < 10)}f}"

    def spread(rounds: list[float]) -> str:
        return f"{short(median(rounds))} ({short(min(rounds))}–{short(max(rounds))})"

    def row(work: Work, times: Times) -> list[str]:
        peer, target = fastest_peer(times), f"{work.floor or ''}{' missed' * (ratio(times) < (work.floor or 0))}"
        others = [short(median(times[name])) if name in times else "" for name in ("NumPy path", "copy")]
        both = spread(times["course"]), f"{spread(times[peer])} {peer}"
        return [work.name, "×".join(map(str, work.shape)), *both, f"**{ratio(times):.2f}**", target, *others]

    print(f"\nMilliseconds under the {allocator} allocator: the median round, and the range of the rounds.")
    table(
        ["work", "input", "course", "fastest peer", "ratio", "target", "NumPy path", "copy"], map(row, works, results)
    )
    for group, target in MEAN_TARGETS.items():
        if ratios := [ratio(times) for work, times in zip(works, results, strict=True) if work.group == group]:
            print(f"Geometric mean for {group}: {geometric_mean(ratios):.2f} (target {target}).")


def table(header: list[str], rows: Iterable[Sequence[str]]) -> None:
    print("\n| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")
    for row in rows:
        print("| " + " | ".join(row) + " |", flush=True)
    print()


def chart(works: list[Work], results: dict[str, list[Times]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((8, 0.24 * len(works) + 1.1), layout="constrained")
    ax, names = figure.subplots(), [f"{work.name}, {'×'.join(map(str, work.shape))}" for work in works]
    ax.axvline(1, color="black", linewidth=1)
    ax.plot([work.floor for work in works], names, "|", color="grey", markersize=11, label="least acceptable")
    for (allocator, times), style in zip(results.items(), ["o", "^"], strict=True):
        ax.plot([ratio(each) for each in times], names, style, alpha=0.8, label=f"{allocator} allocator")
    ax.set(xscale="log", ylim=(len(works), -1), xlabel="fastest peer's time / ours (right of 1, the course is faster)")
    ax.set_xticks([0.5, 1, 2, 4, 8, 16], ["0.5", "1", "2", "4", "8", "16"])
    ax.minorticks_off()
    ax.tick_params(labelsize=9)
    ax.grid(alpha=0.25)
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    main()
