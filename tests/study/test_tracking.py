import numpy as np
import pytest

import smoothbayes as sb
from smoothbayes.errors import UserError
from smoothbayes.simulate import Wiring, spiking_network
from smoothbayes.stores import open_dataset, write_dataset


def day(trains, cells, start=0, stop=np.inf, names=None):
    chosen = [trains[cell][(trains[cell] >= start) & (trains[cell] < stop)] for cell in cells]
    return sb.Recording.from_spikes(chosen, neurons={"cell": cells if names is None else names})


def relays(efficacies, seed, rate=8):
    rng, trains = np.random.default_rng(seed), []
    for efficacy in efficacies:
        source, own = np.sort(rng.uniform(0, 300, 3000)), rng.uniform(0, 300, 300 * rate)
        passed = source[rng.random(source.size) < efficacy]
        trains += [source, np.sort(np.r_[own, passed + 0.002 + rng.exponential(5e-4, passed.size)])]
    return trains


@pytest.mark.parametrize("settings", [{}, {"bin_width": 0.02}, {"analysis": "synaptic"}])
def test_days_find_more_than_any_one_and_no_change(settings, tmp_path):
    network, weights = spiking_network(24, 900, wiring=Wiring(strength=0.8))
    trains, rng = list(map(network.spikes.train, range(24))), np.random.default_rng(0)
    days = [day(trains, rng.permutation(24)[:21], 300 * n, 300 * n + 300) for n in range(3)]
    write_dataset(sb.analyse(days, match="cell", **settings), tmp_path / "pooled.zarr")
    pooled = open_dataset(tmp_path / "pooled.zarr").load()
    true = weights[np.ix_(pooled["source_cell"], pooled["target_cell"])] != 0
    called = pooled["significant"].values
    assert (called & true).sum() > (pooled["day_significant"].values & true).sum((1, 2)).max()
    assert (called & ~true).sum() <= 2 and not pooled["changed"].any()
    assert np.nanmedian(pooled["stability"].values[called]) > 0.9


@pytest.mark.parametrize("analysis", ["lagged", "synaptic"])
def test_a_lost_synapse_is_unstable_and_changes_on_its_day(analysis):
    steady, lost = [0.08] * 6, [0.0] + [0.08] * 5
    days = {
        "mon": day(relays(steady, 0), range(12)),
        "tue": day(relays(steady, 1, rate=16), range(9, -1, -1)),
        "wed": day(relays(lost, 2), range(12)),
    }
    pooled = sb.analyse(days, analysis, match="cell")
    edges = sb.edge_table(pooled).set_index("source_cell").sort_index()
    assert edges["days"].tolist() == [3, 3, 3, 3, 3, 2]
    assert edges["changed"].tolist() == [True] + [False] * 5
    assert edges["stability"].to_numpy() == pytest.approx([2 / 3] + [1] * 5, abs=0.05)
    assert edges["weight"][0] == pytest.approx(2 / 3 * edges["weight"][1:].median(), rel=0.3)
    table = sb.day_table(pooled)
    assert len(table) == 17 and table.query("change_significant")["day"].tolist() == ["wed"]
    assert pooled["row"].sel(day="tue").values.tolist() == [*range(9, -1, -1), -1, -1]
    assert len(sb.neuron_table(pooled)) == len(sb.to_networkx(pooled)) == 12


def test_cells_match_however_they_are_typed_and_the_untracked_are_left_out():
    names = [0.0, 1.0, 2.0, np.nan], [" 0", "1", "-1", "-1"]
    days = [day(relays([0.1, 0.1], seed), range(4), names=x) for seed, x in enumerate(names)]
    pooled = sb.analyse(days, "synaptic", match="cell")
    assert pooled["source_cell"].values.tolist() == [0, 1, 2]
    assert sb.edge_table(pooled)[["source", "target", "days"]].to_numpy().tolist() == [[0, 1, 2]]


@pytest.mark.parametrize(
    ("names", "seed", "match", "message"),
    [
        ([0, 1], 1, None, "`match`"),
        ([0, 1], 1, "roi", "no column 'roi'"),
        ([1, 1], 1, "cell", "In day 2, several neurons"),
        ([2, 3], 1, "cell", "occurs in two recordings"),
        ([0, 1], 0, "cell", "same recording"),
    ],
)
def test_days_that_cannot_be_matched_are_refused(names, seed, match, message):
    days = [day(relays([0.1], 0), range(2)), day(relays([0.1], seed), range(2), names=names)]
    with pytest.raises(UserError, match=message):
        sb.analyse(days, "synaptic", match=match)
