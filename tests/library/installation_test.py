"""Installs the build into a scratch prefix, and uses what is there as its users would. ctest runs it."""

import json
import os
import pty
import re
import select
import shutil
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

CMAKE = os.environ["CMAKE"]
HAS_DESKTOP = os.environ["CKPTSCOPE_DESKTOP"] == "1"
SCRATCH = Path(tempfile.mkdtemp(prefix="ckptscope-installation-"))
PREFIX = SCRATCH / "a prefix"
SHARE = PREFIX / "share"
CLI = PREFIX / "bin/ckptscope-cli"
SAMPLE = SHARE / "ckptscope/samples/click-model"

TRAINER = """
import shutil, sys, time
from pathlib import Path
from ckptscope_hook import SaveOnRequest

run = Path(sys.argv[1])

def save():
    for file in sorted(run.glob("model.ckpt-8000.*")):
        shutil.copy(file, run / file.name.replace("8000", "11000"))

hook = SaveOnRequest(run, save)
print("listening", flush=True)
while not hook.poll():
    time.sleep(0.01)
"""


def output_of(*command):
    done = subprocess.run(command, capture_output=True, text=True, cwd=SCRATCH, check=False)
    if done.returncode != 0:
        raise AssertionError(f"{command} exited {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def setUpModule():
    unittest.addModuleCleanup(shutil.rmtree, SCRATCH)
    os.environ.update({f"XDG_{kind}_HOME": str(SCRATCH / kind) for kind in ("CACHE", "CONFIG", "DATA")})
    os.environ.update(QT_QPA_PLATFORM="offscreen", HOME=str(SCRATCH))
    os.environ.pop("DESTDIR", None)
    # By component, so that the manifest of a real installation is left alone.
    for component in ("cli", "desktop", "library", "development"):
        build = os.environ["CKPTSCOPE_BUILD"]
        output_of(CMAKE, "--install", build, "--prefix", PREFIX, "--component", component)
    (SCRATCH / "weights.bin").touch()


def commands_and_options():
    commands = re.findall(r"^  ([a-z-]+) ", output_of(CLI, "--help").split("Subcommands:")[1], re.MULTILINE)
    declared = re.compile(r"^ +(?:-\w,)?(--[a-z-]+)", re.MULTILINE)
    assert len(commands) > 20
    return {name: set(declared.findall(output_of(CLI, name, "--help"))) for name in commands}


class Programs(unittest.TestCase):
    def test_the_sample_shows_its_first_nan(self):
        drift = json.loads(output_of(CLI, "drift", SAMPLE, "--json"))
        self.assertEqual(drift["first_nonfinite"], "model.ckpt-9000")

    def test_the_hook_answers_the_command_line(self):
        run = shutil.copytree(SAMPLE, SCRATCH / "run")
        with subprocess.Popen(
            [sys.executable, "-B", "-c", TRAINER, run], cwd=SHARE / "ckptscope/hooks", stdout=subprocess.PIPE
        ) as trainer:
            try:
                self.assertEqual(trainer.stdout.readline(), b"listening\n")
                answer = output_of(CLI, "request-save", run, "--and-stop", "--timeout", "60", "--json")
            finally:
                trainer.kill()
        self.assertEqual(json.loads(answer)["name"], "model.ckpt-11000")

    @unittest.skipUnless(HAS_DESKTOP, "built without the window")
    def test_the_window_finds_its_sample(self):
        output_of(PREFIX / "bin/ckptscope", "--sample", "click-model", "--screenshot", "window.png")
        self.assertTrue((SCRATCH / "window.png").read_bytes().startswith(b"\x89PNG"))

    def test_the_manual_has_each_option_under_its_command(self):
        page = (SHARE / "man/man1/ckptscope-cli.1").read_text().replace("\\-", "-").split(".SH PATHS")[0]
        sections = dict(section.split("\n", 1) for section in page.split("\n.SS ")[1:])
        told = {name: {"--help", *re.findall(r"\\fB(--[a-z-]+)", text)} for name, text in sections.items()}
        self.assertEqual(told, commands_and_options())


class Library(unittest.TestCase):
    def test_the_example_builds_and_runs(self):
        example = SHARE / "ckptscope/examples/find_nan"
        output_of(CMAKE, "-S", example, "-B", "example", f"-DCMAKE_PREFIX_PATH={PREFIX}")
        output_of(CMAKE, "--build", "example")
        saves = [SAMPLE / "model.ckpt-8000", SAMPLE / "model.ckpt-9000"]
        expected = [
            f"{each['name']}: {each['nan']} of {each['count']} values are NaN"
            for each in json.loads(output_of(CLI, "stats", saves[1], "--json"))["variables"]
            if each["nan"]
        ]
        self.assertTrue(expected)
        lines = output_of(SCRATCH / "example/find_nan", *saves).splitlines()
        self.assertCountEqual(lines, ["The saves differ.", *expected])

    def test_only_the_public_names_are_exported(self):
        library = next(PREFIX.rglob("libckptscope.so"))
        names = output_of("nm", "--dynamic", "--defined-only", "--demangle", "-j", library).splitlines()
        public = re.compile(r"((typeinfo( name)?|vtable) for )?ckptscope::v1::[A-Zc]|CKPTSCOPE_1")
        self.assertIn("typeinfo for ckptscope::v1::Error@@CKPTSCOPE_1", names)
        self.assertEqual([name for name in names if not public.match(name) or "::Data::" in name], [])


# What is typed before Tab, and the line after it.
COMPLETIONS = {
    "ckptscope-cli resu": "ckptscope-cli resume-from",
    "ckptscope-cli --vers": "ckptscope-cli --version",
    "ckptscope-cli ls wei": "ckptscope-cli ls weights.bin",
    "ckptscope-cli rm a b wei": "ckptscope-cli rm a b weights.bin",
    "ckptscope-cli save a --in-p": "ckptscope-cli save a --in-place",
    "ckptscope-cli save a --cast bf": "ckptscope-cli save a --cast bfloat16",
    "ckptscope-cli save a --cast=bf": "ckptscope-cli save a --cast=bfloat16",
    "ckptscope-cli save a --out wei": "ckptscope-cli save a --out weights.bin",
    "ckptscope-cli save a --out=wei": "ckptscope-cli save a --out=weights.bin",
    "ckptscope-cli save a --shards wei": "ckptscope-cli save a --shards wei",
    "ckptscope-cli ls save --strip-o": "ckptscope-cli ls save --strip-o",
}
if HAS_DESKTOP:
    COMPLETIONS["ckptscope --view hi"] = "ckptscope --view history"
    COMPLETIONS["ckptscope a wei"] = "ckptscope a weights.bin"


class Completion(unittest.TestCase):
    def wait_for(self, terminal, pattern):
        seen = ""
        deadline = time.monotonic() + 60
        while not (found := re.search(pattern, seen, re.DOTALL)):
            self.assertLess(time.monotonic(), deadline, seen)
            if select.select([terminal], [], [], 1)[0]:
                seen += os.read(terminal, 4096).decode(errors="replace")
        return found

    def check_on_a_terminal(self, shell, setup):
        terminal, its_side = pty.openpty()
        self.addCleanup(os.close, terminal)
        with subprocess.Popen(
            ["setsid", "--ctty", *shell], stdin=its_side, stdout=its_side, stderr=its_side, cwd=SCRATCH
        ) as process:
            os.close(its_side)
            try:
                # The programs are replaced by functions that show their arguments.
                for name in ("ckptscope", "ckptscope-cli"):
                    setup += f'; {name}() {{ echo "<""<{name} $*>"">"; }}'
                os.write(terminal, f"{setup}; PS1=rea''dy:\n".encode())
                self.wait_for(terminal, "ready:")
                for typed, expected in COMPLETIONS.items():
                    os.write(terminal, f"{typed}\t\n".encode())
                    self.assertEqual(self.wait_for(terminal, "<<(.*)>>.*ready:")[1], expected)
            finally:
                process.kill()

    def test_bash(self):
        setup = f'for file in "{SHARE}"/bash-completion/completions/*; do source "$file"; done'
        self.check_on_a_terminal(["bash", "--norc", "-i"], setup)

    @unittest.skipUnless(shutil.which("zsh"), "there is no zsh")
    def test_zsh(self):
        setup = f'fpath=("{SHARE}/zsh/site-functions" $fpath); autoload compinit; compinit -u -D'
        self.check_on_a_terminal(["zsh", "-f", "-i"], setup)

    @unittest.skipUnless(shutil.which("fish"), "there is no fish")
    def test_fish(self):
        setup = f'for file in "{SHARE}"/fish/vendor_completions.d/*; source $file; end'
        for typed, expected in COMPLETIONS.items():
            offered = output_of("fish", "--no-config", "-c", f"{setup}; complete -C '{typed}'").splitlines()
            words = [line.split("\t")[0] for line in offered]
            self.assertEqual(words, [] if typed == expected else expected.split()[-1:], typed)


if __name__ == "__main__":
    unittest.main()
