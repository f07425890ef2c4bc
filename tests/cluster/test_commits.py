"""The connection is killed before each call with which a commit changes the disk."""

import itertools
import shutil

from cluster_case import BUILD, PROGRAM, SAMPLES, ClusterCase, tree_of


def without_times(tree):
    return tree | {
        "checkpoint": [line for line in tree["checkpoint"].splitlines() if b"timestamp" not in line]
    }


class CutCommits(ClusterCase):
    def cut_at_every_step(self, command_for, kills_server=False):
        run = self.copy_of_sample("feed-model")
        old = without_times(tree_of(run))
        self.cli(*command_for(f"box:{run}"), "--yes")
        new = without_times(tree_of(run))
        self.assertNotEqual(new, old)
        mark = self.scratch / "cut"
        endings = []
        for step in itertools.count(1):
            shutil.rmtree(run)
            self.copy_of_sample("feed-model")
            mark.unlink(missing_ok=True)
            settings = f"CUT_AT={step} CUT_MARK={mark} LD_PRELOAD={BUILD}/tests/libcut_connection.so"
            settings += " CUT_SERVER_TOO=1" if kills_server else ""
            # The second server, which the client asks for the outcome, is left alone.
            script = f'[ -e {mark} ] || export {settings}\nCKPTSCOPE_CACHE_MIB=0 exec {PROGRAM} "$@"'
            self.write_program(self.home / "bin/ckptscope-cli", script)
            client = self.start(*command_for(f"box:{run}"), "--yes")
            output, errors = self.finish(client, None)
            if not mark.exists():
                break
            with self.subTest(step=step):
                self.assertIn("the connection was lost", errors)
                is_made = client.returncode == 0
                self.assertIn("Done." if is_made else "was not made", output + errors)
                self.assertTrue(without_times(tree_of(run)) == (new if is_made else old), errors)
                self.assertEqual(self.cli("recover", run), "No change was interrupted here.\n")
                self.cli("verify", run)
                endings.append(is_made)
        self.assertGreater(len(endings), 10)
        self.assertEqual(endings, sorted(endings), "a later cut must not undo what an earlier one left made")
        self.assertEqual((endings[0], endings[-1]), (False, True))

    def test_a_restore_from_this_machine_into_the_run(self):
        source = SAMPLES / "feed-model/model.ckpt-1000"
        self.cut_at_every_step(
            lambda run: ["restore", run, "--from", source, "--match", "*kernel", "--into", run]
        )

    def test_a_roll_back(self):
        self.cut_at_every_step(lambda run: ["resume-from", f"{run}/model.ckpt-2000"])

    def test_a_permanent_deletion_whose_server_dies_too(self):
        self.cut_at_every_step(lambda run: ["rm", f"{run}/model.ckpt-1000", "--permanent"], kills_server=True)
