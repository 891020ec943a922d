import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx.helper import make_node as node

import opsbench
from opsbench.core.errors import PolicyError
from opsbench.core.policy import MAX_POLICY_BYTES
from opsbench.scoring import onnx_policy
from tests.board.boards import SHOP, onnx_file, port, weighted

CHOOSE = node("ArgMax", ["scores"], ["action"], axis=1)
PLAIN = [node("Identity", ["seen"], ["scores"]), CHOOSE]
SEEN = port("seen", 2)


def test_a_file_scores_as_the_same_rule_in_numpy(tmp_path):
    expected = opsbench.evaluate(SHOP, lambda seen: (seen * [1, 3]).argmax(axis=1))
    assert opsbench.evaluate(SHOP, weighted(tmp_path / "a.onnx", (1, 3))).values == expected.values


def test_noise_comes_from_the_stream_of_the_policy(tmp_path):
    nodes = [node("Mul", ["seen", "noise"], ["scores"]), CHOOSE]
    file = onnx_file(tmp_path / "a.onnx", nodes, [SEEN, port("noise", 2)])

    def same(seen, rng):
        return (seen * rng.random(seen.shape, np.float32)).argmax(axis=1)

    assert opsbench.evaluate(SHOP, file).values == opsbench.evaluate(SHOP, same).values


def test_mask_memory_and_options(tmp_path):
    nodes = [
        node("Cast", ["mask"], ["allowed"], to=TensorProto.FLOAT),
        node("Add", ["memory", "allowed"], ["kept"]),
        node("Mul", ["kept", "allowed"], ["scores"]),
        CHOOSE,
    ]
    inputs = [SEEN, port("mask", 2, TensorProto.BOOL), port("memory", 2)]
    outputs = [port("action", 1, TensorProto.INT64), port("kept", 2)]
    file = onnx_file(tmp_path / "a.onnx", nodes, inputs, outputs=outputs)

    def same(seen, mask, memory):
        memory += mask
        return (memory * mask).argmax(axis=1)

    expected = opsbench.evaluate(SHOP, opsbench.batched(same, memory=2))
    assert opsbench.evaluate(SHOP, file).values == expected.values
    with pytest.raises(PolicyError, match="env option nonsense"):
        opsbench.evaluate(SHOP, weighted(file, metadata={"opsbench.options": '{"nonsense": 1}'}))


def outside_weights(path):
    (path.parent / "weights.bin").write_bytes(np.float32([1, 2]).tobytes())
    tensor = TensorProto(name="w", data_type=TensorProto.FLOAT, dims=[2])
    tensor.data_location = TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value="weights.bin")
    return tensor


def outside_file(path):
    nodes = [node("Mul", ["seen", "w"], ["scores"]), CHOOSE]
    onnx_file(path, nodes, [SEEN], {"w": outside_weights(path)})


def outside_file_in_a_branch(path):
    constant = node("Constant", [], ["w"], value=outside_weights(path))
    branch = helper.make_graph([constant], "branch", [], [port("w", 2)])
    choice = node("If", ["yes"], ["scores"], then_branch=branch, else_branch=branch)
    onnx_file(path, [choice, CHOOSE], [SEEN], {"yes": np.array(True)})


def endless_loop(path):
    def scalar(name, kind):
        return helper.make_tensor_value_info(name, kind, [])

    body = helper.make_graph(
        [node("Identity", ["go"], ["again"]), node("Identity", ["x"], ["y"])],
        "body",
        [scalar("turn", TensorProto.INT64), scalar("go", TensorProto.BOOL), port("x", 2)],
        [scalar("again", TensorProto.BOOL), port("y", 2)],
    )
    loop = node("Loop", ["", "yes", "seen"], ["scores"], body=body)
    onnx_file(path, [loop, CHOOSE], [SEEN], {"yes": np.array(True)})


def on_a_square(path, side, operator):
    nodes = [
        node(
            "ConstantOfShape", ["shape"], ["square"], value=numpy_helper.from_array(np.float32([1]))
        ),
        operator,
        node("ReduceMax", ["worked"], ["top"], keepdims=0),
        node("Mul", ["seen", "top"], ["scores"]),
        CHOOSE,
    ]
    onnx_file(path, nodes, [SEEN], {"shape": np.array([1, 1, side, side])})


def centred_on_the_batch(path):
    nodes = [
        node("ReduceMean", ["seen", "lanes"], ["mean"]),
        node("Sub", ["seen", "mean"], ["scores"]),
    ]
    onnx_file(path, [*nodes, CHOOSE], [SEEN], {"lanes": np.array([0])})


def oversized(path):
    with path.open("wb") as file:
        file.truncate(MAX_POLICY_BYTES + 1)


REFUSED = {
    "no such file": lambda path: None,
    "not an ONNX policy": lambda path: path.write_bytes(b"\x80\x04pickle"),
    "its inputs are": lambda path: path.write_bytes(b""),
    "larger than the limit": oversized,
    "points at outside files": outside_file,
    "points at outside": outside_file_in_a_branch,
    "depends on the other rows": centred_on_the_batch,
    "might never finish": endless_loop,
    "needs over 1 GiB": lambda path: on_a_square(path, 20_000, node("Neg", ["square"], ["worked"])),
    "has width 5, but my-lab/Shop-v0 gives it 2": lambda path: onnx_file(
        path, PLAIN, [port("seen", 5)]
    ),
    "'state'": lambda path: onnx_file(path, PLAIN, [SEEN, port("state", 2)]),
    "type float32": lambda path: onnx_file(path, PLAIN, [port("seen", 2, TensorProto.DOUBLE)]),
    "dynamic length": lambda path: onnx_file(path, PLAIN, [port("seen", 2, lanes=1)]),
    "fixed width": lambda path: onnx_file(path, PLAIN, [SEEN, port("noise", "any")]),
    "first output has shape": lambda path: onnx_file(
        path, PLAIN[:1], [SEEN], outputs=[port("scores", 2)]
    ),
    "RandomUniformLike": lambda path: onnx_file(
        path, [node("RandomUniformLike", ["seen"], ["scores"]), CHOOSE], [SEEN]
    ),
    "not a standard operator": lambda path: onnx_file(
        path, [node("Python", ["seen"], ["scores"], domain="mine"), CHOOSE], [SEEN]
    ),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_bad_file_is_refused_by_name(tmp_path, cause):
    REFUSED[cause](tmp_path / "bad.onnx")
    with pytest.raises(PolicyError, match=rf"bad\.onnx: .*{cause}"):
        opsbench.evaluate(SHOP, tmp_path / "bad.onnx")


def test_one_operator_that_would_take_hours_is_refused_by_name(tmp_path, monkeypatch):
    monkeypatch.setattr(onnx_policy, "MAX_SECONDS", 2)
    pool = node("MaxPool", ["square"], ["worked"], kernel_shape=[2000, 2000])
    on_a_square(tmp_path / "slow.onnx", 4000, pool)
    with pytest.raises(PolicyError, match=r"slow\.onnx: one call did not finish in 2 seconds"):
        opsbench.evaluate(SHOP, tmp_path / "slow.onnx")
