"""Starts the built programs, and calls the server with nothing but grpcio and the protos."""

import csv
import functools
import json
import os
import re
import signal
import subprocess
import tempfile
import time
import urllib.error
import urllib.request
from pathlib import Path

import grpc
import pytest
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("TILEPLAN_BUILD_DIR", "build/release")
BIN = BUILD / "bin"
PATIENCE_S = 60


@functools.cache
def api():
    protos = [path.relative_to(ROOT / "proto") for path in ROOT.glob("proto/**/*.proto")]
    command = ["protoc", "--include_imports", "--descriptor_set_out=/dev/stdout", *protos]
    files = descriptor_pb2.FileDescriptorSet.FromString(
        subprocess.check_output(command, cwd=ROOT / "proto")
    )
    pool = descriptor_pool.DescriptorPool()
    for file in files.file:
        pool.Add(file)
    services = [pool.FindFileByName(file.name).services_by_name.values() for file in files.file]
    return pool, {m.name: m for group in services for service in group for m in service.methods}


def message_class(name):
    return message_factory.GetMessageClass(api()[0].FindMessageTypeByName(f"tileplan.v1.{name}"))


def enum_name(message, field):
    enum = message.DESCRIPTOR.fields_by_name[field].enum_type
    return enum.values_by_number[getattr(message, field)].name


def environment(**variables):
    """Without the developer's own settings, or the GPUs of this machine. None unsets a variable."""
    own = ("TILEPLAN_", "HF_TOKEN", "HF_ENDPOINT", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(own)}
    hidden = {"TILEPLAN_KFD_ROOT": "/nonexistent", "ROCR_VISIBLE_DEVICES": ""}
    hidden |= {"TILEPLAN_HTTP_LISTEN": "off", "HF_HUB_OFFLINE": "1"}
    kept["LSAN_OPTIONS"] = f"suppressions={ROOT}/tests/support/leaks.supp:print_suppressions=0"
    merged = kept | hidden | variables
    folders = [merged.get("LD_LIBRARY_PATH"), _driver_folder().name]
    merged["LD_LIBRARY_PATH"] = os.pathsep.join(map(str, filter(None, folders)))
    return {name: str(value) for name, value in merged.items() if value is not None}


def run(program, *args, **variables):
    return subprocess.run(
        [BIN / program, *map(str, args)],
        env=environment(**variables),
        capture_output=True,
        text=True,
        timeout=PATIENCE_S,
    )


def start_error(*args):
    """What a server that must not start says."""
    result = run("tileplan-server", *args)
    assert result.returncode == 1
    return json.loads(result.stderr.splitlines()[-1])["error"]


def http_get(url):
    """The status and the text."""
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        reply = direct.open(url, timeout=PATIENCE_S)
    except urllib.error.HTTPError as error:
        reply = error
    with reply:
        return reply.status, reply.read().decode()


def fake_hip(folder, gpus="", version=7, fault=""):
    """The variables that make the probe load the fake runtime."""
    (folder / f"libamdhip64.so.{version}").symlink_to(BUILD / "tests/libfake_hip.so")
    return {
        "LD_LIBRARY_PATH": folder,
        "FAKE_HIP_GPUS": gpus,
        "FAKE_HIP_FAULT": fault,
        "FAKE_HIP_LOG": folder / "calls",
    }


@functools.cache
def _driver_folder():
    """Has a fake NVIDIA driver, which shows the GPUs of FAKE_CUDA_GPUS and hides any real one."""
    folder = tempfile.TemporaryDirectory()
    Path(folder.name, "libcuda.so.1").symlink_to(BUILD / "tests/libfake_cuda.so")
    return folder


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.005)
    return result


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")")[-1].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def vectors(name):
    with open(ROOT / "tests/data/origami" / name, newline="") as file:
        return list(csv.DictReader(file))


def sides(text):
    return dict(zip("mnk", map(int, text.split("x")), strict=True))


class Server:
    """A tileplan-server on a free port. Leaving the `with` block checks its exit."""

    def __init__(
        self, *args, listen="127.0.0.1:0", until="serving", bin_dir=BIN, under=(), **variables
    ):
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name) / "log"
        addresses = {"TILEPLAN_LISTEN": listen, "TILEPLAN_HTTP_LISTEN": "127.0.0.1:0"}
        with open(self._log, "w") as log:
            self.process = subprocess.Popen(
                [*under, bin_dir / "tileplan-server", *map(str, args)],
                env=environment(**addresses | variables),
                stderr=log,
            )
        self.wait_for_log(until)
        self.address = self.wait_for_log("listening")["address"]
        options = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0)]
        self.channel = grpc.insecure_channel(self.address, options)

    def logs(self):
        return [json.loads(line) for line in self._log.read_text().split("\n")[:-1]]

    def wait_for_log(self, message):
        def find():
            alive = self.process.poll() is None
            found = next((line for line in self.logs() if line["message"] == message), None)
            assert found or alive, self.logs()
            return found

        return wait_for(find)

    @property
    def http_port(self):
        return int(self.wait_for_log("listening")["http_address"].rpartition(":")[2])

    def get(self, path):
        return http_get(f"http://127.0.0.1:{self.http_port}{path}")

    def metric(self, name, **labels):
        """The sum of the series that have these labels."""
        lines = self.get("/metrics")[1].splitlines()
        series = [line.rpartition(" ") for line in lines if re.match(name + "[{ ]", line)]
        wanted = [f'{label}="{value}"' for label, value in labels.items()]
        values = [float(value) for key, _, value in series if all(x in key for x in wanted)]
        assert values, f"there is no {name} with {labels}"
        return sum(values)

    def stub(self, method):
        """Takes a request's bytes."""
        return self.channel.unary_unary(
            f"/{api()[1][method].containing_service.full_name}/{method}",
            response_deserializer=message_class(f"{method}Response").FromString,
        )

    def call(self, method, extra_bytes=b"", **fields):
        request = message_class(f"{method}Request")(**fields).SerializeToString() + extra_bytes
        return self.stub(method)(request, timeout=PATIENCE_S)

    def refusal(self, method, **fields):
        """The Error in the trailer of a call that must fail."""
        with pytest.raises(grpc.RpcError) as failure:
            self.call(method, **fields)
        trailers = dict(failure.value.trailing_metadata())
        error = message_class("Error").FromString(trailers["tileplan-error-bin"])
        assert error.code == failure.value.code().value[0]
        assert error.message == failure.value.details()
        return error

    def pause(self):
        """Returns once every thread has stopped, which the signal alone does not promise."""
        self.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.process.pid, os.WSTOPPED)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.channel.close()
        try:
            if self.process.returncode is None:
                self.process.terminate()
                assert self.process.wait(PATIENCE_S) == 0, self._log.read_text()
                assert self.logs()[-1]["message"] == "stopped"
        finally:
            self.kill()
            self._folder.cleanup()
