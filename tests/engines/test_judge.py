"""The judge gives the recorded answers, and blames an engine only for what the engine did."""

import json
import subprocess
import sys
from pathlib import Path

import judge
import pytest
from judge import cluster, verdict

DATA = Path(__file__).resolve().parents[1] / "data"
REFERENCE = json.loads((DATA / "starts/reference.json").read_text())
QUESTION = {"model", "engine", "device", "flags", "other_nodes", "environment", "reserved_bytes"}
# Stand-ins decide the size of a few small buffers.
NEARLY = {
    *("loaded_bytes", "parameter_bytes"),
    *("kv_tokens", "window_kv_tokens", "kv_blocks", "max_concurrency"),
}


def case_of(model, engine, device, *nodes, **others):
    flags = [node.split() for node in nodes]
    return judge.Case(DATA / "models" / model, engine, device, flags, **others)


@pytest.fixture(scope="module")
def answers(request):
    """For the lines that pytest selected, all at once, so that they share imports."""
    specs = [item.callspec for item in request.session.items if hasattr(item, "callspec")]
    indices = [spec.params["line_index"] for spec in specs if "line_index" in spec.params]
    cases = [
        judge.Case(
            model=DATA / "models" / line["model"],
            engine=line["engine"],
            device=line["device"],
            nodes=[line["flags"], *line.get("other_nodes", ())],
            environment=line["environment"],
            reserved_bytes=line["reserved_bytes"],
        )
        for line in (REFERENCE[index] for index in indices)
    ]
    return dict(zip(indices, judge.ask(cases), strict=True))


@pytest.mark.parametrize(
    "line_index",
    range(len(REFERENCE)),
    ids=["{0}-{model}-{engine}-{device}".format(i, **line) for i, line in enumerate(REFERENCE)],
)
def test_gives_the_reference_answer(line_index, answers):
    line, answer = REFERENCE[line_index], answers[line_index]
    assert answer["starts"] is line["starts"], answer
    wanted = {
        name: pytest.approx(value, rel=1e-3) if name in NEARLY else value
        for name, value in line.items()
        if name not in QUESTION
    }
    if "refusal" in line:  # The figures in it may differ as the others do.
        assert answer["refusal"].startswith(wanted.pop("refusal")[:40])
    assert {name: answer.get(name) for name in wanted} == wanted


def test_sglang_spreads_experts_over_two_nodes():
    wide = (
        "--tp-size 16 --attn-dp-size 16 --ep-size 16 --moe-a2a-backend {} --moe-dense-tp-size 1 "
        "--enable-dp-lm-head --trust-remote-code --mem-fraction-static 0.9 "
        "--nnodes 2 --node-rank {} --dist-init-addr $HEAD_NODE_ADDRESS:20000"
    )
    on_nvidia = [wide.format("deepep", rank) for rank in (0, 1)]
    on_amd = [wide.format("mori", rank) for rank in (0, 1)]
    cases = [
        case_of("deepseek-v3", "sglang", "h200", *on_nvidia),
        case_of("deepseek-v3", "sglang", "mi300x", *on_amd, environment=["SGLANG_USE_AITER=1"]),
    ]
    for answer, kernel in zip(judge.ask(cases), ("deep_gemm", "aiter"), strict=True):
        assert answer["starts"], answer
        assert (answer["gpus"], answer["expert_kernels"]) == (16, [kernel])
        # A sixteenth of 654 GB of routed experts, and all of the other 19 GB.
        assert answer["parameter_bytes"] == pytest.approx(654e9 / 16 + 19e9, rel=0.02)


def test_sglang_nodes_are_separate_servers_unless_joined():
    joined = "--tp-size 2 --nnodes 2 --node-rank 0 --dist-init-addr 127.0.0.1:20000"
    two, one_bad, same_rank = judge.ask(
        case_of("phi-4", "sglang", "h100", *nodes)
        for nodes in (("--dp-size 8", "--dp-size 3"), ("", "--no-such-flag"), (joined, joined))
    )
    assert (two["starts"], two["gpus"]) == (True, 11)
    assert "--no-such-flag" in one_bad["refusal"]
    assert "ranks are [0, 0]" in same_rank["refusal"]


