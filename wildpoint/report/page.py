"""The `report` call: one HTML file that holds the study's page and a page for each person."""

import base64
import hashlib
import os
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, Unpack

import jinja2
import pandas as pd

from wildpoint import __version__
from wildpoint.analysis.changes.shifts import MIN_DAYS
from wildpoint.analysis.changes.wording import NOT_A_DIAGNOSIS
from wildpoint.analysis.inference.scales import measure_named, profile_measures
from wildpoint.analysis.judging import Analysis, AnalysisOptions
from wildpoint.errors import WildpointError
from wildpoint.io.scope import Data
from wildpoint.io.writing import replacing
from wildpoint.laws.fits import group_name
from wildpoint.phrases import counted
from wildpoint.recordings.store.database import PathLike
from wildpoint.report import methods, profile, tables
from wildpoint.report.blocks import link_to
from wildpoint.report.findings import Findings, gather
from wildpoint.report.movements import steering_chart
from wildpoint.report.person import People
from wildpoint.report.study import study_page
from wildpoint.report.wording import command_line, explained

_TEMPLATES = Path(__file__).parent / "templates"
_FLAGS = {"start": "from", "end": "to"}


def write_report(
    out: PathLike,
    db: Data = None,
    *,
    groups: str | None = None,
    since: str | None = None,
    score: str | None = None,
    steering_trials: PathLike | None = None,
    **options: Unpack[AnalysisOptions],
) -> pd.DataFrame:
    """Write the report of a study, or of one participant.

    Parameters
    ----------
    out
        The HTML file.
    groups, since, score
        What to compare, as for `compare`. By default they are a participants' column such as
        "group", an annotation such as "dose", and the visits' first score.
    steering_trials
        A table to fit in place of the steering tasks in `db`.
    options
        As for `adherence`.

    Returns
    -------
    The measures over all days, which the report shows.

    Examples
    --------
    >>> wildpoint.write_report("p01.html", "study.db", participant="P01")
    """
    if Path(out).suffix.lower() not in (".html", ".htm"):
        raise WildpointError(f"{out}: a report is a web page. End the name in .html.")
    with replacing(Path(out)) as temporary:  # first, so that a bad place fails before the work
        analysis = Analysis(db, **options)
        findings = gather(analysis, steering_trials, groups=groups, since=since, score=score)
        temporary.write_text(render(findings, flags_for(db, options)), encoding="utf-8")
    return analysis.stamped(findings.cohort.overall)


def flags_for(db: Data, options: AnalysisOptions) -> list[str] | None:
    """Return the options with which commands read what this call did, or None if none can."""
    if isinstance(db, pd.DataFrame) or options.get("estimator") is not None:
        return None
    given = {"db": db, **options}
    return [
        f"--{_FLAGS.get(name, name).replace('_', '-')}={_text(value)}"
        for name, value in given.items()
        if value is not None and name != "participant" and (name, value) != ("timezone", "UTC")
    ]


def _text(value: object) -> str:
    if isinstance(value, os.PathLike):
        return str(os.fspath(value))
    return str(value.date() if isinstance(value, datetime) else value)


def render(findings: Findings, flags: Sequence[str] | None = None) -> str:
    """Return the HTML. With `flags` from `flags_for`, it names the commands that repeat it."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    templates.globals["counted"] = counted
    script = (_TEMPLATES / "charts.js").read_text("utf-8")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    content = _content(findings, flags) | {"script": script, "script_digest": digest}
    return templates.get_template("page.html").render(content)


def _content(findings: Findings, flags: Sequence[str] | None) -> dict[str, Any]:
    analysis, people = findings.cohort.analysis, findings.cohort.people
    is_study, tally = len(people) != 1, findings.tally
    dates = [people["first_day"].dropna().min(), people["last_day"].dropna().max()]
    excluded = analysis.plan.exclude if analysis.plan and is_study else {}
    chosen = [f"--participant={who}" for who in analysis.chosen or ()]
    since = [f"--since={findings.question.since}"] if findings.question.since else []
    evaluation = findings.evaluation
    gaps = findings.circumstances.gaps.groupby("reason", as_index=False)[["n", "lasts_ms"]].sum()
    return {
        "version": __version__,
        "today": f"{datetime.now(UTC):%Y-%m-%d}",
        "subject": counted(len(people), "person", "people") if is_study else people.index[0],
        "study": study_page(findings) if is_study else None,
        "people": People(findings).pages(),
        "simulated": findings.circumstances.simulated,
        "n_movements": tally["n"].sum(),
        "n_task_movements": tally["n"][tally["context"] == "task"].sum(),
        "n_everyday_movements": people["n_movements"].sum(),
        "dates": list(dict.fromkeys(one for one in dates if isinstance(one, str))),
        "rule": str(analysis.rule),
        "plan": analysis.plan.digest if analysis.plan else "",
        "excluded": excluded,
        "damage": [(one, link_to(one.session.participant).href) for one in findings.damage],
        "command": None if flags is None else partial(command_line, options=[*flags, *chosen]),
        "own_command": None if flags is None else partial(command_line, options=[*flags, *since]),
        "lead": measure_named(findings.lead),
        "glossary": [(one.title, explained(one)) for one in profile_measures(findings.lead)],
        "usual": (profile.USUAL_DAYS, profile.RECENT_DAYS),
        "min_days": MIN_DAYS,
        "not_a_diagnosis": NOT_A_DIAGNOSIS,
        "accuracy": methods.accuracy(findings),
        "methods": methods.methods(findings),
        "definitions": tables.definitions_table(),
        "dropped": tables.dropped_table(findings),
        "n_sampled": findings.sample["everyday"].sum(),
        "gaps": tables.gaps_table(gaps.to_dict("records")),
        "discards": tables.discards_table(findings),
        "evaluation": None if evaluation is None else tables.evaluation_table(evaluation),
        "evaluation_note": findings.evaluation_note,
        "steering": [
            (group_name(fit.labels), fit.notes(), steering_chart(fit), tables.best_models(fit))
            for fit in findings.steering
        ],
        "steering_notes": findings.steering_notes,
    }
