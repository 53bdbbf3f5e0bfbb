"""Every RPC over HTTP, held to gRPC's answers and to the OpenAPI description."""

import base64
import json
import re
import subprocess

import jsonschema
import models
import openapi_spec_validator
import pytest
from google.protobuf import json_format
from harness import ROOT, Server, api, environment, message_class, run
from json_calls import VOCAB, call, connect, head_of, read_reply, request_of
from sample_requests import REQUESTS

import tileplan

LLAMA = models.config("llama-3.1-8b")


@pytest.fixture(scope="module")
def server():
    with Server("--device", "mi300x") as running:
        yield running


@pytest.fixture(scope="module")
def description(server):
    return call(server, "/v1/openapi.json", method="GET").json


@pytest.fixture(scope="module")
def check(description):
    """Stricter than the description: a field that it does not list is an error too."""
    schemas = description["components"]["schemas"]
    open_ones = ("Error", "google.rpc.Status")
    closed = {
        name: schema if name in open_ones else schema | {"additionalProperties": False}
        for name, schema in schemas.items()
    }

    def check_value(value, content):
        schema = content["content"]["application/json"]["schema"]
        whole = schema | {"components": {"schemas": closed}}
        jsonschema.Draft202012Validator(whole).validate(value)

    return check_value


def test_the_description_is_openapi_and_explains_every_field(description):
    openapi_spec_validator.validate(description)
    assert description["info"]["version"] == tileplan.__version__
    assert set(description["paths"]) == {f"/v1/{name}" for name in api()[1]}
    fields = description["components"]["schemas"]["Deployment"]["properties"]
    assert list(fields) == [field.name for field in message_class("Deployment").DESCRIPTOR.fields]
    assert all(field["description"] for field in fields.values())
    assert fields["tensor_parallel"]["description"].startswith("Ranks that each weight is cut")


@pytest.mark.parametrize("method", api()[1])
def test_each_rpc_answers_as_grpc_does_and_as_described(server, description, check, method):
    operation = description["paths"][f"/v1/{method}"]["post"]
    answered = 0
    for fields in REQUESTS[method][:4]:
        request = message_class(f"{method}Request")(**fields)
        body = json_format.MessageToDict(request, preserving_proto_field_name=True)
        check(body, operation["requestBody"])
        reply = call(server, method, body)
        assert reply.headers["Content-Type"] == "application/json"
        assert call(server, method, json_format.MessageToDict(request)).text == reply.text
        check(reply.json, operation["responses"]["200" if reply.status == 200 else "default"])
        if reply.status == 200:
            parsed = json_format.Parse(reply.text, message_class(f"{method}Response")())
            assert parsed == server.call(method, **fields)
            answered += 1
        else:
            assert reply.json["message"] == server.refusal(method, **fields).message
    assert answered


def test_it_is_the_json_that_the_command_prints(server):
    printed = run("tileplan", "plan", models.FOLDER / "phi-4", "--device", "h100", "--json").stdout
    deployment = {"config_json": models.config("phi-4"), "device": {"name": "h100"}}
    assert call(server, "PlanModel", {"deployment": deployment}).json == json.loads(printed)


def test_the_curl_line_of_the_docs_gives_grpcs_plan_unless_a_token_is_needed(server, tmp_path):
    line = re.search(r"```sh\n(jq .*?)\n```", (ROOT / "docs/http.md").read_text(), re.DOTALL)[1]
    folder = models.FOLDER / "qwen3-235b-fp8"

    def curl(target):
        command = line.replace("127.0.0.1:7471", f"127.0.0.1:{target.http_port}")
        variables = environment(no_proxy="*")
        return json.loads(subprocess.check_output(command, shell=True, cwd=folder, env=variables))

    deployment = {"config_json": (folder / "config.json").read_bytes(), "tensor_parallel": 4}
    plan = server.call("PlanModel", deployment=deployment | {"device": {"name": "h200"}})
    assert plan.memory.fits
    assert json_format.ParseDict(curl(server), type(plan)()) == plan

    (tmp_path / "token").write_text("a-token-for-this-test\n")
    with Server("--token-file", tmp_path / "token") as guarded:
        assert curl(guarded)["details"][0]["reason"] == "UNAUTHENTICATED"


