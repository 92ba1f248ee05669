"""The 34 features of one movement, written with SciPy from docs/method.md and the dictionary.

It shares no code with the package. The tests compare against it, and the benchmark times it.
"""

import numpy as np
from scipy import ndimage, signal

PAD = 60


def kaiser(attenuation_db):
    return ("kaiser", signal.kaiser_beta(attenuation_db))


LOW_30 = signal.firwin(15, 30, window=kaiser(60), fs=100)
LOW_7 = signal.firwin(31, 7, window=kaiser(40), fs=100)
_K = np.arange(-7, 8)
_BAND = np.linspace(0, 0.6 * np.pi, 200_001)
_IDEAL = np.array([-np.trapezoid(_BAND * np.sin(_BAND * k), _BAND) for k in _K])
_WINDOWED = _IDEAL * signal.get_window(kaiser(60), 15, fftbins=False)
DIFFERENTIATE = _WINDOWED / -(_K @ _WINDOWED)


def smooth(values, taps):
    return ndimage.convolve1d(values, taps, mode="nearest")


def resample(t, x, y):
    t = t - t[0]
    steps = np.diff(t)
    positive = np.sort(steps[steps > 0])
    glide = 2 * positive[(len(positive) - 1) // 2]
    keep = np.append(steps > 0, True)
    keep[0] = True
    t, x, y = t[keep], x[keep], y[keep]
    late = np.flatnonzero(np.diff(t) > glide) + 1
    t = np.insert(t, late, t[late] - glide)
    x, y = np.insert(x, late, x[late - 1]), np.insert(y, late, y[late - 1])
    n = max(int(np.ceil(t[-1] / 10 - 1e-3)), 1) + 1
    grid = np.arange(-PAD, n + PAD) * 10.0
    return np.interp(grid, t, x), np.interp(grid, t, y)


def sign_changes(positive, negative):
    signs = (positive.astype(int) - negative)[positive | negative]
    return np.count_nonzero(np.diff(signs))


def confirmed_changes(filtered, raw, dead_band):
    return sign_changes(
        (filtered > dead_band) & (raw > 1e-6), (filtered < -dead_band) & (raw < -1e-6)
    )


def profile_features(name, profile, mt_ms, id_bits):
    top = profile.max()
    floor = max(0.02 * top, 0.2) if name == "speed" else max(0.1 * abs(top), 1e-6)
    fenced = np.concatenate([[-1e30], profile, [-1e30]])
    peaks, found = signal.find_peaks(fenced, height=min(floor, top), prominence=floor)
    peaks -= 1

    def time_ms(at):
        shift = 0.0
        if 0 < at < len(profile) - 1:
            before, here, after = profile[at - 1 : at + 2]
            shift = (before - after) / (2 * (before + after - 2 * here))
        return min((at + shift) * 10, mt_ms)

    highest = peaks[np.argmax(profile[peaks] >= top - 1e-7 * abs(top))]
    first_ms, last_ms, max_ms = time_ms(peaks[0]), time_ms(peaks[-1]), time_ms(highest)
    features = {
        f"{name}_n_peaks": len(peaks),
        f"{name}_first_peak_ms": first_ms,
        f"{name}_first_peak_rel": first_ms / mt_ms,
        f"{name}_last_peak_per_id_ms": last_ms / id_bits,
        f"{name}_last_peak_rel": last_ms / mt_ms,
        f"{name}_max_peak_ms": max_ms,
        f"{name}_max_peak_rel": max_ms / mt_ms,
    }
    if name == "speed":
        valleys = np.minimum.reduceat(profile, peaks)[:-1]
        features["speed_n_crossings"] = np.count_nonzero(valleys < floor)
        features["n_submovements"] = np.count_nonzero(
            found["prominences"] >= 0.25 * found["peak_heights"]
        )
    else:
        features[f"{name}_n_crossings"] = sign_changes(profile > floor, profile < -floor)
    return features


def reference_features(movement, target_px):
    t, x, y = movement.T
    mt_ms, distance = t[-1] - t[0], np.hypot(x[-1] - x[0], y[-1] - y[0])
    id_bits = np.log2(distance / target_px + 1)
    cos, sin = (x[-1] - x[0]) / distance, (y[-1] - y[0]) / distance
    x, y = resample(t, x - x[0], y - y[0])
    raw_along, raw_across = x * cos + y * sin, y * cos - x * sin

    along, across = smooth(raw_along, LOW_30), smooth(raw_across, LOW_30)
    speed = np.hypot(smooth(along, DIFFERENTIATE), smooth(across, DIFFERENTIATE))
    acceleration = smooth(speed, DIFFERENTIATE)
    jerk = smooth(acceleration, DIFFERENTIATE)
    along, across, speed, acceleration, jerk = (
        smooth(values, LOW_7)[PAD:-PAD] for values in (along, across, speed, acceleration, jerk)
    )
    raw_along, raw_across = raw_along[PAD:-PAD], raw_across[PAD:-PAD]
    along[0], along[-1], across[0], across[-1] = 0, distance, 0, 0

    return {
        "mt_per_id_ms": mt_ms / id_bits,
        "mt_per_distance_ms": mt_ms / distance,
        "mt_per_log_distance_ms": mt_ms / np.log2(distance),
        "length_ratio": np.hypot(np.diff(along), np.diff(across)).sum() / distance,
        "n_axis_crossings": confirmed_changes(across, raw_across, 0.75),
        "n_direction_changes": confirmed_changes(np.diff(across), np.diff(raw_across), 0.2),
        "n_orthogonal_changes": confirmed_changes(np.diff(along), np.diff(raw_along), 0.2),
        "movement_error_px": np.abs(across).mean(),
        "movement_variability_px": across.std(ddof=1),
        **profile_features("speed", speed, mt_ms, id_bits),
        **profile_features("acceleration", acceleration, mt_ms, id_bits),
        **profile_features("jerk", jerk, mt_ms, id_bits),
    }
