"""The methods paragraph, from the versions and settings that the report was made with."""

import platform
from importlib.metadata import version

from wildpoint import __version__
from wildpoint.analysis.changes import shifts
from wildpoint.analysis.inference.reliability import FIRST_DAYS
from wildpoint.analysis.measures.statistics import MIN_DELIBERATE
from wildpoint.classifier.model import THRESHOLD, load_model
from wildpoint.classifier.standard import REFERENCE_DISTANCE_PX, REFERENCE_TARGET_PX
from wildpoint.features import PIPELINE_VERSION
from wildpoint.features.filters import STEP_MS
from wildpoint.recordings.travel import PAUSE_MS
from wildpoint.report.findings import Findings
from wildpoint.report.tables import APPROACH_WORDS

_LIBRARIES = {"NumPy": "numpy", "SciPy": "scipy", "pandas": "pandas"}


def methods(findings: Findings) -> str:
    analysis, tally = findings.cohort.analysis, findings.tally
    model = analysis.model
    natural, n_task = tally[tally["everyday"]], tally["n"][tally["context"] == "task"].sum()
    n_natural, n_kept = natural["n"].sum(), natural["n"][natural["deliberate"]].sum()
    libraries = ", ".join(f"{name} {version(package)}" for name, package in _LIBRARIES.items())
    used = natural.groupby("approach", sort=False)["n"].sum()
    used = used.sort_values(ascending=False, kind="stable")
    by_approach = "; ".join(
        f"{n:,} by approach \u201c{name}\u201d ({APPROACH_WORDS[name]})"
        if name in APPROACH_WORDS
        else f"{n:,} could not be judged"
        for name, n in used.items()
    )
    kind = "Simulated pointer" if findings.circumstances.simulated else "Pointer"
    sentences = [
        f"{kind} events were analysed with wildpoint {__version__} (feature pipeline "
        f"{PIPELINE_VERSION}; Python {platform.python_version()}, {libraries}).",
        f"A movement ran from the first motion after a click, or after a pause of at least "
        f"{PAUSE_MS / 1000:g} s (longer for people who usually wait before a press), to the button "
        f"press. This gave {n_natural:,} everyday and {n_task:,} task movements; "
        f"{findings.discards.sum():,} other segments, such as drags and double clicks, were "
        "discarded.",
        f"Paths were resampled at {1000 / STEP_MS:g} Hz and low-pass filtered at 7 Hz.",
        "The index of difficulty was ID = log₂(D/W + 1), where D is the distance moved and W the "
        "smaller side of the target, in logical pixels.",
        f"Each movement's time was converted to a standard time, that of {REFERENCE_DISTANCE_PX:g} "
        f"px to a {REFERENCE_TARGET_PX:g} px target, along a Fitts curve whose steepness was "
        "fitted to the person.",
    ]
    if n_natural:
        classifier = "a classifier" if model.custom else "a logistic classifier"
        sentences.append(
            f"Following Gajos, Reinecke and Herrmann (CHI 2012), {classifier} trained on "
            f"positive and unlabelled examples (model {model.name}) kept everyday movements whose "
            f"probability of being deliberate exceeded {THRESHOLD:g}: {n_kept:,} "
            f"({n_kept / n_natural:.0%}). Movements were judged as follows: {by_approach}."
        )
        if any(name.startswith("relative") for name in used.index):
            sentences.append(
                "The relative approaches, which are wildpoint's own, judge a movement's standard "
                "time and shape against what was usual for the person then, and keep nothing of "
                "days and hours that cannot be told from distracted ones."
            )
        sentences.append(
            f"Measures are means per person and device over at least {MIN_DELIBERATE} deliberate "
            "movements, geometric for the standard time. Their 95% intervals combine sampling "
            "error with allowances for day-to-day variation and for the filter's own error."
        )
    sentences.append(str(analysis.rule))
    if analysis.has_dates:
        sentences.append(
            f"Only the days from {analysis.start or 'the first'} to {analysis.end or 'the last'} "
            "were analysed, which leaves out undated logs."
        )
    if analysis.plan:
        sentences.append(f"The settings were frozen in the plan {analysis.plan.digest}.")
    if findings.answers:
        sentences.append(
            "Comparisons used each usable person's valid days on their main device, with standard "
            "times as logarithms. Groups and scores were compared by regression on person means "
            "with HC2 standard errors, conditions by paired t tests, and changes within people by "
            "linear mixed models with a random intercept and slope (statsmodels "
            f"{version('statsmodels')}, REML). P values were adjusted by Holm's method. "
            "Reliability is ICC(1,1) between blocks of each person's first "
            f"{FIRST_DAYS} valid days."
        )
    if tally["has_calendar"].any():
        sentences.append(f"Days and hours are in {_clock(findings)}.")
    if findings.changes.attrs["checked"]:
        sentences.append(
            f"Changes were sought daily, comparing the latest {shifts.MIN_AFTER} or more measured "
            f"days with at least {shifts.MIN_BEFORE} before them in the log standard time. "
            "A likelihood-ratio test of a "
            f"shift of {shifts.SOUGHT:.0%} or more against none, scaled by the person's own "
            f"day-to-day variation, had to reach z = {shifts.THRESHOLD_Z:g}, plus "
            f"{shifts.FASTER_EXTRA_Z:g} for speeding up and {shifts.SHORT_EXTRA_Z:g} for a "
            f"baseline under {shifts.SHORT_DAYS} days. The other measures were tested likewise, "
            "with a higher threshold, and each also for a slope over six weeks or more."
        )
    if findings.steering:
        sentences.append(
            "Steering times were fitted with the Bayesian distribution models of Wang et al. "
            "(UIST 2021), pooled within each device and tunnel, and ranked by WAIC."
        )
    return " ".join([*sentences, accuracy(findings)])


def _clock(findings: Findings) -> str:
    recorded = findings.tally.loc[findings.tally["has_calendar"], "has_offset"]
    zone = f"the time zone {findings.cohort.analysis.timezone}"
    if not recorded.any():
        return f"{zone}, as the logs hold no UTC offset"
    return "the local time that was recorded" + ("" if recorded.all() else f", or else in {zone}")


def accuracy(findings: Findings) -> str:
    """Say what evidence stands behind the model."""
    if findings.cohort.analysis.model.classifiers == load_model().classifiers:
        return (
            "The shipped model was trained on semi-synthetic data. No real paired study, with "
            "everyday use and a formal task from the same people, stands behind it."
        )
    return (
        "The model was not the shipped one; its accuracy rests on the data it was trained on. "
        "No real paired study stands behind wildpoint's shipped model or its intervals."
    )