def test_both_transports_share_the_cache_and_the_metrics():
    with Server() as fresh:
        fresh.call("PlanVocab", **VOCAB)
        assert call(fresh, "PlanVocab", dict(reversed(VOCAB.items()))).status == 200
        assert call(fresh, "PlanVocab", {"vocab": 1}).status == 400
        assert fresh.metric("tileplan_answers_total", source="cache") == 1
        assert fresh.metric("tileplan_calls_total", method="PlanVocab") == 3
        assert fresh.metric("tileplan_refusals_total", reason="UNKNOWN_FIELD") == 1


SAVED = json.dumps(LLAMA | {"note": 'a "}" {{ \\', "x_json": {"a": [{}]}}, indent=2).encode()


@pytest.mark.parametrize(
    "value",
    [
        SAVED,
        b"\xef\xbb\xbf" + SAVED.replace(b"\n", b"\r\n") + b"\r\n",
        json.dumps(LLAMA | {"time_step_limit": [0, float("inf")]}).encode(),
        json.dumps(base64.b64encode(SAVED).decode()).encode(),
        json.dumps(base64.encodebytes(SAVED).decode()).encode(),
        json.dumps(base64.urlsafe_b64encode(SAVED).decode().rstrip("=")).encode(),
    ],
    ids=["object", "from windows", "with Infinity", "base64", "in lines", "for urls"],
)
@pytest.mark.parametrize("name", [b"config_json", b"configJson"])
def test_a_config_is_an_object_or_bytes(server, name, value):
    body = b'\xef\xbb\xbf{"deployment": {"%s" : %s}, "token_counts": [1]}\r\n' % (name, value)
    plan = server.call("PlanModel", deployment={"config_json": SAVED}, token_counts=[1])
    assert json_format.Parse(call(server, "PlanModel", body).text, type(plan)()) == plan


def test_the_other_files_may_be_objects_too(server):
    deployment = {"config_json": LLAMA, "quantize_config_json": {"w_bit": 4, "q_group_size": 128}}
    plan = call(server, "PlanModel", {"deployment": deployment}).json
    assert plan["weights"][0]["stored_dtype"] == "int4"


def plan_of(**fields):
    return {"deployment": {"config_json": LLAMA} | fields}


@pytest.mark.parametrize(
    ("body", "status", "reason", "field", "words"),
    [
        (plan_of(tp=8), 400, "UNKNOWN_FIELD", "deployment.tp", "no field of a Deployment"),
        (plan_of(engine="vllm"), 400, "UNKNOWN_FIELD", "deployment.engine", "ENGINE_VLLM"),
        (plan_of(engine=9), 400, "UNKNOWN_FIELD", "deployment.engine", "is 9"),
        (plan_of(mtp="yes"), 400, "INVALID_FIELD", "deployment.mtp", "true or false"),
        (plan_of(device="h100"), 400, "INVALID_FIELD", "deployment.device", "an object"),
        (plan_of(tensor_parallel=1.5), 400, "INVALID_FIELD", "deployment.tensor_parallel", "whole"),
        (plan_of(max_sequences=2**32), 400, "INVALID_FIELD", "deployment.max_sequences", "32 bits"),
        (plan_of(device={"name": "h9"}), 404, "UNKNOWN_DEVICE", "deployment.device.name", "h100"),
        (plan_of(device={"name": "h100", "custom": {}}), 400, "INVALID_FIELD", "", "oneof"),
        (plan_of(config_json="{ }"), 400, "INVALID_FIELD", "deployment.config_json", "JSON object"),
        (plan_of(config_json=[]), 400, "INVALID_FIELD", "deployment.config_json", "is a list"),
        (plan_of() | {"token_counts": 4}, 400, "INVALID_FIELD", "token_counts", "a list"),
        (plan_of() | {"token_counts": [1, None]}, 400, "INVALID_FIELD", "token_counts[1]", "null"),
        ({"expectedFingerprint": "0"}, 400, "FINGERPRINT_MISMATCH", "expected_fingerprint", "is"),
        ({"é\n<": 1}, 400, "UNKNOWN_FIELD", r"\xc3\xa9\n<", "no field"),
        ([], 400, "INVALID_FIELD", "", "must be a JSON object"),
        (b'{"rank": 1', 400, "INVALID_FIELD", "", "unexpected end of input"),
        (b"{'rank': 1}", 400, "INVALID_FIELD", "", "not JSON"),
        (b'{"rank": "\xff"}', 400, "INVALID_FIELD", "", "UTF-8"),
        (b'{"deployment": {"config_json": {"a": "}', 400, "INVALID_FIELD", "", "ends early"),
        (b'{"rank": 1, "rank": 2}', 400, "INVALID_FIELD", "", '"rank" twice'),
        (b'{"deployment": {"tensor_parallel": 4, "tensorParallel": 8}}', 400, "INVALID_FIELD", "", "twice"),  # noqa: E501
        (b"{}\0 and more", 400, "INVALID_FIELD", "", "NUL"),
        ("{}".encode("utf-16"), 400, "INVALID_FIELD", "", "UTF-16"),
        (b"[" * 99, 429, "LIMIT_EXCEEDED", "", "32 levels"),
    ],
)  # fmt: skip
def test_a_refusal_is_a_status_that_names_the_cause(
    server, description, check, body, status, reason, field, words
):
    reply = call(server, "PlanModel", body)
    check(reply.json, description["paths"]["/v1/PlanModel"]["post"]["responses"]["default"])
    assert (*reply.refusal, reply.error["field"]) == (status, reason, field)
    assert words in reply.json["message"]


