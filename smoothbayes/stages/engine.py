"""Snakemake as a child of the driver. It dies with its parent, and tells it how jobs go.

This module is also the logger plugin that does the telling: a line of JSON for each event, to the
pipe that the first argument names.
"""

import json
import os
import signal
import sys
from logging import LogRecord

from snakemake.cli import main
from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.registry import LoggerPluginRegistry

from smoothbayes.stages.processes import exit_when_closed


class LogHandler(LogHandlerBase):
    writes_to_stream = writes_to_file = needs_rulegraph = False
    has_filter = has_formatter = True

    def emit(self, record: LogRecord) -> None:
        event = str(getattr(record, "event", "")).lower().rpartition(".")[2]
        if event in ("progress", "job_error", "group_error", "error"):
            total = getattr(record, "total", 0)
            told = {"event": event, "total": total, "message": record.getMessage()}
            os.write(int(sys.argv[1]), f"{json.dumps(told)}\n".encode())


def _interrupt_once(*_: object) -> None:
    """Ctrl-C comes from the terminal and from the parent. Twice would cut the cancelling short."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    raise KeyboardInterrupt


if __name__ == "__main__":
    signal.signal(signal.SIGINT, _interrupt_once)
    exit_when_closed(sys.stdin.fileno())
    os.set_inheritable(int(sys.argv[1]), False)
    LoggerPluginRegistry().register_plugin("snakemake_logger_plugin_driver", sys.modules[__name__])
    main(["--logger=driver", *sys.argv[2:]])
