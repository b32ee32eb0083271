"""A one-node Slurm of a test's own, on loopback, with all of its files in a temporary folder."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from pipelines import wait_for
from real_blender import unavailable

PATH = os.pathsep.join((os.environ["PATH"], "/usr/sbin"))
CONFIG = """\
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket={home}/munge.socket
SlurmUser=root
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/spool
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
ReturnToService=2
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2
PartitionName=test Nodes=localhost Default=YES
"""
# The daemons listen on the address of the host's name, so each is given "localhost" as that name.
AS_LOCALHOST = ("unshare", "--uts", "sh", "-c", 'hostname localhost && exec "$@"', "sh")


@dataclass(frozen=True)
class Slurm:
    environment: dict
    ports: list

    def run(self, *command):
        done = subprocess.run(
            command, env=self.environment, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def finish(self, script):
        """Submit, and wait. Returns how each task ended, by its stage."""
        jobs = dict(line.split() for line in self.run("sh", script, "--nice=1").splitlines())
        wait_for(lambda: not self.run("squeue", "--noheader"), every_s=0.5)
        ended = ("squeue", "--noheader", "--array", "--states=all", "--format=%T", "--jobs")
        return {stage: self.run(*ended, job).split() for stage, job in jobs.items()}


@contextmanager
def running():
    programs = ("munged", "slurmctld", "slurmd", "sbatch", "unshare", "hostname")
    if os.geteuid() or not all(shutil.which(name, path=PATH) for name in programs):
        unavailable("Slurm's test needs root, and: apt-get install slurmctld slurmd slurm-client")
    with ExitStack() as tidy:
        # Not pytest's folder: a socket's path must be short.
        home = Path(tidy.enter_context(tempfile.TemporaryDirectory(prefix="slurm-")))
        home.chmod(0o755)
        for name in ("state", "spool"):
            (home / name).mkdir()
        (home / "munge.key").touch(0o600)
        (home / "munge.key").write_bytes(os.urandom(128))
        ports = _free_ports()
        (home / "slurm.conf").write_text(CONFIG.format(home=home, ports=ports))
        (home / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")  # v2 would call on systemd
        slurm = Slurm(os.environ | {"PATH": PATH, "SLURM_CONF": f"{home}/slurm.conf"}, ports)
        daemons = {}

        def start(name, *command):
            with (home / f"{name}.log").open("wb") as log:
                daemons[name] = subprocess.Popen(
                    command, env=slurm.environment, cwd=home, stdout=log, stderr=log
                )
            tidy.callback(_stop, daemons[name])

        def all_are_up():
            for name, daemon in daemons.items():
                assert daemon.poll() is None, (home / f"{name}.log").read_text()
            return True

        files = [f"--{kind}-file={home}/munge.{kind}" for kind in ("key", "pid", "seed")]
        start("munged", "munged", "--foreground", f"--socket={home}/munge.socket", *files)
        wait_for(lambda: all_are_up() and (home / "munge.socket").exists())
        for name, port in zip(("slurmctld", "slurmd"), ports, strict=True):
            start(name, *AS_LOCALHOST, name, "-D")
            wait_for(lambda port=port: all_are_up() and listeners(port))
            assert listeners(port) == ["127.0.0.1"]
        state = ("sinfo", "--noheader", "--format=%T")
        wait_for(lambda: all_are_up() and slurm.run(*state).strip() == "idle", every_s=0.2)
        try:
            yield slurm
        finally:
            slurm.run("scancel", "--partition=test")
            wait_for(lambda: not slurm.run("squeue", "--noheader"), every_s=0.5)


def listeners(port):
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    found = [row[1].split(":") for row in rows if row[3] == "0A"]
    return [socket.inet_ntoa(bytes.fromhex(at)[::-1]) for at, on in found if int(on, 16) == port]


def _free_ports():
    with socket.socket() as first, socket.socket() as second:
        for each in (first, second):
            each.bind(("127.0.0.1", 0))
        return [each.getsockname()[1] for each in (first, second)]


def _stop(daemon):
    daemon.terminate()
    try:
        daemon.wait(30)
    except subprocess.TimeoutExpired:
        daemon.kill()
        daemon.wait()
