"""Lets ckptscope ask a running trainer to save, to stop or to restore. Copy this file beside your script.

    hook = SaveOnRequest(run_folder, save)
    for batch in batches:
        train_on(batch)
        if hook.poll():
            break

It needs only the standard library, of Python 3.6 or later. docs/live.md has more, and the protocol.
"""

import contextlib
import importlib
import json
import logging
import os
import socket
import threading
import uuid
import weakref
from pathlib import Path
from typing import Any, Callable, Dict, List, Optional, Set, Union

__all__ = ["SaveOnRequest", "session_run_hook", "trainer_callback"]

VERSION = 1
BEAT_SECONDS = 0.5
LEASE_SECONDS = 15.0
LITTER_SECONDS = 24 * 3600
LONGEST_ERROR = 600
DEEPEST_SAVE = 4
NO_CHECKPOINTS = {".log", ".wandb", ".db", ".sqlite", ".png", ".jpg", ".jpeg", ".gif", ".wav", ".mp4", ".pyc"}

Folder = Union[str, "os.PathLike[str]"]
Message = Dict[str, Any]

_log = logging.getLogger("ckptscope")


def _machine() -> str:
    """Equal for two processes only if a process number means the same to both."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{boot}/{Path('/proc/self/ns/pid').stat().st_ino}"
    except OSError:
        return ""


def _may_be_a_checkpoint(path: Path) -> bool:
    """Every format is binary, and so are few of the other files that a trainer writes."""
    if "tfevents" in path.name or path.suffix.lower() in NO_CHECKPOINTS or not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(4096)
    return any(byte < ord("\a") for byte in head)


def _describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"[:LONGEST_ERROR]


class _Mailbox:
    """The trainer's side of `_ckptscope/live/`. A thread does the looking, so a step waits for no disk."""

    def __init__(self, run: Path, name: str, actions: List[str]) -> None:
        self.has_mail = False
        self._run = run
        self._folder = run / "_ckptscope" / "live"
        self._name = name
        self._actions = actions
        self._heartbeat = self._folder / f"{name}.alive"
        self._process = os.getpid()
        self._not_ours: Optional[Set[str]] = None
        self._taken: List[Path] = []
        self._began_ns = 0
        self._complaint = ""
        self._closed = threading.Event()
        self._look()
        self._thread = threading.Thread(target=self._keep_looking, name="ckptscope", daemon=True)
        self._thread.start()

    def close(self) -> None:
        if os.getpid() != self._process:  # A forked data loader.
            return
        self._closed.set()
        if self._thread is not threading.current_thread():
            self._thread.join(LEASE_SECONDS)
        with contextlib.suppress(OSError):
            self._heartbeat.unlink()
            self._folder.rmdir()
            self._folder.parent.rmdir()

    def take(self) -> Optional[Message]:
        """Takes the oldest request. One save answers all who ask for one."""
        self.has_mail = False
        self._began_ns = self._beat()
        order: Optional[Message] = None
        for path in self._requests():
            try:
                request = json.loads(path.read_text(encoding="utf-8"))
                is_late = (self._began_ns - path.stat().st_mtime_ns) / 1e9 > request["timeout"]
                wanted = self._order_of(request)
            except FileNotFoundError:
                continue
            except (OSError, ValueError, KeyError, TypeError) as error:
                self._answer(self._claim(path), _describe(error))
                continue
            if is_late:
                self._answer(self._claim(path), "the request had timed out")
            elif order is None or order["action"] == wanted["action"] == "save":
                claimed = self._claim(path)
                self._taken += claimed
                if claimed and (order is None or wanted["stop"]):
                    order = wanted
        return order

    def answer(self, error: Optional[str]) -> None:
        taken, self._taken = self._taken, []
        self._answer(taken, error)

    def has_seen_a_save(self) -> bool:
        """Whether a checkpoint has been written into the run since the request was taken."""
        for folder, inner, names in os.walk(self._run, followlinks=True):
            depth = len(Path(folder).relative_to(self._run).parts)
            inner[:] = [name for name in inner if name != "_ckptscope" and depth < DEEPEST_SAVE]
            for name in names:
                with contextlib.suppress(OSError):
                    status = Path(folder, name).stat()
                    is_new = max(status.st_mtime_ns, status.st_ctime_ns) >= self._began_ns
                    if is_new and _may_be_a_checkpoint(Path(folder, name)):
                        return True
        return False

    def _order_of(self, request: Message) -> Message:
        if request["version"] != VERSION:
            raise ValueError(f"this hook speaks version {VERSION} of the protocol")
        if request["action"] not in self._actions:
            raise ValueError(f"this hook cannot {request['action']}")
        if request["action"] == "save":
            return {"action": "save", "stop": request.get("stop") is True}
        path = (self._run / request["path"]).resolve()
        # A TensorFlow checkpoint is a prefix, and the files that begin with it may be links.
        files = [file for file in path.parent.iterdir() if file.name.startswith(path.name + ".")]
        if any(self._run not in file.resolve().parents for file in [path, *files]):
            raise ValueError(f"{request['path']} leads out of the run's folder")
        return {"action": "restore", "stop": False, "path": str(path.relative_to(self._run))}

    def _claim(self, request: Path) -> List[Path]:
        """The rename wins or loses against a withdrawal, and against any other trainer."""
        taken = request.with_suffix(f".{self._name}.taken")
        with contextlib.suppress(OSError):  # NFS can report a rename that was made as failed.
            request.rename(taken)
        return [taken] if taken.exists() else []

    def _answer(self, taken: List[Path], error: Optional[str]) -> None:
        text = json.dumps({"version": VERSION, "began_ns": self._began_ns, "error": error})
        for path in taken:
            try:
                self._write(path, text)
            except OSError:
                # A full disk still has the request's own block, and the name alone tells the outcome.
                with contextlib.suppress(OSError), path.open("r+", encoding="utf-8") as file:
                    file.write(text)
                    file.truncate()
            with contextlib.suppress(OSError):
                path.rename(self._folder / (path.name.split(".")[0] + (".failed" if error else ".done")))

    def _requests(self) -> List[Path]:
        not_ours = self._not_ours or set()
        return sorted(path for path in self._folder.glob("*.request") if path.name not in not_ours)

    def _keep_looking(self) -> None:
        while not self._closed.wait(BEAT_SECONDS):
            self._look()

    def _look(self) -> None:
        try:
            self._beat()
            self.has_mail = bool(self._requests())
        except Exception as error:
            if self._complaint != _describe(error):
                self._complaint = _describe(error)
                _log.warning("ckptscope cannot reach this trainer: %s", self._complaint)

    def _beat(self) -> int:
        """Gives the time by the file system's clock, which all machines share."""
        try:
            os.utime(self._heartbeat)
        except FileNotFoundError:
            self._announce()
        return self._heartbeat.stat().st_mtime_ns

    def _announce(self) -> None:
        is_first = self._not_ours is None
        if is_first:
            self._run.mkdir(parents=True, exist_ok=True)
        for folder in (self._folder.parent, self._folder):
            with contextlib.suppress(FileExistsError):
                folder.mkdir()
                self._follow_run(folder, 0o7777)
        if is_first:
            # What was asked of an earlier job must not stop this one.
            self._not_ours = {path.name for path in self._requests()}
        about = {"host": socket.gethostname(), "process": self._process, "machine": _machine()}
        terms = {"version": VERSION, "actions": self._actions, "lease": LEASE_SECONDS}
        self._write(self._heartbeat, json.dumps({**terms, **about}))
        now = self._heartbeat.stat().st_mtime
        for path in self._folder.iterdir():
            with contextlib.suppress(OSError):
                if now - path.stat().st_mtime > LITTER_SECONDS:
                    path.unlink()

    def _write(self, path: Path, text: str) -> None:
        draft = self._folder / f"{uuid.uuid4().hex}.part"
        try:
            draft.write_text(text, encoding="utf-8")
            self._follow_run(draft, 0o666)
            draft.replace(path)
        except OSError:
            with contextlib.suppress(OSError):
                draft.unlink()
            raise

    def _follow_run(self, path: Path, bits: int) -> None:
        """Whoever may change the run may ask its trainer, whatever the umask is."""
        run = self._run.stat()
        with contextlib.suppress(OSError):
            os.chown(path, -1, run.st_gid)
        with contextlib.suppress(OSError):
            os.chown(path, run.st_uid, -1)
        with contextlib.suppress(OSError):
            path.chmod(run.st_mode & bits)


