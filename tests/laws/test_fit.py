import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread
from scipy import integrate, stats

import wildpoint
from wildpoint.analysis.fitting import FitWarning, fit_groups
from wildpoint.plots.checks import predictive_figure

pytestmark = pytest.mark.filterwarnings("ignore::wildpoint.analysis.fitting.FitWarning")


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    return tmp_path_factory.mktemp("fit") / "fit.json"


@pytest.fixture(scope="module")
def fits(simulate, saved):
    narrowing = simulate(tunnel="narrowing", device="mouse", end_width=5)
    mouse = simulate(tunnel="straight", device="mouse")
    pad = simulate(tunnel="straight", device="pad", pace=2)
    return fit_groups(pd.concat([narrowing, mouse, pad]), save=saved)


def test_devices_and_tunnels_are_fitted_apart(fits):
    table = fits.table()
    assert table.groupby(["device", "tunnel"]).size().tolist() == [120] * 3
    b = table.query("tunnel == 'straight' and distribution == 'gamma' and variance_model == 4")
    assert b.query("parameter == 'b'")["mean"].tolist() == pytest.approx([0.1, 0.2], rel=0.1)
    for _, group in table[table["converged"]].groupby(["device", "tunnel"]):
        assert group["rank"].iloc[0] == 1
        assert group["rank"].is_monotonic_increasing
        assert group["waic"].is_monotonic_increasing
    assert len(fits.table("conditions")) == 18
    assert len(fits.table("variances")) == 3 * 15


def test_an_unconverged_model_has_no_rank_even_with_the_best_waic(fits):
    best, *others = fits.groups[1].posteriors
    spoilt = replace(fits.groups[1], posteriors=[*others, replace(best, rhat=best.rhat + 0.2)])
    assert spoilt.distribution_table().iloc[-1:]["rank"].isna().all()
    assert f"{best.model} (R-hat 1.2" in list(spoilt.warnings())[-1]
    assert "below that of the best ranked" in list(spoilt.warnings())[-1]


def test_predictions_summarise_the_draws(fits, saved):
    options = {"distribution": "gamma", "variance_model": 4, "device": "pad"}
    table = wildpoint.predict(saved, 300, 20, quantiles=[0.9], within_ms=[4000], **options)
    draws = next(p.draws for p in fits.groups[2].posteriors if str(p.model) == "gamma 4")
    mean, variance = draws[:, :2] @ [1e3, 15e3], draws[:, 2:] @ [1e6, 225e6]
    gamma = stats.gamma(mean**2 / variance, scale=variance / mean)
    expected = np.array([mean, variance**0.5, gamma.ppf(0.9), gamma.cdf(4000)])
    assert table["quantity"].tolist() == ["mean_ms", "sd_ms", "q90_ms", "p_within_4000_ms"]
    np.testing.assert_allclose(table["mean"], expected.mean(axis=1), rtol=1e-6)
    limits = np.quantile(expected, [0.025, 0.975], axis=1).T
    np.testing.assert_allclose(table[["low", "high"]], limits, rtol=1e-6)


def test_each_group_answers_with_its_best_model_for_its_kind_of_tunnel(fits, saved):
    with pytest.warns(FitWarning, match="Skipped device mouse, tunnel narrowing.*--end-width"):
        table = wildpoint.predict(saved, 300, 20).drop_duplicates("device")
    names = table["distribution"] + " " + table["variance_model"].astype(str)
    assert names.tolist() == [str(group.ranked[0].model) for group in fits.groups[1:]]
    narrowing = wildpoint.predict(saved, 300, 20, end_width=5)
    assert set(narrowing["tunnel"]) == {"narrowing"}
    assert narrowing["id"].iloc[0] == pytest.approx(20 * np.log(4))


