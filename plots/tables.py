"""The page's tables."""

from collections.abc import Callable

from plots.markup import Html, table, tag
from plots.style import Record, number, shape_of

MOST_LISTED = 50


def on_its_gpu(result: Record, entry: Record, label: str) -> str:
    return f"GPU {entry['gpu']}: {label}" if "machines" in result else label


def tally(counts: dict[str, int]) -> Html:
    """Signs as well as colours tell the statuses apart."""
    signs = {"passed": "✓", "failed": "✗", "skipped": "–"}
    return tag(
        "span",
        *(
            tag("span", f"{sign} {counts[status]} ", class_=status)
            for status, sign in signs.items()
            if status in counts
        ),
    )


def validation_matrix(run: Record) -> list[Html]:
    """Families down, A's types across."""
    result = run["result"]
    multiplies, types, others = (run["tally"][key] for key in ("multiplies", "types", "others"))
    parts = [
        tag(
            "p",
            f"Level {result['level']}, seed {result['seed']}. Checks that passed (✓), failed (✗) or were skipped (–).",
        )
    ]
    if multiplies:
        matrix = ([family, *(tally(counts.get(kind, {})) for kind in types)] for family, counts in multiplies.items())
        parts.append(table(["", *types], matrix))
    if others:
        parts.append(table(list(others), [[tally(counts) for counts in others.values()]]))
    troubled = [check for check in result["checks"] if check["status"] != "passed"]
    troubled.sort(key=lambda check: check["status"])
    if troubled:
        rows = (
            [
                c["status"],
                on_its_gpu(result, c, c.get("form") or c["name"]),
                c.get("failure", {}).get("cause") or c["reason"],
            ]
            for c in troubled[:MOST_LISTED]
        )
        parts.append(table(["status", "check", "why"], rows))
    if len(troubled) > MOST_LISTED:
        parts.append(tag("p", f"{len(troubled) - MOST_LISTED} more are in the saved result."))
    return parts


def probe_table(result: Record) -> Html:
    def figures(probe: Record) -> str:
        return "; ".join(
            f"{name.replace('_', ' ')} {number(m['median'])} {m['unit']}"
            + (f" ({m['fraction_of_peak']:.0%} of peak)" if "fraction_of_peak" in m else "")
            for name, m in probe["metrics"].items()
        )

    rows = (
        [p["group"], p["label"], p["sass"], p["implementation"], p["status"], figures(p) or p["reason"]]
        for p in result["probes"]
    )
    return tag(
        "details",
        tag("summary", f"All {len(result['probes'])} probes"),
        table(["group", "probe", "SASS", "implementation", "status", "figures"], rows),
    )


def gemm_table(gemms: list[Record]) -> Html:
    """A column of figures is shown if any row has one."""
    figures: list[tuple[str, str, Callable[[float], str]]] = [
        ("TFLOP/s", "tflops", number),
        ("cuBLASLt", "cublas_tflops", number),
        ("ratio", "ratio", "{:.3f}".format),
        ("µs", "seconds", lambda seconds: number(seconds * 1e6)),
        ("floor, µs", "floor_seconds", lambda seconds: number(seconds * 1e6)),
        ("ratio to pad+copy", "pad_copy_ratio", "{:.3f}".format),
    ]
    shown = [(title, key, text) for title, key, text in figures if any(gemm[key] for gemm in gemms)]

    def row(gemm: Record) -> list[str]:
        cells = [text(gemm[key]) if gemm[key] else "" for _, key, text in shown]
        return [shape_of(gemm), gemm["kernel"], "yes" if gemm["verified"] else "NO", *cells]

    return table(["M×N×K", "kernel", "verified", *(title for title, _, _ in shown)], map(row, gemms))


def numerics(run: Record) -> list[Html]:
    if not run["discovered"]:
        return []
    shown = run["discovered_columns"]
    verdicts_by_gpu = {} if run["result"].get("interrupted") else run["result"]["numerics"]["verdicts"]

    def row(finding: Record) -> list[str]:
        values = [finding["parameters"].get(name, "") for name in shown]
        return [
            on_its_gpu(run["result"], finding, finding["row"]),
            *values,
            finding["matching"],
        ]

    verdicts = (tag("p", f"GPU {gpu}: {verdict}.") for gpu, verdict in verdicts_by_gpu.items())
    titles = ["inputs", *(name.replace("_", " ") for name in shown), "matches"]
    return [
        tag("h3", "Numerics, derived from the GPU's answers"),
        *verdicts,
        table(titles, map(row, run["discovered"])),
    ]
