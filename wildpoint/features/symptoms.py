"""The symptom profile: tremor, aim, flow and clicks.

A filter for deliberate movements drops the very movements in which a symptom shows, so these are
summarised over all movements. A movement in which a symptom cannot show has NaN.
"""

from functools import partial

import numpy as np

from wildpoint.arrays import Columns, Floats
from wildpoint.features.clinical import pauses, target_measures
from wildpoint.features.measure import Batch, Measure
from wildpoint.features.shape import shape_features

_AIMED_PX = 100.0  # in a shorter movement, the target's own size hides an overshoot
_OVERSHOOT = 0.1  # of the distance
_LARGEST_OVERSHOOT = 1.0


def overshoot(batch: Batch) -> Columns:
    """How far the pointer went past the press along the task axis, less the swing of any tremor."""
    profiles, distance_px = batch.profiles, batch.profiles.distance_px
    past_px = np.maximum.reduceat(profiles.smooth_along, profiles.bounds[:-1]) - distance_px
    size = np.clip((past_px - batch.columns["swing_px"]) / distance_px, 0, _LARGEST_OVERSHOOT)
    unaimed = np.where(distance_px >= _AIMED_PX, 0.0, np.nan)
    return {"overshoot_share": (size > _OVERSHOOT) + unaimed, "overshoot_size": size + unaimed}


def misses(batch: Batch) -> Floats:
    """Only a task says what was aimed at. In everyday use, the box is whatever was clicked."""
    return np.asarray(1 - batch.columns["hit"], np.float64)


# The exponents are slopes within people in real logs of everyday use.
_of_period = partial(Measure, over="period", worse="higher")
_of_all = partial(Measure, over="all", summary="mean", worse="higher", moved_by_distraction=True)
SYMPTOMS = (
    _of_period(
        "tremor_amplitude_px",
        "px",
        "Peak displacement of the tremor along its main direction; 0 if there is none",
        label="Tremor",
        notable=0.8,
    ),
    Measure("tremor_amplitude_mm", "mm", "The same on the screen, not at the hand", over="period"),
    Measure("tremor_frequency_hz", "Hz", "The tremor's frequency, from 2.5 to 12", over="period"),
    _of_period(
        "tremor_share",
        "fraction",
        "Share of active time with tremor",
        label="Time with tremor",
        notable=0.25,
    ),
    _of_all(
        "overshoot_share",
        "fraction",
        "Went past the press by over a tenth of the distance, where that is 100 px or more",
        overshoot,
        label="Overshooting",
        exponents=(-0.35, -0.2),
        notable=0.2,
    ),
    _of_all(
        "overshoot_size",
        "fraction",
        "How far past the press, over the distance, where that is 100 px or more",
        overshoot,
        label="Size of overshoot",
        exponents=(-0.55, -0.2),
        notable=0.15,
    ),
    _of_all(
        "n_corrections",
        "count",
        "Fresh strokes after first coming within a quarter of the distance",
        shape_features,
        label="Corrections",
        exponents=(0.45, -0.7),
        notable=0.3,
    ),
    _of_all(
        "n_reentries",
        "count",
        "Entries into the target after the first, for a hit",
        target_measures,
        label="Re-entries",
        needs_target=True,
        exponents=(0.05, -0.1),
        notable=0.3,
    ),
    _of_all("miss_share", "fraction", "Missed a formal task's target", misses, label="Misses"),
    _of_all(
        "pause_share",
        "fraction",
        "Stood still for over 250 ms on the way, over 20 px from the press",
        pauses,
        label="Pausing in mid-movement",
        needs_fine_log=True,
        exponents=(0.5, -0.6),
        notable=0.15,
    ),
    _of_all(
        "pause_ms",
        "ms",
        "By how much the longest pause outlasts 250 ms, from 0 to 750",
        pauses,
        label="Length of pauses",
        needs_fine_log=True,
        exponents=(0.25, -0.5),
        notable=3.0,
    ),
    _of_all(
        "press_wait_ms",
        "ms",
        "From the end of travel to the press",
        pauses,
        summary="median",
        label="Time before the press",
        needs_fine_log=True,
        exponents=(0.0, -0.15),
        notable=0.4,
    ),
    _of_period(
        "standard_mt_sd",
        "log ratio",
        "SD of the log of standard_mt_no_target_ms over all movements",
        label="Variability of time",
        moved_by_distraction=True,
        notable=0.12,
    ),
    _of_period(
        "failed_click_share",
        "fraction",
        "Of the presses, those that slid just too far for a click, or were tried again",
        label="Failed or repeated clicks",
        notable=0.2,
    ),
)
