"""The Helm chart and the Compose files, as far as they can be run with no cluster or engine."""

import json
import os
import subprocess

import kubernetes_validate
import pytest
import yaml
from harness import ROOT, Server
from json_calls import VOCAB, call
from pki import Identity

CHART = ROOT / "deploy/helm/tileplan"
MODES = ["deployment", "daemonset"]
CARD = {"feature.node.kubernetes.io/amd-gpu": "true"}
VIRTUAL_FUNCTION = {"feature.node.kubernetes.io/amd-vgpu": "true"}
FAMILY = {"amd.com/gpu.family": "AI"}
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
IN_ZONE_A = {"matchExpressions": [{"key": "zone", "operator": "In", "values": ["a"]}]}
NAMED_B = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["b"]}]}
AFFINITY = {
    "nodeAffinity": {
        REQUIRED: {"nodeSelectorTerms": [IN_ZONE_A, NAMED_B]},
        PREFERRED: [{"weight": 1, "preference": IN_ZONE_A}],
    },
    "podAntiAffinity": {REQUIRED: [{"topologyKey": "zone"}]},
}
EVERYTHING = {
    "server": {
        "device": "mi300x",
        "calibrationConfigMap": "learnt",
        "extraArgs": ["--max-problems=9"],
    },
    "tls": {"secretName": "certificate", "clientCaSecretName": "certificate"},
    "token": {"secretName": "token"},
    "http": {"api": True},
    "image": {"pullSecrets": ["registry"]},
    "daemonset": {"supplementalGroups": [109], "runtimeClassName": "gpu"},
    "affinity": AFFINITY,
    "priorityClassName": "high",
    "podLabels": {"team": "serving"},
    "podAnnotations": {"owner": "serving"},
    "monitoring": {
        "podMonitor": True,
        "alerts": True,
        "dashboard": True,
        "labels": {"release": "watch"},
    },
}


def helm(*command, **values):
    arguments = ["helm", *command, CHART, "--kube-version", "1.27.0", "--values", "-"]
    return subprocess.run(arguments, input=json.dumps(values), capture_output=True, text=True)


def render(**values):
    """By kind."""
    result = helm("template", "fleet", **values)
    assert result.returncode == 0, result.stderr
    return {item["kind"]: item for item in yaml.safe_load_all(result.stdout) if item}


def pod_of(objects):
    return (objects.get("Deployment") or objects["DaemonSet"])["spec"]["template"]


def container_of(objects):
    return pod_of(objects)["spec"]["containers"][0]


@pytest.mark.parametrize("values", [{}, EVERYTHING], ids=["default", "everything"])
@pytest.mark.parametrize("mode", MODES)
def test_kubernetes_would_accept_it(mode, values):
    assert helm("lint", "--strict", mode=mode, **values).returncode == 0
    objects = render(mode=mode, **values)
    for item in objects.values():
        if not item["apiVersion"].startswith("monitoring.coreos.com"):
            kubernetes_validate.validate(
                item, kubernetes_validate.utils.latest_version(), strict=True
            )

    labels = pod_of(objects)["metadata"]["labels"]
    specs = [item.get("spec", {}) for item in objects.values()]
    selectors = [spec[key] for spec in specs for key in ["selector", "podSelector"] if key in spec]
    assert len(selectors) >= 3
    assert all(
        selector.get("matchLabels", selector).items() <= labels.items() for selector in selectors
    )


def test_the_central_mode():
    objects = render()
    assert objects.keys() == {
        "Deployment",
        "Service",
        "HorizontalPodAutoscaler",
        "PodDisruptionBudget",
        "NetworkPolicy",
    }
    assert objects["Service"]["spec"]["clusterIP"] == "None"
    assert (
        "replicas" not in objects["Deployment"]["spec"]
    )  # Each upgrade would undo the autoscaler.
    fixed = render(deployment={"replicas": 5, "autoscaling": {"enabled": False}})
    assert fixed["Deployment"]["spec"]["replicas"] == 5
    assert "HorizontalPodAutoscaler" not in fixed


def test_the_mode_for_gpu_nodes():
    objects = render(mode="daemonset")
    assert objects.keys() == {"DaemonSet", "Service", "NetworkPolicy"}
    assert objects["Service"]["spec"]["internalTrafficPolicy"] == "Local"
    assert "--require-gpu" in container_of(objects)["args"]


