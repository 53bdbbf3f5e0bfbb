"""Completion in real bash and zsh, and the progress line."""

import os
import re
import signal
import subprocess
import sys

import pytest
from harness import BIN, Server, environment, run
from terminal import Terminal

ERASE = "\r\x1b[K"
SHELLS = {
    "bash": (["bash", "--norc", "-i"], ""),
    "zsh": (["zsh", "-f", "-i"], "autoload -U compinit; compinit -u -D; "),
}
LINES = {
    "tileplan lay\t": "layouts",
    "tileplan size --requests-\t": "size --requests-per-second",
    "tileplan plan --device mi355\t--engine sg\t": "plan --device mi355x --engine sglang",
    "tileplan layouts --order=kv\t": "layouts --order=kv_capacity",
    "tileplan plan my-mo\t": "plan my-model.json",
    "tileplan size --runs ru\t": "size --runs runs.jsonl",
    "tileplan-server --http-ho\t": "--http-hosts",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_commands_flags_values_and_files(shell, tmp_path):
    for name in ("my-model.json", "runs.jsonl"):
        (tmp_path / name).touch()
    command, start = SHELLS[shell]
    variables = environment(PATH=f"{BIN}:{os.environ['PATH']}", HOME=tmp_path, TERM="xterm")
    with Terminal(
        ["setsid", "--ctty", "--wait", *command], cwd=tmp_path, env=variables
    ) as terminal:
        terminal.type(f'{start}eval "$(tileplan completion {shell})"; bindkey -e; echo $((6*7))\n')
        terminal.wait_for("42\r\n")
        for typed, completed in LINES.items():
            # Ctrl-A goes back to the start of the line, which is then printed and not run.
            terminal.type(f"{typed}\x01echo is:\n")
            terminal.wait_for(f"is:{typed.split()[0]} {completed}\r\n")


def test_another_shell_is_refused():
    result = run("tileplan", "completion", "fish")
    assert (result.returncode, "bash or zsh" in result.stderr) == (2, True)


def test_a_long_wait_shows_a_line_which_then_makes_way_for_the_answer():
    with Server() as server:
        command = [BIN / "tileplan", "health", "--server", server.address, "--timeout-s", "60"]
        server.pause()
        piped = subprocess.Popen(command, env=environment(), stdout=-1, stderr=-1)
        with Terminal(command, env=environment(TERM="xterm")) as terminal:
            terminal.wait_for(f"{ERASE}tileplan: waiting for the answer, ")
            server.process.send_signal(signal.SIGCONT)
            assert terminal.finish() == 0
        printed, complaints = piped.communicate()
    assert int(re.search(r"answer, (\d+) s", terminal.shown)[1]) >= 2
    assert terminal.shown.rpartition(ERASE)[2] == printed.decode().replace("\n", "\r\n")
    assert complaints == b""


def test_reading_shows_it_too():
    command = [BIN / "tileplan", "select", "--from", "-", "--device", "mi300x"]
    with Terminal(command, env=environment(TERM="xterm"), stdin=subprocess.PIPE) as terminal:
        terminal.wait_for("tileplan: reading the log, ")
        terminal.process.communicate(b"m,n,k\n1,64,64\n")
        assert terminal.finish() == 0
    assert terminal.shown.rpartition(ERASE)[2].startswith("1 call")


def test_the_python_tools_show_it_and_keep_it_out_of_their_news():
    program = """if True:
        from tileplan.tune.progress import Progress
        with Progress("tool", "quick"):
            pass
        with Progress("tool", "slow") as progress:
            input()
            progress.tell("news")
    """
    variables = environment(TERM="xterm")
    with Terminal([sys.executable, "-c", program], env=variables, stdin=-1) as terminal:
        terminal.wait_for(f"{ERASE}tool: slow, ")
        terminal.process.communicate(b"\n")
        assert terminal.finish() == 0
    assert "quick" not in terminal.shown
    assert f"{ERASE}tool: news\r\n" in terminal.shown