def test_extrapolation_is_marked(fits, saved, cli, tmp_path):
    out = tmp_path / "far.csv"
    result = cli("predict", saved, "--amplitude", 900, "--width", 10, "--out", out)
    assert "ID 90 is outside the fitted IDs, 5 to 40" in result.err
    assert pd.read_csv(out)["extrapolated"].all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--amplitude 10 --variance-model 3", "the variance is not positive there"),
        ("--amplitude 0", "must be above zero"),
        ("--amplitude nan", "must be above zero"),
        ("--amplitude 300 --quantile 95", "between 0 and 1"),
        ("--amplitude 300 --distribution exgaussian --variance-model 1", "no such model"),
        ("--amplitude 300 --tunnel round", "Use one of straight"),
    ],
)
def test_impossible_predictions_are_explained(fits, saved, cli, arguments, message):
    result = cli("predict", saved, "--width", 20, "--device", "pad", *arguments.split())
    assert (result.code, result.out, result.err.count("\n")) == (1, "", 1)
    assert message in result.err


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("", "", None),
        ('"version": 1', '"version": 2', "format version 2"),
        ("wildpoint-fit", "other", "another format"),
        ("gaussian", "cauchy", "unknown model"),
        ('"c"', '"z"', "no 'c'"),
        ("0.04", "NaN", "impossible draws"),
        ("[0.1, ", "[", "damaged"),
        ("[5, 40]", "[40, 5]", "bad id_range"),
        ("}]}]}", "", "damaged"),
    ],
)
def test_the_documented_file_format_is_read_and_checked(tmp_path, old, new, message):
    draws = {"a": [0.5] * 100, "b": [0.1] * 100, "c": [0.04] * 100}
    model = {"distribution": "gaussian", "variance_model": 1, "draws": draws}
    group = {"law": "steering", "labels": {}, "tapered": False, "id_range": [5, 40]}
    document = {"format": "wildpoint-fit", "version": 1, "groups": [group | {"models": [model]}]}
    path = tmp_path / "fit.json"
    path.write_text(json.dumps(document).replace(old, new, 1))
    if message is None:
        table = wildpoint.predict(path, 100, 10, quantiles=[0.5], within_ms=[1500])
        assert table["mean"].tolist() == pytest.approx([1500, 200, 1500, 0.5])
    else:
        with pytest.raises(wildpoint.WildpointError, match=message):
            wildpoint.predict(path, 100, 10)


def test_plotted_densities_and_cdfs_describe_the_same_models(fits):
    density, cdf = (predictive_figure(fits.groups[1], cumulative=flag) for flag in (False, True))
    assert len(density.axes) == 6
    for curve, total in zip(density.axes[0].lines, cdf.axes[0].lines[1:], strict=True):
        area = integrate.trapezoid(curve.get_ydata(), curve.get_xdata())
        assert area == pytest.approx(np.ptp(total.get_ydata()), rel=0.01)
        assert area > 0.8


def test_the_command_from_trials_to_files(simulate, cli, tmp_path):
    trials = simulate(amplitudes=[400], success=1, device="mouse")
    trials.loc[:2, "success"] = 0
    pd.concat([trials, simulate(widths=[10], success=1, device="pen")]).to_csv(tmp_path / "t.csv")
    files = ["--out", tmp_path / "o.csv", "--variances-out", tmp_path / "v.parquet"]
    result = cli("fit", tmp_path / "t.csv", "--plots", tmp_path / "plots", *files)
    assert result.code == 0
    assert "72 trials in 3 conditions. Left out: 3 failed" in result.err
    assert "Warning: Skipped device pen: too few conditions" in result.err
    assert len(pd.read_csv(tmp_path / "o.csv").groupby(["distribution", "variance_model"])) == 31
    assert "r2" in pd.read_parquet(tmp_path / "v.parquet")
    images = {path.stem: imread(path) for path in (tmp_path / "plots").iterdir()}
    assert set(images) == {"mean", "variance", "density", "cdf"}
    assert all(image.std() > 0.05 for image in images.values())


def test_a_tiny_study_prints_which_models_did_not_converge(simulate, cli, tmp_path):
    simulate(4, amplitudes=[400]).to_csv(tmp_path / "t.csv")
    result = cli("fit", tmp_path / "t.csv")
    assert "not converged" in result.out.splitlines()[-1]
    assert "Warning: Not converged, so not ranked" in result.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "Name a TRIALS file"),
        ("t.csv", "t.csv: too few conditions"),
        ("t.csv --law hick", "Use one of steering, fitts"),
        ("t.csv --save t.csv", "End the name in .json"),
        ("t.csv --seed -1", "from 0 up"),
        ("t.csv --db x.db", "do not apply to TRIALS"),
        ("t.csv --per-participant", "name no participant"),
    ],
)
def test_impossible_fits_are_explained(simulate, cli, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    simulate(widths=[10]).to_csv("t.csv")
    result = cli("fit", *arguments.split())
    assert (result.code, result.err.count("\n")) == (1, 1)
    assert message in result.err


def test_a_missing_aic_is_explained(cli, tmp_path):
    ids = np.append(0.2, np.repeat([2.0, 3, 4, 5], 30))
    noise_ms = np.append(0, np.random.default_rng(0).normal(0, 30 * np.sqrt(ids[1:])))
    trials = pd.DataFrame({"amplitude": 10 * ids, "width": 10, "mt_ms": 300 + 100 * ids + noise_ms})
    trials.to_csv(tmp_path / "a.csv", index=False)
    assert "No AIC for " in cli("fit", tmp_path / "a.csv").err
