"""Tables with a row per trial and lists in their cells. All paths here are simulated."""

import json

import numpy as np
import pandas as pd
import pytest

import wildpoint

T_MS = np.arange(0, 601, 10)
SHARE = (1 - np.cos(np.pi * T_MS / 600)) / 2


def path(number):
    """600 ms over 500 px, to the left or right, at a clock that runs on from trial to trial."""
    x, y = np.round(400 * SHARE, 2) * (-1) ** number, np.round(300 * SHARE, 2)
    return (T_MS + 5000 * number).tolist(), x.tolist(), y.tolist()


def csv(trials):
    return pd.DataFrame(trials).to_csv(index=False)


def movements(db):
    found = wildpoint.movements(db, approach=3)
    return found[["mt_ms", "distance_px"]].round().to_numpy().tolist()


def screen(name, lists, response, cut=slice(None)):
    names = (f"{start}_{name}" for start in ("timestamps", "xpos", "ypos"))
    return dict(zip(names, (one[cut] for one in lists), strict=True)) | {
        f"response_{name}": response
    }


@pytest.mark.parametrize("first_response", ["None", "entered the upper half"])
@pytest.mark.parametrize("chosen", [{}, {"t_ms": "timestamps_start"}, {"t_ms": "timestamps_end"}])
def test_screens_whose_clock_runs_on_are_one_movement(load, chosen, first_response):
    trials = [
        screen("end", path(n), "left", slice(25, None))
        | screen("start", path(n), first_response, slice(25))
        for n in range(3)
    ]
    assert movements(load(csv(trials), columns=chosen)[1]) == [[600, 500]] * 3


def test_screens_with_a_click_or_a_break_between_them_stay_apart(load):
    text = csv([screen("a", path(0), "start") | screen("b", path(1), "left")])
    assert movements(load(text)[1]) == [[600, 500]] * 2
    _, db = load(text, columns={"t_ms": "timestamps_b"})
    assert wildpoint.events(db)["t_ms"].min() == 5000


@pytest.mark.parametrize("column", ["response_track", "response"])
def test_time_outs_and_stale_rows_give_no_movement(load, column):
    answers = (0, "left"), (0, "left"), (1, "None"), (2, "right"), (3, "NA"), (3, "NA")
    text = csv([screen("track", path(n), response) for n, response in answers])
    report, db = load(text.replace("response_track", column))
    assert movements(db) == [[600, 500]] * 2 and report.n_clicks == 2
    assert "2 rows repeating" in report.skipped and "2 trials have no click" in report.remarks


def test_a_subject_number_saved_as_a_float_is_the_same_person(load):
    text = csv([{}, screen("a", path(0), "left") | {"subject_nr": 7}])
    assert ",7.0" in text and load(text)[0].participants == ("7",)


WRITERS = {
    "Python": str,
    "bare": lambda values: ",".join(map(str, values)),
    "semicolons": lambda values: ";".join(map(str, values)),
    "spaces": lambda values: " ".join(map(str, values)),
    "NumPy": lambda values: np.array2string(np.array(values), suppress_small=True),
    "NumPy scalars": lambda values: str(list(np.array(values))),
    "R": lambda values: f"c{tuple(values)}",
    "quoted": lambda values: json.dumps(list(map(str, values))),
}
NAMED = {"columns": {"t_ms": "when", "x": "across", "y": "up"}, "time_unit": "ms"}


def named(number, write=str, **others):
    return dict(zip(("when", "across", "up"), map(write, path(number)), strict=True)) | others


@pytest.mark.parametrize("writer", WRITERS)
def test_lists_under_any_names_however_they_are_written(load, writer):
    text = csv([{"about": "instructions"}, *(named(n, WRITERS[writer]) for n in range(3))])
    assert movements(load(text, click_at_end=True, **NAMED)[1]) == [[600, 500]] * 3


def test_named_lists_need_evidence_of_a_click(load):
    text = csv([named(0, rt=600, chose="a"), named(1, rt=None), named(2, rt=600)])
    with pytest.raises(wildpoint.WildpointError, match=r"where its clicks are.* --click-at-end$"):
        load(text, **NAMED)
    assert load(text, click_at_end=True, **NAMED)[0].n_clicks == 2
    columns = NAMED["columns"] | {"response": "chose"}
    assert load(text, columns=columns, time_unit="ms")[0].n_clicks == 1


def test_blanks_before_the_first_move_are_skipped(load):
    bare = WRITERS["bare"]
    t_ms, x, y = path(0)
    row = {"when": bare([-20, -10, *t_ms]), "across": ",," + bare(x), "up": ",," + bare(y)}
    report, db = load(csv([row]), click_at_end=True, **NAMED)
    assert movements(db) == [[600, 500]] and "2 samples with no position" in report.skipped


