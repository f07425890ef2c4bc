"""Reaching a host through the real ssh."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

from cluster_case import BUILD, FOLDER, PROGRAM, SAMPLES, ClusterCase, processes_with, write_zeros
from servers import SSH_PORT, output_of, wait_until

RUN = SAMPLES / "feed-model"


def logins():
    return (FOLDER / "sshd.log").read_text().count("Accepted ")


class Ssh(ClusterCase):
    def assert_lists(self, path, **environment):
        listed = json.loads(self.cli("ls", path, "--json", **environment))
        self.assertEqual(listed["variables"], json.loads(self.cli("ls", RUN, "--json"))["variables"])
        return listed

    def test_both_spellings_a_port_a_user_and_a_jump_host(self):
        self.assertTrue(self.assert_lists(f"box:{RUN}")["path"].startswith(f"ssh://box{RUN}/"))
        self.assert_lists(f"ssh://root@127.0.0.1:{SSH_PORT}{RUN}")
        self.assert_lists(f"behind:{RUN}")

    def test_a_relative_path_starts_in_the_home_there(self):
        (self.home / "run").symlink_to(RUN)
        self.assert_lists("box:run")
        self.assert_lists("ssh://box/~/run")

    def test_one_login_serves_a_comparison_on_the_host(self):
        before = logins()
        self.cli("diff", f"box:{RUN}/model.ckpt-1000", f"box:{RUN}/model.ckpt-2000", status=1)
        self.assertEqual(logins() - before, 1)

    def test_no_shell_sees_a_path_or_the_program(self):
        odd = self.home / "a b'\"$(touch ran);`touch ran`\\!*"
        odd.mkdir()
        (odd / "run\n-x").symlink_to(RUN)
        (odd / "cli").symlink_to(PROGRAM)
        logging = self.write_program(
            self.scratch / "ssh", f'echo "$@" >words; exec {self.environment["CKPTSCOPE_SSH"]} "$@"'
        )
        self.assert_lists(
            f"box:{odd}/run\n-x", CKPTSCOPE_SSH=logging, CKPTSCOPE_REMOTE_PROGRAM=f"~/{odd.name}/cli"
        )
        self.assertNotIn("touch", (self.scratch / "words").read_text())

    def test_a_talkative_login_script_and_settings_for_terminals_do_no_harm(self):
        (self.home / ".bashrc").write_text("printf 'Welcome!\\nquota: 98%%'; echo 'module: not found' >&2\n")
        output, errors = self.finish(self.start("verify", f"with-terminal-habits:{RUN}"))
        self.assertNotIn("Welcome", output)
        self.assertEqual(errors, "")

    def test_ssh_says_why_it_cannot_log_in(self):
        self.assertIn("Host key verification failed", self.refusal("ls", f"unknown:{RUN}"))
        self.assertIn("Connection refused", self.refusal("ls", f"closed:{RUN}"))

    def test_a_password_is_asked_for_once_and_is_stored_nowhere(self):
        askpass = self.write_program(self.scratch / "askpass", 'echo "$1" >>questions; echo open "ses"ame')
        self.assert_lists(f"with-password:{RUN}", SSH_ASKPASS=askpass, SSH_ASKPASS_REQUIRE="force")
        self.assertEqual((self.scratch / "questions").read_text().count("password"), 1)
        self.assertEqual(output_of("grep", "-rl", "open sesame", self.scratch, self.home), "")

    def test_a_restore_streams_from_this_machine_into_a_run_on_the_host(self):
        run = self.copy_of_sample("click-model")
        source = SAMPLES / "click-model/model.ckpt-1000"
        there = f"box:{run}"
        self.assertIn(
            "Streams about", self.cli("restore", there, "--from", source, "--match", "*", "--into", there)
        )
        self.cli("diff", there, source, "--exclude", "global_step")

    def test_save_now_reaches_a_trainer_on_the_host(self):
        run = self.scratch / "live"
        run.mkdir()
        script = (
            "import shutil, sys, time; from ckptscope_hook import SaveOnRequest\n"
            "_, run, save = sys.argv\n"
            "hook = SaveOnRequest(run, lambda: shutil.copytree(save, run + '/pass-00001'))\n"
            "while not hook.poll(): time.sleep(0.02)"
        )
        command = [sys.executable, "-B", "-c", script, run, SAMPLES / "review-model/pass-00001"]
        with subprocess.Popen(command, env={"PYTHONPATH": str(SAMPLES.parent / "hooks")}) as trainer:
            try:
                wait_until(lambda: list(run.glob("_ckptscope/live/*.alive")), "the hook")
                self.assertEqual(self.cli("request-save", f"box:{run}", "--and-stop"), "pass-00001\n")
            finally:
                trainer.kill()

    def start_long_scan(self):
        client = self.start("stats", f"box:{write_zeros(self.scratch / 'huge.safetensors', 1, 2**20)}")

        def is_reading():
            counts = [
                Path(f"/proc/{server}/io").read_text().split()[1]
                for server in processes_with("serve")
                if server not in processes_with("--protocol")
            ]
            return any(int(count) > 2**24 for count in counts)

        wait_until(is_reading, "the scan")
        return client

    def test_the_server_listens_on_no_port_and_exits_when_its_client_dies(self):
        client = self.start_long_scan()
        self.assertNotIn("ckptscope", output_of("ss", "--listening", "--processes"))
        client.kill()
        self.finish(client, -signal.SIGKILL)
        wait_until(lambda: not processes_with("serve"), "the server to exit", 10)

    def test_ctrl_c_cancels_the_work_on_the_host(self):
        client = self.start_long_scan()
        os.killpg(client.pid, signal.SIGINT)
        self.assertIn("cancelled", self.finish(client, 2)[1])
        wait_until(lambda: not processes_with("serve"), "the server to exit", 10)

    def test_a_server_that_dies_is_a_lost_connection(self):
        client = self.start_long_scan()
        os.kill(processes_with("serve")[0], signal.SIGKILL)
        self.assertIn("ssh://box: the connection was lost", self.finish(client, 2)[1])


class Standalone(ClusterCase):
    def test_it_runs_in_an_empty_root(self):
        root = self.copy_of_sample("feed-model", "root/run").parent
        archive = BUILD / "lib/ckptscope/ckptscope-cli-standalone.tar.gz"
        subprocess.run(["tar", "-xf", archive, "-C", root], check=True)
        (root / "rows.txt").write_text("1\n2\n", encoding="utf-16")

        def inside(*arguments):
            command = ["chroot", root, "/ckptscope-cli-standalone/ckptscope-cli", *arguments]
            return json.loads(subprocess.run([*command, "--json"], stdout=subprocess.PIPE, check=True).stdout)

        self.assertEqual(
            inside("stats", "/run")["variables"], json.loads(self.cli("stats", RUN, "--json"))["variables"]
        )
        matrix = next(
            each["name"] for each in inside("ls", "/run")["variables"] if each["name"].endswith("kernel")
        )
        plan = inside(
            "restore",
            "/run",
            "--from",
            "/run/model.ckpt-1000",
            "--match",
            matrix,
            "--rows",
            "@/rows.txt",
            "--out",
            "/new",
        )
        self.assertEqual((plan["committed"], plan["variables"][0]["rows"]), (True, 2))

    def test_a_host_without_the_program_gets_it_only_when_asked(self):
        (self.home / "bin/ckptscope-cli").unlink()
        self.assertIn("`install box` copies this version", self.refusal("ls", f"box:{RUN}"))
        self.assertFalse((self.home / ".local").exists())
        before = logins()
        self.assertIn("Installed in", self.cli("install", "box"))
        self.assertEqual(logins() - before, 1)
        self.assertIn("Nothing was copied", self.cli("install", "box"))
        self.assertEqual(len(list(self.home.glob(".local/share/ckptscope/*"))), 1)
        self.cli("verify", f"box:{RUN}", "--slurm", 2)

    def test_another_version_is_named_and_left_alone(self):
        other = self.write_program(
            self.home / "bin/ckptscope-cli", '[ "$1" = --version ] && echo ckptscope 0.1.0'
        )
        self.assertIn("is ckptscope 0.1.0", self.refusal("ls", f"box:{RUN}"))
        self.assertIn(
            "CKPTSCOPE_REMOTE_PROGRAM", self.refusal("install", "box", CKPTSCOPE_REMOTE_PROGRAM=other)
        )
        self.cli("install", "box")
        self.cli("ls", f"box:{RUN}")
        self.assertEqual(output_of(other, "--version"), "ckptscope 0.1.0\n")

    def test_a_failed_copy_says_why_and_leaves_nothing(self):
        (self.home / "bin/ckptscope-cli").unlink()
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "none", self.home], check=True)
        self.addCleanup(subprocess.run, ["umount", "--lazy", self.home], check=True)
        self.assertRegex(
            self.refusal("install", "box"), "could not be installed: .*(No space left|Wrote only)"
        )
        self.assertEqual(list(self.home.glob(".local/share/ckptscope/*")), [])
