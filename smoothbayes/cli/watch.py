"""`smoothbayes watch`."""

from datetime import datetime

from smoothbayes.cli import options


def watch(
    inputs: options.Inputs = None,
    out: options.Out = None,
    analysis: options.Analyses = None,
    config: options.Config = None,
    assignments: options.Assignments = None,
    profile: options.Profile = "workstation",
    cores: options.Cores = None,
) -> None:
    """Analyse recordings as they arrive in folders or a draft dandiset, until Ctrl-C."""
    from smoothbayes.cli import display
    from smoothbayes.stages import driver, watching

    sources, passed = options.split_arguments(inputs)
    settings = options.resolve_settings(sources, out, analysis, config, assignments)
    execution = driver.Execution(profile, cores, passed, display.track)
    last_error = ""
    with display.stopping_cleanly(code=0):
        display.say(
            f"Watching {', '.join(settings.inputs)}. A file is analysed once it has not changed "
            f"for {settings.watch.settle_seconds:g} s. Stop with Ctrl-C."
        )
        for event in watching.watch(settings, execution):
            now = f"{datetime.now():%Y-%m-%d %H:%M:%S}"
            if not isinstance(event, Exception):
                display.say(now)
                display.show_result(event, only_new=True)
                last_error = ""
            elif str(event) != last_error:
                last_error = str(event)
                display.say(f"{now} {last_error} Still watching.")
