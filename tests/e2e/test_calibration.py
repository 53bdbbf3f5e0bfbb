"""Timings become a calibration, and a live server follows it."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import ROOT, Server, run, wait_for

HEADER = "arch,device,family,dtype_a,m,n,k,block_m,block_n,block_k,num_warps,time_us,flag"
PLANTED = (32, 16, 64)  # The formula would not choose it.
TIMES_US = {(64, 64, 128): 31.5, (128, 128, 64): 1044.25, PLANTED: 20.125}


def row(m, tile, time_us, flag="", n=4096):
    return (
        f"gfx942,mi300x,triton,bf16,{m},{n},2048,{tile[0]},{tile[1]},{tile[2]},4,{time_us},{flag}"
    )


ROWS = [row(m, tile, time_us) for m in (256, 1024) for tile, time_us in TIMES_US.items()]
CLEAN = "\n".join([HEADER, *ROWS, ""])


def calibrate(folder, text, *flags, encoding="utf-8"):
    (folder / "timings.csv").write_bytes(text.encode(encoding))
    return run("tileplan", "calibrate", folder / "timings.csv", "-o", folder / "out.json", *flags)


def calibration(folder, text, *flags, **options):
    done = calibrate(folder, text, *flags, **options)
    assert done.returncode == 0, done.stderr
    return (folder / "out.json").read_text()


def select(server, m=256, n=4096, device="mi300x", **fields):
    return server.call(
        "SelectKernels",
        selection={"device": {"name": device}, "kernel": "KERNEL_TRITON"},
        problems=[{"m": m, "n": n, "k": 2048, "a_dtype": "bf16"}],
        **fields,
    )


def tiles(reply):
    return [(c.config.tile.m, c.config.tile.n, c.config.tile.k) for c in reply.rankings[0].choices]


def test_a_live_server_follows_its_file_and_fails_no_call(tmp_path):
    path = tmp_path / "out.json"
    path.write_text('{"format_version": 1, "constants": {}}')
    done = threading.Event()
    with Server("--calibration", path) as server, ThreadPoolExecutor() as pool:

        def keep_calling():
            seen = set()
            while not done.is_set():
                reply = select(server)
                seen.add((reply.fingerprint, tiles(reply)[0]))
            return seen

        before = select(server)
        caller = pool.submit(keep_calling)
        try:
            calibration(tmp_path, CLEAN)
            reloaded = server.wait_for_log("calibration reloaded")
            path.write_text(path.read_text()[:-20])
            assert "JSON" in server.wait_for_log("keeping the last good calibration")["error"]
            after = select(server)
        finally:
            done.set()
        assert tiles(before) != tiles(after) == [PLANTED]
        assert before.fingerprint != after.fingerprint == reloaded["fingerprint"]
        assert after.rankings[0].choices[0].measured_us == TIMES_US[PLANTED]
        assert caller.result() == {(r.fingerprint, tiles(r)[0]) for r in (before, after)}

        path.write_text('{"format_version": 1, "constants": {}}')
        wait_for(lambda: select(server) == before)


def test_timings_correct_neighbours_on_their_own_board(tmp_path, server):
    pick, runner_up = tiles(select(server, m=300, top_k=2))
    rows = [row(m, pick, 90) + "\n" + row(m, runner_up, 30) for m in (256, 384)]
    calibration(tmp_path, "\n".join([HEADER, *rows, ""]))
    with Server("--calibration", tmp_path / "out.json") as calibrated:
        near = select(calibrated, m=300)
        assert tiles(near) == [runner_up]
        assert not near.rankings[0].choices[0].HasField("measured_us")
        assert (
            select(calibrated, device="mi325x").rankings == select(server, device="mi325x").rankings
        )


def test_a_config_that_failed_is_not_offered_unless_it_ran_later(tmp_path, server):
    first, second = tiles(select(server, m=1, top_k=2))
    rows = [row(256, first, "", "failed: hung"), row(256, second, "", "failed: crashed")]
    calibration(tmp_path, "\n".join([HEADER, *rows, row(256, second, 10), ""]))
    with Server("--calibration", tmp_path / "out.json") as calibrated:
        offered = tiles(select(calibrated, m=1, top_k=200))
    assert first not in offered
    assert second in offered


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        "Timings of node 7\n\n" + CLEAN.replace("\n", "\n,,,,,,,,,,,,\n"),
        CLEAN.upper().replace("BLOCK_", "Block "),
        CLEAN.replace("1044.25", '"1,044.25"').replace("4096", "4096.0"),
        "\n".join([HEADER, *reversed(ROWS)]),
        CLEAN + CLEAN,
    ],
    ids=["excel", "german", "tabs", "title", "case", "numbers", "sorted", "joined"],
)
def test_a_spreadsheets_file_gives_the_same_calibration(tmp_path, text):
    assert calibration(tmp_path, text) == calibration(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (CLEAN[:-5], ["line 7", "cut short"]),
        (CLEAN.replace("31.5", "-31.5", 1), ["line 2", "time_us is -31.5"]),
        (CLEAN.replace("31.5", "nan", 1), ["line 2", "time_us"]),
        (CLEAN.replace("1024", "0", 1), ["line 5", "m is 0"]),
        (CLEAN + row(1, PLANTED, 5, "interpreted") + "\n", ["line 8", "interpreter"]),
        (CLEAN.replace("time_us", "ms"), ["no header", "time_us"]),
        (HEADER + "\n", ["no usable rows"]),
    ],
)
def test_a_bad_timing_file_names_the_cause_and_loses_nothing(tmp_path, text, words):
    good = calibration(tmp_path, CLEAN)
    refused = calibrate(tmp_path, text)
    assert refused.returncode == 1
    assert all(word in refused.stderr for word in ["timings.csv", *words]), refused.stderr
    assert (tmp_path / "out.json").read_text() == good


@pytest.mark.parametrize(
    "kernel",
    ["triton_moe", "aiter", "aiter_moe_up", "aiter_moe_down", "tensile", "tensile_stream_k"],
)
def test_a_family_may_be_a_kernels_name(tmp_path, kernel):
    experts = ",8,2" if "moe" in kernel else ",,"
    rows = [line.replace("triton", kernel) + experts for line in ROWS]
    assert f'"{kernel}"' in calibration(tmp_path, "\n".join([HEADER + ",experts,topk", *rows, ""]))


def test_calibrate_replaces_nothing_but_a_calibration(tmp_path):
    (tmp_path / "out.json").write_text(CLEAN)
    assert "not a calibration" in calibrate(tmp_path, CLEAN).stderr
    assert (tmp_path / "out.json").read_text() == CLEAN


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"format_version": 1', '"format_version": 2', "format_version is 2"),
        ("20.125", "-20.125", "problems[0].timings[0].time_us is -20.125"),
        ("]}\n", "", "not whole JSON"),
        ('"m":256', '"m":256.5', "problems[0].m is 256.5"),
        ('"mi300x"', '"mi9000"', "problems[0].board"),
    ],
)
def test_a_bad_calibration_stops_a_start(tmp_path, old, new, words):
    (tmp_path / "out.json").write_text(calibration(tmp_path, CLEAN).replace(old, new))
    refused = run("tileplan-server", "--calibration", tmp_path / "out.json", "--listen=127.0.0.1:0")
    assert refused.returncode == 1
    assert words in refused.stderr


def test_a_refit_learns_a_slower_gpu(tmp_path, server):
    rows = [
        row(m, tile, 3 * choice.predicted_us, n=n)
        for m in (1, 64, 4096)
        for n in range(1024, 9216, 1024)
        for reply in [select(server, m, n, top_k=6)]
        for tile, choice in zip(tiles(reply), reply.rankings[0].choices, strict=True)
    ]
    printed = calibrate(tmp_path, "\n".join([HEADER, *rows, ""]), "--refit", "--json")
    before, after = json.loads(printed.stdout)["results"]
    assert before["time_error"] > 0.6
    assert after["time_error"] < 0.1
    assert list(json.loads((tmp_path / "out.json").read_text())["constants"]) == ["gfx942/triton"]


def test_evaluate_scores_the_pick_against_the_best(tmp_path, server):
    (pick,) = tiles(select(server))
    (tmp_path / "t.csv").write_text(
        "\n".join([HEADER, row(256, pick, 30), row(256, PLANTED, 20), ""])
    )

    def regrets(*flags):
        printed = run("tileplan", "evaluate", tmp_path / "t.csv", "--json", *flags).stdout
        return {each["predictor"]: each["regret"] for each in json.loads(printed)["results"]}

    assert regrets()["calibrated"] == pytest.approx(1.5)
    calibration(tmp_path, (tmp_path / "t.csv").read_text())
    assert regrets("--calibration", tmp_path / "out.json")["with neighbours"] == 1
    # The only weight is in the fold that is held out, so its timings cannot help.
    assert regrets("--cross-validate")["with neighbours"] == pytest.approx(1.5)


def test_format_1_is_read_whole():
    with Server("--calibration", ROOT / "tests/data/calibration/format_1.json") as server:
        (dense,) = select(server, top_k=200).rankings
        moe = {"m": 8, "n": 256, "k": 7168, "a_dtype": "fp8", "scale_block_k": 128}
        moe |= {"expert_count": 256, "experts_per_token": 8, "local_expert_count": 32}
        selection = {"device": {"name": "mi355x"}, "kernel": "KERNEL_TRITON_MOE"}
        (experts,) = server.call("SelectKernels", selection=selection, problems=[moe]).rankings
    assert [choice.measured_us for choice in dense.choices[:1]] == [20.125]
    assert (16, 16, 16) not in [
        (c.config.tile.m, c.config.tile.n, c.config.tile.k) for c in dense.choices
    ]
    config = experts.choices[0].config
    assert (config.tile.n, config.group_size_m, config.kpack, config.waves_per_eu) == (32, 4, 2, 3)
    assert experts.constants == "gfx950/triton_moe"  # No such set is built in.
