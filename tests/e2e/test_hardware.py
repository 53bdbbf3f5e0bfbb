"""Finding GPUs through a fake HIP runtime, the real one and KFD trees of our own."""

import json
from pathlib import Path

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from harness import Server, enum_name, fake_hip, is_running, run, wait_for

PROBLEMS = [{"m": 4096, "n": 4096, "k": 4096, "a_dtype": "bf16"}]
FIGURES = ["cu_count", "xcd_count", "lds_bytes", "l2_bytes", "core_mhz", "memory_mhz"]


def fake_kfd(folder, *gpus, l2_kib=4096, memory_gib=192):
    """A CPU node, and then one for each GPU: an MI300X but for the properties given."""

    def write(path, **properties):
        (folder / "nodes" / path).mkdir(parents=True)
        lines = [f"{name} {value}\n" for name, value in properties.items() if value is not None]
        (folder / "nodes" / path / "properties").write_text("".join(lines))

    write("0", cpu_cores_count=64, simd_count=0, location_id=0)
    for node, changes in enumerate(gpus, start=1):
        mi300x = {
            "unique_id": 2**64 - 1,
            "simd_count": 1216,
            "simd_per_cu": 4,
            "lds_size_in_kb": 64,
            "gfx_target_version": 90402,
            "num_xcc": 8,
            "max_engine_clk_fcompute": 2100,
            "location_id": 5 << 8,
        }
        write(f"{node}", **mi300x | changes)
        write(f"{node}/mem_banks/0", size_in_bytes=memory_gib << 30, mem_clk_max=1300)
        write(f"{node}/caches/0", level=1, size=32, sibling_map="1,0,0")
        write(f"{node}/caches/1", level=2, size=l2_kib, sibling_map="1,1,1")
    return {"TILEPLAN_KFD_ROOT": folder, "ROCR_VISIBLE_DEVICES": None}


def detected(server, *names):
    return [tuple(getattr(d, name) for name in names) for d in server.call("ListDevices").detected]


def rank(server, device=None):
    return server.call("SelectKernels", selection={"device": device}, problems=PROBLEMS).rankings


def probe_pid(folder):
    calls = folder / "calls"
    return int(wait_for(lambda: calls.exists() and calls.read_text()).split()[0])


@pytest.mark.parametrize("version", [5, 6, 7])
@pytest.mark.parametrize(("profile", "cus", "dies"), [("mi300x", 304, 8), ("mi300x-cpx", 38, 1)])
def test_an_mi300x_whole_and_partitioned(tmp_path, version, profile, cus, dies):
    count = 8 // dies
    hip = fake_hip(tmp_path, f"gfx942 {cus} {dies if version == 7 else 0} " * count, version)
    # Only HIP 7 can count dies, so only it goes without KFD.
    nodes = [{"num_xcc": dies, "location_id": (5 + i) << 8 | i} for i in range(count)]
    with Server(**hip, **fake_kfd(tmp_path, *(nodes if version < 7 else []))) as server:
        calls_at_start = (tmp_path / "calls").read_text()
        assert detected(server, *FIGURES) == [(cus, dies, 64 << 10, 4 << 20, 2100, 1300)] * count
        device = server.call("ListDevices").default_device
        assert (device.name, device.arch, device.base_profile) == ("Fake GPU 0", "gfx942", profile)
        assert device.unconfirmed == ["memory_gb_per_s"]
        assert enum_name(device, "source") == "DEVICE_SOURCE_HIP"
        assert (
            rank(server) == rank(server, {"name": profile}) == rank(server, {"name": device.name})
        )
        assert enum_name(server.call("GetServerInfo").probe, "outcome") == "PROBE_OUTCOME_FOUND"

        assert (tmp_path / "calls").read_text() == calls_at_start
        assert calls_at_start.count("hipGetDeviceCount") == 1
        assert not is_running(probe_pid(tmp_path))
        assert "amdhip" not in Path(f"/proc/{server.process.pid}/maps").read_text()


