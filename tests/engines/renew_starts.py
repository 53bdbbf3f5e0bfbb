"""Puts the commands that tileplan prints to the real engines, and writes printed.json.

With the names of some sets of questions, it keeps the recorded answers of the others. Answers are
remembered in build/starts, so only a command that has changed costs any time.
"""

import json
import os
import sys

import judge
import starts
from harness import ROOT, Server

import tileplan

_KEPT = (
    *("starts", "refusal", "gap", "gpus", "loaded_bytes", "kv_tokens", "max_sequence_tokens"),
    *("max_sequences", "expert_kernels", "dense_kernels"),
)


def printed_commands(client, questions):
    """Each once, with the reserve that its engine is to be given."""
    commands = {}
    for question in questions:
        for deployment in starts.deployments_of(client, question):
            plan = client.plan_model(deployment, token_counts=[1])
            if starts.is_judged(plan):
                command = starts.command_of(question, plan)
                command["reserved_bytes"] = starts.reserve_of(plan)
                commands[starts.key_of(command)] = command
    return list(commands.values())


def judged(commands, cache=None):
    cases = []
    for command in commands:
        words = {
            "model": starts.folder_of(command["model"]),
            "nodes": [flags.split() for flags in command["nodes"]],
            "environment": command["environment"].split(),
        }
        cases.append(judge.Case(**command | words))
    answers = judge.ask(cases, os.cpu_count(), cache)
    return [
        command | {name: answer[name] for name in _KEPT if name in answer}
        for command, answer in zip(commands, answers, strict=True)
    ]


def main(names):
    lines = {}
    with Server() as server, tileplan.Client(server.address) as client:
        for name, questions in starts.QUESTIONS.items():
            commands = printed_commands(client, questions)
            if name in (names or starts.QUESTIONS):
                answers = judged(commands, ROOT / "build/starts")
                started = sum(answer["starts"] is True for answer in answers)
                print(f"{name}: {started} of {len(answers)} commands start", flush=True)
            else:
                answers = filter(None, map(starts.recorded().get, map(starts.key_of, commands)))
            lines |= {starts.key_of(answer): json.dumps(answer) for answer in answers}
    starts.RECORD.write_text("[\n" + ",\n".join(lines[key] for key in sorted(lines)) + "\n]\n")
    print(f"Wrote {starts.RECORD}. `git diff` shows what changed, and `./dev test` judges it.")


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(starts.QUESTIONS):
        sys.exit(f"{', '.join(unknown)}: the sets are {', '.join(starts.QUESTIONS)}")
    main(sys.argv[1:])
