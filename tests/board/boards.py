"""Boards, result files and ONNX models for the tests."""

import json
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from typer.testing import CliRunner

import opsbench
from opsbench.cli import app
from opsbench.core.errors import OpsbenchError
from opsbench.core.files import write_atomically
from opsbench.entries import formats
from opsbench.entries.formats import Entry, Origin, Result, Training
from opsbench.entries.suites import keep_copy
from opsbench.scoring.score import Score

SHOP = Path(__file__).with_name("shop.yaml")
HOSTILE = ["<script>alert(1)</script>", "a|b", "=1+1", "50%_x", "../x", "[x](y)*{\\}$&#~^"]


class Ran(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def data(self):
        return json.loads(self.out)


def cli(*arguments):
    ran = CliRunner().invoke(app, list(map(str, arguments)), env={"COLUMNS": "200"})
    if isinstance(ran.exception, OpsbenchError):
        return Ran(1, ran.stdout, ran.stderr + str(ran.exception))
    if not isinstance(ran.exception, SystemExit | None):
        raise ran.exception
    return Ran(ran.exit_code, ran.stdout, ran.stderr)


def files_of(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}


def edit(path, change):
    data = json.loads(path.read_text())
    change(data)
    path.write_text(json.dumps(data))


def shop(name="Shop"):
    return opsbench.load(SHOP).model_copy(update={"id": f"my-lab/{name}-v0"})


def made_up(problem, values, seed=0, kind="baseline", name="lbfs", **training):
    """A well-formed result that was never simulated. No values mean unstable."""
    values = tuple(values)
    verdict = "ok" if values else "unstable"
    score = Score(problem.id, name, verdict, 0, 0, True, 0, True, None, {}, values=values)
    result = Result.from_score(problem, Origin(kind=kind, name=name), score)
    return result.model_copy(update={"training": Training(seed=seed, **training)})


def put_entry(board, name, results, problems=(), **about):
    folder = board / "entries" / formats.slug(name)
    entry = Entry(format=1, name=name, uses_model=False, results=results, **about)
    write_atomically(folder / "entry.json", formats.encode(entry))
    for problem in problems:
        keep_copy(folder, problem)
    return folder


def noise(seed, scale=1.0, count=32):
    values = np.random.default_rng(seed).normal(size=count)
    return scale * (values - values.mean())


def port(name, width, kind=TensorProto.FLOAT, lanes="n"):
    return helper.make_tensor_value_info(name, kind, [lanes, width])


def onnx_file(path, nodes, inputs, weights=None, outputs=None, metadata=None):
    tensors = [
        value if isinstance(value, TensorProto) else numpy_helper.from_array(value, name)
        for name, value in (weights or {}).items()
    ]
    outputs = outputs or [port("action", None, TensorProto.INT64)]
    graph = helper.make_graph(nodes, "policy", inputs, outputs, tensors)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)
    helper.set_model_props(model, metadata or {})
    path.write_bytes(model.SerializeToString())
    return path


def weighted(path, weights=(1000, 1), **keywords):
    """For the shop: serve the class whose queue, times its weight, is the larger."""
    nodes = [
        helper.make_node("Mul", ["seen", "weights"], ["scores"]),
        helper.make_node("ArgMax", ["scores"], ["action"], axis=1),
    ]
    return onnx_file(path, nodes, [port("seen", 2)], {"weights": np.float32(weights)}, **keywords)


def sleep(seconds, threads):
    time.sleep(seconds)
