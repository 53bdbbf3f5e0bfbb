"""Launches against what the real engines made of them. `./dev renew-starts` asks them again."""

import json
from dataclasses import replace

import commands
import models
import pytest
import starts
from harness import ROOT

WEIGHTS_TOLERANCE = 0.02
TOKENS_TOLERANCE = 0.05
REFERENCE = json.loads((ROOT / "tests/data/starts/reference.json").read_text())
# The engine builds 16-bit experts for these, which the checkpoint's would not fill.
LOADS_ONLY_DUMMY_WEIGHTS = {"experts/fbgemm", "experts/awq"}
# SGLang builds these anywhere, and only its first forward pass calls a kernel for gfx950.
FAILS_IN_FORWARD_PASS = "QuarkW4A4MXFP4"
# Every check of values passes in the judge, so vLLM finds 32 rows' scales equal and keeps one.
SHARES_SCALES = "RocmDotScaledMxfp8LinearKernel"
# vLLM 0.24.0's class for int4 experts calls the Triton kernel itself.
TRITON_KERNELS = ("triton", "compressedtensorswna16moemethod")
# This release counts each group by one of its unequal pages, and so reports less than it holds.
UNDERSTATED = ("deepseek-v4-flash", "0.24.0")


def planned(client, deployment):
    return client.plan_model(deployment, token_counts=[1])


def check_launch(plan, answer):
    assert answer["starts"], answer
    memory = plan.memory
    assert memory.reserved_bytes == answer["reserved_bytes"], "run ./dev renew-starts"
    assert plan.gpu_count == answer["gpus"], answer
    assert memory.max_sequence_tokens == answer["max_sequence_tokens"], answer
    loaded_bytes = answer["loaded_bytes"]
    if SHARES_SCALES in answer["dense_kernels"]:
        dense = [w for w in plan.weights if w.stored_dtype == "mxfp8" and not w.expert_count]
        loaded_bytes += sum(weight.bytes for weight in dense) * 31 // (33 * 32)
    assert memory.weight_bytes == pytest.approx(loaded_bytes, rel=WEIGHTS_TOLERANCE), answer
    kernels = answer["expert_kernels"] + answer["dense_kernels"]
    if any("Emulation" in name for name in kernels):
        assert {"emulated", "widened"} & {weight.execution for weight in plan.weights}, answer
    if (answer["model"], answer["release"]) == UNDERSTATED:
        assert 1 < memory.kv_token_count / answer["kv_tokens"] < 2, answer
    else:
        tokens = pytest.approx(answer["kv_tokens"], rel=TOKENS_TOLERANCE)
        assert memory.kv_token_count == tokens, answer
    for gemm in (gemm for gemm in plan.gemms if gemm.takes_config):
        kernels = answer["expert_kernels" if gemm.name == "experts" else "dense_kernels"]
        assert any(name.lower().startswith(TRITON_KERNELS) for name in kernels), (gemm.name, answer)
    if "TritonExperts" in answer["expert_kernels"]:
        assert any(gemm.takes_config for gemm in plan.gemms), answer


@pytest.mark.parametrize("name", starts.QUESTIONS)
def test_every_printed_command_starts_with_the_memory_that_was_said(client, name):
    for question in starts.QUESTIONS[name]:
        for deployment in starts.deployments_of(client, question):
            plan = planned(client, deployment)
            assert starts.is_judged(plan), question
            command = starts.command_of(question, plan)
            answer = starts.recorded().get(starts.key_of(command))
            assert answer, f"no engine has judged {command}; run ./dev renew-starts"
            if plan.legal:
                check_launch(plan, answer)
            elif answer["starts"] and question.model not in LOADS_ONLY_DUMMY_WEIGHTS:
                assert FAILS_IN_FORWARD_PASS in answer["dense_kernels"], plan.violations


@pytest.mark.parametrize("case", REFERENCE, ids=lambda case: f"{case['model']}-{case['engine']}")
def test_the_reference_commands(client, case):
    deployment = commands.deployment_of(models.config(case["model"]), case)
    if case["engine"] == "vllm" and case["starts"]:
        deployment = replace(deployment, max_sequence_tokens=case["max_sequence_tokens"])
    plan = planned(client, deployment)
    if not case["starts"]:
        if plan.legal and plan.memory.fits:  # Then the launch has what the command lacked.
            mends = {"--max-model-len", "--max-num-seqs", *plan.launch.environment}
            assert mends & {*plan.launch.flags, *plan.launch.environment} - set(case["flags"])
        return
    memory = plan.memory
    assert memory.fits
    assert memory.weight_bytes == pytest.approx(case["loaded_bytes"], rel=WEIGHTS_TOLERANCE)
    assert memory.kv_token_count == pytest.approx(case["kv_tokens"], rel=TOKENS_TOLERANCE)
    assert memory.memory_utilization == pytest.approx(
        case.get("memory_fraction", deployment.memory_utilization or 1), abs=1e-4
    )
    if case["model"] != "deepseek-v4-flash":  # Its windows' pool is no figure of a plan.
        window_tokens = pytest.approx(case.get("window_kv_tokens", 0), rel=TOKENS_TOLERANCE)
        assert (memory.window_kv_token_count or 0) == window_tokens
