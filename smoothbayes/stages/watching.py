"""Following inputs that grow: a batch runs whenever a file has arrived or changed."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from smoothbayes.errors import UserError
from smoothbayes.recordings.addresses import is_remote
from smoothbayes.recordings.found import Found
from smoothbayes.results.digests import signature
from smoothbayes.results.plan import find_inputs
from smoothbayes.settings import Settings
from smoothbayes.stages.driver import Execution, Result, results_folder, run_batch


@dataclass
class Arrivals:
    """Tells when a file has stopped changing. Its dates cannot: a copy may keep the old ones."""

    settle_seconds: float
    _unchanged_since: dict[str, tuple[str, float]] = field(default_factory=dict)

    def settled(self, found: list[Found], now: float) -> list[tuple[Found, str]]:
        """The files that are whole, each with a mark that changes when it does."""
        before, self._unchanged_since = self._unchanged_since, {}
        ready = []
        for item in found:
            if is_remote(item.source):  # an asset is listed only once its upload is complete
                ready.append((item, item.digest or ""))
                continue
            mark = signature(item.source)
            last_mark, since = before.get(item.source, (mark, now))
            since = since if mark == last_mark else now
            self._unchanged_since[item.source] = (mark, since)
            if mark and now - since >= self.settle_seconds:
                ready.append((item, mark))
        return ready


def watch(settings: Settings, execution: Execution) -> Iterator[Result | Exception]:
    """Never ends. Gives each batch's result, or the error that kept it from running.

    An error in the very first look at the inputs is raised, as it is likely a typing mistake.
    """
    if not settings.inputs:
        raise UserError("Name what to watch: a folder, a sample sheet or dandi:000021/draft.")
    arrivals = Arrivals(settings.watch.settle_seconds)
    done: list[tuple[Found, str]] = []
    retry_at, looked = float("inf"), False
    with results_folder(settings) as layout:
        while True:
            try:
                found = find_inputs(settings, layout, refresh=True)
                looked = True
                ready = arrivals.settled(found, time.monotonic())
                if ready and (ready != done or time.monotonic() > retry_at):
                    result = run_batch(settings, [item for item, _ in ready], layout, execution)
                    pause = float("inf") if result.ok else settings.watch.retry_seconds
                    done, retry_at = ready, time.monotonic() + pause
                    yield result
            except (UserError, OSError) as error:
                if not looked:
                    raise
                yield error
            time.sleep(settings.watch.poll_seconds)
