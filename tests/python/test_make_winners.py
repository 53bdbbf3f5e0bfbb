"""make_winners.py, and the table that it made."""

import subprocess
import sys

import pytest
import winners
from harness import ROOT

SCRIPT = ROOT / "server/gemm/calibrated/data/make_winners.py"
ROW = "vllm,H800,sm90,triton_moe_blockscale,fp8,4,256,7168,256,8,16,64,256,4,0,,\n"


@pytest.fixture
def make(tmp_path):
    def call(text):
        (tmp_path / "in.csv").write_bytes(text.encode())
        command = [sys.executable, SCRIPT, tmp_path / "in.csv", "--output", tmp_path / "out.json"]
        done = subprocess.run(command, capture_output=True, text=True)
        return done.stderr if done.returncode else (tmp_path / "out.json").read_text()

    return call


def test_the_tables_own_rows_make_it_again_in_any_order(make):
    text = "\ufeff" + winners.HEADER + "".join(reversed(winners.rows()))
    assert make(text.replace("\n", "\r\n")) == winners.TABLE.read_text()


def test_a_winner_is_stored_as_the_engine_launches_it(make):
    made = make(winners.HEADER + ROW)
    assert '"board":"h100"' in made
    assert '"winners":[[4,16,64,128,4,3]]' in made


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (winners.HEADER, "no rows"),
        (winners.HEADER.replace("block_m", "bm") + ROW, "no column 'block_m'"),
        (
            winners.HEADER + ROW + ROW.replace("fp8", "int8"),
            "in.csv:3: triton_moe_blockscale in int8",
        ),
        (winners.HEADER + ROW.replace("7168", ""), "in.csv:2"),
    ],
)
def test_bad_rows_are_named(make, text, cause):
    assert cause in make(text)