def test_one_cut_list_does_not_refuse_the_file(load):
    trials = [named(n) for n in range(12)]
    trials[4]["across"] = trials[4]["across"][:100]
    report, db = load(csv(trials), click_at_end=True, **NAMED)
    assert movements(db) == [[600, 500]] * 11 and "1 trial whose lists are cut" in report.skipped


def psychopy(number, unit_px=(1, 1), button="leftButton", name="mouse"):
    _, x, y = path(number)
    lists = {"x": np.divide(x, unit_px[0]), "y": np.divide(y, unit_px[1]), "time": T_MS / 1000}
    for one in ("leftButton", "midButton", "rightButton"):
        lists[one] = (one == button) * (T_MS == 600) * 1
    lists["leftButton"][:3] = 1  # still held from the trial before
    return {f"{name}.{key}": values.tolist() for key, values in lists.items()} | {
        "participant": "s"
    }


def test_psychopy_clicks_only_where_a_button_goes_down(load):
    trials = [psychopy(0), psychopy(1, button=None), psychopy(2, button="rightButton"), {}]
    report, db = load(csv(trials))
    downs = wildpoint.events(db).query("event == 'down'")[["t_ms", "x", "y", "button"]]
    assert downs.to_numpy().tolist() == [[600, 400, -300, "left"], [600, 400, -300, "right"]]
    assert (report.format, report.participants) == ("PsychoPy", ("s",))


def test_two_components_on_one_mouse_count_once(load):
    assert load(csv([psychopy(0) | psychopy(0, name="copy")]))[0].n_clicks == 1


@pytest.mark.parametrize(
    ("unit_px", "asked", "options"),
    [
        ((1000, 1000), "--screen-height PIXELS", {"screen_height": 1000}),
        ((800, 450), "--unit-px PIXELS", {"unit_px": "800x450"}),
        ((35, 35), "--unit-px PIXELS", {"unit_px": 35}),
    ],
)
def test_psychopy_units_are_asked_for(load, unit_px, asked, options):
    text = csv([psychopy(n, unit_px) for n in range(2)])
    with pytest.raises(wildpoint.WildpointError, match=f"{asked}$"):
        load(text)
    ends = wildpoint.events(load(text, **options)[1]).query("event == 'down'")
    assert ends[["x", "y"]].to_numpy().tolist() == [[400, -300], [-400, -300]]


@pytest.mark.parametrize("wrap", [float, lambda value: [value] * 2])
@pytest.mark.parametrize("is_named", [False, True])
def test_psychopy_that_saved_only_clicks(load, wrap, is_named):
    values = ((0.4 * (-1) ** n, 0.3, 1, 0.6 + 2 * n) for n in range(12))
    names = ["mouse.x", "mouse.y", "mouse.leftButton", "mouse.time"]
    text = csv([dict(zip(names, map(wrap, row), strict=True)) for row in values])
    columns = dict(zip(("x", "y", "pressed", "t_ms"), names, strict=True))
    with pytest.raises(wildpoint.WildpointError, match="clicks but no paths"):
        load(text, columns=columns if is_named else {})


def jspsych(number, plugin, rt, presses=()):
    samples = zip(T_MS.tolist(), *path(number)[1:], strict=True)
    data = [{"x": x, "y": y, "t": t, "event": "mousemove"} for t, x, y in samples]
    data += [data[-1] | {"t": t, "event": event} for t, event in presses]
    return {"trial_type": f"html-{plugin}-response", "rt": rt, "mouse_tracking_data": data}


@pytest.mark.parametrize(
    "save",
    [
        json.dumps,
        lambda trials: json.dumps({"trials": trials}, indent=1),
        lambda trials: "\n".join(json.dumps([one]) for one in trials),
        lambda trials: csv(trials).replace("'", '""'),
    ],
)
def test_jspsych_clicks_at_a_buttons_response_time(load, save):
    trials = [jspsych(0, "button", 650), jspsych(1, "button", None), jspsych(2, "keyboard", 700)]
    report, db = load(save([{"trial_type": "preload"}, *trials]), "data.txt")
    assert report.format == "jsPsych" and movements(db) == [[650, 500]]


def test_jspsych_prefers_the_presses_that_it_logged(load):
    presses = (620, "mousedown"), (700, "mouseup")
    trials = [jspsych(0, "button", 701, presses), jspsych(1, "button", 650)]
    assert movements(load(json.dumps(trials), "data.json")[1]) == [[620, 500]]
