"""Writing the task site and the extension as folders of static files."""

import io
import json
import re
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

from wildpoint import __version__
from wildpoint.desktop.tasks.plans import MARK_PX
from wildpoint.desktop.tasks.run import HINTS, INSTRUCTIONS
from wildpoint.desktop.tasks.settings import settings_for, tasks_in
from wildpoint.errors import WildpointError
from wildpoint.recordings.segmentation import QUICK_SLIP_PX
from wildpoint.recordings.store.database import PathLike
from wildpoint.recordings.travel import BREAK_MS
from wildpoint.study.server import enrolment, keys
from wildpoint.study.terms import DEFAULT_CONSENT, Terms, describe_study
from wildpoint.web.layouts import PX_PER_MM, layouts_of
from wildpoint.web.scripts import joined_script
from wildpoint.web.wording import RECORDED

_MARK = "// Written by wildpoint.\n"
_PAGES = ["http://*/*", "https://*/*"]
_ICON_PX = (32, 128)


def write_task_site(
    out: PathLike,
    db: PathLike | None = None,
    *,
    config: PathLike | None = None,
    short: bool = False,
    tasks: Sequence[str] = (),
    completion_code: str = "",
    redirect: str = "",
) -> Path:
    """Write the formal tasks as a static site.

    Parameters
    ----------
    out
        A new or empty folder, or one that holds an earlier copy of the site.
    db
        The study whose consent is shown and whose invitations are taken. Without it the site shows
        the default consent.
    config, short
        The conditions in a TOML file, or the short forms, as for `run_task`.
    tasks
        "pointing", "steering" or both, in order. By default both, or those that `config` names.
    completion_code, redirect
        The code to show at the end, or the https:// address to go to. By default the code is the
        `run` of the participant's last task.

    Returns
    -------
    Path
        The site's index.html.

    Examples
    --------
    >>> wildpoint.write_task_site("site", short=True)
    """
    if redirect and not re.fullmatch(r"https://[^\s/]\S*", redirect):
        raise WildpointError("--redirect must be a whole address that begins with https://.")
    if redirect and completion_code:
        raise WildpointError("Give --completion-code or --redirect, but not both.")
    settings = _settings(db, config, short, tasks)
    settings |= {"completionCode": completion_code, "redirect": redirect}
    return _write(Path(out), _task_files(settings)) / "index.html"


def write_extension(
    out: PathLike,
    db: PathLike | None = None,
    *,
    config: PathLike | None = None,
    short: bool = False,
    tasks: Sequence[str] = (),
) -> Path:
    """Write the extension that records natural use in Chromium and Firefox. It holds the tasks too.

    Parameters
    ----------
    out
        A new or empty folder, or one that holds an earlier copy of the extension.
    db
        The study whose consent is shown and whose invitations are taken. Without it the extension
        takes those of any study.
    config, short, tasks
        As for `write_task_site`.

    Returns
    -------
    Path
        The extension's manifest.json.

    Examples
    --------
    >>> wildpoint.write_extension("extension")
    """
    settings = _settings(db, config, short, tasks)
    contents = _task_files(settings) | {
        "manifest.json": json.dumps(_manifest(settings["terms"]["study_id"]), indent=2).encode(),
        "home.html": _page("home.js"),
        **{
            name: joined_script(name).encode()
            for name in ("home.js", "background.js", "content.js")
        },
        **{f"icon-{px}.png": _icon(px) for px in _ICON_PX},
    }
    return _write(Path(out), contents) / "manifest.json"


