"""The library in a caller's process: what it reads, and what it leaves alone."""

import json
import subprocess

import alone
import pytest
from harness import BUILD, ROOT, Server, fake_hip, is_running, run

import tileplan

MODULE = BUILD / "lib/tileplan/_core.abi3.so"
# Far longer than any test waits.
ENDLESS = {"TILEPLAN_MAX_WORK_UNITS": 2**40, "TILEPLAN_MAX_REPLY_BYTES": 2**30}
PRELUDE = """
        signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's `&` ignores it.
        tiles = [(m, n, k) for m in range(16, 257, 16) for n in range(16, 257, 16) for k in range(16, 257, 16)]
        def slow(client=client, count=4096):
            problems = [tileplan.Problem(m, 4096, 4096) for m in range(1, count + 1)]
            options = {"candidates": tiles, "top_k": 65, "omit_schedules": True}
            return client.select_kernels(problems, device="mi355x", **options)
        def quick(m=32):
            return client.select_kernel(tileplan.Problem(m, 7168, 8192), device="mi300x").config.tile
        def thread_count():
            return len(os.listdir("/proc/self/task"))
"""  # noqa: E501


def run_alone(script, **variables):
    return alone.run(PRELUDE + script, **ENDLESS | variables)


def test_it_exports_only_its_entry_point():
    listing = ["nm", "--dynamic", "--defined-only", "--format=just-symbols", MODULE]
    assert subprocess.check_output(listing, text=True).split() == ["PyInit__core"]


def test_it_starts_no_thread_and_loads_no_driver_and_no_grpc(tmp_path):
    script = """
        print(client.resolve_device().cu_count, quick(), len(slow(count=300)), thread_count())
        maps = open("/proc/self/maps").read()
        print([name for name in ("libamdhip", "libfake", "libcuda", "grpc") if name in maps])
    """
    printed = run_alone(script, **fake_hip(tmp_path, "gfx942 228 6"))
    assert printed == "228 Mnk(m=32, n=32, k=512) 300 1\n[]\n"


def test_a_named_profile_needs_no_probe(tmp_path):
    run_alone("        quick()", **fake_hip(tmp_path, "gfx942 228 6"))
    assert not (tmp_path / "calls").exists()


def test_threads_that_need_the_gpu_share_one_probe(tmp_path):
    script = """
        from concurrent.futures import ThreadPoolExecutor
        ask = lambda m: client.select_kernel(tileplan.Problem(m, 64, 64)).config.tile
        print(len(list(ThreadPoolExecutor(8).map(ask, range(1, 9)))))
    """
    assert run_alone(script, **fake_hip(tmp_path, "gfx942 228 6")) == "8\n"
    assert len({line.split()[0] for line in (tmp_path / "calls").read_text().splitlines()}) == 1


def test_threads_that_were_asked_for_end_with_their_call():
    script = """
        counts = set()
        caller = threading.Thread(target=lambda: print(hash(slow(count=600).rankings[-1].best.config.tile)))
        caller.start()
        while caller.is_alive():
            counts.add(thread_count())
            time.sleep(0.001)
        time.sleep(0.1)
        print(max(counts), thread_count())
    """  # noqa: E501
    one, three = (run_alone(script, TILEPLAN_THREADS=count).split() for count in (None, 3))
    assert (one[1:], three) == (["2", "1"], [one[0], "4", "1"])


