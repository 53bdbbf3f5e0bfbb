import shutil
import subprocess

import pytest
from harness import ROOT


@pytest.mark.parametrize(
    ("source", "header", "is_allowed"),
    [
        ("sharded/a.cc", '"server/base/error.h"', True),
        ("daemon/a.cc", '"grpcpp/server.h"', True),
        ("hardware/probe/a.cc", "<hip/hip_runtime_api.h>", True),
        ("base/a.h", '"server/gemm/problem.h"', False),
        ("gemm/a.cc", '"server/gemm/origami/model.h"', False),
        ("serving/a.cc", "<grpcpp/server.h>", False),
        ("llm/a.cc", '"tileplan/v1/model.pb.h"', False),
        ("daemon/a.cc", "<hip/hip_runtime_api.h>", False),
        ("rpc/a.cc", '"client/cli/render/output.h"', False),
        ("unlisted/a.cc", '"server/base/error.h"', False),
    ],
)
def test_the_build_holds_includes_to_the_rules(tmp_path, source, header, is_allowed):
    path = tmp_path / "server" / source
    path.parent.mkdir(parents=True)
    path.write_text(f"#include {header}\n")
    rules = shutil.copy(ROOT / "server/include_rules.cmake", tmp_path / "server")
    checked = subprocess.run(["cmake", "-P", rules], capture_output=True, text=True)
    assert (checked.returncode == 0) == is_allowed == (source not in checked.stderr)