def test_dies_are_matched_to_gpus_by_pci_address(tmp_path):
    hip = fake_hip(tmp_path, "gfx942 120 0 gfx942 120 0", version=6)
    kfd = fake_kfd(tmp_path, {"location_id": 6 << 8, "num_xcc": 2}, {"num_xcc": 4})
    with Server(**hip, **kfd) as server:
        assert detected(server, "xcd_count") == [(4,), (2,)]


@pytest.mark.parametrize(("variables", "cus"), [({}, 96), ({"GPU_ENABLE_WGP_MODE": 0}, 48)])
def test_rdna_counts_pairs_of_cus(tmp_path, variables, cus):
    with Server(**fake_hip(tmp_path, "gfx1100 48 0"), **variables) as server:
        assert detected(server, "cu_count", "xcd_count") == [(cus, 1)]


def test_unusable_gpus_are_left_out_and_chatter_is_ignored(tmp_path):
    hip = fake_hip(tmp_path, "gfx1036 1 1 gfx942 0 8 gfx942 228 6", fault="chatter")
    with Server(**hip) as server:
        assert detected(server, "base_profile") == [("mi300a",)]
        first, second = server.call("GetServerInfo").probe.notes
        assert "gfx1036" in first and "cu_count is 0" in second


@pytest.mark.parametrize(("fault", "words"), [("crash", "hip probe: "), ("hang", "no answer in")])
def test_a_broken_driver_still_leaves_profiles(tmp_path, fault, words):
    with Server("--probe-timeout-s", 1, **fake_hip(tmp_path, fault=fault)) as server:
        probe = server.call("GetServerInfo").probe
        assert enum_name(probe, "outcome") == "PROBE_OUTCOME_FAILED"
        assert words in probe.notes[0]
        assert rank(server, {"name": "mi300x"})[0].choices
        assert server.refusal("SelectKernels").reason == "NO_DEVICE"
        assert not is_running(probe_pid(tmp_path))


def test_the_real_runtime_with_no_gpu_still_leaves_profiles(server):
    probe = server.call("GetServerInfo").probe
    assert enum_name(probe, "outcome") == "PROBE_OUTCOME_NO_GPU"
    assert probe.notes[0] == "hip: the runtime sees no GPU"
    assert len(server.call("ListDevices").profiles) == 31
    assert rank(server, {"name": "MI355X"})[0].choices


def test_kfd_answers_when_hip_crashes(tmp_path):
    gpus = [
        {},
        {"simd_count": 152, "num_xcc": 1},
        {"simd_count": 416, "gfx_target_version": 90010, "num_xcc": None},
        {"simd_count": 192, "simd_per_cu": 2, "gfx_target_version": 110000, "num_xcc": 1},
        {"gfx_target_version": None},
        *[{"simd_count": 4 * cus, "gfx_target_version": 90500} for cus in range(250, 256)],
    ]
    kfd = fake_kfd(tmp_path, *gpus)
    (tmp_path / "nodes/12").mkdir()
    with Server(**fake_hip(tmp_path, fault="crash"), **kfd) as server:
        assert detected(server, "arch", "cu_count", "xcd_count") == [
            ("gfx942", 304, 8),
            ("gfx942", 38, 1),
            ("gfx90a", 104, 1),
            ("gfx1100", 96, 1),
            *[("gfx950", cus, 8) for cus in range(250, 256)],
        ]
        assert rank(server) == rank(server, {"name": "mi300x"})
        notes = " ".join(server.call("GetServerInfo").probe.notes)
        assert "node 5 has no gfx_target_version" in notes and "node 12 is not readable" in notes


@pytest.mark.parametrize(
    ("gpu", "reported_mib", "l2_mib"),
    [
        ({}, 32, 4),
        ({"simd_count": 608, "num_xcc": 4}, 16, 4),
        ({"simd_count": 1024, "gfx_target_version": 90500}, 32, 4),
        ({}, 16, 16),
        ({"simd_count": 416, "gfx_target_version": 90010, "num_xcc": 1}, 8, 8),
    ],
)
def test_l2_is_one_dies_even_if_the_driver_sums_it(tmp_path, gpu, reported_mib, l2_mib):
    kfd = fake_kfd(tmp_path, gpu, l2_kib=reported_mib << 10)
    with Server(**fake_hip(tmp_path), **kfd) as server:
        assert detected(server, "l2_bytes") == [(l2_mib << 20,)]


