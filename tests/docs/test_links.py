"""The manual's links, anchors and pictures lead somewhere."""

from pathlib import Path

import pytest
from manual import PAGES, ROOT, anchors, links


def destination(page: Path, link: str) -> Path:
    return (page.parent / (link.partition("#")[0] or page.name)).resolve()


def resolves(page: Path, link: str) -> bool:
    file, anchor = destination(page, link), link.partition("#")[2]
    return file.exists() and (not anchor or anchor in anchors(file.read_text("utf-8")))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_resolves(page: Path) -> None:
    assert [link for link in links(page.read_text("utf-8")) if not resolves(page, link)] == []


def test_the_readme_links_to_every_page_and_every_picture_is_used() -> None:
    readme, *pages = PAGES
    reached = {page: {destination(page, link) for link in links(page.read_text("utf-8"))} for page in PAGES}
    assert set(pages) - reached[readme] == set()
    assert set((ROOT / "docs" / "images").iterdir()) - set().union(*reached.values()) == set()


def test_a_broken_link_is_noticed(tmp_path: Path) -> None:
    page = tmp_path / "page.md"
    page.write_text("# The `eval`, again\n[a](#the-eval-again) [`b`](#gone) ![c](gone.png)\n```sh\n# gone\n```\n")
    assert [resolves(page, link) for link in links(page.read_text())] == [True, False, False]
