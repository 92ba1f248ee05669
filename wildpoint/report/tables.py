"""The report's tables."""

from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np
import pandas as pd

from wildpoint.analysis.extract.extraction import INJECTED_DEVICE
from wildpoint.analysis.inference.scales import measure_named, named_measures
from wildpoint.analysis.measures.examples import KEPT_REASON
from wildpoint.arrays import Floats
from wildpoint.laws.fits import Fit
from wildpoint.recordings.times import HOUR_MS
from wildpoint.report import wording
from wildpoint.report.blocks import Headings, PageRow, PageTable, link_to, table
from wildpoint.report.findings import Findings

_DISCARDS = {
    "no_click": "ended without a click",
    "drag": "a drag",
    "double_click": "the second click of a double click",
    "no_motion": "a click without a movement",
    "gap": "touched a gap in the recording",
    "scroll": "broken by a scroll",
    "warp": "the pointer jumped",
    "too_short": "too short to measure",
}
_CONTEXTS = {"natural": "everyday", "task": "formal task"}
APPROACH_WORDS = {
    "relative": "against the person's own usual movements, with target sizes",
    "relative_no_target": "against the person's own usual movements, by distance alone",
    "1": "the paper's, from target sizes and features as measured",
    "2": "the paper's, from target sizes and features scaled to each person",
    "3": "the paper's, from features as measured, with no target sizes",
    "4": "the paper's, from features scaled to each person, with no target sizes",
    "unfiltered": "no filter: every movement counts",
    "quickest_quarter": "no classifier: the quickest quarter counts",
}


def people_table(findings: Findings) -> PageTable:
    cohort, lead = findings.cohort, measure_named(findings.lead)
    natural = cohort.overall[cohort.overall["context"] == "natural"]
    figures = natural[["participant", "device", lead.name, f"{lead.name}_low", f"{lead.name}_high"]]
    figures = figures.assign(dropped=natural["share_dropped"], reason=natural["reason"])
    rows = cohort.people.sort_index(key=wording.natural_order).reset_index()
    rows = rows.astype({"device": object}).merge(figures.astype({"device": object}), how="left")
    tasks = cohort.overall.query("context == 'task'").sort_values("n_movements")
    tasks = tasks[tasks["device"] != INJECTED_DEVICE]
    task_ms = tasks.groupby("participant")[f"{lead.name}_unfiltered"].last()
    rows["task_ms"] = rows["participant"].map(task_ms)
    rows["group"] = rows["participant"].map(findings.groups)
    rows["status"] = ("no (" + rows["why_not"] + ")").mask(rows["usable"], "yes")
    rows["lately"] = rows["n_valid_lately"].where(rows["last_day"].notna())
    interval = f"{{{lead.name}:.0f}} ({{{lead.name}_low:.0f}} to {{{lead.name}_high:.0f}})"
    columns: Headings = {
        "Person": lambda row: link_to(row["participant"]),
        "Group": "{group}",
        "Device": "{device}",
        "Usable": "{status}",
        "Valid days": "{n_valid_days:d} of {n_days}",
        "In the last 7 days": "{lately:.0f}",
        "Everyday movements": "{n_movements:,}",
        "Dropped": "{dropped:.0%}",
        f"{lead.title}, ms (95% interval)": interval,
        "In the formal task, ms": "{task_ms:.0f}",
        "Note": "{reason}",
    }
    return table(rows, columns)


def effects_table(rows: pd.DataFrame) -> PageTable:
    def size(row: PageRow) -> str:
        if np.isnan(row["standardised"]):
            return ""
        values = (wording.rounded(row[f"standardised{end}"]) for end in ("", "_low", "_high"))
        symbol = "g" if "Hedges" in row["standardised_as"] else "r"
        return "{} = {} ({} to {})".format(symbol, *values)

    def note(row: PageRow) -> str:
        return str(row["reason"] or (row["adjusted_for"] and f"adjusted for {row['adjusted_for']}"))

    columns: Headings = {
        "Measure": _measure_title,
        "Comparison": "{contrast}",
        "People": "{n_people:,}",
        "Effect (95% interval)": wording.effect,
        "Standardised": size,
        "p, adjusted": lambda row: wording.p_value(row["p_holm"]),
        "Note": note,
    }
    return table(rows, columns)


def _measure_title(row: PageRow) -> str:
    return measure_named(row["measure"]).title


def reliability_table(rows: pd.DataFrame) -> PageTable:
    def in_units(column: str, row: PageRow) -> str:
        return wording.amount(measure_named(row["measure"]), row[column])

    columns: Headings = {
        "Measure": _measure_title,
        "Days averaged": "{days:d}",
        "People": "{n_people:,}",
        "ICC (95% interval)": "{icc:.2f} ({icc_low:.2f} to {icc_high:.2f})",
        "Typical error": partial(in_units, "sem"),
        "Detectable change": partial(in_units, "mdc95"),
    }
    return table(rows.dropna(subset="icc"), columns)


