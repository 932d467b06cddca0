"""A damaged model or a wrong program gives an error or a result, and never a crash."""

import copy

import numpy as np
import onnx
import pytest

from edge import _nn
from edge.engine.native.graph import read_graph
from edge.engine.native.lowering import lower
from edge.engine.native.operators import RULES
from edge.engine.network import Network
from edge.errors import EdgeError, ModelError
from engine.qdq import Builder, attentive_network, small_detector

PICTURE = np.random.default_rng(3).integers(0, 256, (1, 16, 24, 1), np.uint8)
AWKWARD = [-(2**31), -1, 0, 1, 2, 3, 5, 17, 255, 256, 70000, 2**31 - 1]
ROUNDS = 200
GRAPHS = [small_detector, attentive_network]


def flip_bytes(content, random):
    damaged = np.frombuffer(content, np.uint8).copy()
    damaged[random.integers(0, len(damaged), 2)] = random.integers(0, 256, 2)
    return damaged.tobytes()


def edit_graph(content, random):
    model = onnx.load_from_string(content)

    def pick(items):
        return items[random.integers(len(items))]

    node, constant = pick(model.graph.node), pick(model.graph.initializer)
    attribute = pick([attribute for node in model.graph.node for attribute in node.attribute])
    match random.integers(6):
        case 0:
            node.input[random.integers(len(node.input))] = pick(
                ["", constant.name, pick(model.graph.node).output[0]]
            )
        case 1:
            node.op_type = pick(sorted(RULES))
        case 2 if attribute.ints:
            attribute.ints[random.integers(len(attribute.ints))] = pick(AWKWARD)
        case 2:
            attribute.i = pick(AWKWARD)
        case 3:
            attribute.type = pick([0, 1, 2, 3, 4, 6, 7])
        case 4:
            values = onnx.numpy_helper.to_array(constant)
            odd = np.full(values.shape, pick([*AWKWARD, np.nan, np.inf, 1e-40, 1e30]))
            with np.errstate(all="ignore"):
                constant.raw_data = odd.astype(values.dtype).tobytes()
        case 5:
            constant.dims[:] = pick([constant.dims[::-1], [*constant.dims, 1], [-1], [2**40, 2**40]])
    return model.SerializeToString()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("damage", [flip_bytes, edit_graph])
@pytest.mark.parametrize("graph", GRAPHS)
def test_damaged_models(tmp_path, damage, graph):
    path = graph(tmp_path / "m.onnx")
    content, random, refused = path.read_bytes(), np.random.default_rng(0), 0
    for _ in range(ROUNDS):
        path.write_bytes(damage(content, random))
        try:
            Network(path, "native").run(PICTURE)
        except EdgeError:
            refused += 1
    assert 0.1 < refused / ROUNDS < 0.9


@pytest.mark.parametrize("isa", _nn.available_isas())
@pytest.mark.parametrize("graph", GRAPHS)
def test_wrong_programs(tmp_path, isa, graph):
    program = lower(read_graph(graph(tmp_path / "m.onnx").read_bytes()), [PICTURE.shape])
    random, refused = np.random.default_rng(0), 0
    for _ in range(ROUNDS):
        tensors, steps = [list(tensor) for tensor in program.tensors], copy.deepcopy(program.steps)
        tensor, (_, inputs, _, parameters) = (
            tensors[random.integers(len(tensors))],
            steps[random.integers(len(steps))],
        )
        match random.integers(5):
            case 0:
                tensor[random.integers(3)] = int(random.choice(AWKWARD))
            case 1:
                tensor[3] = str(random.choice(["blocked", "tight", "bytes", "floats"]))
            case 2:
                inputs[0] = int(random.integers(-1, len(tensors) + 1))
            case _ if parameters:
                values = parameters[random.choice(sorted(parameters))]
                values.flat[random.integers(values.size)] = random.choice(AWKWARD)
        try:
            plan = _nn.Plan(tensors, steps, isa, 2)
            plan.run(callers_arrays(tensors))
        except ValueError:
            refused += 1
    assert 0.1 < refused / ROUNDS < 0.9


def callers_arrays(tensors):
    dtypes = {"bytes": np.uint8, "floats": np.float32}
    return [np.zeros((1, *shape), dtypes[storage]) for *shape, storage in tensors if storage in dtypes]


def test_the_bindings_check_their_arrays():
    tensors = [(2, 3, 1, "bytes"), (2, 3, 1, "bytes")]
    parameters = {"table": np.arange(256, dtype=np.int32), "first_channel": np.zeros(1, np.int32)}
    plan = _nn.Plan(tensors, [("look_up", [0], 1, parameters)], "scalar", 1)
    source, target = callers_arrays(tensors)
    wrong_calls = {
        "too few": [source],
        "too many": [source, target, target],
        "wrong type": [source.astype(np.int8), target],
        "wrong shape": [source, target[:, :1]],
        "read-only": [source, np.broadcast_to(target, target.shape)],
    }
    for complaint, arrays in wrong_calls.items():
        with pytest.raises(ValueError, match=complaint):
            plan.run(arrays)


def test_constants_that_multiply_out_of_bounds_are_refused(tmp_path):
    net = Builder()
    x = net.input(1)
    net.node(
        "Add", net.constant(np.ones((10**5, 1), "float32")), net.constant(np.ones((1, 10**5), "float32"))
    )
    with pytest.raises(ModelError, match=r"Add .* more than"):
        Network(net.save(tmp_path / "m.onnx", x), "native")
