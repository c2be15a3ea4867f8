"""The page's tables."""

from collections import Counter, defaultdict

from plots.markup import Html, table, tag
from plots.style import Record, number

MOST_LISTED = 50


def tally(counts: Counter[str]) -> Html:
    """Signs as well as colours tell the statuses apart."""
    signs = {"passed": "✓", "failed": "✗", "skipped": "–"}
    return tag(
        "span",
        *(tag("span", f"{sign} {counts[status]} ", class_=status) for status, sign in signs.items() if counts[status]),
    )


def validation_matrix(result: Record) -> list[Html]:
    """Families across, A's types down."""
    cells: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    others: dict[str, Counter[str]] = defaultdict(Counter)
    for check in result["checks"]:
        family, _, types = check["group"].rpartition(" ")
        if check["kind"] != "form":
            others[check["kind"]][check["status"]] += 1
        elif family:
            cells[family, types.split(".")[1]][check["status"]] += 1
        else:
            others[types][check["status"]] += 1
    families = list(dict.fromkeys(family for family, _ in cells))
    kinds = list(dict.fromkeys(kind for _, kind in cells))
    parts = [
        tag(
            "p",
            f"Level {result['level']}, seed {result['seed']}. Checks that passed (✓), failed (✗) or were skipped (–).",
        )
    ]
    if cells:
        parts.append(
            table(["", *kinds], ([family, *(tally(cells[family, kind]) for kind in kinds)] for family in families))
        )
    if others:
        parts.append(table(list(others), [[tally(counts) for counts in others.values()]]))
    troubled = [check for check in result["checks"] if check["status"] != "passed"]
    troubled.sort(key=lambda check: check["status"])
    if troubled:
        rows = (
            [c["status"], c.get("form") or c["name"], c.get("failure", {}).get("cause") or c["reason"]]
            for c in troubled[:MOST_LISTED]
        )
        parts.append(table(["status", "check", "why"], rows))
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


def gemm_table(result: Record) -> Html:
    def row(g: Record) -> list[str]:
        rates = [number(g[key]) if g[key] else "" for key in ("tflops", "cublas_tflops")]
        return [
            f"{g['m']}×{g['n']}×{g['k']}",
            g["kernel"],
            "yes" if g["verified"] else "NO",
            *rates,
            f"{g['ratio']:.3f}" if g["ratio"] else "",
        ]

    return table(["M×N×K", "kernel", "verified", "TFLOP/s", "cuBLASLt", "ratio"], map(row, result["results"]))


def numerics(result: Record) -> list[Html]:
    found = result.get("numerics")
    if not found or not found["rows"]:
        return []
    shown = ("scheme", "block_size", "alignment_bits", "exponent_floor", "rounding")

    def row(finding: Record) -> list[str]:
        values = [finding["alike"].get(name) or finding["parameters"].get(name, "") for name in shown]
        matches = ", ".join(finding["matches"]) or ("none" if finding["consistent"] else "inconsistent")
        return [finding["row"], *values, matches]

    verdicts = (tag("p", f"GPU {gpu}: {verdict}.") for gpu, verdict in found["verdicts"].items())
    titles = ["inputs", *(name.replace("_", " ") for name in shown), "matches"]
    return [tag("h3", "Numerics, derived from the GPU's answers"), *verdicts, table(titles, map(row, found["rows"]))]
