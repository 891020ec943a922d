import json
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import psutil
import pytest
from distributed import LocalCluster

import opsbench
from opsbench.catalog import built_in_ids
from opsbench.core.errors import OpsbenchError, ProblemError
from opsbench.entries import candidate, cluster, formats
from opsbench.entries.board import read_board
from opsbench.entries.cluster import Task, Workers
from opsbench.entries.formats import Result
from opsbench.entries.suites import keep_copy, select
from opsbench.families.queueing import baselines
from opsbench.scoring.tuning import Settings
from tests.board.boards import SHOP, cli, files_of, shop, sleep, weighted

BOTH = ("--policy", "cmu", "--policy", "lbfs")
TRAINING = ("--agent", "sb3-ppo {steps: 64, envs: 2, n_steps: 16, batch_size: 16}", "--no-bounds")
POLICIES = """
import os
import pathlib
import time

import numpy as np

HERE = pathlib.Path(__file__).parent


def raises(seen):
    raise KeyError("no such weight")


def crashes(seen):
    os._exit(3)


def first(seen):
    return np.zeros(len(seen), int)


def stalls_once(seen):
    if not (HERE / "stalled").exists():
        (HERE / "pid").write_text(str(os.getpid()))
        (HERE / "pid").rename(HERE / "stalled")
        time.sleep(120)
    return first(seen)
"""


@pytest.fixture
def policies(tmp_path):
    (tmp_path / "policies.py").write_text(POLICIES)
    return tmp_path / "policies.py"


def run(board, *arguments, problem=SHOP):
    return cli("run", problem, *arguments, "--out", board, "--json")


def result_of(board, name):
    return formats.result_path(board, name, shop())


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_result_holds_the_official_score(scored):
    result, score = formats.read(result_of(scored, "cmu"), Result), opsbench.evaluate(SHOP, "cmu")
    assert result.values == pytest.approx(score.values, rel=1e-9)
    assert result.half_width == pytest.approx(score.half_width, rel=1e-6)
    assert abs(result.mean - 5 / 8) < 2 * result.half_width
    assert (result.digest, result.protocol) == (shop().digest, shop().protocol)
    assert result.opsbench == opsbench.__version__


def test_the_closing_table_sets_scores_beside_published_figures(board):
    lines = cli("run", SHOP, *BOTH, "--out", board).out.splitlines()
    line = next(line for line in lines if " cmu " in line)
    assert str(formats.read(result_of(board, "cmu"), Result)) in line
    assert line.split()[-1] == "0.625"


def test_the_default_is_every_listed_baseline_and_the_bound(tmp_path, monkeypatch):
    lbfs = baselines.BASELINES["lbfs"]
    known = {"one": lbfs, "two": lbfs, "unlisted": replace(lbfs, applies=lambda problem: False)}
    monkeypatch.setattr(baselines, "BASELINES", known)
    rows = run(tmp_path, "--jobs", 1).data["rows"]
    ours = [row for row in rows if row["status"] == "verified"]
    assert {row["entry"] for row in ours} == {"one", "two"}
    assert ours[0]["bound"] == pytest.approx(opsbench.bound(SHOP).value)


def test_only_what_is_not_current_is_scored(board):
    before = files_of(board)
    assert run(board, *BOTH).data["written"] == []
    result_of(board, "cmu").write_text('{"format": 1, "prob')
    assert run(board, *BOTH).data["written"] == [str(result_of(board, "cmu"))]
    assert len(run(board, *BOTH, "--force", "--no-bounds", "--jobs", 1).data["written"]) == 2
    assert files_of(board) == before


def test_a_changed_model_is_scored_again_but_changed_prose_is_not(board, tmp_path):
    file = tmp_path / "shop.yaml"
    file.write_text(SHOP.read_text().replace("small", "tiny"))
    assert run(board, *BOTH, problem=file).data["written"] == []
    file.write_text(SHOP.read_text().replace("0.4", "0.5"))
    ran = run(board, *BOTH, "--jobs", 1, problem=file)
    assert str(result_of(board, "cmu")) in ran.data["written"]
    assert "my-lab/Shop-v0 has changed" in ran.err


@pytest.mark.parametrize("content", [b'{"id": "my-lab/Sh', b"", b"\xff\x00"])
def test_a_damaged_copy_of_a_problem_is_written_again(board, content):
    before = files_of(board)
    formats.copy_path(board, shop().id).write_bytes(content)
    ran = run(board, *BOTH)
    assert (ran.code, ran.err) == (0, "")
    assert files_of(board) == before


def test_new_shipped_settings_make_a_result_stale(board, tmp_path, monkeypatch):
    stored = Settings(
        format=1, baseline="cmu", problem="", model_digest=shop().model_digest, settings={}
    )
    (tmp_path / "cmu/my-lab").mkdir(parents=True)
    (tmp_path / "cmu/my-lab/Shop-v0.json").write_bytes(stored.encode())
    monkeypatch.setattr(candidate, "shipped", lambda folder: tmp_path)
    assert "cmu has been tuned again" in read_board([board]).faults[0]
    assert run(board, *BOTH).data["written"] == [str(result_of(board, "cmu"))]
    assert read_board([board]).faults == []