def test_wrong_paths_and_methods_say_what_is_right(server):
    missing = call(server, "/v1/planModel")
    assert missing.refusal == (404, "UNKNOWN_ROUTE")
    assert "PlanModel" in missing.json["message"]
    for path, method, allowed in [("/v1/PlanModel", "GET", "POST"), ("/", "POST", "GET, HEAD")]:
        reply = call(server, path, method=method)
        assert (reply.status, reply.headers["Allow"]) == (405, allowed)


def test_the_ways_that_clients_send_a_body(server):
    body, wanted = json.dumps(VOCAB).encode(), call(server, "PlanVocab", VOCAB).text
    with connect(server) as peer:
        chunks = b"".join(b"%x\r\n%s\r\n" % (len(x), x) for x in (body[:9], body[9:], b""))
        peer.sendall(head_of("/v1/PlanVocab", transfer_encoding="chunked") + chunks)
        assert read_reply(peer).text == wanted

        peer.sendall(head_of("/v1/PlanVocab", content_length=len(body), expect="100-continue"))
        assert peer.recv(99) == b"HTTP/1.1 100 Continue\r\n\r\n"
        peer.sendall(body)
        assert read_reply(peer).text == wanted

        peer.sendall(head_of("/v1/ListDevices", content_type="Application/JSON; charset=utf-8"))
        assert read_reply(peer).json["default_device"]["name"] == "mi300x"

        last = request_of("/v1/PlanVocab", body, connection="close")
        peer.sendall(request_of("/v1/PlanVocab", body) * 2 + last)
        assert peer.makefile().read().count(wanted) == 3


def test_the_page_names_nothing_from_elsewhere(server):
    page = call(server, "/", method="GET")
    assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    files = re.findall(r'(?:href|src)="(page[^"]+)"', page.text)
    texts = [page.text, *(call(server, f"/{name}", method="GET").text for name in files)]
    assert [bool(re.search(r"https?://|\"code\":5", text)) for text in texts] == [False] * 3


def test_a_view_keeps_users_text_as_text(server):
    name = base64.b64encode(b"--x '\"><img src=x>$(id)").decode()
    device = {"custom": {"base_profile": "h200", "name": '"><script>'}}
    view = call(server, f"/view/SearchLayouts?{name}", plan_of(device=device)).text
    assert r"vllm serve './--x '\''&quot;&gt;&lt;img src=x&gt;$(id)'" in view
    assert not re.search("<img|<script", view)


def test_a_layout_has_the_memory_parts_of_its_plan(server):
    deployment = {"config_json": (models.FOLDER / "deepseek-v3/config.json").read_bytes()}
    for legal in server.call("SearchLayouts", deployment=deployment, gpu_count=8).layouts:
        layout = {field.name: value for field, value in legal.layout.ListFields()}
        plan = server.call("PlanModel", deployment=deployment | layout, token_counts=[1])
        assert legal.memory_parts == plan.memory.parts != []
