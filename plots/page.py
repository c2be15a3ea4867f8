"""One self-contained page, and the files beside it."""

import io
from collections import Counter
from collections.abc import Iterable

from plots import tables
from plots.gemm import gemm_plots, roofline_plots
from plots.markup import Html, picture, table, tag
from plots.probes import probe_plots
from plots.style import Plot, Record
from plots.tune import tune_plots

STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1a1a1a; background: #fff }
body { max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
h2 { border-bottom: 1px solid #ddd; margin-top: 2.2rem }
img { max-width: 100% }
figure { margin: 0 0 1.5rem }
figcaption, .origin { color: #555; font-size: 0.9em }
.scroll { overflow-x: auto; margin-bottom: 1rem }
table { border-collapse: collapse; font-size: 0.88em }
th, td { text-align: left; white-space: nowrap; padding: 0.2rem 0.5rem; border-bottom: 1px solid #e4e4e4 }
.banner { background: #fff3cd; border: 2px solid #b88700; padding: 0.7rem 1rem; font-weight: bold }
h1 { margin-bottom: 0.2rem } h1 + p { margin-top: 0 }
.passed { color: #00629b; white-space: nowrap } .failed { color: #b84a00; font-weight: bold } .skipped { color: #666 }
"""
HEAD = Html(
    '<head><meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>lanewise report</title>'
    f'<link rel="icon" href="data:,"><style>{STYLE}</style></head>'
)

VERDICT_STYLES = {"failed": "failed", "incomplete": "failed", "not validated": "skipped", "passed": "passed"}


class Report:
    def __init__(self, contents: Record) -> None:
        self.files: dict[str, bytes] = {"measurements.csv": contents["measurements_csv"].encode()}
        self._names: Counter[str] = Counter()
        runs = contents["runs"]
        body = [*self._verdicts(contents["verdicts"]), *self._summary(runs)]
        body.append(tag("p", tag("a", "Explore which lane holds each element", href="map.html"), "."))
        for run in runs:
            body += self._run(run)
        body += self._figures(roofline_plots(contents["roofline"]), "h2")
        body.append(tag("h2", "Ownership map"))
        body += [self._map(entry) for entry in contents["maps"]]
        self.files["index.html"] = (
            "<!DOCTYPE html>\n" + tag("html", HEAD, tag("body", *body), lang="en") + "\n"
        ).encode()

    @staticmethod
    def _verdicts(verdicts: list[Record]) -> list[Html]:
        """The worst comes first, below any word that the GPU is not this machine's."""
        parts = [tag("p", entry["banner"], class_="banner") for entry in verdicts if entry["banner"]]
        for entry in sorted(verdicts, key=lambda entry: list(VERDICT_STYLES).index(entry["verdict"])):
            word = tag("span", entry["verdict"], class_=VERDICT_STYLES[entry["verdict"]])
            parts.append(tag("h1", f"{entry['subject']}: ", word))
            if entry["passed"] or entry["failed"] or entry["skipped"]:
                counts = ", ".join(f"{entry[status]:,} {status}" for status in ("passed", "failed", "skipped"))
                parts.append(tag("p", f"Checks, probes and GEMMs: {counts}."))
        return parts or [tag("h1", "lanewise report")]

    @staticmethod
    def _summary(runs: list[Record]) -> list[Html]:
        if not runs:
            return []
        rows = ([run["name"], run["result"]["command"], run["origin"]] for run in runs)
        findings = tag("ul", *(tag("li", line) for run in runs for line in run["headlines"]))
        return [tag("h2", "Findings"), findings, table(["result", "command", "where its numbers came from"], rows)]

    def _run(self, run: Record) -> list[Html]:
        result = run["result"]
        match result["command"]:
            case "validate":
                title, parts = "Validation", [*tables.validation_matrix(run), *tables.numerics(run)]
            case "bench":
                title, parts = "Probes", [*self._figures(probe_plots(run)), tables.probe_table(result)]
            case "gemm":
                title, parts = "GEMM", [*self._figures(gemm_plots(run["gemms"])), tables.gemm_table(run["gemms"])]
            case "tune":
                title, parts = "Tuning", self._figures(tune_plots(result))
            case command:
                raise ValueError(f"the page has no section for a result of {command}")
        return [tag("h2", title), tag("p", f"From {run['origin']}.", class_="origin"), *parts]

    def _unique(self, name: str) -> str:
        self._names[name] += 1
        return name if self._names[name] == 1 else f"{name}-{self._names[name]}"

    def _figures(self, plots: Iterable[Plot], heading: str = "h3") -> list[Html]:
        parts = []
        for plot in plots:
            name = self._unique(plot.name)
            for kind, metadata in (("png", None), ("svg", {"Date": None})):
                drawn = io.BytesIO()
                plot.figure.savefig(drawn, format=kind, dpi=130, metadata=metadata)
                self.files[f"{name}.{kind}"] = drawn.getvalue()
            figure = tag("figure", picture(self.files[f"{name}.svg"], plot.title), tag("figcaption", plot.caption))
            parts += [tag(heading, plot.title), figure]
        return parts

    def _map(self, entry: Record) -> Html:
        name = self._unique("map")
        svg = self.files[f"{name}.svg"] = entry["svg"].encode()
        self.files[f"{name}.html"] = entry["html"].encode()
        link = tag("a", "Open the interactive map", href=f"{name}.html")
        return tag(
            "figure",
            tag("figcaption", link, ". From the model."),
            picture(svg, f"Who holds each element in {entry['form']}"),
        )
