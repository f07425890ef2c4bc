"""A real sshd and a real Slurm, on loopback. All their files lie in one folder."""

import shutil
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

SSH_PORT = 2222


def wait_until(is_so: Callable[[], object], what: str, seconds: float = 60) -> None:
    deadline = time.monotonic() + seconds
    while not is_so():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(0.05)


def output_of(*command: object) -> str:
    return subprocess.run([str(word) for word in command], capture_output=True, text=True, check=False).stdout


@contextmanager
def daemon(log: Path, *command: object) -> Iterator[None]:
    with (
        log.open("a") as file,
        subprocess.Popen([str(word) for word in command], stdout=file, stderr=file) as process,
    ):
        try:
            yield
        finally:
            process.terminate()


def configure_sshd(folder: Path, environment: dict[str, str]) -> Path:
    """Writes the keys `host_key` and `user_key`, and `known_hosts`, in which the host is called `cluster`."""
    Path("/run/sshd").mkdir(exist_ok=True)
    for key in ("host_key", "user_key"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
    (folder / "known_hosts").write_text("cluster " + (folder / "host_key.pub").read_text())
    settings = {
        "HostKey": folder / "host_key",
        "AuthorizedKeysFile": folder / "user_key.pub",
        "PidFile": "none",
        "PermitRootLogin": "yes",
        "StrictModes": "no",
        "SetEnv": " ".join(f'"{name}={value}"' for name, value in environment.items()),
        "Subsystem": "sftp internal-sftp",
    }
    config = folder / "sshd_config"
    config.write_text("".join(f"{name} {value}\n" for name, value in settings.items()))
    return config


@contextmanager
def sshd(folder: Path, environment: dict[str, str]) -> Iterator[None]:
    def is_listening() -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", SSH_PORT)) == 0

    config = configure_sshd(folder, environment)
    address = f"ListenAddress=127.0.0.1:{SSH_PORT}"
    with daemon(folder / "sshd.log", shutil.which("sshd"), "-D", "-e", "-f", config, "-o", address):
        wait_until(is_listening, "sshd")
        yield


@contextmanager
def slurm(folder: Path) -> Iterator[None]:
    """Two nodes of one core each. Jobs in `batch` run, and those in `closed` stay queued.

    SLURM_CONF must name `slurm.conf` in the folder.
    """
    nodes = {"left": 7001, "right": 7002}
    settings = {
        "ClusterName": "tests",
        "SlurmctldHost": "localhost(127.0.0.1)",
        "AuthInfo": f"socket={folder}/munge",
        "StateSaveLocation": folder / "controller",
        "SlurmctldPidFile": folder / "controller.pid",
        "SlurmdSpoolDir": folder / "spool-%n",
        "SlurmdPidFile": folder / "%n.pid",
        "SlurmdParameters": "config_overrides",
        "SchedulerParameters": "batch_sched_delay=0,sched_interval=1",
        "ProctrackType": "proctrack/linuxproc",
        "MpiDefault": "none",
    }
    lines = [f"{name}={value}" for name, value in settings.items()]
    lines += [
        f"NodeName={name} NodeHostname=localhost NodeAddr=127.0.0.1 Port={port}"
        for name, port in nodes.items()
    ]
    lines += ["PartitionName=batch Nodes=ALL Default=YES", "PartitionName=closed Nodes=ALL State=DOWN"]
    (folder / "slurm.conf").write_text("\n".join(lines) + "\n")
    subprocess.run(["mungekey", "--keyfile", folder / "munge.key"], check=True)
    log = folder / "slurm.log"
    files = {"socket": "munge", "key-file": "munge.key", "pid-file": "munge.pid", "seed-file": "munge.seed"}
    with ExitStack() as running:
        running.enter_context(
            daemon(log, "munged", "-F", "-f", *(f"--{key}={folder / name}" for key, name in files.items()))
        )
        wait_until((folder / "munge").exists, "munged")
        running.enter_context(daemon(log, "slurmctld", "-D"))
        for name in nodes:
            running.enter_context(daemon(log, "slurmd", "-D", "-N", name))
        wait_until(
            lambda: output_of("sinfo", "-h", "-p", "batch", "-o", "%T %D").split() == ["idle", "2"],
            "Slurm's nodes",
        )
        yield