def may_run_on(objects, node):
    """As the scheduler decides. `node` holds its labels and its fields."""

    def holds(rule):
        if rule["operator"] == "Exists":
            return rule["key"] in node
        assert rule["operator"] == "In"
        return node.get(rule["key"]) in rule["values"]

    spec = pod_of(objects)["spec"]
    required = spec.get("affinity", {}).get("nodeAffinity", {}).get(REQUIRED)
    return spec.get("nodeSelector", {}).items() <= node.items() and (
        required is None
        or any(
            all(holds(rule) for rules in term.values() for rule in rules)
            for term in required["nodeSelectorTerms"]
        )
    )


@pytest.mark.parametrize(
    ("values", "taken", "passed_over"),
    [
        ({}, [CARD, VIRTUAL_FUNCTION, FAMILY], [{}, dict.fromkeys(CARD, "false")]),
        (
            {"daemonset": {"nodeSelector": {"pool": "x"}}},
            [CARD | {"pool": "x"}, FAMILY | {"pool": "x"}],
            [CARD, {"pool": "x"}],
        ),
        (
            {"daemonset": {"nodeSelector": dict.fromkeys(CARD) | {"pool": "x"}}},
            [{"pool": "x"}],
            [CARD],
        ),
        ({"daemonset": {"nodeSelector": None}}, [{}], []),
        (
            {"affinity": AFFINITY},
            [VIRTUAL_FUNCTION | {"zone": "a"}, FAMILY | {"metadata.name": "b"}],
            [CARD, {"zone": "a"}, {"metadata.name": "b"}],
        ),
        ({"affinity": {"podAntiAffinity": AFFINITY["podAntiAffinity"]}}, [FAMILY], [{}]),
    ],
    ids=["default", "one more label", "another label", "no label", "affinity", "pod affinity"],
)
def test_the_nodes_of_the_daemonset(values, taken, passed_over):
    objects = render(mode="daemonset", **values)
    assert [node for node in taken + passed_over if may_run_on(objects, node)] == taken


def test_the_rest_of_an_affinity_is_kept():
    assert pod_of(render(affinity=AFFINITY))["spec"]["affinity"] == AFFINITY
    assert may_run_on(render(), {})
    affinity = pod_of(render(mode="daemonset", affinity=AFFINITY))["spec"]["affinity"]
    assert affinity["podAntiAffinity"] == AFFINITY["podAntiAffinity"]
    assert affinity["nodeAffinity"][PREFERRED] == AFFINITY["nodeAffinity"][PREFERRED]


@pytest.mark.parametrize(
    ("values", "privileged"),
    [
        ({}, False),
        ({"mode": "daemonset"}, True),
        ({"mode": "daemonset", "server": {"device": "mi300x"}}, False),
        ({"mode": "daemonset", "daemonset": {"privileged": False}}, False),
    ],
)
def test_only_a_probe_has_privileges(values, privileged):
    objects = render(**values)
    assert pod_of(objects)["spec"]["securityContext"]["runAsNonRoot"]
    assert container_of(objects)["securityContext"] == {
        "readOnlyRootFilesystem": True,
        "privileged": privileged,
        "allowPrivilegeEscalation": privileged,
        "capabilities": {"drop": ["ALL"]},
    }


def test_probes_speak_grpc_unless_there_is_tls():
    for values, kind in [({}, "grpc"), (EVERYTHING, "httpGet")]:
        container = container_of(render(**values))
        assert all(
            kind in container[f"{name}Probe"] for name in ["startup", "readiness", "liveness"]
        )


def test_a_pod_has_time_to_drain():
    objects = render(server={"drainDelaySeconds": 40, "drainTimeoutSeconds": 100})
    assert pod_of(objects)["spec"]["terminationGracePeriodSeconds"] > 140