def test_vllm_quantises_as_it_loads_and_checks_its_nodes():
    node = "--data-parallel-size 2 --nnodes 2 --node-rank {}"
    plain, fp8, with_a_head, too_wide = judge.ask(
        case_of("llama-3.1-70b", "vllm", "mi300x", *nodes)
        for nodes in (
            ["--max-model-len -1"],
            ["--max-model-len -1 --quantization fp8"],
            [node.format(0), node.format(1)],
            ["--tensor-parallel-size 16"],
        )
    )
    assert 0.5 < fp8["parameter_bytes"] / plain["parameter_bytes"] < 0.53
    assert fp8["dense_kernels"] and not plain["dense_kernels"]
    assert "--headless" in with_a_head["refusal"]
    assert "16 workers on its 8 GPUs" in too_wide["refusal"]


def test_a_release_that_is_not_installed_is_an_error():
    with pytest.raises(FileNotFoundError, match=r"install\.sh vllm==0\.0\.1"):
        judge.ask([case_of("phi-4", "vllm", "h100", "", release="0.0.1")])


def test_the_cache_keeps_verdicts_and_no_gaps(tmp_path):
    # A real node might have this module, so its absence here is no verdict.
    absent = "--worker-extension-cls no_such_module.Extension"
    refused, gap = (case_of("phi-4", "vllm", "h100", flags) for flags in ("-tp 3", absent))
    answers = judge.ask([refused, gap], cache=tmp_path)
    assert [answer["starts"] for answer in answers] == [False, None]
    assert "no_such_module" in answers[1]["gap"]

    (file,) = tmp_path.iterdir()
    file.write_text(json.dumps(answers[0] | {"refusal": "from the cache"}))
    assert judge.ask([refused], cache=tmp_path)[0]["refusal"] == "from the cache"


@pytest.mark.parametrize(
    ("file", "code", "starts"),
    [
        ("/lib/vllm/config.py", "raise ValueError('too long')", False),
        ("/lib/sglang/srt/args.py", "assert 1 == 2, 'uneven'", False),
        ("/lib/torch/nn.py", "raise ValueError('not the engine')", None),
        ("/lib/vllm/config.py", "int('an accident')", None),
        ("/lib/vllm/config.py", "raise ImportError('needs a package')", None),
        ("/lib/vllm/config.py", "try: import no_such\nexcept ImportError: raise ValueError", None),
    ],
)
def test_only_an_engines_own_complaint_is_a_refusal(file, code, starts):
    with pytest.raises((AssertionError, ImportError, ValueError)) as caught:
        exec(compile(code, file, "exec"))
    answer = verdict.of(caught.value)
    assert answer["starts"] is starts
    assert ("gap" in answer, "refusal" in answer) == (starts is None, starts is False)


HEAD = cluster.Node(node_count=2, rank=0, worker_count=8, world_size=16, meets_at="head:1")
OTHER = HEAD._replace(rank=1)


def test_nodes_that_agree_form_a_server():
    assert cluster.count_gpus([HEAD, OTHER]) == 16


@pytest.mark.parametrize(
    ("nodes", "complaint"),
    [
        ([HEAD], "there are 1 nodes"),
        ([HEAD, HEAD], "must count up from 0"),
        ([HEAD, OTHER._replace(meets_at="other:1")], "would not meet"),
        ([HEAD._replace(meets_at=None), OTHER._replace(meets_at=None)], "would not meet"),
        ([HEAD._replace(worker_count=9), OTHER._replace(worker_count=7)], "9 workers on its 8"),
        ([HEAD, OTHER._replace(worker_count=4)], "12 workers start, and a node waits for 16"),
    ],
)
def test_nodes_that_disagree_are_refused(nodes, complaint):
    with pytest.raises(verdict.Ended) as caught:
        cluster.count_gpus(nodes)
    assert caught.value.verdict["starts"] is False
    assert complaint in caught.value.verdict["refusal"]


def test_the_package_imports_without_pytorch():
    script = "import judge, sys; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parent, check=True)
