"""The time of every command and public call, on a small and a large input."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import partial
from io import BytesIO
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from matplotlib.figure import Figure

import smoothbayes as sb
from benchmarks.measure import print_table, run_parts, timed
from smoothbayes.simulate import Drive, Imaging, Wiring, calcium_network, spiking_network, write_nwb

Steps = Iterator[tuple[str, Callable[[], Any]]]


class Size(NamedTuple):
    units: int
    rois: int
    seconds: float


SIZES = {"Small": Size(14, 25, 240), "Large": Size(120, 400, 900)}
SEED, RATE, FRAME_RATE = 400, 3, 15
DRIVE = Drive(stimulus=0.2, shared=0.15, drift=0.2, running=0.2)
EPOCHS = [{"table": "trials", "where": {"condition": n}} for n in range(2)]
SPIKES, CALCIUM = "inbox/spikes.nwb", "inbox/calcium.nwb"
_COMMAND = [sys.executable, "-m", "smoothbayes"]
_NOTE = (
    "Seconds, with the kernels compiled. "
    + " ".join(
        f"{name} is {size.units} units and {size.rois} ROIs for {size.seconds / 60:g} minutes."
        for name, size in SIZES.items()
    )
    + f" Units rest at about {RATE} Hz under a shared drive, and frames come at {FRAME_RATE} Hz."
)


def _write(size: Size) -> None:
    def options(neurons: int) -> dict:
        return {"wiring": Wiring(density=min(0.1, 10 / neurons)), "drive": DRIVE}

    spikes = spiking_network(size.units, size.seconds, SEED, rate=RATE, **options(size.units))
    camera = Imaging(FRAME_RATE)
    calcium = calcium_network(size.rois, size.seconds, SEED, imaging=camera, **options(size.rois))
    write_nwb(spikes.recording, SPIKES)
    write_nwb(calcium.recording, CALCIUM)


def _table(title: str, steps: Callable[[], Steps], note: str) -> None:
    """The steps of each size run in a folder of their own. The first round only compiles."""
    seconds: dict[str, dict[str, Any]] = {}
    for name, size in [("Small", SIZES["Small"]), *SIZES.items()]:
        with TemporaryDirectory() as folder, chdir(folder):
            _write(size)
            for step, work in steps():
                seconds.setdefault(step, {title: f"`{step}`"})[name] = timed(work).seconds
    print_table(f"Every {title.lower()}", seconds.values(), f"{_NOTE} {note}")


def _run(arguments: str) -> None:
    subprocess.run([*_COMMAND, *arguments.split()], check=True, stdout=subprocess.DEVNULL)


def _commands() -> Steps:
    for arguments in (
        "--help",
        f"inspect {SPIKES}",
        f"inspect {CALCIUM}",
        f"run {SPIKES}",
        "run inbox",
        "run inbox --out results",
        "run inbox --set analyses.synaptic.false_calls=0.01",
        "plan results/sessions/spikes/synaptic",
        "plan results/sessions/calcium/lagged --error 0.5",
        "plan --neurons 500",
    ):
        yield arguments, partial(_run, arguments)


def commands() -> None:
    note = (
        "The runs follow each other in one folder: spikes, then calcium too, then nothing new, "
        "then a changed setting. `watch` and `repeat` do the work of a run."
    )
    _table("Command", _commands, note)


def _drawn(plot: Callable[..., Figure], *arguments: Any) -> Callable[[], None]:
    return lambda: plot(*arguments).savefig(BytesIO(), format="png")


def _result_calls(result: Any) -> Steps:
    for call in (sb.edge_table, sb.neuron_table, sb.area_summary, sb.to_networkx, sb.plan_length):
        yield f"{call.__name__}(result)", partial(call, result)
    yield "group_summary(result, 'distance')", partial(sb.group_summary, result, "distance")
    for plot in (sb.plot_matrix, sb.plot_areas, sb.plot_distance):
        yield f"{plot.__name__}(result)", _drawn(plot, result)
    yield "plot_groups(result, 'distance')", _drawn(sb.plot_groups, result, "distance")
    yield "plot_pair(file, 0, 1, result)", _drawn(sb.plot_pair, SPIKES, 0, 1, result)
    days = [result.assign(raw=result["raw"] + n / 100) for n in range(4)]  # copies are refused
    yield "analyse(4 results, match='id')", partial(sb.analyse, days, match="id")
    pooled = sb.analyse(days, match="id")
    yield "day_table(pooled)", partial(sb.day_table, pooled)
    yield "plot_days(pooled)", _drawn(sb.plot_days, pooled)
    animals = [{"subject": str(n), "group": str(n % 2), "result": result} for n in range(12)]
    yield "compare_animals(12 results)", partial(sb.compare_animals, animals, "group")


def _model_calls(name: str, recording: sb.Recording) -> Steps:
    models = []
    yield f"fit({name})", lambda: models.append(sb.fit(recording))
    (model,) = models
    yield f"model.predict({name})", partial(model.predict, recording)
    yield f"model.score({name})", partial(model.score, recording)
    yield f"model.simulate(60), {name}", partial(model.simulate, 60)
    yield f"model.save(path), {name}", partial(model.save, f"{name}.zarr")
    yield f"load_model(path), {name}", partial(sb.load_model, f"{name}.zarr")
    if recording.spikes:
        for plot in (sb.plot_filters, sb.plot_history, sb.plot_kernels, sb.plot_modes):
            yield f"{plot.__name__}(model)", _drawn(plot, model)
        yield from _result_calls(model.connectivity)


def _calls() -> Steps:
    for name, file, analyses in (
        ("spikes", SPIKES, ("lagged", "synaptic", "simultaneous", "trials")),
        ("calcium", CALCIUM, ("lagged", "simultaneous")),
    ):
        yield f"read_nwb({name})", partial(sb.read_nwb, file)
        recording = sb.read_nwb(file)
        for analysis in analyses:
            yield f"analyse({name}, {analysis!r})", partial(sb.analyse, recording, analysis)
        for analysis in analyses[:2]:
            yield f"evaluate({name}, {analysis!r})", partial(sb.evaluate, recording, analysis)
            compare = partial(sb.compare, recording, *EPOCHS, analysis)
            yield f"compare({name}, a, b, {analysis!r})", compare
        yield from _model_calls(name, recording)


def calls() -> None:
    _table("Call", _calls, "A figure's time includes drawing it.")


if __name__ == "__main__":
    run_parts(commands, calls)
