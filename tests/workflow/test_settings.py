import pytest

from smoothbayes.errors import SettingsError
from smoothbayes.settings import Settings, analysis_settings, load_settings, parse_assignments
from smoothbayes.settings.rendering import GENERATED
from tests.workflow.support import CHECKOUT


@pytest.mark.parametrize("path", GENERATED, ids=str)
def test_the_generated_files_are_current(path):
    hint = "run `python -m smoothbayes.settings.rendering`"
    assert (CHECKOUT / path).read_text(encoding="utf-8") == GENERATED[path](), hint


def test_the_shipped_config_holds_the_defaults():
    assert load_settings(CHECKOUT / "config/config.yaml") == Settings()


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("analyses.lagged.lag=2", "lagged.lag: there is no such.*mean analyses.lagged.lags"),
        ("lagged.lags=2", r"Did you mean analyses.lagged\?"),
        ("analyses.lagged.bin_width=-1", "analyses.lagged.bin_width: should be greater than 0"),
        ("analyses.lagged.bin_width=.nan", "analyses.lagged.bin_width: should be a finite"),
        ("analyses.lagged.basis=3", "analyses.lagged: basis .* must not exceed lags"),
        ("analyses.lagged.neurons.snr={mni: 2}", "^analyses.lagged.neurons.snr.mni: there is no"),
        ("analyses.laged.lags=2", "laged is misspelt, or needs a `kind`"),
        ("analyses={../up: {kind: lagged}}", "cannot name an analysis"),
        ("analyses.Lagged.kind=lagged", "letter case"),
        ("run=[lagged, mine]", "no analysis is named 'mine'"),
        ("read=ms", "read: should hold `key: value` pairs"),
        ("read.time_unit", "must be KEY=VALUE"),
        ("run=[lagged", "not valid YAML"),
    ],
)
def test_a_bad_setting_is_named(assignment, message):
    with pytest.raises(SettingsError, match=message):
        load_settings(None, parse_assignments([assignment]))


def test_the_command_line_overrides_the_file_key_by_key(tmp_path):
    (tmp_path / "my.yaml").write_text("analyses:\n  slow: {kind: lagged, lags: 4, seed: 1}\n")
    settings = load_settings(tmp_path / "my.yaml", parse_assignments(["analyses.slow.seed=2"]))
    assert list(settings.chosen_analyses()) == ["lagged", "synaptic", "simultaneous", "slow"]
    assert settings.analyses["slow"] == analysis_settings("lagged", lags=4, seed=2)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_config_means_what_was_typed(tmp_path, encoding):
    text = (
        "read:\r\nanalyses:\r\n  trials:\r\n  lagged: {bin_width: 1e-2, neurons: {type: [ON, OFF]}}"
    )
    (tmp_path / "my.yaml").write_bytes(text.encode(encoding))
    lagged = load_settings(tmp_path / "my.yaml").analyses["lagged"]
    assert (lagged.bin_width, lagged.neurons) == (0.01, {"type": ["ON", "OFF"]})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("out: a\nout: b\n", 'line 2.*duplicate key "out"'),
        ("", "is empty"),
        ("read:\n\tdff: true\n", "line 2.*not tabs"),
        ("inputs: a\nout:\xa0b\nrun: lagged\n", "no-break spaces"),
    ],
)
def test_a_damaged_config_is_an_error(tmp_path, text, message):
    (tmp_path / "my.yaml").write_text(text, encoding="utf-8")
    with pytest.raises(SettingsError, match=message):
        load_settings(tmp_path / "my.yaml")
