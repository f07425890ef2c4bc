"""The hook by itself, against requests that are written as docs/live.md says."""

import functools
import json
import os
import sys
import time
from pathlib import Path
from unittest import mock

from support import OracleTest

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "resources" / "hooks"))
import ckptscope_hook
from ckptscope_hook import SaveOnRequest


class Hook(OracleTest):
    def setUp(self):
        super().setUp()
        self.enterContext(mock.patch.object(ckptscope_hook, "BEAT_SECONDS", 0.01))
        self.enterContext(mock.patch.object(ckptscope_hook, "_log"))
        self.root = self.folder()
        self.live = self.root / "_ckptscope" / "live"
        self.save, self.restore = mock.Mock(), mock.Mock()
        self.save.side_effect = lambda: (self.root / "model").write_bytes(b"\0weights")

    def listen(self, **options):
        return self.enterContext(SaveOnRequest(self.root, self.save, self.restore, **options))

    def post(self, name="1", age=0, **fields):
        self.live.mkdir(parents=True, exist_ok=True)
        draft = self.live / "draft"
        draft.write_text(json.dumps({"version": 1, "action": "save", "timeout": 60, **fields}))
        os.utime(draft, (time.time() - age,) * 2)
        draft.rename(self.live / f"{name}.request")

    def answer(self, hook, name="1"):
        """Gives the answer's ending, its text, and whether the trainer was told to stop."""
        for _ in range(2000):
            stops = hook.poll()
            for path in [self.live / f"{name}.done", self.live / f"{name}.failed"]:
                if path.exists():
                    return path.suffix, path.read_text(), stops
            time.sleep(0.01)
        raise AssertionError("there was no answer")

    def test_one_save_answers_all_and_stops_if_any_asked(self):
        hook = self.listen()
        self.post("1")
        self.post("2", stop=True)
        self.post("3")
        self.assertEqual(self.answer(hook)[::2], (".done", True))
        self.assertEqual(self.answer(hook, "3")[::2], (".done", False))
        self.save.assert_called_once_with()

    def test_a_save_that_wrote_no_checkpoint_does_not_stop_the_job(self):
        hook = self.listen()
        written = {"empty": b"", "progress.txt": b"saving\n", "events.out.tfevents.1.host": b"\x18\0"}
        for name, data in written.items():
            self.save.side_effect = functools.partial((self.root / name).write_bytes, data)
            self.post(len(data), stop=True)
            ending, text, stops = self.answer(hook, len(data))
            self.assertEqual((ending, stops), (".failed", False))
            self.assertIn("written no checkpoint", text)

    def test_what_is_late_or_was_meant_for_an_earlier_job_is_never_served(self):
        self.post("1", stop=True)
        hook = self.listen()
        self.post("2", age=61, stop=True)
        self.assertEqual(self.answer(hook, "2")[::2], (".failed", False))
        self.assertTrue((self.live / "1.request").exists())
        self.save.assert_not_called()

    def test_only_a_path_inside_the_run_is_restored(self):
        hook = self.listen()
        (self.root / "link").symlink_to(self.scratch)
        (self.root / "prefix.index").symlink_to(self.scratch)
        for name, path in enumerate(["..", "../other", str(self.scratch), "link/x", "prefix", ".", 7]):
            self.post(name, action="restore", path=path)
            self.assertEqual(self.answer(hook, name)[0], ".failed", path)
        self.post("inside", action="restore", path="model-1")
        self.assertEqual(self.answer(hook, "inside")[0], ".done")
        self.restore.assert_called_once_with(str(self.root / "model-1"))

    def test_a_trainer_of_this_machine_is_alive_though_its_thread_is_silent(self):
        with mock.patch.object(ckptscope_hook, "BEAT_SECONDS", 600):
            self.listen()
            os.utime(next(self.live.glob("*.alive")), (time.time() - 60,) * 2)
            self.assertIn("is alive", self.call(2, "request-save", self.root, "--timeout", "0.2")[1])

    def test_nonsense_is_refused(self):
        hook = self.listen()
        for name, fields in enumerate([{"version": 2}, {"action": "eval"}, {"timeout": "soon"}]):
            self.post(name, **fields)
            self.assertEqual(self.answer(hook, name)[0], ".failed")
        (self.live / "9.request").write_bytes(b"\xff[")
        self.assertEqual(self.answer(hook, "9")[0], ".failed")
        self.save.assert_not_called()

    def test_a_full_disk_still_gets_its_answer(self):
        hook = self.listen()
        self.post(stop=True)
        self.save.side_effect = OSError("No space left on device")
        with mock.patch.object(Path, "write_text", side_effect=self.save.side_effect):
            ending, text, stops = self.answer(hook)
        self.assertEqual((ending, stops), (".failed", False))
        self.assertEqual(json.loads(text)["error"], "OSError: No space left on device")

    def test_no_fault_of_its_own_reaches_the_trainer(self):
        (self.root / "file").touch()
        for hook in [
            SaveOnRequest(self.root / "file", self.save),
            SaveOnRequest("gs://bucket/run", self.save),
            self.listen(agree=mock.Mock(side_effect=RuntimeError)),
        ]:
            self.assertEqual([hook.poll(), hook.poll()], [False, False])
            hook.close()
        self.assertFalse(Path("gs:").exists())

    def test_its_files_follow_the_run_and_not_the_umask(self):
        self.root.chmod(0o2775)
        self.addCleanup(os.umask, os.umask(0o077))
        self.listen()
        self.assertEqual(self.live.stat().st_mode & 0o7777, 0o2775)
        self.assertEqual([path.stat().st_mode & 0o777 for path in self.live.iterdir()], [0o664])
