"""A real Slurm on this machine, in namespaces of its own, whose only network is loopback."""

import os
import re
import subprocess
from contextlib import contextmanager

import pytest

from halluscope.paths import ROOT
from studies import command, wait_for

PACKAGES = ROOT / ".ci" / "slurm"
NAMESPACES = ["--net", "--mount", "--uts", "--pid"]

SLURM_CONF = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
StateSaveLocation=/run/slurm/state
SlurmdSpoolDir=/run/slurm/spool
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
KillWait=2
MinJobAge=3600
GresTypes=gpu
NodeName=localhost NodeAddr=127.0.0.1 CPUs=8 RealMemory=64000 Gres=gpu:standin:2
PartitionName=general Nodes=localhost Default=YES
PartitionName=plain Nodes=localhost
PartitionName=graphics Nodes=localhost
PartitionName=urgent Nodes=localhost PriorityTier=9
"""
GRES_CONF = "Name=gpu Type=standin File=/run/gpu[0-1]\n"

# The packages and the config are laid over /usr and /etc, and only this namespace sees them.
BOOT = """
set -e
mount -t overlay overlay -o "lowerdir=$1/usr:/usr" /usr
mount -t overlay overlay -o "lowerdir=$2/etc:/etc" /etc
mount -t tmpfs -o mode=755 tmpfs /run
export PATH="$PATH:/usr/sbin:$1/bin"
hostname localhost
ip link set lo up
ip address add 127.0.0.2/8 dev lo  # With 127.0.0.1 alone, the C library resolves no address for Slurm.
mkdir -p /run/munge /run/slurm/state /run/slurm/spool
mknod /run/gpu0 c 1 3
mknod /run/gpu1 c 1 3
mungekey --keyfile=/run/munge/key
munged --force --key-file=/run/munge/key --log-file=/run/munge/log --seed-file=/run/munge/seed
slurmctld
slurmd
touch "$2/booted"
while true; do sleep 3600; done
"""


class Cluster:
    def __init__(self, process):
        self.enter = ["nsenter", "--target", str(process), *NAMESPACES]

    def ask(self, *words):
        outcome = command(*self.enter, *words)
        assert outcome.status == 0, outcome.output
        return outcome.output

    def jobs(self, study):
        """What Slurm knows of each job of a study, in the order of submission."""
        lines = self.ask("scontrol", "--oneliner", "show", "job").splitlines()
        jobs = [dict(re.findall(r"(\S+?)=(\S*)", line)) for line in lines if f"WorkDir={study.folder} " in line]
        return [job | {"rule": re.sub("^rule_|_wildcards.*", "", job["Comment"])} for job in jobs]

    def await_job(self, study, rule, state):
        return wait_for(
            lambda: next((j for j in self.jobs(study) if (j["rule"], j["JobState"]) == (rule, state)), None)
        )


@contextmanager
def running_slurm(folder):
    if not PACKAGES.is_dir():
        pytest.skip("Slurm is not in .ci/slurm. On Debian or Ubuntu, .ci/unpack-slurm puts it there.")
    if os.geteuid() or command("unshare", *NAMESPACES, "--fork", "true").status:
        pytest.skip("Slurm is tested in private namespaces, and making them needs root.")
    (folder / "etc" / "slurm").mkdir(parents=True)
    (folder / "etc" / "slurm" / "slurm.conf").write_text(SLURM_CONF.format(folder=folder))
    (folder / "etc" / "slurm" / "gres.conf").write_text(GRES_CONF)
    words = ["unshare", *NAMESPACES, "--mount-proc", "--kill-child", "bash", "-c", BOOT, "boot", PACKAGES, folder]
    with subprocess.Popen(words) as namespace:
        try:
            wait_for(lambda: (folder / "booted").exists() or namespace.poll() is not None)
            assert namespace.poll() is None, f"Slurm did not start. Its logs are in {folder}."
            cluster = Cluster(int(command("pgrep", "--parent", namespace.pid).output))
            wait_for(lambda: "idle" in command(*cluster.enter, "sinfo").output)
            yield cluster
        finally:
            namespace.kill()  # Every process in the namespace ends with it.
