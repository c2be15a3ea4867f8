"""The `lanewise` command: becomes the program, and tells it which Python has matplotlib and NVIDIA's wheels."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    os.environ["LANEWISE_PYTHON"] = os.environ.get("LANEWISE_PYTHON") or sys.executable
    # Python ignores SIGPIPE, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    program = str(Path(__file__).parent / "bin" / "lanewise")
    os.execv(program, [program, *sys.argv[1:]])


if __name__ == "__main__":
    main()
