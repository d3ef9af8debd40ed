"""Takes the folders of the user's machine out of a text: /home/ana/arm.py becomes path1/arm.py."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

# Runs may have flown on other machines, whose folders we cannot list. ROS topics must not match.
_USUAL = "home Users root mnt media tmp var opt usr srv data scratch work workspace nfs Volumes"
_WORD = r"""(?:[^\s/"'\\,;:|<>()\[\]]|\\[u_])+"""  # with the escapes of JSON and Markdown
_FOLDER = rf"(?:{_WORD}|[\w-]+(?: [\w-]+)+)"
_STARTS = r"(?:(?<![\w./~]/)|(?<=\\[nt]/)|(?<=[^:]//)|(?<=\.\./)(?=home/|Users/))"
_TRACEBACK = r'(?<=File "/)[^"\n/]+(?=/)|(?<=File \\"/)[^"\n/]+(?=/)'
_WINDOWS_HOME = re.compile(r'[A-Za-z]:\\+Users\\+[^\\"\n]+')


class Aliases:
    """A folder has one alias throughout, so that files of the same name stay apart."""

    def __init__(self, folders: Iterable[str], texts: Iterable[str] = ()) -> None:
        """`folders` are found whatever their names. `texts` name more that have slugs."""
        known = sorted({folder.strip("/") for folder in folders} - {""}, key=_longest_first)
        tops = [f"{re.escape(folder)}(?![\\w.-])" for folder in known]
        tops += [f"{top}(?=/)" for top in _USUAL.split()]
        self._path = re.compile(
            rf"/{_STARTS}(?:{'|'.join(tops)}|{_TRACEBACK})(?:/{_FOLDER}(?=/))*"
            rf"(?:(?:(?<=/home)|(?<=/Users))/{_WORD})?"
        )
        self._aliases: dict[str, str] = {}
        found = [path for text in texts for path in self._path.findall(text)]
        self._slugs = {
            slug: (str(folder), form)
            for path in map(PurePosixPath, dict.fromkeys([*found, *(f"/{f}" for f in known)]))
            for folder in (path, *path.parents[:-2])
            for slug, form in _slugs(folder).items()
        }
        slugs = "|".join(map(re.escape, sorted(self._slugs, key=_longest_first)))
        self._slug = re.compile(slugs or "(?!)")

    def __call__(self, text: str) -> str:
        text = self._path.sub(lambda match: self._alias(match[0]), text)
        if "Users\\" in text:
            text = _WINDOWS_HOME.sub(lambda match: self._alias(match[0]), text)
        return self._slug.sub(self._slug_alias, text)

    def _alias(self, folder: str) -> str:
        return self._aliases.setdefault(folder, f"path{len(self._aliases) + 1}")

    def _slug_alias(self, match: re.Match[str]) -> str:
        if match[0].startswith("_") and match.string[match.start() - 1 : match.start()].isalnum():
            return match[0]  # inside a name, such as that of a metric
        folder, form = self._slugs[match[0]]
        return form.format(self._alias(folder))


def _slugs(folder: PurePosixPath) -> dict[str, str]:
    """How a lote, and how the bench, spell a folder in the name of another; and then its alias."""
    slugs = {re.sub(r"[^\w.=,+-]", "_", f"{folder}/"): "{}_"}
    if len(folder.parts) > 2:
        slugs[re.sub(r"[^A-Za-z0-9]+", "-", f"{folder}/")] = "-{}-"
    return slugs


def _longest_first(text: str) -> tuple[int, str]:
    return -len(text), text
