"""The alerts and the dashboard, on Prometheus's own programs."""

import contextlib
import json
import re
import shutil
import subprocess
import urllib.parse
from pathlib import Path

import yaml
from harness import ROOT, Server, http_get, run, wait_for
from pki import Identity

FILES = ROOT / "deploy/helm/tileplan/files"
CASES = Path(__file__).with_name("alerts_test.yaml")
(GROUP,) = yaml.safe_load((FILES / "alerts.yaml").read_text())["groups"]


def test_each_alert_fires_when_it_should_and_is_documented():
    subprocess.run(["promtool", "test", "rules", CASES], check=True)
    names = {rule["alert"] for rule in GROUP["rules"]}
    assert set(re.findall(r'labels: .*alertname="(\w+)"', CASES.read_text())) == names
    assert set(re.findall(r"`(Tileplan\w+)`", (ROOT / "docs/operations.md").read_text())) == names


def test_promtool_accepts_the_metrics(server):
    subprocess.run(
        ["promtool", "check", "metrics"], input=server.get("/metrics")[1], text=True, check=True
    )


def test_every_query_has_data_from_a_real_server(tmp_path):
    identity = Identity(tmp_path, "tileplan.test")
    (tmp_path / "token").write_text("open")
    with Server(
        "--tls-cert", identity.cert, "--tls-key", identity.key, "--token-file", tmp_path / "token"
    ) as server:
        config = (ROOT / "deploy/prometheus.yaml").read_text().replace("15s", "200ms")
        config = config.replace("tileplan:7471", server.wait_for_log("listening")["http_address"])
        (tmp_path / "prometheus.yml").write_text(config)
        shutil.copy(FILES / "alerts.yaml", tmp_path)
        with prometheus(tmp_path) as query:
            variables = {
                "TILEPLAN_TLS_CA": identity.cert,
                "TILEPLAN_TLS_SERVER_NAME": "tileplan.test",
            }
            wait_for(lambda: query("tileplan_calls_total"))
            for token in ["", tmp_path / "token"]:
                run(
                    "tileplan",
                    "devices",
                    "--server",
                    server.address,
                    TILEPLAN_TOKEN_FILE=token,
                    **variables,
                )
            wait_for(lambda: query("tileplan_answers_total > 0"))

            for panel in json.loads((FILES / "dashboard.json").read_text())["panels"]:
                for target in panel["targets"]:
                    expression = (
                        target["expr"].replace("$job", "tileplan").replace("$__rate_interval", "1m")
                    )
                    assert query(expression), expression
            selectors = re.findall(
                r"\b(?:tileplan_\w+|up)(?:\{.*?\})?",
                " ".join(rule["expr"] for rule in GROUP["rules"]),
            )
            assert [selector for selector in selectors if not query(selector)] == []


@contextlib.contextmanager
def prometheus(folder):
    """Gives a function from an expression to its series."""
    log = folder / "log"
    flags = [
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=data",
        "--web.listen-address=127.0.0.1:0",
    ]
    with (
        open(log, "w") as file,
        subprocess.Popen(["prometheus", *flags], cwd=folder, stderr=file) as process,
    ):
        try:
            wait_for(lambda: "ready to receive" in log.read_text())
            address = re.search(r'"Listening on" address=(\S+)', log.read_text())[1]

            def query(expression):
                reply = http_get(
                    f"http://{address}/api/v1/query?query={urllib.parse.quote(expression)}"
                )
                return json.loads(reply[1])["data"]["result"]

            yield query
        finally:
            process.kill()