def test_an_empty_list_of_peers_lets_nobody_in():
    policy = render(networkPolicy={"clients": []})["NetworkPolicy"]["spec"]
    assert [rule["ports"] for rule in policy["ingress"]] == [[{"port": "http"}]]


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"mode": "statefulset"}, "mode"),
        ({"tls": {"secret": "misspelt"}}, "secret"),
        ({"tls": {"clientCaSecretName": "alone"}}, "needs tls.secretName"),
        ({"deployment": {"autoscaling": {"minReplicas": 99}}}, "above maxReplicas"),
    ],
)
def test_bad_values_are_refused(values, words):
    result = helm("template", "fleet", **values)
    assert result.returncode != 0
    assert words in result.stderr


def test_the_server_starts_with_the_pods_arguments_and_mounts(tmp_path):
    authority = Identity(tmp_path, "authority")
    identity = Identity(tmp_path, "tileplan.test", authority)
    sources = {
        "certificate": {
            "tls.crt": identity.cert.read_text(),
            "tls.key": identity.key.read_text(),
            "ca.crt": authority.cert.read_text(),
        },
        "token": {"token": "open"},
        "learnt": {"calibration.json": '{"format_version": 1, "constants": {}}'},
    }
    objects = render(**EVERYTHING)
    volumes = {volume["name"]: volume for volume in pod_of(objects)["spec"]["volumes"]}
    container = container_of(objects)
    for mount in container["volumeMounts"]:
        volume = volumes[mount["name"]]
        name = volume["secret"]["secretName"] if "secret" in volume else volume["configMap"]["name"]
        (folder := tmp_path / mount["mountPath"].lstrip("/")).mkdir(parents=True)
        for key, text in sources[name].items():
            (folder / key).write_text(text)

    args = [arg.replace("=/", f"={tmp_path}/") for arg in container["args"] if "listen=" not in arg]
    with Server(*args) as server:
        for probe in ["startupProbe", "readinessProbe", "livenessProbe"]:
            assert server.get(container[probe]["httpGet"]["path"])[0] == 200
        assert server.metric("tileplan_last_reload_successful") == 3
        assert server.metric("tileplan_cache_capacity_bytes") == 64 << 20
        server.kill()


def test_scrapers_cannot_call_unless_http_is_turned_on():
    closed, opened = render(), render(http={"api": True, "hosts": ["plans.test"]})
    assert [port["name"] for port in closed["Service"]["spec"]["ports"]] == ["grpc"]
    assert [port["name"] for port in opened["Service"]["spec"]["ports"]] == ["grpc", "http"]
    only_clients = render(http={"api": True}, networkPolicy={"scrapers": []})
    assert len(only_clients["NetworkPolicy"]["spec"]["ingress"]) == 2
    for objects, status in [(closed, 403), (opened, 200)]:
        args = [arg for arg in container_of(objects)["args"] if "listen=" not in arg]
        with Server(*args, TILEPLAN_HTTP_API="off") as server:  # As the images set it.
            for host in ("fleet-tileplan", "fleet-tileplan.default.svc:7471", "plans.test"):
                assert call(server, "PlanVocab", VOCAB, host=host).status == status
            server.kill()


@pytest.mark.parametrize("names", [["compose.yaml"], ["compose.yaml", "compose.gpu.yaml"]])
def test_compose(names):
    command = ["docker-compose", *(f"--file={name}" for name in names), "config", "--format=json"]
    config = subprocess.check_output(
        command, cwd=ROOT / "deploy", env=os.environ | {"RENDER_GID": "109"}
    )
    services = json.loads(config)["services"]
    assert services["tileplan"]["environment"]["TILEPLAN_HTTP_API"] == "on"
    mounts = [volume for volume in services["prometheus"]["volumes"] if volume["type"] == "bind"]
    assert [os.path.isfile(mount["source"]) for mount in mounts] == [True, True]
    assert {port["host_ip"] for service in services.values() for port in service["ports"]} == {
        "127.0.0.1"
    }


def test_a_calibration_can_come_from_any_volume():
    claim = {"persistentVolumeClaim": {"claimName": "learnt", "readOnly": True}}
    objects = render(server={"calibrationVolume": claim, "calibrationFile": "h100/c.json.gz"})
    assert pod_of(objects)["spec"]["volumes"] == [{"name": "calibration"} | claim]
    container = container_of(objects)
    [mount] = container["volumeMounts"]
    assert f"--calibration={mount['mountPath']}/h100/c.json.gz" in container["args"]