def test_other_threads_run_during_a_long_call():
    script = """
        core = client._core()
        answer = core._module.answer
        inside = threading.Event()
        def watched(*args):
            inside.set()
            answer(*args)
            os._exit(1)
        core._module = type("Module", (), {"answer": staticmethod(watched)})
        threading.Thread(target=slow, daemon=True).start()
        inside.wait()
        for _ in range(20):
            time.sleep(0.001)
        print("ran")
    """
    assert run_alone(script) == "ran\n"


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_ends_a_long_call(threads):
    script = """
        core = client._core()
        answer, replies = core._module.answer, []
        def watched(*args):
            threading.Timer(0.01, os.kill, [os.getpid(), signal.SIGINT]).start()
            # One call in C, so that no handler can run between a reply and its record.
            replies.extend(map(answer, *zip(args)))
        module, core._module = core._module, type("Module", (), {"answer": staticmethod(watched)})
        try:
            slow()
        except KeyboardInterrupt:
            core._module = module
            print(replies, quick())
    """
    assert run_alone(script, TILEPLAN_THREADS=threads) == "[] Mnk(m=32, n=32, k=512)\n"


def test_ctrl_c_ends_a_probe_that_hangs(tmp_path):
    script = f"""
        def interrupt():
            while not os.path.exists({str(tmp_path / "calls")!r}):
                time.sleep(0.01)
            time.sleep(0.05)
            os.kill(os.getpid(), signal.SIGINT)
        threading.Thread(target=interrupt).start()
        try:
            tileplan.Client(timeout_s=600).list_devices()
        except KeyboardInterrupt:
            os.environ["FAKE_HIP_FAULT"] = ""
            print(client.resolve_device().cu_count)
    """
    variables = fake_hip(tmp_path, "gfx942 228 6", fault="hang")
    assert run_alone(script, **variables, TILEPLAN_PROBE_TIMEOUT_S=600) == "228\n"
    assert not is_running((tmp_path / "calls").read_text().split()[0])


def test_a_signal_handler_may_plan_too():
    script = """
        problems = [tileplan.Problem(m, 512, 4096, expert_count=64, experts_per_token=4) for m in range(1, 4097)]
        options = {"device": "h100", "kernel": "triton_moe", "top_k": 2}
        uncached = tileplan.Client(cache_bytes=0)
        expected = uncached.select_kernels(problems, **options)
        signal.signal(signal.SIGALRM, lambda *_: uncached.select_kernels(problems[:1], **options))
        for delay_s in (0.01, 0.03, 0.06):
            signal.setitimer(signal.ITIMER_REAL, delay_s)
            assert uncached.select_kernels(problems, **options) == expected
    """  # noqa: E501
    assert run_alone(script) == ""


def test_a_deadline_ends_a_long_call():
    script = """
        try:
            slow(tileplan.Client(timeout_s=0.01, degrade=False))
        except tileplan.UnavailableError as error:
            print(error)
    """
    assert run_alone(script) == "no answer was ready within timeout_s\n"


@pytest.mark.parametrize("threads", [1, 2])
def test_a_fork_is_safe_amid_other_threads_calls(threads):
    script = """
        import faulthandler, itertools
        uncached = tileplan.Client(cache_bytes=0)
        def ask(side):
            # A new set each time, which is prepared and then stored under a lock.
            problems = [tileplan.Problem(64, 64, 64)] * 130
            return uncached.select_kernels(problems, device="mi300x", candidates=[(side, 16, 16)])
        def keep_asking():
            for side in itertools.count():
                ask(1 + side % 500)
        for target in (keep_asking, keep_asking, lambda: [slow(uncached) for _ in itertools.count()]):
            threading.Thread(target=target, daemon=True).start()
        for side in range(1, 25):
            if (child := os.fork()) == 0:
                signal.alarm(30)
                os._exit(ask(side)[0].best.config.tile.m != side or quick().k != 512)
            assert (status := os.waitpid(child, 0)[1]) == 0, (side, status)
    """  # noqa: E501
    # The threads are still in their calls as Python exits.
    assert run_alone(script, TILEPLAN_THREADS=threads) == ""


