"""Reads a runs.csv, ours or one from elsewhere."""

import math
import re
from pathlib import Path
from typing import Any

from drone_analysis.catalogue import LABELS, METRICS
from drone_analysis.sheet import Sheet, read_sheet
from drone_analysis.study import Run, Study, assemble
from drone_core.design import Design
from drone_core.documents import read_document
from drone_core.errors import InputError
from drone_core.paths import protocol_file

REQUIRED = ("lote", "scenario", "cell", "seed", "success")
_NUMBERED = re.compile(r"(?:lote[ _]?)?0*(\d+)(?:[.,]0+)?", re.IGNORECASE)


def read_table(path: Path, family: int | None = None, design: Design | None = None) -> Study:
    """A table holds no declaration, so its lotes are looked up in `design`, or the protocol's."""
    known = design or read_document(protocol_file(), Design)
    sheet = read_sheet(path, REQUIRED, ("factors", *LABELS, *METRICS))
    columns = _columns(sheet, known)
    rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    runs = [Run(row, f"line {line}") for row, line in zip(rows, sheet.lines, strict=True)]
    _check_rows(sheet, runs)
    names = {lote.name for lote in known.lotes}
    study = assemble(path, runs, lambda lote: known if lote[0]["lote"] in names else None, family)
    for lote in study.lotes:
        if lote.metric not in columns:
            raise InputError(f"{path}: no column '{lote.metric}', which lote {lote.name} compares")
    return study


def _columns(sheet: Sheet, design: Design) -> dict[str, list[Any]]:
    columns: dict[str, list[Any]] = {"factors": [""] * len(sheet.lines)}
    for name in sheet.columns:
        if name == "success":
            columns[name] = sheet.flags(name).tolist()
        elif name in METRICS:
            columns[name] = [
                None if math.isnan(v) else v for v in sheet.numbers(name, False).tolist()
            ]
        elif name != "seed":
            columns[name] = sheet.texts(name, required=name in REQUIRED)
    seeds = sheet.numbers("seed")
    for row in (seeds % 1).nonzero()[0][:1]:
        sheet.refuse(row, "seed", f"expected a whole number, not {seeds[row]:g}")
    columns["seed"] = list(map(int, seeds))
    columns["lote"] = [m[1] if (m := _NUMBERED.fullmatch(n)) else n for n in columns["lote"]]
    declared = {
        "lote": [lote.name for lote in design.lotes],
        "scenario": [name for lote in design.lotes for name in lote.scenarios],
        "cell": [cell for lote in design.lotes for cell in lote.cells],
    }
    return columns | {name: _one_spelling(columns[name], known) for name, known in declared.items()}


def _one_spelling(names: list[str], declared: list[str]) -> list[str]:
    """Names that differ only in case or spaces are the same, spelt as declared or as first seen."""
    keys = {name: "".join(name.lower().split()) for name in dict.fromkeys(declared + names)}
    spelling = {key: name for name, key in reversed(keys.items())}
    return [spelling[keys[name]] for name in names]


def _check_rows(sheet: Sheet, runs: list[Run]) -> None:
    seen: dict[tuple[Any, ...], Run] = {}
    for row, run in enumerate(runs):
        if (first := seen.setdefault((*run.slot, run["code_version"]), run)) is not run:
            sheet.refuse(row, "seed", f"the same cell and seed are on {first.name}")
        for name in ("spl", "spl_declared", "duration_s"):
            if name in sheet.columns and run[name] is None:
                if run["success"]:
                    sheet.refuse(row, name, "the value is missing for a successful run")
                if name != "duration_s":
                    run.row[name] = 0.0  # by its definition