class SaveOnRequest:
    """Serves ckptscope's requests between steps. No fault of its own, or of a callback, stops training.

    `save()` writes a checkpoint into `run_folder`, and `restore(path)` loads one from there. In a job of
    several ranks, every rank makes a hook and polls it, and `agree(value)` returns rank 0's value on all.
    """

    def __init__(
        self,
        run_folder: Folder,
        save: Callable[[], object],
        restore: Optional[Callable[[str], object]] = None,
        agree: Optional[Callable[[Any], Any]] = None,
    ) -> None:
        self._run = Path(os.path.realpath(run_folder))
        self._is_remote = "://" in os.fspath(run_folder)
        self._save = save
        self._restore = restore
        self._agree = agree
        self._name = uuid.uuid4().hex[:12]
        self._mailbox: Optional[_Mailbox] = None
        self._knows_its_rank = agree is None
        self._has_complained = False
        if agree is None:
            self._listen()

    def poll(self) -> bool:
        """Call it once a step. True when the trainer has saved, and is asked to stop."""
        if self._agree is None and not (self._mailbox and self._mailbox.has_mail):
            return False
        try:
            if not self._knows_its_rank:
                self._knows_its_rank = True
                if self._share(self._name) == self._name:
                    self._listen()
                return False
            order = self._share(self._take())
            return bool(order) and self._serve(order)
        except Exception as error:
            if not self._has_complained:
                self._has_complained = True
                _log.exception("ckptscope's hook failed, and training goes on")
            self._answer(_describe(error))
            return False

    def close(self) -> None:
        """Stops listening. The end of the program does so too."""
        if self._mailbox:
            self._mailbox.close()
            self._mailbox = None

    def __enter__(self) -> "SaveOnRequest":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _listen(self) -> None:
        try:
            if self._is_remote:
                raise ValueError("the run's folder is a URL, and requests need a disk")
            actions = ["save", "restore"] if self._restore else ["save"]
            self._mailbox = _Mailbox(self._run, self._name, actions)
            weakref.finalize(self, self._mailbox.close)
        except Exception as error:
            _log.warning("ckptscope cannot reach this trainer: %s", _describe(error))

    def _share(self, value: Any) -> Any:
        return self._agree(value) if self._agree else value

    def _take(self) -> Optional[Message]:
        try:
            return self._mailbox.take() if self._mailbox and self._mailbox.has_mail else None
        except Exception as error:  # The other ranks are waiting in `agree`.
            self._answer(_describe(error))
            return None

    def _answer(self, error: Optional[str]) -> None:
        if self._mailbox:
            self._mailbox.answer(error)

    def _serve(self, order: Message) -> bool:
        error = None
        try:
            if order["action"] == "save":
                self._save()
                if order["stop"] and self._mailbox and not self._mailbox.has_seen_a_save():
                    raise RuntimeError("save() has written no checkpoint into the run's folder")
            elif self._restore:
                self._restore(str(self._run / order["path"]))
        except Exception as fault:
            _log.exception("The %s that ckptscope asked for failed, and training goes on", order["action"])
            error = _describe(fault)
        except BaseException as interruption:
            self._answer(_describe(interruption))
            raise
        self._answer(error)
        return bool(order["stop"] and self._share(error is None))


