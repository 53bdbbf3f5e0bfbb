"""Reads a launch command back into a Deployment, so that any command can be planned."""

import argparse

from tileplan import Deployment


def _parser():
    parser = argparse.ArgumentParser(allow_abbrev=False)
    for field, kind, *flags in [
        ("tensor_parallel", int, "--tensor-parallel-size", "--tp-size"),
        ("pipeline_parallel", int, "--pipeline-parallel-size", "--pp-size"),
        ("data_parallel", int, "--data-parallel-size", "--dp-size"),
        ("attention_groups", int, "--attn-dp-size"),
        ("expert_parallel_size", int, "--ep-size"),
        ("memory_utilization", float, "--gpu-memory-utilization", "--mem-fraction-static"),
        ("max_sequence_tokens", int, "--max-model-len", "--context-length"),
        ("max_sequences", int, "--max-num-seqs"),
        ("mtp", bool, "--speculative-config", "--speculative-algorithm"),
    ]:
        parser.add_argument(*flags, dest=field, type=kind, default=argparse.SUPPRESS)
    parser.add_argument("--enable-expert-parallel", dest="expert_parallel", action="store_true")
    return parser


def deployment_of(config, command):
    """`command` has the fields of a line of tests/data/starts/reference.json."""
    fields = vars(_parser().parse_known_args(command["flags"])[0])
    if groups := fields.pop("attention_groups", None):
        fields |= {"data_parallel": groups, "data_parallel_attention": True}
    if fields.get("max_sequence_tokens") == -1:  # vLLM then takes the longest that fits.
        del fields["max_sequence_tokens"]
    return Deployment(
        config,
        engine=command["engine"],
        device=command["device"],
        aiter=any(each.endswith("USE_AITER=1") for each in command.get("environment", [])),
        reserved_bytes=command["reserved_bytes"],
        **fields,
    )