def _settings(
    db: PathLike | None, config: PathLike | None, short: bool, tasks: Sequence[str]
) -> dict[str, Any]:
    """Return what the scripts know as SETTINGS."""
    path = None if config is None else Path(config)
    described = {}
    for task in [tasks] if isinstance(tasks, str) else tasks or tasks_in(path):
        conditions = settings_for(task, short, path)
        try:
            described[task] = INSTRUCTIONS[task]._asdict() | {"layouts": layouts_of(conditions)}
        except WildpointError as error:
            raise WildpointError(f"{path or task}: {error}") from None
    rules = {"slip_px": QUICK_SLIP_PX, "break_ms": BREAK_MS}
    return {
        "version": __version__,
        "terms": _terms(db),
        "recorded": RECORDED,
        "tasks": described,
        "hints": HINTS,
        "rules": rules | {"mark_px": MARK_PX, "px_per_mm": PX_PER_MM},
    }


def _terms(db: PathLike | None) -> dict[str, Any]:
    """Return a study's id, terms and public keys or, for no study, the default terms."""
    if db is None:
        return describe_study("", Terms("Pointing study", "", DEFAULT_CONSENT, "default"))
    with enrolment.open_study(db) as store:
        return enrolment.terms_message(store) | {"keys": keys.public_keys(store)}


def _static(name: str) -> bytes:
    return (files("wildpoint.web") / "static" / name).read_bytes()


def _page(script: str) -> bytes:
    return Template(_static("page.html").decode()).substitute(script=script).encode()


def _task_files(settings: dict[str, Any]) -> dict[str, bytes]:
    written = json.dumps(settings, separators=(",", ":"))
    return {
        "settings.js": f"{_MARK}globalThis.SETTINGS = {written};\n".encode(),
        "index.html": _page("task.js"),
        "task.js": joined_script("task.js").encode(),
        **{name: _static(name) for name in ("style.css", "age.js")},
    }


def _manifest(study_id: str) -> dict[str, Any]:
    """Return one manifest for both browsers, each of which ignores the other's keys."""
    icons = {str(px): f"icon-{px}.png" for px in _ICON_PX}
    return {
        "manifest_version": 3,
        "name": "wildpoint",
        "version": __version__,
        "description": "Records how you move the pointer over web pages, for a study of pointing.",
        "icons": icons,
        "incognito": "not_allowed",
        "permissions": ["alarms", "storage", "unlimitedStorage"],
        "host_permissions": _PAGES,  # also lets parcels reach a drop that knows nothing of CORS
        "action": {"default_popup": "home.html?popup", "default_icon": icons},
        "background": {
            "service_worker": "background.js",
            "scripts": ["settings.js", "age.js", "background.js"],
        },
        "content_scripts": [
            {
                "matches": _PAGES,
                "js": ["content.js"],
                "all_frames": True,
                "match_origin_as_fallback": True,
                "run_at": "document_start",
            }
        ],
        "minimum_chrome_version": "121",
        "browser_specific_settings": {
            "gecko": {
                # Mozilla gives each id to one publisher, so each study needs its own.
                "id": f"{study_id or 'any-study'}@wildpoint",
                "strict_min_version": "140.0",
                "data_collection_permissions": {"required": ["websiteActivity"]},
            }
        },
    }


def _icon(size_px: int) -> bytes:
    """Return a PNG of a yellow target on a dark disc."""
    import numpy as np
    from matplotlib.image import imsave

    along = np.linspace(-1, 1, size_px)
    radius = np.hypot(along, along[:, None])[..., None]
    is_yellow = (radius < 0.3) | (np.abs(radius - 0.68) < 0.1)
    colour = np.where(is_yellow, [1.0, 0.88, 0.0], [0.09, 0.1, 0.11])
    file = io.BytesIO()
    imsave(file, np.dstack([colour, np.clip((1 - radius) * size_px / 2, 0, 1)]), format="png")
    return file.getvalue()


def _write(folder: Path, contents: dict[str, bytes]) -> Path:
    """Write the files, unless that would replace one that wildpoint did not write."""
    settings = folder / "settings.js"
    is_ours = settings.is_file() and settings.read_bytes().startswith(_MARK.encode())
    for name in () if is_ours else contents:
        if (folder / name).exists():
            raise WildpointError(f"{folder / name}: would be replaced. Give --out a new folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in contents.items():
        (folder / name).write_bytes(content)
    return folder
