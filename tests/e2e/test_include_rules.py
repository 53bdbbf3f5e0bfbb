import shutil
import subprocess

import pytest
from harness import BUILD, ROOT


def passes_the_rules(root, source, line):
    path = root / (source if source.startswith("client/") else f"server/{source}")
    path.parent.mkdir(parents=True)
    path.write_text(f"{line}\n")
    (root / "server").mkdir(exist_ok=True)
    rules = shutil.copy(ROOT / "server/include_rules.cmake", root / "server")
    checked = subprocess.run(["cmake", "-P", rules], capture_output=True, text=True)
    assert (checked.returncode == 0) == (source not in checked.stderr)
    return checked.returncode == 0


@pytest.mark.parametrize(
    ("source", "header", "is_allowed"),
    [
        ("sharded/a.cc", '"server/base/error.h"', True),
        ("daemon/a.cc", '"grpcpp/server.h"', True),
        ("hardware/probe/a.cc", "<hip/hip_runtime_api.h>", True),
        ("llm/search/a.cc", '"server/llm/quant/format.h"', True),
        ("rpc/handlers/a.cc", '"tileplan/v1/model.pb.h"', True),
        ("client/cli/commands/a.cc", '"client/cli/render/output.h"', True),
        ("base/a.h", '"server/gemm/problem.h"', False),
        ("gemm/a.cc", '"server/gemm/origami/model.h"', False),
        ("serving/a.cc", "<grpcpp/server.h>", False),
        ("llm/a.cc", '"tileplan/v1/model.pb.h"', False),
        ("llm/model/a.cc", '"server/llm/engine/rules.h"', False),
        ("llm/placement/a.cc", '"server/llm/timing/gemms.h"', False),
        ("llm/placement/a.cc", '"server/llm/engine/vllm/vllm.h"', False),
        ("export/a.cc", '"server/local/folder.h"', False),
        ("daemon/a.cc", "<hip/hip_runtime_api.h>", False),
        ("rpc/a.cc", '"client/cli/render/output.h"', False),
        ("rpc/handlers/a.cc", '"grpcpp/server.h"', False),
        ("rpc/convert/a.cc", '"tileplan/v1/model.grpc.pb.h"', False),
        ("client/cli/render/a.cc", '"client/cli/commands/commands.h"', False),
        ("unlisted/a.cc", '"server/base/error.h"', False),
    ],
)
def test_the_build_holds_includes_to_the_rules(tmp_path, source, header, is_allowed):
    assert passes_the_rules(tmp_path, source, f"#include {header}") == is_allowed


@pytest.mark.parametrize(
    ("source", "question", "is_allowed"),
    [
        ("llm/engine/a.cc", "info.is_nvidia", True),
        ("export/a.cc", "engine == Engine::kVllm", True),
        ("gemm/kernels/a.cc", "info.is_nvidia", True),
        ("gemm/kernels/a.cc", "engine == Engine::kVllm", False),
        ("llm/timing/a.cc", "info.is_nvidia", False),
        ("llm/placement/a.cc", "engine == Engine::kSglang", False),
        ("client/cli/render/a.cc", "engine == v1::ENGINE_VLLM", False),
    ],
)
def test_few_folders_may_ask_which_engine_they_have(tmp_path, source, question, is_allowed):
    assert passes_the_rules(tmp_path, source, f"if ({question}) return;") == is_allowed


def test_the_handlers_link_without_grpc():
    def symbols(program):
        return subprocess.check_output(["nm", "-C", BUILD / program], text=True)

    with_handlers = symbols("tests/unit-tests")
    assert "tileplan::AllMethods()" in with_handlers
    assert " grpc::" not in with_handlers
    assert " grpc::" in symbols("bin/tileplan-server")
