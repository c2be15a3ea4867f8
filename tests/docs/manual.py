"""Reads the manual: its commands with their quoted output, its links and its anchors."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
SHELL_LANGUAGES = {"", "sh", "bash", "shell", "console", "text"}
COMMAND = re.compile(r"(?P<prompt>\$ )?(?P<line>(?:\w+=(?:'[^']*'|\S*) )*lanewise .*)")


@dataclass
class Command:
    """A line of shell that runs lanewise. `output` is what the page quotes under it, after a `$ ` prompt."""

    number: int
    line: str
    output: list[str] = field(default_factory=list)

    @property
    def arguments(self) -> list[str]:
        words = shlex.split(self.line, comments=True)
        return words[words.index("lanewise") + 1 :]

    @property
    def statuses(self) -> set[int]:
        """0, unless a comment says `exits with N`. Quoted output shows for itself whether a fault was found."""
        stated = re.search(r" #.*exits with (\d+)", self.line)
        return {int(stated[1])} if stated else {0, 1} if any(self.output) else {0}


def classify(text: str) -> Iterator[tuple[int, str | None, str]]:
    """Each line's number, the language of its code block or None for prose, and its text within the block."""
    language, margin, indented, may_start = None, 0, False, True
    for number, line in enumerate(text.splitlines(), 1):
        if fence := re.match(r"( *)```(\w*)", line):
            language, margin = (fence[2] if language is None else None), len(fence[1])
            yield number, None, ""
        elif language is not None:
            yield number, language, line[margin:]
        else:
            indented = (indented or may_start) and line.startswith("    ") if line else indented
            yield (number, "", line[4:]) if indented else (number, None, line)
        may_start = not line or bool(fence) or line.startswith("#")  # An indented block cannot interrupt a paragraph.


def commands(text: str) -> list[Command]:
    found: list[Command] = []
    quoting = False
    for number, language, line in classify(text):
        if language not in SHELL_LANGUAGES:
            quoting = False
        elif found and found[-1].line.endswith("\\"):
            found[-1].line = found[-1].line[:-1] + line.strip()
        elif (match := COMMAND.fullmatch(line)) and (match["prompt"] or not quoting):
            found.append(Command(number, match["line"]))
            quoting = bool(match["prompt"])
        elif line.startswith("$ "):
            quoting = False
        elif quoting:
            found[-1].output.append(line)
    return found


def is_quoted_from(quoted: list[str], printed: str) -> bool:
    """Whether the lines are the whole of what was printed, where a line `...` stands for any lines."""
    lines = "\n".join(quoted).strip("\n").splitlines()
    pattern = "".join(r"(?:.*\n)*" if line.strip() == "..." else re.escape(line.rstrip()) + r"\n" for line in lines)
    return bool(re.fullmatch(pattern, "".join(line.rstrip() + "\n" for line in printed.strip("\n").splitlines())))


def prose(text: str) -> str:
    return "\n".join(line for _, language, line in classify(text) if language is None)


def links(text: str) -> list[str]:
    """The targets of links and pictures within the project."""
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose(text)))
    return [target for target in targets if "://" not in target]


def anchors(text: str) -> set[str]:
    """The headings, as GitHub spells them in a link."""
    headings = re.findall(r"^#+ (.*)", prose(text), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