def session_run_hook(
    run_folder: Folder,
    saver: Any = None,
    basename: str = "model.ckpt",
    agree: Optional[Callable[[Any], Any]] = None,
) -> Any:
    """A hook for the chief's MonitoredTrainingSession or Estimator, in TensorFlow or DeepRec.

    It uses the session's own saver unless given another, so that its saves rotate with the rest.
    """
    tf = importlib.import_module("tensorflow").compat.v1

    class Hook(tf.train.SessionRunHook):  # type: ignore[misc,name-defined]
        def begin(self) -> None:
            self._graph = tf.get_default_graph()
            self._step = tf.train.get_global_step()
            self._requests = SaveOnRequest(run_folder, self._save, self._restore, agree)

        def after_run(self, run_context: Any, run_values: Any) -> None:
            self._session = run_context.session
            if self._requests.poll():
                run_context.request_stop()

        def end(self, session: Any) -> None:
            self._requests.close()

        def _saver(self) -> Any:
            return saver or self._graph.get_collection(tf.GraphKeys.SAVERS)[0]

        def _save(self) -> None:
            self._saver().save(self._session, str(Path(run_folder).absolute() / basename), self._step)

        def _restore(self, path: str) -> None:
            self._saver().restore(self._session, path)

    return Hook()


def trainer_callback(trainer: Any) -> Any:
    """A callback for a Hugging Face Trainer: `trainer.add_callback(trainer_callback(trainer))`."""
    transformers = importlib.import_module("transformers")
    distributed = importlib.import_module("torch.distributed")

    def broadcast(value: Any) -> Any:
        box = [value]
        distributed.broadcast_object_list(box, src=0)
        return box[0]

    def save() -> None:
        # Setting `should_save` would save only after the answer is due, and a fault there would end the job.
        trainer._save_checkpoint(trainer.model_wrapped, trial=None)

    class CkptscopeCallback(transformers.TrainerCallback):  # type: ignore[misc,name-defined]
        def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
            agree = broadcast if args.world_size > 1 else None
            self._requests = SaveOnRequest(args.output_dir, save, agree=agree)

        def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
            if self._requests.poll():
                control.should_training_stop = True

        def on_train_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
            self._requests.close()

    return CkptscopeCallback()