def visit_name(name: str | float) -> str:
    return name if isinstance(name, str) else "visit" if np.isnan(name) else f"visit {name:g}"


def visits_table(rows: Sequence[PageRow], scores: list[str], days: Floats) -> PageTable:
    def score(name: str, row: PageRow) -> str:
        value = row[name]
        return "" if pd.isna(value) else value if isinstance(value, str) else f"{value:g}"

    dates = days.astype(np.int64).astype("datetime64[D]").astype(str)
    return table(
        [{**row, "t_ms": date} for row, date in zip(rows, dates, strict=True)],
        {
            "Visit": lambda row: visit_name(row["visit"]),
            "Date": "{t_ms}",
            **{name: partial(score, name) for name in scores[1:]},
        },
    )


def all_measures(overall: dict[str, PageRow]) -> PageTable:
    """List every measure of one device, by its name in `wildpoint measure`."""
    natural, task = overall.get("natural", {}), overall.get("task", {})
    rows = []
    for one in named_measures(None):
        twin = f"{one.name}_unfiltered"
        is_filtered = one.over == "deliberate"
        values = {
            "deliberate": natural.get(one.name, np.nan) if is_filtered else np.nan,
            "all": natural.get(twin if is_filtered else one.name, np.nan),
            "task": task.get(twin if is_filtered else one.name, np.nan),
        }
        if not np.isnan(list(values.values())).all():
            rows.append({"name": one.name} | {k: wording.rounded(v) for k, v in values.items()})
    columns = {"Deliberate": "{deliberate:s}", "All movements": "{all:s}", "Task": "{task:s}"}
    return table(rows, {"Column": "{name}"} | columns)


def definitions_table() -> PageTable:
    rows = [one._asdict() for one in named_measures(None)]
    return table(rows, {"Column": "{name}", "Unit": "{unit}", "Meaning": "{meaning}"})


def quality_table(rows: Iterable[PageRow]) -> PageTable:
    columns = {
        "Device": "{device}",
        "Active hours": "{hours_recorded:.1f}",
        "Movements": "{n_movements:,}",
        "Not pointing": "{n_discarded:,}",
        "Longest break, days": "{longest_break_days:.0f}",
        "Samples a second": "{sampling_hz:.0f}",
        "Too few samples": "{share_coarse:.0%}",
        "Target size known": "{share_with_target:.0%}",
    }
    return table(rows, {"Use": lambda row: _CONTEXTS[row["context"]], **columns})


def gaps_table(rows: Iterable[PageRow]) -> PageTable:
    timed = [{**row, "hours": row["lasts_ms"] / HOUR_MS} for row in rows]
    return table(
        timed, {"Why nothing was recorded": "{reason}", "Gaps": "{n:,}", "Hours": "{hours:,.1f}"}
    )


def discards_table(findings: Findings) -> PageTable:
    counts = findings.discards.rename(lambda why: _DISCARDS.get(why, why.replace("_", " ")))
    rows = [{"why": why, "n": n} for why, n in counts.sort_values(ascending=False).items()]
    return table(rows, {"Not pointing, so not counted as a movement": "{why}", "Times": "{n:,}"})


def dropped_table(findings: Findings) -> PageTable:
    reasons = findings.sample.loc[findings.sample["everyday"], "reason"]
    shares = reasons.value_counts(normalize=True).drop(KEPT_REASON, errors="ignore")
    rows = [{"reason": why, "share": share} for why, share in shares.items()]
    return table(rows, {"Main reason for dropping": "{reason}", "Of the sample": "{share:.1%}"})


def evaluation_table(rows: pd.DataFrame) -> PageTable:
    ranged = (
        "{standard_mt_error:.1%} ({standard_mt_error_min:+.0%} to {standard_mt_error_max:+.0%})"
    )
    columns: Headings = {
        "Approach": "{approach}",
        "How it judges": lambda row: APPROACH_WORDS.get(row["approach"], ""),
        "People": "{n_people:.0f}",
        "Standard time error (range)": ranged,
        "Time per bit error": "{mt_per_id_error:.1%}",
        "Task movements kept": "{recall:.0%}",
        "Everyday movements kept": "{deliberate_fraction:.0%}",
    }
    return table(rows.assign(n_people=rows["n_people"] - rows["n_unmeasured"]), columns)


def best_models(fit: Fit, n: int = 5) -> PageTable:
    rows = []
    for posterior in fit.ranked[:n]:
        model = posterior.model
        means = zip(model.parameters, posterior.draws.mean(axis=0), strict=True)
        rows.append(
            {
                "model": str(model),
                "words": f"{model.distribution} times, with variance {model.form.formula}",
                "waic": posterior.waic,
                "means": ", ".join(f"{name} = {value:.3g}" for name, value in means),
            }
        )
    columns = {
        "Model": "{model}",
        "That is": "{words}",
        "WAIC": "{waic:,.1f}",
        "Posterior means, for times in s": "{means}",
    }
    return table(rows, columns)
