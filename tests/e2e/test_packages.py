"""The wheels that `./dev test` made for this system, and the installed C++ client."""

import os
import re
import subprocess
import zipfile

import alone
import pytest
from harness import BUILD, ROOT, environment
from installs import git_url, run_readme_example

pytestmark = pytest.mark.skipif(BUILD.name != "release", reason="only the release build is shipped")


def wheel(name):
    (path,) = BUILD.glob(f"dist/{name}-*.whl")
    return path


def test_the_wheels_on_the_oldest_protobuf_and_grpc(tmp_path):
    oldest = ["protobuf==4.22.5", "grpcio==1.62.3"]
    venv = run_readme_example(tmp_path, wheel("tileplan"), wheel("tileplan_server"), *oldest)
    devices = subprocess.check_output([venv / "bin/tileplan", "devices"], env=environment())
    assert b"hip: the runtime sees no GPU" in devices

    (server,) = venv.glob("lib/*/site-packages/tileplan_server/bin/tileplan-server")
    libraries = subprocess.check_output(["ldd", server], text=True).splitlines()
    ours = [line for line in libraries if any(x in line for x in ["grpc", "absl", "protobuf"])]
    assert ours
    assert all(str(venv) in line for line in ours)
    assert list(venv.glob("lib/*/site-packages/tileplan/py.typed"))

    # Forking is where gRPC's releases differ most.
    tools = ["pytest", *oldest]
    subprocess.run([venv / "bin/pip", "install", "-q", *tools], check=True)
    outages = [venv / "bin/pytest", "tests/python/test_outages.py", "-k", "fork or invisible"]
    subprocess.run(outages, cwd=ROOT, check=True)


@pytest.mark.parametrize("is_first", [True, False])
def test_the_wheels_library_shares_no_symbol_with_its_neighbours(tmp_path, is_first):
    """The system's Protobuf, RE2 and Abseil are offered to all, as some torches offer theirs."""
    with zipfile.ZipFile(wheel("tileplan_server")) as archive:
        archive.extractall(tmp_path)
    neighbours = """
        import ctypes, ctypes.util, torch, grpc, google.protobuf.descriptor_pb2
        for name in ("protobuf", "re2", "absl_status"):
            ctypes.CDLL(ctypes.util.find_library(name), ctypes.RTLD_GLOBAL)
        print(int(torch.ones(4).sum()), grpc.insecure_channel("unix:none").close())
    """
    ours = f"""
        model = tileplan.Deployment({str(ROOT / "tests/data/models/qwen2.5-72b-awq")!r})
        print(len(client.search_layouts(model, gpu_count=8).layouts) > 0)
    """
    variables = {"LD_DEBUG": "bindings", "LD_DEBUG_OUTPUT": tmp_path / "log"}
    variables |= {"PYTHONPATH": tmp_path, "PATH": os.environ["PATH"], "TILEPLAN_DEVICE": "h200"}
    printed = alone.run(ours + neighbours if is_first else neighbours + ours, **variables)
    assert sorted(printed.splitlines()) == ["4 None", "True"]
    log = "".join(path.read_text() for path in tmp_path.glob("log.*"))
    bindings = re.findall(r"binding file (\S+) \[0\] to (\S+) \[0\]: normal symbol `(\S+)'", log)
    inside = [each for each in bindings if str(tmp_path) in each[0] + each[1]]
    assert any("protobuf" in symbol for *_, symbol in inside)
    crossing = {
        s for user, owner, s in inside if (str(tmp_path) in user) != (str(tmp_path) in owner)
    }
    assert [symbol for symbol in crossing if re.search("google|re2|absl|tileplan", symbol)] == []


def test_the_client_from_git_on_the_newest_protobuf(tmp_path):
    url = git_url(tmp_path / "repository")
    run_readme_example(tmp_path, f"{url}#subdirectory=client/python", wheel("tileplan_server"))


def test_another_cmake_project_uses_the_installed_client(server, tmp_path):
    source = ROOT / "tests/e2e/consumer"
    for arguments in [
        ["--install", BUILD, "--prefix", tmp_path / "prefix"],
        ["-S", source, "-B", tmp_path, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={tmp_path}/prefix"],
        ["--build", tmp_path],
    ]:
        subprocess.run(["cmake", *arguments], check=True)
    variables = environment(TILEPLAN_SERVER=server.address)
    assert subprocess.check_output(tmp_path / "consumer", env=variables) == b"32x32x512\n"
    assert (source / "main.cc").read_text() in (ROOT / "docs/cpp.md").read_text()
