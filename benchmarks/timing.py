"""Times contenders side by side, so that a ratio holds even where the machine's speed does not."""

import gc
from time import perf_counter


def best_times(contenders, rounds=7, batches=1):
    """Each contender is `prepare(batch)`, which returns the work to time.

    They take turns on each batch, and each one's time is the sum of its best for every batch.
    """
    best = {name: [float("inf")] * batches for name in contenders}
    for _ in range(rounds):
        for batch in range(batches):
            for name, prepare in contenders.items():
                work = prepare(batch)
                gc.disable()
                started = perf_counter()
                work()
                elapsed = perf_counter() - started
                gc.enable()
                best[name][batch] = min(best[name][batch], elapsed)
    return {name: sum(times) for name, times in best.items()}


def in_batches(items, size=250):
    return [items[start : start + size] for start in range(0, len(items), size)]


def print_table(header, rows):
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(str, row)) + " |")


def microseconds(seconds):
    return f"{seconds * 1e6:.2f} µs"
