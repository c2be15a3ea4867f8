"""Figures of a `bench` result."""

import math
from collections import defaultdict
from collections.abc import Iterator

from matplotlib.patches import Patch

from plots.style import BLUE, GREY, ORANGE, Plot, Record, bars, colour_of, log_axis, marker_of, new_figure, number

MOST_HEAT_MAPS = 6
MOST_USED = ("bf16", "tf32", "s8", "e4m3", "f64")


def median(probe: Record, metric: str = "rate") -> float:
    return float(probe["metrics"].get(metric, {}).get("median", 0))


def in_group(probes: list[Record], group: str) -> list[Record]:
    return [probe for probe in probes if probe["group"] == group]


def instructions(fastest: list[Record]) -> Iterator[Plot]:
    chosen = sorted(fastest, key=median, reverse=True)
    if not chosen:
        return
    figure, panels = new_figure(1.3 + 0.2 * len(chosen), columns=2, share_y=True)
    labels = [probe["label"] for probe in chosen]
    for axes, metric, unit in zip(
        panels, ("rate", "latency"), ("multiply-adds per clock per SM", "dependent latency, cycles"), strict=True
    ):
        bars(axes, labels, [("", BLUE, [median(probe, metric) for probe in chosen])], unit)
        for bar, probe in zip(axes.patches, chosen, strict=True):
            bar.set_facecolor(ORANGE if probe["implementation"] == "emulated" else BLUE)
    log_axis(panels[0], "x")
    panels[0].set_xlim(10, 4 * median(chosen[0]) + 100)
    figure.legend(
        handles=[Patch(color=BLUE, label="native"), Patch(color=ORANGE, label="emulated")],
        loc="outside upper right",
        ncols=2,
    )
    yield Plot(
        "instructions",
        "Instruction rates and latencies",
        "The fastest form of each family and type, on one SM. Sparse forms count their zeros.",
        figure,
    )


def heat_maps(fastest: list[Record]) -> Iterator[Plot]:
    swept = [
        probe
        for probe in fastest
        if probe["implementation"] != "emulated" and len({point["chains"] for point in probe["grid"]}) > 1
    ]
    chosen = sorted(swept, key=lambda probe: (probe["parameters"]["type"] not in MOST_USED, probe["group"]))[
        :MOST_HEAT_MAPS
    ]
    if not chosen:
        return
    rows = math.ceil(len(chosen) / 3)
    figure, panels = new_figure(2.4 * rows, rows, 3)
    for axes, probe in zip(panels, chosen, strict=False):
        rates = {(point["chains"], point["warps"]): point["rate"] for point in probe["grid"]}
        chains, warps = (sorted({key[i] for key in rates}) for i in (0, 1))
        top = max(rates.values())
        axes.imshow(
            [[rates.get((c, w), math.nan) for w in warps] for c in chains],
            cmap="cividis",
            vmin=0,
            vmax=top,
            aspect="auto",
            origin="lower",
        )
        for (c, w), rate in rates.items():
            colour = "black" if rate > 0.55 * top else "white"
            axes.text(warps.index(w), chains.index(c), number(rate), ha="center", va="center", fontsize=7, color=colour)
        axes.set_xticks(range(len(warps)), warps)
        axes.set_yticks(range(len(chains)), chains)
        axes.set(title=probe["label"], xlabel="warps on the SM", ylabel="independent chains")
    for axes in panels[len(chosen) :]:
        axes.set_axis_off()
    yield Plot(
        "warps-chains", "Warps × chains", "Multiply-adds per clock per SM. Brighter is nearer that form's best.", figure
    )


def wgmma_widths(probes: list[Record]) -> Iterator[Plot]:
    lines: dict[tuple[str, str], dict[int, Record]] = defaultdict(dict)
    for probe in in_group(probes, "wgmma"):
        p = probe["parameters"]
        if not p["sparse"] and p["type"] in ("bf16", "tf32", "e4m3"):
            lines[p["type"], p["a"]].setdefault(p["n"], probe)
    lines = {key: line for key, line in lines.items() if len(line) > 1}
    if not lines:
        return
    figure, panels = new_figure(3.6, columns=2)
    types = sorted({kind for kind, _ in lines})
    for axes, metric, unit in zip(
        panels,
        ("rate", "latency"),
        ("multiply-adds per clock per SM", "latency with commit and wait, cycles"),
        strict=True,
    ):
        for (kind, source), line in sorted(lines.items()):
            widths, shared, i = sorted(line), source == "shared", types.index(kind)
            axes.plot(
                widths,
                [median(line[n], metric) for n in widths],
                "-" if shared else "--",
                color=colour_of(i),
                marker=marker_of(i),
                markersize=4,
                fillstyle="full" if shared else "none",
                label=f"{kind}, A in {source}",
            )
        axes.set(xlabel="N", ylabel=unit, ylim=(0, None), xticks=[8, 64, 128, 192, 256])
        axes.grid()
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")
    yield Plot("wgmma-width", "wgmma against N", "Dense forms, on one SM.", figure)


