"""The XML logs of Wobbrock's FittsStudy, with circles (2D) or ribbons (1D) as targets."""

import math
import re
from typing import NoReturn
from xml.parsers import expat

import numpy as np
import pandas as pd

from wildpoint.io.formats.trial_logs import LoggedTrial, trial_table
from wildpoint.io.options import Options
from wildpoint.io.tables.sources import MAX_LINE_CHARS, InputFile

MAX_DEPTH = 32  # the format has five levels
_ROOT = "Fitts_Study"
_BLOCK_BYTES = 1 << 20
# Windows writes these in its own locale, so a comma may also mark decimals.
_NUMBER = r"\s*([-+]?\d{1,15}(?:[.,]\d{1,20})?(?:[eE]-\d\d?)?)\s*"
_SHAPES = {
    "point": re.compile(rf"\s*\{{X={_NUMBER},\s*Y={_NUMBER},\s*Time={_NUMBER}\}}\s*"),
    "circle": re.compile(rf"\s*\{{X={_NUMBER},\s*Y={_NUMBER},\s*Radius={_NUMBER}\}}\s*"),
    "rectangle": re.compile(
        rf"\s*\{{X={_NUMBER},\s*Y={_NUMBER},\s*Width={_NUMBER},\s*Height={_NUMBER}\}}\s*"
    ),
    "number": re.compile(_NUMBER),
}


def is_fittsstudy(source: InputFile) -> bool:
    # The parser reads the encoding from the file itself, so UTF-16 must be recognised too.
    head = source.head.replace("\0", "")
    return f"<{_ROOT}" in head or f"<!DOCTYPE {_ROOT}" in head


def read_fittsstudy(source: InputFile, options: Options) -> pd.DataFrame:
    source.check_log_size()
    log = _Log(source)
    try:
        with source.explained(), source.open() as file:
            while block := file.read(_BLOCK_BYTES):
                log.parser.Parse(block)
                if file.tell() - log.parser.CurrentByteIndex > MAX_LINE_CHARS:
                    source.fail(f"has a tag of over {MAX_LINE_CHARS >> 20} MB. Check the file.")
            log.parser.Parse(b"", True)
    except (expat.ExpatError, LookupError, ValueError) as error:
        source.fail(f"is not whole XML ({error}). If it is cut short, copy it again.")
    named = re.match(r"s0*(\d+)_", source.stem)
    if named and named[1] != log.subject and not options.participant:
        source.remarks.append(
            f"its name says subject {named[1]} but it says {log.subject!r} inside, which was "
            "used (see --participant)"
        )
    return trial_table(source, log.trials)


class _Log:
    """Gathers trials as the parser passes them, so that no tree is ever built."""

    def __init__(self, source: InputFile) -> None:
        self.source, self.depth, self.sequence = source, 0, 0
        self.subject = self.session = self.condition = ""
        self.amplitude_px = self.width_px = math.nan
        self.trials: list[LoggedTrial] = []
        self.trial: dict[str, str] = {}
        self.line = 0
        self.moves: list[list[float]] = []
        self.parser = expat.ParserCreate()
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.parser.EntityDeclHandler = self._entity

    def _fail(self, problem: str) -> NoReturn:
        line = self.parser.CurrentLineNumber
        self.source.fail(f"{problem}. Use the file as FittsStudy wrote it.", line)

    def _entity(self, *declaration: object) -> None:
        self._fail("declares an XML entity, and the limit is none")

    def _values(self, attributes: dict[str, str], name: str, shape: str) -> list[float]:
        found = _SHAPES[shape].fullmatch(attributes.get(name, ""))
        if not found:
            self._fail(f"{name} is {attributes.get(name, '')[:60]!r}, which is not a {shape}")
        return [float(number.replace(",", ".")) for number in found.groups()]

    def _flag(self, attributes: dict[str, str], name: str) -> bool:
        text = attributes.get(name, "").strip().lower()
        if text not in ("true", "false"):
            self._fail(f"{name} is {text[:60]!r}, which is neither true nor false")
        return text == "true"

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            self._fail(f"is nested over {MAX_DEPTH} levels deep, which is the limit")
        if tag == "move":
            self.moves.append(self._values(attributes, "point", "point"))
        elif tag == "Trial":
            self.trial, self.moves, self.line = attributes, [], self.parser.CurrentLineNumber
        elif tag == "Condition":
            self.sequence += 1
            [self.amplitude_px] = self._values(attributes, "A", "number")
            [self.width_px] = self._values(attributes, "W", "number")
            self.condition = "metronome" if self._flag(attributes, "metronome") else ""
        elif tag == _ROOT:
            self.subject = attributes.get("subject", "").strip()
            self.session = " ".join(attributes.get(name, "") for name in ("date", "timeOfDay"))

    def _end(self, tag: str) -> None:
        self.depth -= 1
        if tag != "Trial":
            return
        if not self._flag(self.trial, "completed"):
            self.source.skipped["unfinished trials"] += 1
            return
        start, end = (self._values(self.trial, name, "point") for name in ("start", "end"))
        x, y, t_ms = np.array([start, *self.moves, end]).T
        self.trials.append(
            LoggedTrial(
                self.line,
                self.subject,
                self.session,
                self.condition,
                self.sequence,
                self.amplitude_px,
                self.width_px,
                self._centre("last"),
                self._centre("this"),
                np.column_stack([t_ms - t_ms[0], x, y]),
                hit=not self._flag(self.trial, "error"),
                practice=self._flag(self.trial, "practice"),
            )
        )

    def _centre(self, which: str) -> complex:
        if f"{which}Rect" in self.trial:
            left, top, width, height = self._values(self.trial, f"{which}Rect", "rectangle")
            return complex(left + width / 2, top + height / 2)
        x, y, _ = self._values(self.trial, f"{which}Circle", "circle")
        return complex(x, y)
