"""The wheels that `./dev wheels` made, and the installed C++ client."""

import subprocess

import pytest
from harness import BUILD, ROOT, environment
from installs import git_url, run_readme_example

pytestmark = pytest.mark.skipif(BUILD.name != "release", reason="only the release build is shipped")


def wheel(name):
    (path,) = ROOT.glob(f"build/dist/{name}-*.whl")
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
