"""Figures of `tune`: each problem's kernels, fastest first."""

from collections.abc import Iterator

from plots.style import BLUE, ORANGE, Plot, Record, bars, new_figure


def label(trial: Record) -> str:
    return f"{trial['kernel']} ×{trial['splits']}" if trial["splits"] else str(trial["kernel"])


def tune_plots(result: Record) -> Iterator[Plot]:
    for tuning in result["tunings"]:
        timed = [trial for trial in tuning["trials"] if trial["tflops"]]
        if not timed:
            continue
        figure, (axes,) = new_figure(0.9 + 0.2 * len(timed))
        bars(axes, [label(trial) for trial in timed], [("", BLUE, [trial["tflops"] for trial in timed])], "TFLOP/s")
        for bar, trial in zip(axes.patches, timed, strict=True):
            if trial["untuned"]:
                bar.set_color(ORANGE)
        yield Plot(
            "tune",
            tuning["problem"],
            "Each kernel was verified, then timed in bursts. Orange is the choice that dispatch makes untuned.",
            figure,
        )
