"""Job arrays on the real Slurm."""

import os
import re
import signal
import subprocess
import unittest
from pathlib import Path

from cluster_case import BUILD, SAMPLES, ClusterCase, processes_with, write_zeros
from servers import output_of, wait_until


def queued_jobs():
    return output_of("squeue", "--noheader", "--format", "%i").split()


def all_jobs():
    return output_of("squeue", "--noheader", "--states", "all", "--format", "%i").split()


class Slurm(ClusterCase):
    def tearDown(self):
        wait_until(lambda: not queued_jobs(), "the queue to empty", 30)
        super().tearDown()
        self.assertEqual(
            [*self.home.glob(".cache/ckptscope/slurm-*"), *self.scratch.glob(".cache/ckptscope/slurm-*")], []
        )

    def test_every_command_prints_what_one_process_does(self):
        run = self.copy_of_sample("click-model")
        with (run / "model.ckpt-10000.data-00001-of-00004").open("r+b") as shard:
            shard.write(b"damage")
        saves = [f"box:{SAMPLES}/language-model/checkpoint-{step}" for step in (100, 200)]
        commands = [
            ["check", f"box:{run}"],
            ["verify", run],
            ["stats", saves[0], "--histogram"],
            ["diff", *saves],
            ["drift", SAMPLES / "feed-model"],
        ]
        for command in commands:
            with self.subTest(command[0]):
                spread = self.start(*command, "--json", "--slurm", 3)
                output, errors = self.finish(spread, None)
                self.assertRegex(errors, r"Slurm job \d+: \d queued")
                subprocess.run(["rm", "-rf", self.home / ".cache", self.scratch / ".cache"], check=True)
                self.assertEqual(output, self.cli(*command, "--json", status=spread.returncode))

    def test_the_tasks_fill_the_cache(self):
        path = write_zeros(self.scratch / "model.safetensors", 4, 16)
        self.cli("stats", path, "--slurm", 2)
        # A shell counts what its children have read.
        script = '"$@" >/dev/null; cat /proc/$$/io'
        counts = subprocess.run(
            ["sh", "-c", script, "sh", BUILD / "bin/ckptscope-cli", "stats", path],
            env=self.environment,
            capture_output=True,
            check=True,
        )
        self.assertLess(int(counts.stdout.split()[1]), 2**20)

    def test_nothing_is_submitted_unasked(self):
        before = all_jobs()
        self.cli("check", f"box:{SAMPLES}/feed-model")
        self.assertLessEqual(set(all_jobs()), set(before))

    def test_the_partition_and_the_account_are_the_users_and_cancelling_cancels_the_job(self):
        options = ["--slurm", 4, "--slurm-partition", "closed", "--slurm-account", "lab", "--sbatch=--time=7"]
        client = self.start("drift", f"box:{SAMPLES}/feed-model", *options)
        self.assertRegex(client.stderr.readline(), "4 queued.*, 0 running, 0 done")
        self.assertEqual(
            output_of("squeue", "--noheader", "--format", "%P %a %l").split(), ["closed", "lab", "7:00"]
        )
        os.killpg(client.pid, signal.SIGINT)
        self.assertIn("cancelled", self.finish(client, 2)[1])
        self.assertEqual(queued_jobs(), [])

    def test_a_client_that_dies_leaves_no_job_behind(self):
        client = self.start("drift", f"box:{SAMPLES}/feed-model", "--slurm", 2, "--slurm-partition", "closed")
        wait_until(queued_jobs, "the job")
        client.kill()
        self.finish(client, -signal.SIGKILL)
        wait_until(lambda: not queued_jobs(), "the job to be cancelled", 20)

    def test_a_task_that_is_killed_mid_scan_is_named(self):
        client = self.start(
            "stats", f"box:{write_zeros(self.scratch / 'huge.safetensors', 2, 2**19)}", "--slurm", 2
        )
        wait_until(lambda: processes_with("--slurm-task", "1"), "the second task")
        task = processes_with("--slurm-task", "1")[0]
        wait_until(lambda: int(Path(f"/proc/{task}/io").read_text().split()[1]) > 2**24, "its scan")
        os.kill(task, signal.SIGKILL)
        output, errors = self.finish(client, 2)
        self.assertRegex(errors, r"task 1 of Slurm job \d+ has failed: .*signal 9")
        self.assertEqual(output, "")

    def test_a_task_says_what_it_could_not_find(self):
        run = self.copy_of_sample("feed-model")
        client = self.start("drift", run, "--slurm", 1, "--sbatch=--hold")
        job = re.search(r"job (\d+)", client.stderr.readline())[1]
        run.rename(self.scratch / "elsewhere")
        output_of("scontrol", "release", job)
        self.assertIn("this node does not have the run", self.finish(client, 2)[1])

    def test_saves_that_come_and_go_while_the_job_is_queued_are_judged_as_they_are_then(self):
        for command, status in (("check", 1), ("drift", 0)):
            run = self.copy_of_sample("click-model", command)
            later = [path for step in (9000, 10000) for path in run.glob(f"model.ckpt-{step}.*")]
            hidden = [path.rename(self.scratch / path.name) for path in [*later, run / "checkpoint"]]
            client = self.start(command, f"box:{run}", "--slurm", 2, "--sbatch=--hold", "--json")
            job = re.search(r"job (\d+)", client.stderr.readline())[1]
            for path in hidden:
                path.rename(run / path.name)
            for path in run.glob("model.ckpt-1000.*"):
                path.unlink()
            output_of("scontrol", "release", job)
            output = self.finish(client, status)[0]
            self.assertIn("model.ckpt-9000", output)
            self.assertEqual(output, self.cli(command, f"box:{run}", "--json", status=status))

    def test_a_task_that_is_cancelled_in_the_queue_is_named(self):
        client = self.start("drift", f"box:{SAMPLES}/feed-model", "--slurm", 3, "--slurm-partition", "closed")
        output_of("scancel", re.search(r"job (\d+)", client.stderr.readline())[1] + "_1")
        self.assertRegex(self.finish(client, 2)[1], "task 1 .* CANCELLED")

    def test_a_cache_may_have_a_percent_sign_in_its_path(self):
        self.cli("drift", SAMPLES / "feed-model", "--slurm", 1, XDG_CACHE_HOME=str(self.scratch / "50%j"))

    def test_a_refusal_by_slurm_is_passed_on(self):
        errors = self.refusal("verify", f"box:{SAMPLES}/feed-model", "--slurm", 2, "--slurm-partition", "gpu")
        self.assertRegex(errors, "Slurm did not take the job: .*Invalid partition")
        self.assertIn("fewer tasks", self.refusal("verify", SAMPLES / "feed-model", "--slurm", 2000))

    @unittest.skipUnless((BUILD / "bin/ckptscope-ui-tests").exists(), "the window was not built")
    def test_the_window_offers_slurm_for_a_large_run(self):
        run = self.scratch / "large"
        run.mkdir()
        for step in range(1, 18):
            write_zeros(run / f"model-{step}.safetensors", 4, 512)
        environment = os.environ | self.environment | {"CLUSTER_LARGE_RUN": f"box:{run}"}
        command = [BUILD / "bin/ckptscope-ui-tests", "--gtest_filter=SlurmWindow.*"]
        result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        self.assertIn("PASSED  ] 1 test", result.stdout)
