"""Kaiser and Reed's "nearly equal ripple" (NER) filters at 100 Hz."""

import math

import numpy as np

from wildpoint.arrays import Floats

STEP_MS = 10.0
NYQUIST_HZ = 500.0 / STEP_MS


def low_pass(cutoff_hz: float, width_hz: float, attenuation_db: float) -> Floats:
    """NER taps with half gain at the cut-off, scaled to leave a constant unchanged."""
    k, window = _window(width_hz, attenuation_db)
    taps: Floats = np.sinc(cutoff_hz / NYQUIST_HZ * k) * window
    return taps / float(taps.sum())


def differentiator(cutoff_hz: float, width_hz: float, attenuation_db: float) -> Floats:
    """The derivative of the ideal low-pass under the same window, scaled to read a ramp exactly."""
    k, window = _window(width_hz, attenuation_db)
    band = cutoff_hz / NYQUIST_HZ
    taps: Floats = (np.cos(np.pi * band * k) - np.sinc(band * k)) / np.where(k, k, 1) * window
    return taps / -float(k @ taps)


def _window(width_hz: float, attenuation_db: float) -> tuple[Floats, Floats]:
    """Tap offsets and Kaiser's window, for attenuations above 21 dB."""
    half = math.ceil(0.13927 * (attenuation_db - 7.95) / (2 * width_hz / NYQUIST_HZ) + 0.75)
    if attenuation_db > 50:
        shape = 0.1102 * (attenuation_db - 8.7)
    else:
        shape = 0.5842 * (attenuation_db - 21) ** 0.4 + 0.07886 * (attenuation_db - 21)
    return np.arange(-half, half + 1.0), np.kaiser(2 * half + 1, shape)


# Only what lies below 11 Hz survives the last filter, so the 30 Hz ones can be short. They need
# 60 dB: at 40 dB the differentiator reads 7 Hz as 8% too steep.
SMOOTH_30 = low_pass(30.0, 30.0, 60.0)
DERIVATIVE = differentiator(30.0, 30.0, 60.0)
SMOOTH_7 = low_pass(7.0, 8.0, 40.0)
