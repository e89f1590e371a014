"""The hardware and the versions that the other tables were measured with."""

import os
import platform
from importlib.metadata import version

from llvmlite.binding import get_host_cpu_name

from benchmarks.measure import print_table, run_parts
from smoothbayes.inference.threads import thread_count


def versions() -> None:
    row = {
        "System": f"{platform.system()}, {platform.machine()}",
        "Processor": get_host_cpu_name(),
        "Cores": thread_count(),
        "GB": os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 1e9,
        "Python": platform.python_version(),
    }
    packages = ("smoothbayes", "numpy", "numba", "scikit-learn", "snakemake")
    print_table("The machine", [row | {package: version(package) for package in packages}])


if __name__ == "__main__":
    run_parts(versions)
