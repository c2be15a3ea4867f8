#!/usr/bin/env python3
"""Runs clang-format, clang-tidy, ruff and mypy on the given files, or on the whole project.

The tools come from PATH; scripts/lint-requirements.txt pins them. clang-tidy needs a configured build folder.
"""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

from requirements import ROOT
from tidy import tidy_all

CPP_SUFFIXES = {".cpp", ".hpp", ".h", ".cu", ".cuh"}


def project_files() -> list[Path]:
    names = subprocess.check_output(["git", "ls-files", "-z", "-co", "--exclude-standard"], cwd=ROOT, text=True)
    return [ROOT / name for name in names.split("\0") if (ROOT / name).is_file()]


def passes(command: list[str], files: list[Path]) -> bool:
    return not files or subprocess.run([*command, *files], cwd=ROOT, check=False).returncode == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, help="files or folders")
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--fix", action="store_true", help="reformat, and apply ruff's fixes")
    parser.add_argument("--no-tidy", action="store_true", help="leave out clang-tidy, the slow one")
    options = parser.parse_args()
    for path in options.paths:
        if not path.exists():
            parser.error(f"{path} does not exist")
    if missing := [tool for tool in ("clang-format", "clang-tidy", "ruff", "mypy") if not shutil.which(tool)]:
        sys.exit(f"lint: {', '.join(missing)} not found. Run `pip install -r scripts/lint-requirements.txt`.")

    wanted = [path.resolve() for path in options.paths] or [ROOT]
    files = [file for file in project_files() if any(file.is_relative_to(path) for path in wanted)]
    cpp = [file for file in files if file.suffix in CPP_SUFFIXES]
    python = [file for file in files if file.suffix in {".py", ".pyi"}]
    verdicts = {
        "clang-format": passes(["clang-format", *(["-i"] if options.fix else ["--dry-run", "--Werror"])], cpp),
        "ruff format": passes(["ruff", "format", "--quiet", *([] if options.fix else ["--check"])], python),
        "ruff check": passes(["ruff", "check", "--quiet", *(["--fix"] if options.fix else [])], python),
        "mypy": passes(["mypy"], [file for file in python if not file.is_relative_to(ROOT / "tests")]),
        "clang-tidy": options.no_tidy or tidy_all(cpp, options.build, options.jobs),
    }
    if failed := [tool for tool, passed in verdicts.items() if not passed]:
        sys.exit(f"lint: failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
