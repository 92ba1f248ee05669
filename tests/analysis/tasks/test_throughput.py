import math

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_rel

import wildpoint
from tests.desktop.simulated import RING, Sitting
from wildpoint.laws.throughput import effective_measures


def test_the_effective_measures_by_hand():
    # To and fro between x = 0 and 100, overshooting by 3, 0 and 6. Errors across do not count.
    ends = [(0, 0), (100, 0), (0, 0), (100, 0)]
    arrays = ends[:-1], ends[1:], [(103, 9), (0, -4), (106, 0)], [400, 500, 600]
    ide_bits = math.log2(104 / (4.133 * 3) + 1)
    expected = 104, 4.133 * 3, ide_bits, 500, ide_bits / 0.5
    assert effective_measures(*arrays) == pytest.approx(expected)
    assert effective_measures(*arrays, follows=False).ae_px == pytest.approx(103)


def test_clicks_without_scatter_give_no_throughput():
    ends = [(0, 0), (100, 0)] * 3
    assert math.isnan(effective_measures(ends[:-1], ends[1:], ends[1:], 500).throughput_bits_per_s)


def play(sitting, n, **labels):
    sitting.begin(RING, RING._replace(width_px=20), **labels)
    sitting.ring(n)
    sitting.ring(n + n // 4)
    sitting.end()
    sitting.save()


def test_a_sequence_of_the_task(tmp_path):
    play(Sitting(tmp_path / "study.db"), 30)
    row = wildpoint.throughput(tmp_path / "study.db").iloc[0]
    ae_px, we_px = 400 + 2 / 6, 4.133 * 2 * math.sqrt(6 / 5)
    assert list(row[["device", "amplitude_px", "width_px", "n_trials"]]) == ["mouse", 400, 40, 6]
    expected = [ae_px, we_px, 500, math.log2(ae_px / we_px + 1) / 0.5]
    found = row[["ae_px", "we_px", "mt_ms", "throughput_bits_per_s"]]
    assert list(found) == pytest.approx(expected, rel=1e-4)


def test_devices_are_compared_within_participants(tmp_path, cli):
    db = tmp_path / "study.db"
    for who, paces in {"P1": (20, 32), "P2": (40, 44), "P3": (28, 48), "P4": (99,)}.items():
        sitting = Sitting(db, who)
        for device, n in zip(("mouse", "pad"), paces, strict=False):
            play(sitting, n, device=device)
    means = wildpoint.throughput(db).pivot_table("throughput_bits_per_s", "participant", "device")
    test = ttest_rel(means["pad"][:3], means["mouse"][:3])
    row = wildpoint.throughput(db, compare="device").iloc[0]
    assert list(row[["a", "b", "paired_by", "n_pairs"]]) == ["mouse", "pad", "participant", 3]
    found = row[["difference_low", "difference_high", "p_value"]]
    assert list(found) == pytest.approx([*test.confidence_interval(), test.pvalue])

    alone = wildpoint.throughput(db, compare="device", participant="P1").set_index("measure")
    assert list(alone.loc["mt_ms", ["n_pairs", "difference"]]) == [2, (120 + 150) / 2]
    code, _, err = cli("throughput", "--db", db, "--compare", "condition")
    assert code == 1 and "two condition labels" in err


@pytest.mark.parametrize(("wait_ms", "mt_ms"), [(200, 500), (2000, 300)])
def test_imported_clicks_need_only_boxes(tmp_path, wait_ms, mt_ms):
    rows, t_ms, x = [], 0, 0
    ends = [(0, 30), (300, 30)] * 3 + [(900, 30), (0, 30)] * 3 + [(500, 10), (0, 10)] * 3
    for at, (centre, width) in enumerate(ends):
        click = centre + (20 if at == 2 else at % 3)
        moves = zip(t_ms + wait_ms + np.arange(30) * 10, np.linspace(x, click, 30), strict=True)
        t_ms, x = t_ms + wait_ms + 300, click
        if at != 9:  # which the logger dropped
            rows += [(t, "move", between, *[None] * 4) for t, between in moves]
            rows.append((t_ms, "click", x, centre - width / 2, -width / 2, width, width))
    box = [f"target_{side}" for side in ("left", "top", "width", "height")]
    table = pd.DataFrame(rows, columns=["t_ms", "event", "x", *box])
    table.assign(y=0, context="task").to_csv(tmp_path / "log.csv", index=False)
    wildpoint.import_events(tmp_path / "log.csv", tmp_path / "study.db")
    found = wildpoint.throughput(tmp_path / "study.db")
    expected = [[300, 30, 5, mt_ms, 0.2], [900, 30, 3, mt_ms, 0], [500, 10, 5, mt_ms, 0]]
    columns = ["amplitude_px", "width_px", "n_trials", "mt_ms", "error_rate"]
    assert found[columns].values.tolist() == expected
    trials = wildpoint.trials(tmp_path / "study.db", task="pointing")
    assert trials.groupby("step")["success"].agg(["size", "sum"]).values.tolist() == [
        [5, 4],
        [3, 3],
        [5, 5],
    ]
    assert set(trials["mt_ms"]) == {mt_ms} and set(trials["width"]) == {30, 10}


def test_a_log_of_only_hits_has_no_error_rate(tmp_path):
    lines = [
        "participant,device,context,t_ms,event,x,y,target_left,target_top,target_width,target_height"
    ]
    for who, device, step_ms in (
        ("a", "pad", 30),
        ("a", "mouse", 20),
        ("b", "pad", 40),
        ("b", "mouse", 25),
    ):
        start_ms, x = 10**5 * (device == "mouse"), 0
        for at in range(8):
            centre = 300 * (at % 2)
            for n, x_now in enumerate(np.linspace(x, centre + at % 3, 20)):
                box = (
                    f"click,{x_now},0,{centre - 15},-15,30,30" if n == 19 else f"move,{x_now},0,,,,"
                )
                lines.append(f"{who},{device},task,{start_ms + step_ms * (20 * at + n)},{box}")
            x = x_now
    (tmp_path / "log.csv").write_text("\n".join(lines))
    wildpoint.import_events(tmp_path / "log.csv", tmp_path / "study.db")
    found = wildpoint.throughput(tmp_path / "study.db")
    assert sorted(found["mt_ms"]) == [400, 500, 600, 800] and found["error_rate"].isna().all()
    compared = wildpoint.throughput(tmp_path / "study.db", compare="device")
    assert compared["measure"].tolist() == ["throughput_bits_per_s", "mt_ms"]


def test_a_database_without_a_task(tmp_path, cli):
    sitting = Sitting(tmp_path / "study.db")
    sitting.click(300 + 0j)
    sitting.save()
    code, _, err = cli("throughput", "--db", sitting.db)
    assert code == 1 and "wildpoint task pointing" in err
    empty = wildpoint.trials(sitting.db)
    assert empty.empty and {"amplitude", "width", "mt_ms", "success"} < set(empty)
