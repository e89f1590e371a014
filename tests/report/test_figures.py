"""The figures from Python, and the numbers behind them."""

import shutil

import matplotlib
import numpy as np
import pandas as pd
import pytest

from smoothbayes.errors import UserError
from smoothbayes.recordings.recording import Recording, Series, Spikes
from smoothbayes.report.correlograms import correlograms
from smoothbayes.report.figures.areas import plot_areas
from smoothbayes.report.figures.distance import distance_bands, plot_distance
from smoothbayes.report.figures.evidence import plot_evidence
from smoothbayes.report.figures.matrix import plot_matrix
from smoothbayes.report.figures.model import plot_distributions, plot_error, plot_objective
from smoothbayes.report.figures.pair import plot_pair
from smoothbayes.report.figures.synapses import plot_synapses
from smoothbayes.report.ordering import order_by
from smoothbayes.stores import open_dataset, write_dataset
from tests.report.support import connectivity_of


def image_of(figure):
    return figure.axes[0].images[0].get_array()


def test_every_figure_has_labelled_axes_and_leaves_the_style_alone(lagged, tmp_path):
    style = dict(matplotlib.rcParams)
    plots = (plot_distance, plot_evidence, plot_distributions, plot_objective, plot_error)
    figures = [plot(str(lagged)) for plot in plots] + [plot_synapses(lagged.parent / "synaptic")]
    for axes in (axes for figure in figures for axes in figure.axes):
        assert axes.get_ylabel() and (axes.get_xlabel() or axes.containers)
    plot_matrix(lagged / "comparison.zarr").savefig(tmp_path / "matrix.png")
    assert (tmp_path / "matrix.png").read_bytes().startswith(b"\x89PNG")
    assert dict(matplotlib.rcParams) == style


def test_no_legend_covers_a_curve_and_no_ticks_collide(out, lagged):
    plots = (plot_distributions, plot_objective, plot_error, plot_matrix)
    figures = [plot(folder) for plot in plots for folder in (lagged, out / "sessions/two/lagged")]
    for figure in (*figures, plot_distance(lagged), plot_synapses(lagged.parent / "synaptic")):
        figure.draw_without_rendering()
        for axes in figure.axes:
            if legend := axes.get_legend():
                assert legend.get_window_extent().count_overlaps([axes.bbox]) == 0
                assert legend.get_window_extent().x1 < figure.bbox.x1
            for axis in (axes.xaxis, axes.yaxis):
                boxes = [label.get_window_extent() for label in axis.get_ticklabels()]
                assert all(box.count_overlaps(boxes) <= 1 for box in boxes), axis.get_label_text()


def test_the_prior_of_two_neurons_is_in_view(out):
    axes = plot_distributions(out / "sessions/two/lagged").axes[1]
    x, density = axes.lines[0].get_data()
    assert x[0] < 0 < x[-1]
    assert np.mean(density > axes.get_ylim()[0]) > 0.2


def test_noise_that_was_assumed_is_not_called_deconvolved(out, tmp_path):
    folder = shutil.copytree(out / "sessions/two/lagged", tmp_path / "lagged")
    learned = open_dataset(folder / "distributions.zarr").load()
    for noise, label in (("gaussian", "assumed Gaussian"), ("learned", "deconvolved")):
        write_dataset(learned.assign_attrs(noise=noise), folder / "distributions.zarr")
        assert plot_distributions(folder).axes[0].lines[0].get_label() == label


def test_a_pair_is_named_by_its_rows_or_by_its_ids(lagged):
    figures = plot_pair(lagged, 3, 7), plot_pair(lagged, 103, "107", by="id")
    assert all(x.axes[0].get_title("left").startswith("103 → 107") for x in figures)
    with pytest.raises(UserError, match="No neuron has the id 3"):
        plot_pair(lagged, 3, 7, by="id")
    with pytest.raises(UserError, match="not 'name'"):
        plot_pair(lagged, 3, 7, by="name")


def test_a_matrix_names_neurons_by_id_or_by_row_where_ids_repeat():
    for ids, label, names in (([7, 5, 9], "id", "759"), ([1, 1, 1], "row", "012")):
        axes = plot_matrix(connectivity_of(np.ones((3, 3)), id=ids), order="file").axes[0]
        assert [tick.get_text() for tick in axes.get_yticklabels()] == list(names)
        assert axes.get_ylabel() == f"Source {label}, in file order"


def test_an_empty_plot_says_why():
    result = connectivity_of(np.ones((9, 9)), np.zeros((9, 9), bool), depth=np.arange(9.0))
    assert "No pair was called" in plot_matrix(result, called_only=True).axes[0].texts[0].get_text()
    assert "No pair with positions" in plot_distance(result).axes[1].texts[0].get_text()


