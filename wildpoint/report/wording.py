"""Numbers, notices and commands, as the page words them."""

import os
import re
import shlex
import subprocess
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from wildpoint.analysis.inference.scales import measure_named
from wildpoint.features.measure import Measure
from wildpoint.phrases import counted

DASH, MINUS, SPACE = "\N{EN DASH}", "\N{MINUS SIGN}", "\N{NO-BREAK SPACE}"
_UNITS = {"fraction": "%", "count": "per movement", "log ratio": "", "ratio": ""}
_ENDS = ("", "_low", "_high")
# For readers who have never studied pointing. A measure that is not here shows its `meaning`.
_PLAIN = {
    "standard_mt_ms": "How long it takes to move the pointer 300 pixels and click a button 24 "
    "pixels high, worked out from whatever was really clicked",
    "standard_mt_no_target_ms": "How long it takes to move the pointer 300 pixels and click, "
    "worked out from whatever distances were really moved",
    "standard_mt_no_target_ms_unfiltered": "Time to move 300 pixels and click, from all movements, "
    "deliberate or not. It rises with distraction too",
    "share_dropped": "The movements that did not count as deliberate. Symptoms that come and go "
    "can look like distraction, and show here",
    "tremor_amplitude_px": "How far a rhythmic shake carries the pointer to either side. This is "
    "on the screen: the mouse's settings stand between it and the hand",
    "tremor_share": "How much of the time in use the pointer shakes rhythmically",
    "overshoot_share": "How often the pointer goes well past the place that is then clicked",
    "overshoot_size": "How far past it goes on average, against the distance moved",
    "n_corrections": "Extra small moves needed near the end of a movement",
    "n_reentries": "How often the pointer leaves a button and comes back before the click",
    "pause_share": "How often the pointer stops for over a quarter of a second on the way",
    "pause_ms": "How far such stops outlast that quarter of a second, on average over all "
    "movements",
    "press_wait_ms": "The wait between arriving and pressing the button",
    "standard_mt_sd": "How much the time differs from one movement to the next",
    "failed_click_share": "Clicks that slid too far to count, or had to be repeated",
    "click_duration_ms": "How long the button stays down",
    "click_slip_px": "How far the pointer slides while the button is down",
}


def natural_order(labels: pd.Index) -> pd.Index:
    """Return keys that sort P2 before P10."""
    return labels.map(lambda label: re.sub(r"\d+", lambda digits: digits[0].zfill(20), label))


def explained(measure: Measure) -> str:
    """Say in plain words what a measure is, and which way is worse."""
    words = _PLAIN.get(measure.name) or _PLAIN.get(measure.name.removesuffix("_unfiltered"))
    worse = f" {measure.worse.capitalize()} is worse." if measure.worse else ""
    return f"{words or measure.meaning}.{worse}"


def unit_of(measure: Measure) -> str:
    return _UNITS.get(measure.unit, measure.unit)


def factor_of(measure: Measure) -> float:
    """Return what turns the measure's values into `unit_of`."""
    return 100.0 if measure.unit == "fraction" else 1.0


def rounded(value: float, sign: str = "") -> str:
    """Word a number to about three figures. With `sign` "+", a positive one shows its sign."""
    if not np.isfinite(value):
        return DASH
    decimals = 0 if abs(value) >= 100 or not value else 1 if abs(value) >= 10 else 2
    return f"{value:{sign},.{decimals}f}".replace("-", MINUS)


def amount(measure: Measure, *values: float) -> str:
    """Word a value, or a range of two, with its unit."""
    if not np.isfinite(values).all():
        return DASH
    text = " to ".join(dict.fromkeys(rounded(value * factor_of(measure)) for value in values))
    return f"{text}{'' if measure.unit == 'fraction' else SPACE}{unit_of(measure)}".strip()


def percent(share: float, sign: str = "") -> str:
    return f"{share:{sign}.{0 if abs(share) >= 0.1 else 1}%}".replace("-", MINUS)


def effect(row: Mapping[Any, Any]) -> str:
    """Word a row of `compare`: its effect and interval."""
    measure, values = measure_named(row["measure"]), [row[f"effect{end}"] for end in _ENDS]
    if not np.isfinite(values).all():
        return DASH
    if row["unit"] == "relative":
        return "{} ({} to {})".format(*(percent(value, "+") for value in values))
    unit = "percentage points" if measure.unit == "fraction" else unit_of(measure)
    value, low, high = (rounded(value * factor_of(measure), "+") for value in values)
    return f"{value} {unit} ({low} to {high})"


def p_value(p: float) -> str:
    return DASH if np.isnan(p) else f"<{SPACE}0.001" if p < 0.001 else f"{p:.3f}"


def notice_details(row: Mapping[Any, Any]) -> str:
    """Word what stands behind a row of `changes`."""
    sentences = [f"It was clear by {row['noticed']}."]
    if row["kind"] == "shift":
        days = counted(row["n_days_after"], "day")
        sentences.append(f"It compares {days} with the {row['n_days_before']} before them.")
    if np.isfinite(row["change"]):
        low, high = (percent(row[end], "+") for end in ("change_low", "change_high"))
        sentences.append(f"The true change is likely {low} to {high} (95% interval).")
    was = row["device_before"] or "unlabelled"
    before = f" (before: {was})" if row["device"] != row["device_before"] else ""
    return " ".join([*sentences, f"Equipment at that time: {row['coincides']}{before}."])


def command_line(*words: str, options: Sequence[str] = ()) -> str:
    """Return a command line, quoted for the shell of the system that wrote the report."""
    line = ["wildpoint", *words, *options]
    return subprocess.list2cmdline(line) if os.name == "nt" else shlex.join(line)