@pytest.mark.parametrize(("memory_gib", "profile"), [(31, "r9700"), (15, "rx9070xt")])
def test_kfd_tells_an_r9700_by_its_memory(tmp_path, memory_gib, profile):
    gpu = {"simd_count": 128, "simd_per_cu": 2, "gfx_target_version": 120001, "num_xcc": 1}
    with Server(**fake_hip(tmp_path), **fake_kfd(tmp_path, gpu, memory_gib=memory_gib)) as server:
        assert detected(server, "base_profile") == [(profile,)]


@pytest.mark.parametrize(
    ("lists", "visible"),
    [
        ({}, [0, 1, 2, 3]),
        *[
            case
            for runtime in ("ROCR", "HIP", "CUDA")
            for case in [
                ({runtime: ""}, []),
                ({runtime: "-1"}, []),
                ({runtime: "all"}, []),
                ({runtime: "\udcff"}, []),
                ({runtime: "3,0,2,"}, [3, 0, 2]),
                ({runtime: "1,-1,2"}, [1]),
                ({runtime: "1,4,2"}, [1]),
                ({runtime: "1,,2"}, [1]),
                ({runtime: "1,2x,3"}, [1]),
                ({runtime: f"1,{2**64},2"}, [1]),
                ({runtime: "GPU-fedcba9876543210,3,GPU-00000000000000ab"}, [0, 3, 1]),
                ({runtime: "GPU-fe"}, [0]),
                ({runtime: "GPU-fedcba98765432100"}, []),
                ({runtime: "GPU-0000000000000000"}, []),
            ]
        ],
        # Where the two runtimes differ.
        ({"ROCR": "1,1,2"}, [1]),
        ({"HIP": "1,1,2"}, [1, 2]),
        ({"ROCR": "1, 02 ,0x3"}, [1, 2, 3]),
        ({"HIP": "1, 2"}, [1]),
        ({"HIP": "1,02"}, [1]),
        ({"ROCR": "gpu-FE"}, [0]),
        ({"HIP": "GPU-FE"}, []),
        ({"ROCR": "GPU-00"}, []),
        ({"HIP": "GPU-00"}, [1]),
        ({"ROCR": '"2,1"'}, []),
        ({"HIP": '"2,1"'}, [2, 1]),
        # Together.
        ({"ROCR": "3,1,2", "HIP": "2,0"}, [2, 3]),
        ({"ROCR": "3,1", "CUDA": "1"}, [1]),
        ({"ROCR": "3", "HIP": "3"}, []),
        ({"ROCR": "3", "HIP": "GPU-fe"}, []),
        ({"HIP": "2", "CUDA": "1"}, [2]),
        ({"HIP": "", "CUDA": "1"}, []),
    ],
    ids=ascii,
)
def test_kfd_hides_and_orders_gpus_as_rocm_does(tmp_path, lists, visible):
    ids = [0xFEDCBA9876543210, 0xAB, 0xAC, 0]
    kfd = fake_kfd(
        tmp_path, *({"unique_id": id_, "simd_count": 4 * (100 + i)} for i, id_ in enumerate(ids))
    )
    variables = {f"{runtime}_VISIBLE_DEVICES": value for runtime, value in lists.items()}
    report = json.loads(run("tileplan-probe", "--source", "kfd", **kfd | variables).stdout)
    assert [device["cu_count"] - 100 for device in report["devices"]] == visible
    assert bool(report["notes"]) == (len(visible) < len(ids))


def test_a_gpu_that_is_not_readable_has_no_index(tmp_path):
    kfd = fake_kfd(tmp_path, {}, {"simd_count": 152, "num_xcc": 1}, {})
    (tmp_path / "nodes/1/properties").write_text("")
    with Server(**fake_hip(tmp_path), **kfd, HIP_VISIBLE_DEVICES=0) as server:
        assert detected(server, "cu_count") == [(38,)]