def test_the_marked_error_is_the_one_that_the_scalars_predict(lagged):
    scalars = open_dataset(lagged / "scalars.zarr")
    expected = float(scalars["alpha"]), float(scalars["design_error"] / scalars["prior_variance"])
    assert plot_error(lagged).axes[0].lines[-1].get_xydata()[0] == pytest.approx(expected, rel=0.05)


def test_what_cannot_be_drawn_gets_a_remedy(lagged):
    bare = connectivity_of(np.ones((3, 3)))
    with pytest.raises(UserError, match="Choose from: cluster, file"):
        plot_matrix(bare, order="depth")
    with pytest.raises(UserError, match="no positions"):
        plot_distance(bare)
    with pytest.raises(UserError, match="no scalars.zarr"):
        plot_objective(lagged.parent / "synaptic")
    with pytest.raises(UserError, match="folder"):
        plot_error(bare)
    with pytest.raises(UserError, match="evaluate"):
        plot_evidence(bare)


def test_sources_are_rows_and_areas_stay_together():
    weights = np.zeros((4, 4))
    weights[0, 1] = weights[2, 3] = weights[0, 3] = weights[2, 1] = 1
    result = connectivity_of(weights, area=["LM", "V1", "LM", "V1"])
    np.testing.assert_array_equal(
        image_of(plot_matrix(result)), np.kron([[0, 1], [0, 0]], np.ones((2, 2)))
    )
    np.testing.assert_allclose(image_of(plot_areas(result)), [[0, 1], [0, 0]])


def test_a_lone_edge_survives_in_a_large_matrix():
    weights = np.zeros((1301, 1301))
    weights[1300, 7] = -2
    image = image_of(plot_matrix(connectivity_of(weights), order="file"))
    assert image.shape == (651, 651)
    assert image[650, 3] == image.sum() == -2


def test_clustering_brings_assemblies_together():
    rng = np.random.default_rng(0)
    assembly = rng.integers(4, size=200)
    weights = (assembly[:, None] == assembly) * (rng.random((200, 200)) < 0.5)
    order = order_by("cluster", pd.DataFrame(index=range(200)), weights.astype(np.float32))
    assert np.count_nonzero(np.diff(assembly[order.neurons])) == 3


def test_distance_bands_recover_a_decay():
    depth = np.random.default_rng(0).uniform(0, 500, 150)
    weights = np.exp(-np.abs(depth[:, None] - depth) / 200)
    bands = distance_bands(connectivity_of(weights, weights > 0.5, depth=depth))
    np.testing.assert_allclose(bands["weight"], np.exp(-bands["distance"] / 200), rtol=0.05)
    assert bands["positive"].iloc[[0, -1]].tolist() == [1, 0]


@pytest.mark.parametrize("tick", [0, 0.001])
def test_a_correlogram_peaks_at_the_delay_and_is_flat_across_gaps(tick):
    rng = np.random.default_rng(0)
    observed = np.arange(4000)[:, None] + [0, 0.2]
    source, noise = (rng.integers(4000, size=n) + rng.uniform(0, 0.195, n) for n in (8000, 80_000))
    trains = [source, np.r_[noise, source + 0.004]]
    times = np.concatenate([np.sort(train.round(3) if tick else train) for train in trains])
    spikes = Spikes(times, np.array([0, 8000, 96_000]), tick)
    curves = correlograms(Recording(pd.DataFrame(), observed, spikes), np.array([[0, 1]]), 0.03)
    peak = curves.values[0].argmax()
    assert curves.lags[peak] == pytest.approx(0.004)
    assert curves.values[0, peak] == pytest.approx(1000 + 113, rel=0.03)
    np.testing.assert_allclose(np.delete(curves.values[0], peak), 113, rtol=0.15)


def test_traces_correlate_at_their_lag_and_never_across_a_gap():
    source = np.random.default_rng(0).standard_normal(4000)
    values = np.column_stack([source, np.roll(source, 2)]).astype(np.float32)
    starts = 10.0 * np.arange(400)
    traces = Series(values, (starts[:, None] + 0.1 * np.arange(10)).ravel())
    recording = Recording(pd.DataFrame(), starts[:, None] + [0, 1], traces=traces)
    curves = correlograms(recording, np.array([[0, 1]]), 0.15)
    peak = np.nanargmax(curves.values[0])
    assert (curves.lags[peak], curves.values[0, peak]) == pytest.approx((0.2, 1), abs=0.03)
    assert np.isnan(curves.values[0, np.abs(curves.lags) > 0.95]).all()
