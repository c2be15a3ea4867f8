"""What `lanewise report` runs: CONTENTS.json FOLDER."""

import json
import sys
from pathlib import Path

from plots.page import Report
from plots.style import use_style


def main() -> None:
    contents, folder = map(Path, sys.argv[1:])
    use_style()
    report = Report(json.loads(contents.read_text(encoding="utf-8")))
    folder.mkdir(parents=True)
    for name, data in report.files.items():
        (folder / name).write_bytes(data)
