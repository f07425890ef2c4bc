"""What the cluster tests share. The host shares this machine's disks, but has a home of its own."""

import json
import os
import shutil
import struct
import subprocess
import tempfile
import unittest
from contextlib import suppress
from pathlib import Path

from servers import SSH_PORT, wait_until

FOLDER = Path(os.environ["CLUSTER_FOLDER"])
BUILD = Path(os.environ["CLUSTER_BUILD"])
PROGRAM = BUILD / "bin/ckptscope-cli"
SAMPLES = Path(__file__).resolve().parents[2] / "resources/samples"

SSH_CONFIG = f"""
Host behind
    ProxyJump box
Host with-password
    PubkeyAuthentication no
    BatchMode no
Host with-terminal-habits
    RequestTTY force
    RemoteCommand tmux attach
Host unknown
    HostKeyAlias unknown
Host closed
    Port 1
Host 127.0.0.1
    Port 22
Host *
    HostName 127.0.0.1
    Port {SSH_PORT}
    HostKeyAlias cluster
    UserKnownHostsFile {FOLDER}/known_hosts
    IdentityFile {FOLDER}/user_key
    KexAlgorithms curve25519-sha256
    BatchMode yes
"""


def processes_with(*words):
    """The ids of the processes whose command lines end with or hold these words in a row."""
    wanted = ("\0" + "\0".join(words) + "\0").encode()
    found = []
    for entry in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if wanted in (entry / "cmdline").read_bytes():
                found.append(int(entry.name))
    return found


def tree_of(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and "_ckptscope" not in path.parts)
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def write_zeros(path, variables, mebibytes_each):
    """A sparse safetensors file."""
    size = mebibytes_each * 2**20
    header = {
        f"w{index}": {
            "dtype": "F32",
            "shape": [size // 4096, 1024],
            "data_offsets": [index * size, (index + 1) * size],
        }
        for index in range(variables)
    }
    text = json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text)
    os.truncate(path, 8 + len(text) + variables * size)
    return path


class ClusterCase(unittest.TestCase):
    maxDiff = 2000

    def setUp(self):
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.home = FOLDER / "home"
        shutil.rmtree(self.home, ignore_errors=True)
        (self.home / "bin").mkdir(parents=True)
        (self.home / "bin/ckptscope-cli").symlink_to(PROGRAM)
        (self.scratch / "ssh_config").write_text(SSH_CONFIG)
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.scratch),
            "SLURM_CONF": os.environ["SLURM_CONF"],
            "CKPTSCOPE_SSH": f"ssh -F {self.scratch}/ssh_config",
        }

    def tearDown(self):
        wait_until(lambda: not processes_with("serve"), "every server to exit", 30)

    def start(self, *arguments, **environment):
        command = [PROGRAM, *map(str, arguments)]
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            command,
            env=self.environment | environment,
            text=True,
            cwd=self.scratch,
            start_new_session=True,
            **streams,
        )

    def finish(self, process, status=0):
        """Returns its standard output and standard error. A `status` of None allows any."""
        output, errors = process.communicate(timeout=120)
        if status is not None:
            self.assertEqual(process.returncode, status, output[-500:] + errors)
        return output, errors

    def cli(self, *arguments, status=0, **environment):
        return self.finish(self.start(*arguments, **environment), status)[0]

    def refusal(self, *arguments, **environment):
        return self.finish(self.start(*arguments, **environment), 2)[1]

    def copy_of_sample(self, name, to="run"):
        run = shutil.copytree(SAMPLES / name, self.scratch / to)
        for path in [run, *run.rglob("*")]:
            os.utime(path, (1.7e9, 1.7e9))
        return run

    def write_program(self, path, text):
        path.unlink(missing_ok=True)
        path.write_text("#!/bin/sh\n" + text + "\n")
        path.chmod(0o755)
        return str(path)
