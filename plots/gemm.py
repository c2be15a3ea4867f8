"""Figures of the GEMM: beside cuBLASLt, and under the measured ceilings."""

from collections.abc import Iterator

from plots.style import BLUE, GREY, Plot, Record, bars, colour_of, log_axis, marker_of, new_figure, number, shape_of


def _label(gemm: Record) -> str:
    return f"{shape_of(gemm)} {gemm['dtype']} {gemm['layout']}{gemm['details']}, {gemm['pipeline']}"


def _technique_plots(steps: list[Record]) -> Iterator[Plot]:
    if not steps:
        return
    shapes = [shape_of(step) for step in steps]
    starts = [i == 0 or shape != shapes[i - 1] for i, shape in enumerate(shapes)]
    labels = [
        f"{shape}: {step['step']}" if start else f"+ {step['step']}"
        for shape, step, start in zip(shapes, steps, starts, strict=True)
    ]
    figure, (axes,) = new_figure(0.9 + 0.28 * len(steps))
    drawn = axes.barh(range(len(steps)), [step["ratio"] for step in steps], color=[GREY if s else BLUE for s in starts])
    axes.bar_label(drawn, [f"{step['ratio']:.2f}" for step in steps], label_type="center", color="white", fontsize=8)
    axes.set_yticks(range(len(steps)), labels)
    axes.set_ylim(len(steps) - 0.4, -0.6)
    axes.axvline(1, color="black", linewidth=1)
    axes.set_xlabel("burst rate over cuBLASLt's")
    axes.grid(axis="x")
    yield Plot(
        "gemm-techniques",
        "What each technique adds",
        "Each grey bar starts a shape, and each blue bar adds one technique to the bar above it.",
        figure,
    )


def _token_plots(gemms: list[Record]) -> Iterator[Plot]:
    """Where several kernels ran on one token count, the first is drawn."""
    if not gemms:
        return
    by_tokens = {gemm["m"]: gemm for gemm in reversed(gemms)}
    tokens = sorted(by_tokens)
    rows = [by_tokens[m] for m in tokens]
    figure, (axes,) = new_figure(3.6)
    axes.axhline(1, color="black", linewidth=1)
    axes.plot(tokens, [row["ratio"] for row in rows], color=BLUE, marker="o", label="lanewise", zorder=3)
    caption = "Above 1, lanewise is the faster."
    if all(row["floor_seconds"] for row in rows):
        at_floor = [row["ratio"] * row["seconds"] / row["floor_seconds"] for row in rows]
        axes.plot(tokens, at_floor, color=GREY, linestyle="--", label="a kernel at the floor")
        caption += " The floor is an estimate of the least time that any kernel needs."
    log_axis(axes, "x")
    axes.set_xticks(tokens, [str(m) for m in tokens])
    axes.set_xticks([], minor=True)
    axes.set_xlabel(f"tokens (M), with N = {rows[0]['n']} and K = {rows[0]['k']}, in {rows[0]['dtype']}")
    axes.set_ylabel("burst rate over cuBLASLt's")
    axes.grid()
    figure.legend(loc="outside upper right", ncols=2)
    yield Plot("gemm-tokens", "One layer at each token count", caption, figure)


def gemm_plots(gemms: list[Record]) -> Iterator[Plot]:
    yield from _technique_plots([gemm for gemm in gemms if gemm["is_step"] and gemm["ratio"]])
    yield from _token_plots([gemm for gemm in gemms if gemm["suite"] == "tokens" and gemm["ratio"]])
    timed = [gemm for gemm in gemms if gemm["tflops"] and not gemm["is_step"]]
    if not timed:
        return
    regimes = {"burst": timed}
    if any(gemm["sustained"] for gemm in timed):
        regimes["sustained"] = [gemm["sustained"] or {} for gemm in timed]
    figure, panels = new_figure(1.3 + 0.42 * len(timed), columns=len(regimes), share_y=True)
    labels = [_label(gemm) for gemm in timed]
    rivals = (("lanewise", BLUE, "tflops"), ("cuBLASLt", GREY, "cublas_tflops"))
    for axes, (regime, rates) in zip(panels, regimes.items(), strict=True):
        bars(
            axes,
            labels,
            [(name, colour, [rate.get(key) or 0 for rate in rates]) for name, colour, key in rivals],
            f"{regime} TFLOP/s",
        )
        axes.set_xlim(0, panels[0].get_xlim()[1])
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper right", ncols=2)
    yield Plot(
        "gemm",
        "The GEMM beside cuBLASLt",
        "Verified first, then timed on the same random data against cuBLASLt's best heuristic.",
        figure,
    )


def roofline_plots(roofline: Record) -> Iterator[Plot]:
    if not roofline.get("tflops") or not roofline.get("gigabytes_per_second"):
        return
    terabytes = roofline["gigabytes_per_second"] / 1000
    points = roofline.get("points", [])
    timed = dict.fromkeys(point["dtype"] for point in points)
    shown = {"bf16", "tf32", "e4m3", "f64", *timed}
    ceilings = {kind: rate for kind, rate in roofline["tflops"].items() if kind in shown}
    least = min([1, *(point["intensity"] / 2 for point in points)])
    most = max([4000, *(point["intensity"] * 2 for point in points)])
    figure, (axes,) = new_figure(4.2)
    kinds = dict.fromkeys([*sorted(ceilings, key=lambda kind: -ceilings[kind]), *timed])
    for i, kind in enumerate(kinds):
        colour = colour_of(i)
        if rate := ceilings.get(kind):
            axes.plot([rate / terabytes, most], [rate, rate], color=colour, label=f"{kind}: {number(rate)} TFLOP/s")
        if own := [point for point in points if point["dtype"] == kind]:
            axes.scatter(
                [p["intensity"] for p in own],
                [p["tflops"] for p in own],
                color=colour,
                marker=marker_of(i),
                zorder=3,
                label=f"{kind} GEMM",
            )
    top = max(ceilings.values(), default=1)
    axes.plot([least, top / terabytes], [least * terabytes, top], color="black", label=f"DRAM: {terabytes:.2f} TB/s")
    log_axis(axes, "x")
    log_axis(axes, "y")
    axes.set(xlabel="FLOP per byte of A, B and D", ylabel="TFLOP/s")
    axes.grid()
    figure.legend(loc="outside right center")
    yield Plot(
        "roofline",
        "Roofline",
        "The ceilings are the probes' best rates: the whole GPU on random data, and copies from DRAM.",
        figure,
    )
