"""The folders that `wildpoint web` writes."""

import json
import re

import pytest

import wildpoint
from wildpoint.desktop.tasks.plans import Screen, order_for, pointing_steps, steering_steps
from wildpoint.desktop.tasks.settings import settings_for
from wildpoint.study.server.web import site_files
from wildpoint.web.layouts import PX_PER_MM


def settings_in(folder):
    return json.loads((folder / "settings.js").read_text().partition(" = ")[2].rstrip(";\n"))


def test_the_site_has_the_desktops_plans(tmp_path):
    wildpoint.write_task_site(tmp_path)
    screen = Screen("", 0, 0, 1920, 1080, 1, PX_PER_MM)
    expected = {
        "pointing": pointing_steps(settings_for("pointing"), screen, 8),
        "steering": steering_steps(settings_for("steering"), screen, PX_PER_MM, 8, order_for("P3")),
    }
    for task, steps in expected.items():
        layouts = settings_in(tmp_path)["tasks"][task]["layouts"]
        [layout] = [one for one in layouts if (one["width"], one["height"]) == (1920, 1080)]
        written = [layout["steps"][at] for at in layout["orders"][8]]
        names = ("practice", "n", "amplitude_px", "width_px", "tunnel", "end_width_px")
        assert [[step[name] for name in names] for step in written] == [
            [getattr(step, name) for name in names] for step in steps
        ]


def test_a_studys_site_holds_its_terms_and_no_secret(tmp_path):
    db = tmp_path / "study.db"
    wildpoint.set_terms(db, study="</script>Zoë", consent_text="Line one\n\nLine two")
    terms = settings_in(wildpoint.write_task_site(tmp_path / "site", db, short=True).parent)[
        "terms"
    ]
    assert (terms["study"], terms["consent_text"]) == ("</script>Zoë", "Line one\n\nLine two")
    assert [key[:4] for key in terms["keys"]] == ["age1", "age1"]
    served = {path.name for path in site_files(tmp_path / "site").values()}
    assert served == {path.name for path in (tmp_path / "site").iterdir()}
    assert not re.search("AGE-SECRET-KEY-1[A-Z0-9]{9}", str(terms))
    assert "Redistribution and use" in (tmp_path / "site" / "age.js").read_text()[:20_000]


def test_the_extension_asks_for_little_and_listens_to_no_key(tmp_path):
    manifest = json.loads(wildpoint.write_extension(tmp_path, short=True).read_text())
    assert manifest["incognito"] == "not_allowed"
    assert set(manifest["permissions"]) == {"alarms", "storage", "unlimitedStorage"}
    code = re.sub(r"//.*|/\*[\s\S]*?\*/", "", (tmp_path / "content.js").read_text())
    reads = r"key(down|up|press)|location|\.title|\.value|innerText|textContent|\.href|getAttribute"
    assert "pointerdown" in code and not re.search(reads, code)


@pytest.mark.parametrize(
    ("options", "config", "cause"),
    [
        (["--redirect", "javascript:alert(1)"], "", "https://"),
        (["--redirect", "https://example.org", "--completion-code", "A"], "", "not both"),
        (["--task", "walking"], "", "no task 'walking'"),
        (["--db", "missing.db"], "", "no such database"),
        ([], "[pointing]\ndistances_px = [5000]", "do not fit"),
        (["--task", "steering"], "[pointing]\nclicks = 3", r"no \[steering\] table"),
    ],
)
def test_bad_options_write_nothing(cli, tmp_path, options, config, cause):
    (tmp_path / "tasks.toml").write_text(config)
    options = [*options, *["--config", tmp_path / "tasks.toml"] * bool(config)]
    ended = cli("web", "task", "--out", tmp_path / "site", *options)
    assert ended.code == 1 and re.search(cause, " ".join(ended.err.split()))
    assert not (tmp_path / "site").exists()


def test_it_replaces_only_its_own_files(cli, tmp_path):
    for _ in range(2):
        assert cli("web", "task", "--out", tmp_path / "site", "--short").code == 0
    (tmp_path / "index.html").write_text("my home page")
    assert "would be replaced" in " ".join(cli("web", "task", "--out", tmp_path).err.split())
    assert (tmp_path / "index.html").read_text() == "my home page"
    with pytest.raises(wildpoint.WildpointError, match="holds no task site"):
        site_files(tmp_path)
