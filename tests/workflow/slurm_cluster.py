"""Runs a command beside a one-node Slurm that nothing else can reach.

    unshare --net --mount python slurm_cluster.py JOB_LOG COMMAND...

The new network namespace has only its loopback. Slurm lists each job that has ended in JOB_LOG.
"""

import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

CONTROLLER_PORT = 6817


def configuration(folder, job_log):
    host = socket.gethostname().split(".")[0]
    settings = {
        "ClusterName": "test",
        "SlurmctldHost": f"{host}(127.0.0.1)",
        "SlurmctldPort": CONTROLLER_PORT,
        "CommunicationParameters": "NoCtldInAddrAny,NoInAddrAny",
        "SlurmUser": "root",
        "AuthInfo": f"socket={folder}/munge.socket",
        "StateSaveLocation": folder / "state",
        "SlurmdSpoolDir": folder / "spool",
        "SlurmctldPidFile": folder / "slurmctld.pid",
        "SlurmdPidFile": folder / "slurmd.pid",
        "JobCompType": "jobcomp/filetxt",
        "JobCompLoc": job_log,
        "ProctrackType": "proctrack/linuxproc",
        "TaskPlugin": "task/none",
        "MpiDefault": "none",
        "SelectType": "select/cons_tres",
        "SelectTypeParameters": "CR_Core",
        "SchedulerParameters": "batch_sched_delay=0,sched_interval=1",
        "SlurmdParameters": "config_overrides",
        "ReturnToService": 2,
        "MinJobAge": 900,
        "NodeName": f"{host} NodeAddr=127.0.0.1 CPUs=4 RealMemory=16000",
        "PartitionName": "test Nodes=ALL Default=YES State=UP",
    }
    return "".join(f"{key}={value}\n" for key, value in settings.items())


def wait_for(is_ready, what, folder):
    for _ in range(600):
        if is_ready():
            return
        time.sleep(0.1)
    sys.exit(f"{what} did not start:\n{(folder / 'daemons.log').read_text()}")


def controller_listens():
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", CONTROLLER_PORT)) == 0


def node_is_idle():
    return b"idle" in subprocess.run(["sinfo"], capture_output=True).stdout


def isolate(folder):
    if [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))]:
        sys.exit("Run this inside `unshare --net --mount`.")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    # With 127.0.0.1 as the only address, getaddrinfo holds that IPv4 is not configured.
    subprocess.run(["ip", "address", "add", "127.0.0.2/8", "dev", "lo"], check=True)
    subprocess.run(["mount", "--bind", folder, "/etc/slurm"], check=True)


def main(job_log, command):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp")))
        folder.chmod(0o755)
        log = stack.enter_context((folder / "daemons.log").open("w"))

        def start(*arguments):
            daemon = stack.enter_context(subprocess.Popen(arguments, stdout=log, stderr=log))
            stack.callback(daemon.terminate)

        (folder / "slurm.conf").write_text(configuration(folder, job_log))
        isolate(folder)
        subprocess.run(["mungekey", f"--keyfile={folder}/munge.key"], check=True)
        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        start("munged", "--foreground", f"--socket={folder}/munge.socket", *files)
        wait_for((folder / "munge.socket").exists, "munged", folder)
        start("slurmctld", "-D")
        wait_for(controller_listens, "slurmctld", folder)
        start("slurmd", "-D")
        wait_for(node_is_idle, "slurmd", folder)
        return subprocess.run(command, timeout=800).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
