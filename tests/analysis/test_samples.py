import numpy as np
import pytest
from pytest import approx

import wildpoint
from wildpoint import WildpointError


@pytest.fixture(scope="module")
def movements(study):
    return wildpoint.movements(study.db, participant=["p1", "p2"]).set_index("movement_id")


def test_the_samples_are_those_behind_the_features(study, movements):
    samples = wildpoint.paths(study.db, participant=["p1", "p2"])
    assert movements.index.is_unique
    assert list(samples["movement_id"].unique()) == list(movements.index)
    own = [rows[["t_ms", "x", "y"]] for _, rows in samples.groupby("movement_id", sort=False)]
    features = wildpoint.kinematics(own, movements["target_px"].to_numpy())
    for name in ("mt_per_id_ms", "movement_error_px"):
        assert features[name].to_numpy() == approx(movements[name].to_numpy(), nan_ok=True)


def test_an_id_survives_export_and_other_people_and_is_not_shared(study, movements):
    copy = wildpoint.movements(wildpoint.events(study.db, participant="p2"))
    assert set(copy["movement_id"]) == set(movements.query("participant == 'p2'").index)
    assert "movement_id" not in wildpoint.shareable(study.db, participant="p2")


def test_a_steady_straight_movement_advances_evenly(study):
    t_ms = np.arange(0, 410, 10.0)
    events = wildpoint.events(study.db, start="2190-01-01")[["t_ms", "event", "x", "y"]]
    events = events.reindex(range(41)).assign(t_ms=t_ms, x=9 + 0.3 * t_ms, y=5 + 0.4 * t_ms)
    events["event"] = ["click", *["move"] * 39, "click"]
    plain = wildpoint.paths(events, n_steps=5)
    assert np.diff(plain["t_ms"]) == approx(np.ptp(plain["t_ms"]) / 4)
    assert plain["x"].to_numpy() == approx(9 + 0.3 * plain["t_ms"].to_numpy())
    assert plain["y"].to_numpy() == approx(5 + 0.4 * plain["t_ms"].to_numpy())
    aligned = wildpoint.paths(events, aligned=True, n_steps=5)
    assert aligned["along"].to_numpy() == approx([0, 0.25, 0.5, 0.75, 1], abs=1e-9)
    assert aligned["across"].to_numpy() == approx(0, abs=1e-9)


def test_nothing_gives_an_empty_table_and_bad_steps_an_error(study):
    assert wildpoint.paths(study.db, aligned=True, n_steps=3, end="1980-01-01").shape == (0, 6)
    for n_steps in (1, 2.5, 10**9):
        with pytest.raises(WildpointError, match="n_steps"):
            wildpoint.paths(study.db, n_steps=n_steps)
