"""The manual's links lead somewhere, and so do the pages that the code names."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def links(page):
    for target in re.findall(r"\]\((?!https?:)(.+?)\)", page.read_text(encoding="utf-8")):
        file, _, anchor = target.partition("#")
        yield (page.parent / file).resolve() if file else page, anchor


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_has_its_file_and_heading():
    broken = [
        (page.name, file.name, anchor)
        for page in PAGES
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert broken == []


def test_the_readme_lists_every_page_and_a_page_shows_every_picture():
    assert set(PAGES[1:]) - {file for file, _ in links(PAGES[0])} == set()
    shown = {file for page in PAGES for file, _ in links(page)}
    assert set((ROOT / "docs/images").iterdir()) - shown == set()


def test_every_page_that_the_code_names_exists():
    sources = [*ROOT.glob("drone*/**/*.py"), *ROOT.glob("missions/**/*.yaml"), ROOT / "run"]
    text = " ".join(source.read_text(encoding="utf-8") for source in sources)
    named = {ROOT / name for name in re.findall(r"docs/[\w-]+\.md", text)}
    assert named and named - set(PAGES) == set()
