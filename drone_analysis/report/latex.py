"""Tables and figures as LaTeX floats that fit an A4 page, with few packages."""

import re
import textwrap
from collections.abc import Iterator, Sequence

from drone_analysis.language import _, joined
from drone_analysis.report.blocks import Picture, Section, Table

LETTERS_ACROSS = 92  # of \footnotesize in 15 cm; adjustbox shrinks a table that is still wider
LINES_DOWN = 38  # a longer table goes on in another float
_GAP = 2  # letters between columns
_INTERVAL = re.compile(r"\[[^\[\]]{,24}\]|\d %")
_ESCAPES = str.maketrans(
    {
        **{special: f"\\{special}" for special in "#$%&_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': "''",  # Babel's Spanish would take it for a shorthand
        "[": "{[}",
        "]": "{]}",
        "*": "{*}",
        "\n": " ",
        "\xa0": "~",
        "−": "$-$",
        "–": "--",
        "δ": r"$\delta$",
        "·": r"$\cdot$",
        "↑": r"$\uparrow$",
        "↓": r"$\downarrow$",
        "≤": r"$\leq$",
        "≥": r"$\geq$",
    }
)

Lines = list[str]  # of one cell


def escaped(text: str) -> str:
    return text.translate(_ESCAPES)


def figure(picture: Picture, section: Section) -> str:
    lines = [
        r"% Needs \usepackage{graphicx}",
        r"\begin{figure}[htbp]",
        r"\centering",
        rf"\includegraphics[width=\linewidth]{{figures/{picture.name}.pdf}}",
        _caption(picture.title, section, picture.caption),
        rf"\label{{fig:{picture.name}}}",
        r"\end{figure}",
    ]
    return "\n".join(lines) + "\n"


def table(whole: Table, section: Section) -> str:
    printed = whole.on_paper()
    sides = ["r" if right else "l" for right in printed.numeric()]
    header, *body = _wrapped(printed.texts())
    lines = [r"% Needs \usepackage{booktabs,adjustbox}"]
    for index, rows in enumerate(_pages(body)):
        lines += [r"\begin{table}[htbp]", r"\centering"]
        if index:
            continued = escaped(_("{title} (continued)", title=whole.title))
            lines += [r"\addtocounter{table}{-1}", rf"\caption[]{{{continued}}}"]
        else:
            lines += [_caption(whole.title, section), rf"\label{{tab:{whole.name}}}"]
        lines += [
            r"\footnotesize\setlength{\tabcolsep}{4pt}\smallskip",
            r"\begin{adjustbox}{max width=\linewidth}",
            rf"\begin{{tabular}}{{@{{}}{''.join(sides)}@{{}}}}",
            *(r"\toprule", _row(header, sides, "b"), r"\midrule"),
            *(_row(row, sides, "t") for row in rows),
            *(r"\bottomrule", r"\end{tabular}", r"\end{adjustbox}"),
        ]
        if not index:
            note = escaped(joined(" ", [whole.caption, section.source]))
            lines.append(rf"\par\smallskip\parbox{{\linewidth}}{{\raggedright {note}}}")
        lines.append(r"\end{table}")
    return "\n".join(lines) + "\n"


def _caption(title: str, section: Section, more: str = "") -> str:
    title = joined(". ", [section.subject, title])
    return rf"\caption[{escaped(title)}]{{{escaped(joined('. ', [title, more]))}}}"


def _wrapped(rows: list[Sequence[str]]) -> list[list[Lines]]:
    """At the longest line that lets the table fit. A head is as narrow as its column allows."""
    for longest in (80, 60, 44, 32, 24, 18, 12):
        body = [[_lines(text, longest) for text in row] for row in rows[1:]]
        heads = zip(rows[0], _widths(body), strict=True)
        wrapped = [[_lines(head, max(width, longest // 3)) for head, width in heads], *body]
        if sum(width + _GAP for width in _widths(wrapped)) <= LETTERS_ACROSS:
            break
    return wrapped


def _widths(rows: list[list[Lines]]) -> list[int]:
    return [max(len(line) for cell in c for line in cell) for c in zip(*rows, strict=True)]


def _lines(text: str, longest: int) -> Lines:
    if len(text) <= longest:
        return [text]
    text = _INTERVAL.sub(lambda found: found[0].replace(" ", "\xa0"), text)
    lines = textwrap.wrap(text, longest, break_long_words=False, break_on_hyphens=False)
    return [part for line in lines for part in textwrap.wrap(line, max(longest, 32))] or [""]


def _pages(rows: list[list[Lines]]) -> Iterator[list[list[Lines]]]:
    start = used = 0
    for index, row in enumerate(rows):
        height = max(map(len, row))
        if used and used + height > LINES_DOWN:
            yield rows[start:index]
            start, used = index, 0
        used += height
    yield rows[start:]


def _row(cells: list[Lines], sides: list[str], edge: str) -> str:
    def cell(lines: Lines, side: str) -> str:
        text = r"\\".join(map(escaped, lines))
        stacked = rf"\begin{{tabular}}[{edge}]{{@{{}}{side}@{{}}}}{text}\end{{tabular}}"
        return stacked if lines[1:] else text

    return " & ".join(map(cell, cells, sides)) + r" \\"