def test_a_child_does_not_wait_for_its_parents_probe(tmp_path):
    script = f"""
        threading.Thread(target=client.list_devices, daemon=True).start()
        while not os.path.exists({str(tmp_path / "calls")!r}):
            time.sleep(0.01)
        time.sleep(0.05)
        if (child := os.fork()) == 0:
            os.environ["FAKE_HIP_FAULT"] = ""
            print(client.resolve_device().cu_count)
            os._exit(0)
        os.waitpid(child, 0)
        os.kill(int(open({str(tmp_path / "calls")!r}).read().split()[0]), signal.SIGKILL)
    """
    variables = fake_hip(tmp_path, "gfx942 228 6", fault="hang")
    assert run_alone(script, **variables, TILEPLAN_PROBE_TIMEOUT_S=600) == "228\n"


def test_a_server_at_the_default_address_is_preferred(server):
    script = "client.plan_vocab(1); print(tileplan._in_process._core)"
    assert alone.run(script, default_address=server.address) == "None\n"


@pytest.mark.parametrize(
    ("variable", "value", "cause"),
    [
        ("TILEPLAN_DEVICE_FILE", "/no.json", "/no.json: No such file"),
        ("TILEPLAN_CALIBRATION", "/no.json", "/no.json: No such file"),
        ("TILEPLAN_DEVICE", "mi300", "mi300"),
        ("TILEPLAN_MAX_PROBLEMS", "many", '(TILEPLAN_MAX_PROBLEMS) is "many"'),
    ],
)
def test_a_bad_variable_is_an_exception_until_it_is_mended(variable, value, cause):
    script = f"""
        try:
            client.plan_vocab(1)
        except tileplan.UnavailableError as error:
            print(error)
        del os.environ[{variable!r}]
        print(client.plan_vocab(1).padded_size)
    """
    error, size = alone.run(script, **{variable: value}).splitlines()
    assert (cause in error, size) == (True, "32")


def test_programs_without_the_library_say_what_to_install(tmp_path):
    (tmp_path / "tileplan-server").touch(0o755)
    script = """
        try:
            client.plan_vocab(1)
        except tileplan.UnavailableError as error:
            print(error)
    """
    assert "Install the tileplan-server wheel" in alone.run(script, PATH=tmp_path)


def test_limits_are_the_servers_variables():
    script = """
        limits = client.get_server_info().limits
        print(limits.max_problems, limits.max_model_request_bytes)
        try:
            client.select_kernel(tileplan.Problem(64, 64, 64), candidates=[(16, 16, 16)] * 200)
        except tileplan.LimitError as error:
            print(error)
    """
    variables = {"TILEPLAN_MAX_PROBLEMS": 7, "TILEPLAN_MAX_REQUEST_BYTES": 1024}
    printed = alone.run(script, **variables, TILEPLAN_DEVICE="mi300x")
    assert printed.startswith("7 1024\nthe request has ")


def test_a_calibration_is_followed_and_a_bad_one_is_not(tmp_path):
    good, path = tmp_path / "good.json", tmp_path / "calibration.json"
    timings = ROOT / "tests/data/h100/experts.csv"
    assert run("tileplan", "calibrate", timings, "--output", good).returncode == 0
    path.write_text(json.dumps({"format_version": 1, "constants": {}, "problems": []}))
    script = f"""
        import shutil, warnings
        problem = tileplan.Problem(8192, 1792, 4096, expert_count=8, experts_per_token=2)
        def is_measured():
            return bool(client.select_kernel(problem, device="h100", kernel="triton_moe").measured_us)
        assert not is_measured()
        shutil.copy({str(good)!r}, {str(path)!r})
        while not is_measured():
            time.sleep(0.01)
        open({str(path)!r}, "w").write("{{")
        with warnings.catch_warnings(record=True) as caught:
            while not caught:
                assert is_measured()
        print(client.get_server_info().fingerprint, caught[0].message)
    """  # noqa: E501
    printed = alone.run(script, TILEPLAN_CALIBRATION=path)
    with Server("--calibration", good) as server, tileplan.Client(server.address) as client:
        fingerprint = client.get_server_info().fingerprint
    assert printed.startswith(f"{fingerprint} tileplan is keeping the last good calibration: ")
