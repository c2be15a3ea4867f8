"""The host's time in lanewise.gemm on PyTorch's tensors: with a cold cache, for a new M, and for a repeated call."""

import os
import statistics
import tempfile
import time

import lanewise
import torch

WIDTH = 4096
# 68 counts from 1 to 4096, about evenly spread on a logarithmic scale.
COUNTS = [*range(1, 9), *(round(8 * 512 ** (step / 60)) for step in range(1, 61))]


def seconds(function, *arguments, **options):
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start


def ones(*shape):
    return torch.ones(shape, device="cuda", dtype=torch.bfloat16)


def cold_counts(x, weight):
    times = [seconds(lanewise.gemm, x[:count], weight) for count in COUNTS]
    total = sum(times) + seconds(torch.cuda.synchronize)
    print(
        f"{len(COUNTS)} token counts, cold cache, {len(os.sched_getaffinity(0))} cores: {total:.2f} s "
        f"(the first {times[0]:.2f} s; {sum(one > 0.1 for one in times)} waited over 0.1 s)"
    )


def new_counts(x, weight):
    """Those that must load a kernel are few, so the median is of those that need not."""
    for name, function in (("lanewise.gemm", lanewise.gemm), ("torch.mm", torch.mm)):
        times = []
        for count in sorted(set(range(9, WIDTH, 7)) - set(COUNTS)):
            times.append(seconds(function, x[:count], weight))
            torch.cuda.synchronize()
        print(f"A new M with a loaded kernel, {name}: {statistics.median(times) * 1e6:.1f} µs")


def repeated_microseconds(function, *arguments, **options):
    def burst():  # Short, since a full queue would make the host wait for the GPU.
        for _ in range(100):
            function(*arguments, **options)

    times = []
    for _ in range(50):
        times.append(seconds(burst))
        torch.cuda.synchronize()
    return statistics.median(times) * 1e6 / 100


def repeated_calls():
    for m, n, k in ((256, 256, 256), (16, WIDTH, WIDTH)):
        a, b, out = ones(m, k), ones(n, k).T, ones(m, n)
        for label, options in (("", {}), (" with out=", {"out": out})):
            mine, theirs = (repeated_microseconds(function, a, b, **options) for function in (lanewise.gemm, torch.mm))
            print(f"A repeated {m}×{n}×{k}{label}: {mine:.1f} µs, and torch.mm {theirs:.1f} µs")


def main():
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as cache:
        os.environ["LANEWISE_CACHE_DIR"] = cache
        x, weight = ones(WIDTH, WIDTH), ones(WIDTH, WIDTH).T
        torch.cuda.synchronize()
        cold_counts(x, weight)
        new_counts(x, weight)
        repeated_calls()


if __name__ == "__main__":
    main()
