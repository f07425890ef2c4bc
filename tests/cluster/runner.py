#!/usr/bin/env python3
"""Run the tests that need a real sshd and a real Slurm, in namespaces whose only network is loopback.

Without root or those programs the exit status is 77, a skip, unless CKPTSCOPE_REQUIRE_CLUSTER=1 makes that a
failure.
"""

import argparse
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import servers

SKIPPED = 77
PROGRAMS = ["unshare", "ip", "ssh", "sshd", "munged", "slurmctld", "slurmd", "sbatch"]
# The end of the first process in a PID namespace ends every daemon and task too.
UNSHARE = ["unshare", "--net", "--uts", "--mount", "--pid", "--kill-child", "--mount-proc"]


def what_is_lacking():
    if missing := [program for program in PROGRAMS if not shutil.which(program)]:
        return f"{', '.join(missing)} (see .ci/packages.txt)"
    if os.geteuid() != 0 or subprocess.run([*UNSHARE, "true"], check=False).returncode != 0:
        return "root, to make namespaces"
    return None


def isolate(folder):
    socket.sethostname("localhost")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    # The C library resolves no IPv4 name on a machine whose only address is 127.0.0.1.
    subprocess.run(["ip", "address", "add", "127.1.0.1/8", "dev", "lo"], check=True)
    # Only these namespaces see this password.
    hashed = servers.output_of("openssl", "passwd", "-6", "open sesame").strip()
    (folder / "shadow").write_text(f"root:{hashed}:20000::::::\n")
    subprocess.run(["mount", "--bind", folder / "shadow", "/etc/shadow"], check=True)


def run_tests(build, words):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        isolate(folder)
        shared = {"SLURM_CONF": f"{folder}/slurm.conf"}
        os.environ.update(shared, CLUSTER_FOLDER=name, CLUSTER_BUILD=str(build))
        of_host = {"HOME": f"{folder}/home", "PATH": f"{folder}/home/bin:/usr/bin:/bin"}
        with servers.sshd(folder, shared | of_host), servers.slurm(folder):
            loader = unittest.TestLoader()
            loader.testNamePatterns = [f"*{word}*" for word in words] or None
            result = unittest.TextTestRunner(verbosity=2).run(loader.discover(str(Path(__file__).parent)))
    return 0 if result.wasSuccessful() and result.testsRun else 1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("words", nargs="*", help="run only the tests with one of these in their name")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.inside:
        return run_tests(arguments.build.resolve(), arguments.words)
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    if lacking := what_is_lacking():
        print(f"The cluster tests need {lacking}.")
        return 1 if os.environ.get("CKPTSCOPE_REQUIRE_CLUSTER") == "1" else SKIPPED
    # The shell stays the first process, and collects those whose parents have gone.
    inside = ["sh", "-c", '"$@"; exit $?', "sh", sys.executable, "-B", __file__, "--inside", *sys.argv[1:]]
    return subprocess.run([*UNSHARE, *inside], check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