def test_the_servers_variables_hide_gpus_and_it_says_so(tmp_path):
    node = fake_hip(tmp_path) | fake_kfd(tmp_path, *[{"simd_count": 152, "num_xcc": 1}] * 32)
    with Server(**node, HIP_VISIBLE_DEVICES=1) as server:
        assert detected(server, "cu_count") == [(38,)]
        notes = server.call("GetServerInfo").probe.notes
        assert notes[-1] == 'kfd: HIP_VISIBLE_DEVICES is "1", which hides 31 of 32 GPUs'

    why = (
        'kfd: HIP_VISIBLE_DEVICES is "-1", which hides every GPU; unset it, or list indices from 0'
    )
    with Server("--require-gpu", until="not serving", **node, HIP_VISIBLE_DEVICES=-1) as server:
        assert detected(server, "cu_count") == []
        assert server.call("GetServerInfo").probe.notes == [
            "hip: the runtime sees no GPU",
            "cuda: the driver sees no GPU",
            why,
        ]
    refused = run("tileplan", "select", "64x64x64", **node, HIP_VISIBLE_DEVICES=-1)
    assert "`tileplan devices` says why" in refused.stderr
    assert why in run("tileplan", "devices", **node, HIP_VISIBLE_DEVICES=-1).stdout


@pytest.mark.parametrize("ending", ["terminate", "kill"])
def test_while_the_probe_hangs(tmp_path, ending):
    hip = fake_hip(tmp_path, fault="hang")
    with Server("--probe-timeout-s", 600, until="listening", **hip) as server:
        pid = probe_pid(tmp_path)
        health = health_pb2_grpc.HealthStub(server.channel).Check(health_pb2.HealthCheckRequest())
        assert health.status == health_pb2.HealthCheckResponse.NOT_SERVING
        assert run("tileplan", "health", "--server", server.address).returncode == 1
        assert server.get("/readyz") == (503, "starting\n")
        waiting = [server.stub("ListDevices").future(b"") for _ in range(64)]
        assert rank(server, {"name": "mi300x"})[0].choices
        assert not any(call.done() for call in waiting)
        getattr(server.process, ending)()
        # An answer of "no GPU" would be wrong, and no client would retry it.
        assert {call.code() for call in waiting} == {grpc.StatusCode.UNAVAILABLE}
        server.process.wait()
    wait_for(lambda: not is_running(pid))


def test_naming_a_device_skips_the_probe(tmp_path):
    with Server(TILEPLAN_DEVICE="mi210", **fake_hip(tmp_path, "gfx942 304 8")) as server:
        assert server.call("ListDevices").default_device.name == "mi210"
        assert enum_name(server.call("GetServerInfo").probe, "outcome") == "PROBE_OUTCOME_SKIPPED"
    assert not (tmp_path / "calls").exists()


def test_a_device_file_comes_before_a_profile_of_its_name(tmp_path):
    (tmp_path / "gpu.json").write_text('{"name": "mi300x", "base_profile": "mi300x-cpx"}')
    with Server("--device-file", tmp_path / "gpu.json") as server:
        assert server.call("PlanSchedules", device={"name": "mi300x"}).device.cu_count == 38


def test_a_saved_probe_report_is_a_device_file(tmp_path):
    kfd = fake_kfd(tmp_path, {"simd_count": 608, "num_xcc": 4})
    report = run("tileplan-probe", **fake_hip(tmp_path), **kfd).stdout
    assert json.loads(report)["source"] == "kfd"
    (tmp_path / "gpu.json").write_text(report)
    with Server("--device-file", tmp_path / "gpu.json") as server:
        device = server.call("ListDevices").default_device
        assert (device.cu_count, device.xcd_count) == (152, 4)


def select_with_file(path):
    return run("tileplan", "select", "64x4096x4096", "--json", "--device-file", path)


