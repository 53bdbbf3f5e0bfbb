"""The library that plans inside Python, beside the real engines and in their newer Python."""

import alone
import pytest
from harness import ROOT

OURS = f"""
    model = tileplan.Deployment({str(ROOT / "tests/data/models/qwen2.5-72b-awq")!r}, device="h200")
    print("planned", len(client.search_layouts(model, gpu_count=8).layouts) > 0)
"""


@pytest.mark.parametrize("engine", ["vllm.config", "sglang.srt.server_args"])
@pytest.mark.parametrize("is_first", [True, False])
def test_it_loads_before_or_after_an_engine(engine, is_first):
    theirs = f"""
    from tileplan.describe.faked import gpu
    gpu.load_torchvision()
    import grpc, google.protobuf.descriptor_pb2, torch, triton, {engine}
    print("summed", int(torch.ones(4).sum()))
    """
    printed = alone.run(OURS + theirs + OURS if is_first else theirs + OURS).splitlines()
    assert printed.count("planned True") == 1 + is_first and "summed 4" in printed