def test_a_changed_onnx_file_is_scored_again(tmp_path):
    arguments = "--policy", weighted(tmp_path / "net.onnx"), "--no-bounds"
    first = run(tmp_path / "board", *arguments).data
    assert run(tmp_path / "board", *arguments).data["written"] == []
    weighted(tmp_path / "net.onnx", (1, 1000))
    second = run(tmp_path / "board", *arguments).data
    assert first["rows"][0]["status"] == "verified"
    assert second["rows"][0]["mean"] > first["rows"][0]["mean"] + 0.05


def test_the_other_cells_finish_when_policies_fail(scored, policies, tmp_path):
    names = [f"{policies}:crashes", f"{policies}:raises", "missing.onnx", "cmu", "lbfs"]
    board = tmp_path / "board"
    ran = run(board, *(f"--policy={name}" for name in names), "--jobs", 2, "--no-bounds")
    assert ran.code == 1
    assert "crashes: its worker died (code 3)" in ran.err
    assert "raised KeyError: 'no such weight'" in ran.err
    assert "missing.onnx: there is no such file" in ran.err
    assert files_of(board / "results") == files_of(scored / "results")


def test_a_killed_run_leaves_valid_files_and_resumes(scored, policies, tmp_path):
    board = tmp_path / "board"
    arguments = ["--policy=cmu", f"--policy={policies}:stalls_once", "--policy=lbfs", "--jobs=1"]
    main = "from opsbench.cli import main; main()"
    command = [sys.executable, "-c", main, "run", SHOP, *arguments, "--out", board]
    with subprocess.Popen(command) as process:
        try:
            wait_for((tmp_path / "stalled").exists)
        finally:
            process.kill()
    left = read_board([board])
    assert ([record.name for record in left.records], left.faults) == (["cmu"], [])
    resumed = run(board, *arguments).data
    assert resumed["current"] == [str(result_of(board, "cmu"))]
    assert files_of(scored / "results").items() < files_of(board / "results").items()
    assert {row["entry"]: row["status"] for row in resumed["rows"]}[
        f"{policies}:stalls_once"
    ] == "self-reported"


def test_dask_gives_the_same_bytes_though_a_worker_is_killed(policies, tmp_path):

    arguments = *BOTH, f"--policy={policies}:stalls_once", "--policy", weighted(tmp_path / "a.onnx")
    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    settings["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, **settings) as dask, ThreadPoolExecutor(1) as pool:
        processes = {nanny.pid: psutil.Process(nanny.pid) for nanny in dask.workers.values()}
        sockets = (psutil.Process(pid).net_connections() for pid in (None, *processes))
        assert {each.laddr.ip for some in sockets for each in some} == {"127.0.0.1"}

        def kill_the_stalled_worker():
            wait_for((tmp_path / "stalled").exists)
            processes[int((tmp_path / "stalled").read_text())].kill()

        killed = pool.submit(kill_the_stalled_worker)
        ran = run(tmp_path / "dask", *arguments, "--scheduler", dask.scheduler_address)
        killed.result()
        trained = run(tmp_path / "dask trained", *TRAINING, "--scheduler", dask.scheduler_address)
    assert ran.code == 0, ran.err
    assert run(tmp_path / "local", *arguments, "--jobs", 1).code == 0
    assert len(list((tmp_path / "dask").glob("results/*/*.json"))) == 4
    assert files_of(tmp_path / "dask") == files_of(tmp_path / "local")

    assert trained.code == 0, trained.err
    assert run(tmp_path / "local trained", *TRAINING, "--jobs", 1).code == 0
    there, here = (
        formats.read(next(tmp_path.glob(f"{where} trained/results/*/*.json")), formats.Result)
        for where in ("dask", "local")
    )
    assert (there.policy, there.training.curve) == (here.policy, here.training.curve)
    assert there.values == here.values != []


def test_a_scheduler_that_is_gone_is_named(monkeypatch):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unanswered.getsockname()[1]}"
        monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
        with pytest.raises(OpsbenchError, match=f"no Dask scheduler answers at {address}"):
            list(Workers(scheduler=address).execute([Task("square", partial(pow, 2))]))


def test_a_task_past_its_limit_is_ended_and_the_next_is_done():
    tasks = [Task("", partial(sleep, 600), 0.2), Task("", partial(pow, 7))]
    outcomes = list(Workers(jobs=1).execute(tasks))
    assert outcomes == [(0, None, "did not finish in 0.2 seconds"), (1, 7, None)]


def test_suites():
    assert [problem.id for problem in select(["all"])] == built_in_ids()
    assert {problem.family for problem in select(["bandit"])} == {"bandit"}
    assert len(select(["criss-cross", "CrissCross-IL-v0", SHOP])) == 7
    with pytest.raises(ProblemError, match='Did you mean "criss-cross"'):
        select(["crisscross"])


def test_a_copy_of_any_model_loads_as_the_same_problem(tmp_path):
    for problem in select(["all"]):
        renamed = problem.model_copy(update={"id": f"my-lab/{problem.name}"})
        keep_copy(tmp_path, renamed)
        assert json.loads(formats.copy_path(tmp_path, renamed.id).read_text())["id"] == renamed.id


def test_a_misspelt_baseline_is_refused_before_anything_runs(tmp_path):
    ran = run(tmp_path / "board", "--policy", "cmu", "--policy", "lbsf")
    assert (ran.code, 'Did you mean "lbfs"' in ran.err) == (1, True)
    assert not (tmp_path / "board").exists()
