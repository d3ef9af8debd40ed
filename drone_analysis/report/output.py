"""Writes a report as one offline page, as Markdown, and its tables as LaTeX or plain text."""

import os
from collections import Counter
from pathlib import Path
from urllib.parse import quote

from drone_analysis import markdown, palette
from drone_analysis.markdown import escaped
from drone_analysis.pages import data_url, render
from drone_analysis.report.blocks import Block, Finding, Notice, Picture, Report, Table
from drone_analysis.study.study import Run
from drone_analysis.study.verdicts import Verdict

_LATEX = {
    **{special: f"\\{special}" for special in "#$%&_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "\n": " ",
    "−": "$-$",
    "–": "--",
    "δ": r"$\delta$",
    "·": r"$\cdot$",
}


def write_html(report: Report, path: Path, linked: bool) -> None:
    def viewer(run: Run) -> str:
        page = run.folder.file("viewer.html") if linked and run.folder else None
        return quote(os.path.relpath(page, path.parent)) if page and page.exists() else ""

    helpers = {"viewer": viewer, "data_url": data_url, "segments": _segments}
    path.write_text(render("report.html", report=report, kind=_kind, **helpers), "utf-8")


def _kind(block: Block) -> str:
    return type(block).__name__


def _segments(shares: Counter[str]) -> list[tuple[str, float, str]]:
    """The label, percentage and colour of each part of a bar."""
    return [
        (label, 100 * count / shares.total(), palette.ROUTES.get(label, palette.MUTED))
        for label, count in shares.most_common()
    ]


def write_markdown(report: Report, path: Path) -> None:
    facts = "\n".join(f"- {name}: {escaped(fact)}" for name, fact in report.facts.items())
    parts = [f"# {escaped(report.title)}", facts, *(_paragraph(n, "") for n in report.notices)]
    for section in report.sections:
        parts.append(f"## {escaped(section.title)}")
        parts += [_paragraph(block, section.source) for block in section.blocks]
    path.write_text("\n\n".join(parts) + "\n", "utf-8")


def _paragraph(block: Block, source: str) -> str:
    if isinstance(block, str):
        return escaped(block)
    if isinstance(block, Notice):
        return f"> {escaped(block.text)}"
    if isinstance(block, Verdict):
        lead = f"{block.claim}. {block.reason}"
        block = Finding(f"{block.name}: {block.outcome}", lead, block.evidence)
    if isinstance(block, Finding):
        head = f"**{escaped(block.title)}.** {escaped(block.lead)}"
        return "\n".join([head, "", *(f"- {escaped(line)}" for line in block.points)]).strip()
    if isinstance(block, Picture):
        body = f"![{escaped(block.title)}](figures/{block.name}.svg)"
    else:
        header, *rows = ([*map(escaped, row)] for row in block.texts())
        body = markdown.table(header, rows, block.numeric())
    return f"### {escaped(block.title)}\n\n{body}\n\n{escaped(f'{block.caption} {source}')}"


def write_latex(report: Report, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for section, table in report.tables():
        (folder / f"{table.name}.tex").write_text(_tabular(table, section.source), "utf-8")


def _tabular(table: Table, source: str) -> str:
    header, *body = (" & ".join(map(_latex, row)) + r" \\" for row in table.texts())
    columns = "".join("r" if right else "l" for right in table.numeric())
    lines = [
        r"% Needs \usepackage{booktabs,adjustbox}",
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{_latex(f'{table.title}. {table.caption} {source}')}}}",
        rf"\label{{tab:{table.name}}}",
        r"\begin{adjustbox}{max width=\linewidth}",
        rf"\begin{{tabular}}{{{columns}}}",
        *(r"\toprule", header, r"\midrule", *body, r"\bottomrule"),
        r"\end{tabular}",
        r"\end{adjustbox}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _latex(text: str) -> str:
    return text.translate(str.maketrans(_LATEX))


def terminal_table(table: Table) -> str:
    rows = table.texts()
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    forms = [
        f"{'>' if right else '<'}{w}" for right, w in zip(table.numeric(), widths, strict=True)
    ]
    lines = ("  ".join(map(format, row, forms)).rstrip() for row in rows)
    return "\n".join([*lines, table.caption])
