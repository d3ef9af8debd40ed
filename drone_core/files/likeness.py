"""Tells our files by their content, where no record lists them: in a copy, or in format 1."""

import csv
import re
import zipfile
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

Test = Callable[[Path], bool]
_HEAD_BYTES = 8 << 20
_STEM = "seed_*Z"
_REPORT_PART = re.compile(
    r"figures/(lote-.+|suite-.+|effects|time-cost)\.(svg|pdf|tex)"
    r"|tables/(lote-.+|comparisons-.+|joint|time-cost|latency|validity|left-out|attempts"
    r"|judged-again|best|suite-.+|thresholds)\.(tex|csv)"
)


def looks_ours(path: Path) -> bool:
    tests = (test for name, test in (_FOR_PEOPLE | _FOR_PROGRAMS).items() if path.match(name))
    try:
        return any(test(path) for test in tests)
    except (OSError, ValueError, KeyError, csv.Error, zipfile.BadZipFile):
        return False


def is_for_people(path: Path) -> bool:
    """Whether it is of a kind that people edit by hand."""
    return any(map(path.match, _FOR_PEOPLE))


def is_report_part(path: Path) -> bool:
    """Whether it has the name of one of a report's figures or tables."""
    return bool(_REPORT_PART.fullmatch(f"{path.parent.name}/{path.name}"))


def _starts(pattern: str) -> Test:
    def test(path: Path) -> bool:
        with path.open("rb") as file:
            return bool(re.match(pattern.encode("latin-1"), file.read(_HEAD_BYTES), re.DOTALL))

    return test


def _page(start: str) -> Test:
    starts = _starts(rf'\s*<!doctype html>\n<html lang="\w+">.{{,400}}{start}.{{,400}}--ink: #')
    return lambda path: starts(path) and path.read_bytes().endswith(b"</html>")


def _table(header: str) -> Test:
    """As Python's writer leaves it: no row of another length, and no other end of line."""
    starts = _starts(header)

    def test(path: Path) -> bool:
        if not (starts(path) and path.read_bytes().endswith(b"\r\n")):
            return False
        with path.open(encoding="utf-8", newline="") as file:
            return len(set(map(len, csv.reader(file)))) == 1

    return test


_cells = _table(r"lote,scenario,factors,cell,n,[^\n]*,wilson_low,[^\n]*,depth_model\r\n")
_runs = _table(r"lote,scenario,factors,cell,seed,success,spl,spl_declared,[^\n]*,run\r\n")
_sidecar = _starts(r'\{\n "scale": .*"convention": "column = W/2.*\n "capture": \{\n  "alt_m": ')
_plot = _starts("\x89PNG.{,60}Software\0Matplotlib.{,80}pHYs\0\0\x10\xeb")  # at our 110 dpi
_journal = _starts(r'\["[^\n]*\]\n')
_jpeg = _starts("\xff\xd8")


def _route(path: Path) -> bool:
    """Ours has a point at least every 2 m."""
    if not _starts(r"x,y,z,s\r\n((-?\d+\.\d{1,4},){3}\d+\.\d{1,4}\r\n){2,}\Z")(path):
        return False
    along = [float(line.rpartition(b",")[2]) for line in path.read_bytes().splitlines()[1:]]
    return along[0] == 0 and all(b - a < 2.001 for a, b in pairwise(along))


def _latex(path: Path) -> bool:
    label = re.escape(path.stem).encode().decode("latin-1")
    start = r"% Needs \\usepackage\{(booktabs,adjustbox|graphicx)\}\n"
    end = r"\\end\{(table|figure)\}\n\Z"
    return _starts(rf"{start}.*\\label\{{(tab|fig):{label}\}}.*{end}")(path)


def _figure(path: Path) -> bool:
    """Ours are Matplotlib's, less the date that it puts in anybody else's."""
    data = path.read_bytes()
    return b"Matplotlib v" in data and not re.search(b"<dc:date>|/CreationDate", data)