def whole_gpu(probes: list[Record], nominal_mhz: int) -> Iterator[Plot]:
    by_form: dict[str, dict[str, Record]] = defaultdict(dict)
    for probe in in_group(probes, "gpu"):
        by_form[probe["form"]][probe["parameters"]["data"]] = probe
    pairs = [
        pair
        for pair in by_form.values()
        if len(pair) == 2 and pair["random"]["parameters"]["type"] in (*MOST_USED, "f16")
    ]
    if not pairs:
        return
    pairs.sort(key=lambda pair: median(pair["random"]), reverse=True)
    figure, panels = new_figure(1.3 + 0.28 * len(pairs), columns=2, share_y=True)
    labels = [pair["random"]["pair"] for pair in pairs]
    for axes, metric, unit in zip(
        panels,
        ("rate", "sustained_clock"),
        ("burst TFLOP/s (TOP/s for integers)", "sustained SM cycles a microsecond"),
        strict=True,
    ):
        bars(
            axes,
            labels,
            [
                (data, colour, [median(pair[data], metric) for pair in pairs])
                for data, colour in (("random", BLUE), ("zeros", ORANGE))
            ],
            unit,
        )
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper right", ncols=2)
    caption = "Random data draws more power than zeros, which can lower the clock. The table below has the other types."
    if nominal_mhz:
        panels[1].axvline(nominal_mhz, color="black", linestyle=":", linewidth=1)
        caption += (
            f" The dotted line is the highest clock that the driver sets, {nominal_mhz:,} MHz. The bars are not that"
            " setting but the cycles that an SM counted, which can run a few percent above or below it."
        )
    yield Plot("whole-gpu", "The whole GPU", caption, figure)


def bank_conflicts(probes: list[Record]) -> Iterator[Plot]:
    lines: dict[str, dict[int, float]] = defaultdict(dict)
    for probe in in_group(probes, "shared"):
        p = probe["parameters"]
        if not p.get("trans") and median(probe):
            lines[f"{p['instruction']}, {p['bytes']} B a lane"][p["ways"]] = median(probe)
    lines = {name: line for name, line in lines.items() if len(line) > 1}
    patterns = in_group(probes, "banks")
    if not lines:
        return
    figure, panels = new_figure(3.6, columns=2 if patterns else 1)
    for i, (name, line) in enumerate(lines.items()):
        ways = sorted(line)
        panels[0].plot(
            ways, [line[w] for w in ways], color=colour_of(i), marker=marker_of(i), fillstyle="none", label=name
        )
    panels[0].set_xscale("log", base=2)
    panels[0].xaxis.set_major_formatter("{x:.0f}")
    panels[0].set(xlabel="ways of conflict", ylabel="bytes per clock per SM", ylim=(0, None))
    panels[0].legend(fontsize=8)
    if patterns:
        predicted = [probe["parameters"]["predicted"] for probe in patterns]
        panels[1].plot([0, max(predicted)], [0, max(predicted)], color=GREY, linewidth=0.8, label="agreement")
        panels[1].scatter(
            predicted,
            [median(probe, "wavefronts") for probe in patterns],
            color=BLUE,
            alpha=0.5,
            label=f"{len(patterns)} access patterns",
        )
        panels[1].set(xlabel="wavefronts that `banks` predicts", ylabel="wavefronts measured")
        panels[1].legend()
    for axes in panels:
        axes.grid()
    yield Plot("bank-conflicts", "Bank conflicts", "Shared memory's rate by degree of conflict.", figure)


def copies(probes: list[Record]) -> Iterator[Plot]:
    rates: dict[str, dict[str, float]] = defaultdict(dict)
    for probe in in_group(probes, "copy"):
        rates[probe["pair"]][probe["parameters"]["source"]] = median(probe)
    if not rates:
        return
    figure, (axes,) = new_figure(1.3 + 0.3 * len(rates))
    sources = (("dram", "from DRAM", BLUE), ("l2", "from L2", ORANGE))
    bars(
        axes,
        list(rates),
        [(name, colour, [rate.get(key, 0) for rate in rates.values()]) for key, name, colour in sources],
        "GB/s",
    )
    figure.legend(loc="outside upper right", ncols=2)
    yield Plot(
        "copies", "Copy bandwidth", "Bytes that arrive in the SMs. The device copy counts reads and writes.", figure
    )


def probe_plots(run: Record) -> Iterator[Plot]:
    yield from instructions(run["fastest"])
    yield from heat_maps(run["fastest"])
    yield from wgmma_widths(run["measured"])
    yield from whole_gpu(run["measured"], run["result"].get("machine", {}).get("clock_mhz", 0))
    for draw in (bank_conflicts, copies):
        yield from draw(run["measured"])
