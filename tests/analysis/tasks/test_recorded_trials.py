import numpy as np
import pandas as pd
import pytest

from wildpoint.analysis.fitting import fit_groups
from wildpoint.analysis.measures.movements import movements
from wildpoint.recordings.store.database import Store
from wildpoint.simulation.people import Person, simulate_task, simulate_use


@pytest.mark.filterwarnings("ignore::wildpoint.analysis.fitting.FitWarning")
def test_task_and_deliberate_movements_are_fitted_apart(tmp_path):
    db, person, rng = tmp_path / "study.db", Person("P1"), np.random.default_rng(0)
    with Store(db, create=True) as store:
        for recording, _ in simulate_task(person, rng), simulate_use(person, rng, hours=2):
            session_id = store.add_session(recording.session)
            store.append(session_id, recording.events)
            store.add_notes(session_id, recording.notes)
    aimed = movements(db).dropna(subset="id_bits").query("not missed")
    expected = aimed.query("context == 'natural' and deliberate"), aimed.query("context == 'task'")
    assert len(pd.concat(expected)) < len(aimed)

    fits = fit_groups(law="fitts", db=db, keep_outliers=True, per_participant=True)

    for fit, rows in zip(fits.groups, expected, strict=True):
        assert fit.labels == rows.iloc[0][["participant", "device", "context"]].to_dict()
        assert np.sort(fit.sample.times_s) == pytest.approx(np.sort(rows["mt_ms"]) / 1000)
        assert fit.sample.ids.mean() == pytest.approx(rows["id_bits"].mean())
        assert fit.ranked


def test_a_database_without_targets_is_explained(cli, tmp_path):
    rows = [f"{20 * step},move,{10 * step},0" for step in range(30)]
    (tmp_path / "log.csv").write_text("\n".join(["t_ms,event,x,y", *rows, "650,click,290,0"]))
    cli("import", tmp_path / "log.csv", "--db", tmp_path / "study.db")
    result = cli("fit", "--law", "fitts", "--db", tmp_path / "study.db")
    assert result.code == 1
    assert "nothing to fit. Of 1 movement, 1 has no target" in result.err