@pytest.mark.parametrize(
    "text",
    [
        b'{"base_profile": "mi300x", "cu_count": 152}',
        b'\xef\xbb\xbf{\r\n\t"cu_count": 152.0,\r\n\t"base_profile": "MI300X"\r\n}\r\n',
        b'// Half a card.\n{"base_profile": "mi300x", "cu_count": "152", "arch": null}',
    ],
)
def test_device_files_as_people_save_them(tmp_path, text):
    (tmp_path / "gpu.json").write_bytes(text)
    device = json.loads(select_with_file(tmp_path / "gpu.json").stdout)["device"]
    assert (device["arch"], device["cu_count"], device["xcd_count"]) == ("gfx942", 152, 8)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (None, "No such file"),
        (b"", "not JSON"),
        (b'{"arch": "gfx942",\n "cu_co', "line 2"),
        ('{"arch": "gfx942"}'.encode("utf-16"), "UTF-8"),
        (b"[" * 30000 + b"]" * 30000, "found array"),
        (b'{"cus": 304}', '"cus" is unknown'),
        (b'{"cu_count": 1, "cu_count": 2}', '"cu_count" appears twice'),
        (b'{"cu_count": 1.5}', "cu_count is 1.5"),
        (b'{"cu_count": 1e30}', "cu_count is 1e+30"),
        (b'{"arch": 942}', "arch is 942"),
        (b'{"format_version": 2}', "format_version 2"),
        (b" " * 70000, "larger than the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_device_file_names_the_cause(tmp_path, text, words):
    if text is not None:
        (tmp_path / "gpu.json").write_bytes(text)
    result = select_with_file(tmp_path / "gpu.json")
    assert result.returncode == 1
    assert "gpu.json" in result.stderr and words in result.stderr


@pytest.mark.parametrize(
    ("gpus", "fault", "outcome"),
    [("gfx942 304 8", "", "found"), ("", "", "no_gpu"), ("", "crash", "failed")],
)
def test_require_gpu(tmp_path, gpus, fault, outcome):
    hip = fake_hip(tmp_path, gpus, fault=fault)
    with Server("--require-gpu", until="serving" if gpus else "not serving", **hip) as server:
        assert server.get("/readyz") == ((200, "serving\n") if gpus else (503, "no_gpu\n"))
        assert server.get("/healthz")[0] == 200
        health = run("tileplan", "health", "--server", server.address)
        assert health.stdout == ("SERVING\n" if gpus else "NOT_SERVING\n")
        assert server.metric("tileplan_probe_outcome", outcome=outcome) == 1
        assert server.metric("tileplan_probe_devices") == bool(gpus)
        assert rank(server, {"name": "mi300x"})[0].choices


def link(folder, node, to, **properties):
    path = folder / f"nodes/{node}/io_links/{to}"
    path.mkdir(parents=True)
    properties = {"type": 11, "node_to": to, "weight": 15, "max_bandwidth": 50000} | properties
    (path / "properties").write_text("".join(f"{k} {v}\n" for k, v in properties.items()))


PROFILE_LINKS = (8, 448, 50, True)


@pytest.mark.parametrize("hip", [False, True])
@pytest.mark.parametrize(
    ("gpus", "peers", "changes", "want"),
    [
        pytest.param(4, [2, 3, 4], {}, (4, 150, 50, True), id="a mesh"),
        pytest.param(4, [], {}, (8, 32, 50, False), id="PCIe alone"),
        pytest.param(1, [], {}, PROFILE_LINKS, id="one GPU"),
        pytest.param(4, [2], {}, PROFILE_LINKS, id="a partial mesh"),
        pytest.param(2, [2], {"weight": 13}, PROFILE_LINKS, id="partitions"),
        pytest.param(2, [2], {"max_bandwidth": 0}, PROFILE_LINKS, id="an old kernel"),
        pytest.param(2, [2], {"max_bandwidth": 2**60}, PROFILE_LINKS, id="nonsense"),
    ],
)
def test_links_are_read_from_kfd(tmp_path, hip, gpus, peers, changes, want):
    variables = fake_kfd(tmp_path, *({"location_id": (5 + i) << 8} for i in range(gpus)))
    link(tmp_path, 1, 0, type=2, weight=20, max_bandwidth=32000)
    for peer in peers:
        link(tmp_path, 1, peer, **changes)
    with Server(**variables, **(fake_hip(tmp_path, "gfx942 304 8") if hip else {})) as server:
        links = server.call("ListDevices").default_device.links
    assert tuple(getattr(links, field.name) for field in links.DESCRIPTOR.fields) == want