def _export(path: Path) -> bool:
    with zipfile.ZipFile(path) as file:
        listed = {line[66:] for line in file.read("SHA256SUMS").decode().splitlines()}
        return "export.json" in listed and set(file.namelist()) == {*listed, "SHA256SUMS"}


def _map_picture(path: Path) -> bool:
    name = path.name.removesuffix(".png").removesuffix(".heights")
    return _sidecar(path.with_name(f"{name}.json"))


_FOR_PEOPLE: dict[str, Test] = {
    "runs.csv": lambda path: _runs(path) and _cells(path.with_name("cells.csv")),  # else a copy
    "cells.csv": _cells,
    "comparisons.csv": _table(r"lote,scenario,factors,a,b,metric,kind,[^\n]*,depth_model\r\n"),
    "thresholds.csv": _table(r"lote,cell,factor,threshold,[^\n]*,seeds\r\n"),
    "report.html": _page(r"default-src 'none'; img-src data:"),
    "analisis_lotes.md": _starts(r"# [^\n]*\n\n- (Runs|Corridas): \d"),
    "figures/*": _figure,
    "figures/*.tex": _latex,
    "tables/*.tex": _latex,
    "tables/*.csv": lambda path: _table("")(path) and _latex(path.with_suffix(".tex")),
    "route.csv": _route,
    "scores.csv": _table(r"samples,flights,dangers,others,hits,[^\n]*,best_threshold_s\r\n"),
    "cross_report.md": _starts(r"# Bench across environments\n\nA question passes"),
    "report.md": _starts(r"# [^\n]*\n\n\*\*[^\n]*\*\* on the strategic query\. A question passes"),
    "route_plan/*.json": _starts(r'\{\n "(version": 1,|mission_id": .*"route_plan": \{)\s+"mode"'),
    "*.png": lambda path: _plot(path) or _map_picture(path),
    "*.json": _sidecar,
}
_FOR_PROGRAMS: dict[str, Test] = {
    f"{_STEM}.viewer.html": _page(r"<title>[^<]* \xc2\xb7 \w+ \d+ "),
    f"{_STEM}.webm": _starts("\x1aE\xdf\xa3.{,400}Lavf.{,200}V_VP8"),
    f"{_STEM}.follow.webm": _starts("\x1aE\xdf\xa3.{,400}Lavf.{,200}V_VP8"),
    f"{_STEM}.csv": _table(r"t,cycle,arm,scenario,seed,pos_x,[^\n]*,events\r\n"),
    f"{_STEM}.jsonl": _starts(r'\{"t":[^,]*,"cycle":1,"arm":'),
    f"{_STEM}.summary_by_wp.csv": _table(r"wp_index,wp_label,reached,[^\n]*,seconds_within_1m\r\n"),
    f"{_STEM}.distmin.ndjson": _starts(r'\{"t":[^,]*,"dist_m":|\Z'),
    f"{_STEM}.summary.json": _starts(r'\{\n "format_version": .*\n\}\n\Z'),
    "*.zip": _export,
    "compact_depth.onnx": _starts(r".{,20}pytorch.*picture.*pose"),
    "samples.jsonl": _starts(r'\{"world":[^\n]*"ttc_est_s":[^\n]*"ttc_gt_s":'),
    "results.json": _starts(r'\{\n "source": [^\n]*\n "sim": '),
    "misses.jpg": lambda path: _jpeg(path) and looks_ours(path.with_name("results.json")),
    f"samples/*/{_STEM}_*.json": _starts(r'\{"spec":\{"format_version":'),
    f"samples/*/{_STEM}_*.mjpeg": _starts("\xff\xd8|\\Z"),
    "labels/v*_*m.jsonl": _journal,
    "labels/map_*.jsonl": _journal,
    "answers/*_??????.jsonl": _journal,
}
