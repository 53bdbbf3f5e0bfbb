"""What the Python package repeats from the API or the server must not fall behind."""

import inspect
import itertools
import random

import pytest
from harness import api

import tileplan
from tileplan import _api, _decode, errors, origami
from tileplan.origami import selector


def messages_in_replies():
    found = {}
    unvisited = [method.output_type for method in api()[1].values()]
    while unvisited:
        message = unvisited.pop()
        if found.setdefault(message.full_name, message) is message:
            unvisited += [field.message_type for field in message.fields if field.message_type]
    # These are decoded as tuples, numbers or dicts.
    plain = {*_decode._UNWRAPPED, "Term"}
    return [each for each in found.values() if each.name not in plain]


@pytest.mark.parametrize("message", messages_in_replies(), ids=lambda message: message.name)
def test_every_field_of_a_reply_has_a_place(message):
    parameters = inspect.signature(_decode.type_of(message.name)).parameters
    assert set(parameters) == set(message.fields_by_name)


def test_every_enum_has_short_names():
    """They are cut from the API's own, by the prefix of its first value."""
    pool, methods = api()
    files = {method.containing_service.file.name for method in methods.values()}
    files.add("tileplan/v1/tenstorrent.proto")
    for file in map(pool.FindFileByName, files):
        for enum in file.enum_types_by_name.values():
            first, *others = enum.values
            assert (first.number, first.name.endswith("_UNSPECIFIED")) == (0, True)
            prefix = first.name.removesuffix("UNSPECIFIED")
            assert all(value.name.startswith(prefix) for value in others), enum.name


def test_the_drop_in_has_every_grid_strategy():
    strategies = api()[0].FindEnumTypeByName("tileplan.v1.GridStrategy")
    assert set(origami.grid_selection_t.__members__) == set(_api.short_names(strategies).values())


def test_the_drop_in_has_every_architecture_that_origami_scores(client):
    def is_scored(arch):
        device = tileplan.Device(base_profile="mi300x", arch=arch, xcd_count=1)
        try:
            client.select_kernel(tileplan.Problem(64, 64, 64), device=device, cost_model="origami")
        except errors.InvalidArgumentError:
            return False
        return True

    with pytest.raises(errors.InvalidArgumentError) as refusal:
        client.resolve_device(tileplan.Device(base_profile="mi300x", arch="none"))
    known = str(refusal.value).partition("tileplan knows ")[2].split(", ")
    assert set(filter(is_scored, known)) == set(origami.architecture_t.__members__)


@pytest.mark.parametrize("dtype", origami.data_type_t)
def test_the_server_knows_each_type_of_the_drop_in_at_the_same_width(client, dtype):
    plan = client.plan_shards((8,), mesh=[1], placements=[0], dtype=dtype.value)
    assert plan.shard_on(0).stored_bytes == origami.datatype_to_bits(dtype)


def test_the_selector_names_the_type_that_the_server_multiplies_in(client):
    pairs = list(itertools.product(["f32", "f16", "bf16", "f8", "i8", "f4"], repeat=2))
    problems = [tileplan.Problem(512, 512, 512, a_dtype=a, b_dtype=b) for a, b in pairs]
    rankings = client.select_kernels(problems, device="mi355x")
    assert [each.instruction_dtype for each in rankings] == [selector._narrower(*p) for p in pairs]


def test_the_drop_in_fits_in_lds_what_the_server_does(client):
    rng, answers = random.Random(7470), set()
    hardware = origami.get_hardware_for_arch(
        origami.architecture_t.gfx950, 256, 163840, 4 << 20, 2200000
    )
    for _ in range(200):
        a, b = rng.choices(["f32", "bf16", "f8", "f6", "f4"], k=2)
        tile = tuple(16 * rng.randint(1, 32) for _ in "mnk")
        problem = tileplan.Problem(512, 512, 512, a_dtype=a, b_dtype=b)
        (ranking,) = client.select_kernels(
            [problem], candidates=[tile], device=hardware.to_device()
        )
        types = map(origami.data_type_t, (a, b))
        fits = origami.check_lds_capacity(hardware, origami.dim3_t(*tile), *types)
        assert fits == (ranking.error is None), (a, b, tile, ranking.error)
        answers.add(fits)
    assert answers == {True, False}
