"""Guessing whose log a file is from its name or folder, when the log does not say."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from wildpoint.io.options import Options
from wildpoint.io.tables.sources import InputFile

FILE_NAME, FOLDER_NAME = "the file's name", "the folder's name"
FRAME_FILE = "wildpoint-DataFrame.parquet"  # the temporary file of an imported DataFrame
_LEVELS = 3  # of folders that are searched for a person, as in user1/training/day2/
PERSON_LABEL = re.compile(r"(?i)(user|participant|subject|subj|sub|patient|pp|p)[ _-]?\d+")
# The parts of a file's name that tell one person's recordings apart.
_OCCASION = re.compile(
    r"(?i)(?<!\d)(19|20)\d\d[-_.]?[01]\d[-_.]?[0-3]\d[-_.: \dht]*"
    r"|(?<![a-z])(session|sess|ses|day|week|visit|block|trial|run|part)[ _-]?\d+([-_]\d+(min)?)*"
)
_NO_NAME = re.compile(r"(?i)(log|data|events?|mouse|pointer|session|recording|[\W_\d])*")


class Owner(NamedTuple):
    """The participant of a file's rows that name none."""

    name: str
    named_by: str
    doubt: str = ""  # why this must not be guessed
    flags: tuple[str, str] = ("--participant-folder", "1")  # what would probably end the doubt


def owners_of(files: Iterable[Path], options: Options) -> dict[Path, Owner]:
    """Guess each file's participant. Names that differ only in a date are left in doubt."""
    alike: dict[str, dict[tuple[Path, str], Path]] = defaultdict(dict)
    stems = {file: unicodedata.normalize("NFC", InputFile(file).stem) for file in files}
    for file, stem in stems.items():
        alike[_without_occasion(stem)][file.parent, stem] = file
    return {
        file: _owner(file, stem, alike[_without_occasion(stem)], options)
        for file, stem in stems.items()
    }


def _owner(file: Path, stem: str, alike: dict[tuple[Path, str], Path], options: Options) -> Owner:
    level = options.participant_folder
    if options.participant:
        return Owner(options.participant, "--participant")
    if level == 0:
        return Owner(stem, FILE_NAME)
    if file.name == FRAME_FILE:
        return Owner(stem, FILE_NAME, "two DataFrames may be one person's or two people's")
    folders = file.absolute().parent.resolve() if ".." in file.parts else file.absolute().parent
    names = [unicodedata.normalize("NFC", name) for name in reversed(folders.parts[1:])]
    if level is not None:
        if level > len(names):
            return Owner("", "", f"it lies in only {len(names)} folders")
        return Owner(names[level - 1], FOLDER_NAME)
    # A home folder such as /home/user1 is the researcher's.
    people = [
        name for name in names[:_LEVELS] if PERSON_LABEL.fullmatch(name) and name != _home_name()
    ]
    if people and _NO_NAME.fullmatch(_without_occasion(stem).replace(people[0].lower(), "")):
        return Owner(people[0], FOLDER_NAME)
    if people:
        doubt = f"either its name or its folder {people[0]!r} could be the person"
        return Owner(
            stem, FILE_NAME, doubt, ("--participant-folder", str(names.index(people[0]) + 1))
        )
    if len(alike) > 1:
        other = next(other for key, other in alike.items() if key != (file.parent, stem))
        unsure = Owner(stem, FILE_NAME, f"it and {other} may be one person's or two people's")
        name = _OCCASION.sub("", stem).strip(" _-.")
        if other.parent == file.parent and not _NO_NAME.fullmatch(name):
            return unsure._replace(flags=("--participant", name))
        return unsure
    return Owner(stem, FILE_NAME)


def _without_occasion(stem: str) -> str:
    return _OCCASION.sub("", stem).strip(" _-.").lower()


def _home_name() -> str:
    return Path("~").expanduser().name
