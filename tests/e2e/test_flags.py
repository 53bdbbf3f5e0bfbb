"""The server's flags and variables, whose names are part of its interface."""

import re
import stat

import pytest
from harness import ROOT, Server, run

FLAGS = {
    "listen", "http-listen", "http-api", "http-hosts", "socket-mode", "max-connection-age-s",
    "device", "device-file", "probe-timeout-s", "require-gpu", "calibration",
    "tls-cert", "tls-key", "tls-client-ca", "token-file",
    "threads", "max-waiting-calls", "cache-bytes",
    "max-request-bytes", "max-reply-bytes", "max-problems", "max-candidates", "max-cu-count",
    "max-mesh-devices", "max-work-units", "max-table-m", "max-layers", "max-model-request-bytes",
    "drain-delay-s", "drain-timeout-s", "parent-pid",
}  # fmt: skip
ACCESS_FLAGS = {"tls-ca", "tls-client-cert", "tls-client-key", "tls-server-name", "token-file"}


def variable_of(flag):
    return "TILEPLAN_" + flag.upper().replace("-", "_")


def variables_in_help(*command):
    text = run(*command, "--help").stdout
    return dict(re.findall(r"^  --([a-z-]+).*\(Env:(\w+)\)", text, re.MULTILINE))


def test_the_names_are_fixed_and_documented():
    text = run("tileplan-server", "--help").stdout
    assert set(re.findall(r"^  --([a-z-]+)", text, re.MULTILINE)) == FLAGS | {"version"}
    assert variables_in_help("tileplan-server") == {flag: variable_of(flag) for flag in FLAGS}
    page = (ROOT / "docs/server.md").read_text()
    assert set(re.findall(r"^\| `--([a-z-]+)`", page, re.MULTILINE)) == FLAGS


def test_a_client_and_a_server_can_share_an_environment():
    variables = variables_in_help("tileplan", "health")
    assert variables == {flag: variable_of(flag) for flag in ACCESS_FLAGS | {"server"}}
    assert variables.keys() & FLAGS == {"token-file"}


def test_the_variables_of_a_kubernetes_service_change_nothing():
    links = {"SERVICE_HOST": "127.0.0.9", "SERVICE_PORT": 7470, "PORT": "tcp://127.0.0.9:7470"}
    variables = {
        f"{name}_{k}": v for name in ["TILEPLAN", "TILEPLAN_SERVER"] for k, v in links.items()
    }
    with Server(**variables) as server:
        assert run("tileplan", "health", "--server", server.address, **variables).returncode == 0


def test_each_limit_is_set_by_its_flag_which_beats_its_variable(server):
    defaults = server.call("GetServerInfo").limits
    wanted = {field.name: getattr(defaults, field.name) - 1 for field in defaults.DESCRIPTOR.fields}
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in wanted.items()]
    with Server(*flags, TILEPLAN_MAX_PROBLEMS=7, TILEPLAN_THREADS=3) as changed:
        assert changed.call("GetServerInfo").limits == type(defaults)(**wanted)
        assert changed.metric("tileplan_threads") == 3


@pytest.mark.parametrize(
    ("flag", "value"),
    [
        ("threads", "0"),
        ("cache-bytes", "64M"),
        ("cache-bytes", "-1"),
        ("max-problems", str(2**64 + 1)),
        ("drain-delay-s", "nan"),
        ("drain-timeout-s", "-1"),
        ("probe-timeout-s", "0"),
        ("socket-mode", "668"),
        ("socket-mode", "1777"),
        ("parent-pid", "0"),
    ],
)
def test_a_bad_value_is_named(flag, value):
    by_variable = run("tileplan-server", **{variable_of(flag): value})
    for result in [by_variable, run("tileplan-server", f"--{flag}={value}")]:
        assert result.returncode == 2
        assert f'--{flag} ({variable_of(flag)}) is "{value}"; give' in result.stderr


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["--tls-cert", "a"], "together"),
        (["--tls-key", "a"], "together"),
        (["--tls-client-ca", "a"], "needs --tls-cert"),
        (["--token-file", ""], "--token-file"),
        (["--require-gpu", "--device", "mi300x"], "needs the probe"),
    ],
)
def test_flags_that_cannot_mean_what_they_say(args, words):
    result = run("tileplan-server", *args)
    assert result.returncode == 2
    assert words in result.stderr


@pytest.mark.parametrize("mode", ["600", "0660", "777"])
def test_socket_mode(tmp_path, mode):
    with Server("--socket-mode", mode, listen=f"unix:{tmp_path}/s") as server:
        assert stat.S_IMODE((tmp_path / "s").stat().st_mode) == int(mode, 8)
        assert server.call("GetServerInfo").version
