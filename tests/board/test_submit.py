import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import opsbench
from opsbench.core.errors import OpsbenchError
from opsbench.entries import folders, formats
from opsbench.entries.board import read_board
from opsbench.entries.formats import Entry
from tests.board.boards import HOSTILE, SHOP, cli, files_of, weighted


@pytest.fixture
def scores(tmp_path):
    (tmp_path / "scores.csv").write_text("problem,mean,half_width\nmy-lab/Shop-v0,0.7,0.01\n")
    return tmp_path / "scores.csv"


def row_of(board, name):
    return opsbench.results(board, shipped=False).set_index("entry").loc[name]


def test_an_entry_is_self_contained(tmp_path):
    (tmp_path / "base.yaml").write_text(SHOP.read_text())
    (tmp_path / "curve.csv").write_text("Steps;Score\n2000;0,7\n1000;0,9\n")
    files = [weighted(tmp_path / f"{seed}.onnx", (1000, seed)) for seed in (1, 2000)]
    (tmp_path / "busy.yaml").write_text(
        "extends: base.yaml\nid: my-lab/Busy-v0\nclasses: {slow: {arrival_rate: 0.3}}\n"
        "protocol: {warmup: 100, length: 500, replications: 16}"
    )
    ran = cli(
        *("submit", tmp_path / "busy.yaml", "--name", "Two seeds", "--out", tmp_path / "board"),
        *(f"--policy={file}" for file in files),
        *("--training-steps=1e6", "--training-seconds=10", "--training-seconds=30", "--uses-model"),
        *("--curve", tmp_path / "curve.csv", "--author=The lab", "--link=https://example.org/x"),
        *("--jobs=1", "--json"),
    )
    [row] = ran.data["rows"]
    assert (row["status"], row["uses_model"], row["source"]) == ("verified", True, "The lab")
    assert (row["training_seeds"], row["training_steps"], row["training_seconds"]) == (2, 1e6, 20)
    moved = shutil.move(ran.data["folder"], tmp_path / "far/away/entry")
    for file in (*files, *tmp_path.glob("*.yaml")):
        file.unlink()
    text = (moved / "entry.json").read_text()
    assert str(tmp_path) not in text
    assert json.loads(text)["results"][1]["training"]["curve"] == [[1000, 0.9], [2000, 0.7]]
    assert cli("verify", moved, "--seed=1", "--jobs=1", "--time-limit=0").code == 0


def first_class(observation, action):
    action[0] = 0


@pytest.mark.parametrize(
    ("policy", "status"),
    [
        ("fbfs", "verified"),
        (opsbench.baseline("priority", order=["fast", "slow"]), "verified"),
        (lambda seen: np.zeros(len(seen), int), "self-reported"),
        (opsbench.per_observation(lambda seen: 0), "self-reported"),
        (opsbench.compiled(first_class), "self-reported"),
    ],
)
def test_each_kind_of_policy_gets_its_status(board, policy, status):
    opsbench.submit(SHOP, policy, name="mine", out=board)
    assert row_of(board, "mine").status == status
    assert row_of(board, "mine")["mean"] == pytest.approx(row_of(board, "cmu")["mean"], rel=1e-6)


def test_handed_in_scores_are_self_reported_and_unranked(board, tmp_path):
    (tmp_path / "scores.csv").write_text(
        "Problem;Mean;Training seed\nmy-lab/Shop-v0;0,63;0\nmy-lab/Shop-v0;0,65;1\n"
        "LuKumar-v0;Unstable;0\n"
    )
    opsbench.submit(SHOP, scores=tmp_path / "scores.csv", name="theirs", out=board)
    rows = row_of(board, "theirs").set_index("problem")
    assert list(rows.status) == ["self-reported"] * 2
    assert rows["rank"].isna().all()
    assert rows.verdict["opsbench/LuKumar-v0"] == "unstable"
    assert rows["mean"]["my-lab/Shop-v0"] == pytest.approx(0.64)
    assert rows.half_width["my-lab/Shop-v0"] == pytest.approx(12.706 * 0.01, rel=1e-4)


@pytest.mark.parametrize("mean", ["3 401,125", "3.401,125", "3,401.125", "3 401.125"])
def test_a_thousands_mark_beside_three_decimals(tmp_path, scores, mean):
    scores.write_text(f"problem;mean\nInventory-v0;{mean}\n")
    opsbench.submit(scores=scores, name="theirs", out=tmp_path / "board")
    assert row_of(tmp_path / "board", "theirs")["mean"] == 3401.125


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("LuKumr-v0,7,", r'scores.csv:2: no problem named "LuKumr-v0". Did you mean "LuKumar-v0"'),
        ("LuKumar-v0,NaN,", "scores.csv:2: mean: expected a number"),
        ("LuKumar-v0,7,-1", "scores.csv:2: half_width: should be greater"),
        ("LuKumar-v0,7,\nLuKumar-v0,8,", "has 2 results of training seed 0"),
        ("my-lab/Shop-v0,0.01,0.001", "contradicts the proven bound"),
    ],
)
def test_bad_scores_are_refused(board, scores, rows, message):
    scores.write_text(f"problem,mean,half_width\n{rows}\n")
    with pytest.raises(OpsbenchError, match=message):
        opsbench.submit(SHOP, scores=scores, name="theirs", out=board)
    assert not (board / "entries/theirs").exists()


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"links": "javascript:alert(1)"}, "links.0: expected an http or https address"),
        ({"links": ["https://example.org", "file:///notes"]}, "links.1"),
        ({"links": 'https://example.org/"><b>'}, "links.0"),
        ({"name": "two\nlines"}, "name: a name must be one line"),
        ({"name": "cmu"}, "the name of a baseline"),
        ({"name": " lbfs "}, "the name of a baseline"),
        ({"name": "adp"}, "the name of a baseline"),
        ({"policy": "cmu"}, "either a policy or a CSV"),
    ],
)
def test_bad_details_are_refused(tmp_path, scores, keywords, message):
    with pytest.raises(OpsbenchError, match=message):
        opsbench.submit(SHOP, scores=scores, out=tmp_path, **{"name": "mine"} | keywords)


def test_any_name_gets_a_folder_of_its_own_inside_the_board(tmp_path, scores):
    names = [*HOSTILE, "x", "a b", "..", "/x", "名前"]
    for name in names:
        folder = opsbench.submit(SHOP, scores=scores, name=name, out=tmp_path / "board")
        assert folder.resolve().parent == tmp_path / "board/entries"
    assert {record.name for record in read_board([tmp_path / "board"]).records} == set(names)


def test_an_entry_is_replaced_only_when_asked(board, scores):
    before, command = files_of(board), ("submit", SHOP, "--name=net", "--scores", scores)
    refused = cli(*command, "--out", board)
    assert (refused.code, "--overwrite" in refused.err, files_of(board)) == (1, True, before)
    assert cli(*command, "--out", board, "--overwrite").code == 0
    assert row_of(board, "net").status == "self-reported"
    assert [path.name for path in (board / "entries").iterdir()] == ["net"]


def test_the_printed_rank_is_among_the_whole_board(board):
    (board / "results/cmu/damaged.json").write_text("{")
    ran = cli(
        "submit", SHOP, "--name=my  rule ", "--policy=lbfs", "--out", board, "--json", "--jobs=1"
    )
    assert (ran.code, ran.data["rows"][0]["rank"], "damaged.json" in ran.err) == (0, 3, True)


def test_a_baseline_as_it_ships_is_not_model_free(tmp_path):
    for name, policy in (("plain", "cmu {}"), ("set", "priority {order: [fast, slow]}")):
        opsbench.submit(SHOP, policy, name=name, out=tmp_path)
        assert row_of(tmp_path, name).uses_model == (name == "plain")


def test_a_shipped_agent_keeps_its_label(tmp_path):
    opsbench.submit("CrissCross-IL-v0", "ppo", name="ours", out=tmp_path)
    assert row_of(tmp_path, "ours").uses_model


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [("Gr\u00f6\u00dfe", " Gro\u0308\u00dfe", "exists"), ("net", "NET", "would be one folder")],
)
def test_names_that_look_alike_clash(tmp_path, scores, first, second, message):
    opsbench.submit(SHOP, scores=scores, name=first, out=tmp_path)
    with pytest.raises(OpsbenchError, match=message):
        opsbench.submit(SHOP, scores=scores, name=second, out=tmp_path)


def test_one_policy_is_not_several_seeds(tmp_path):
    for policies in (["cmu", "lbfs", "cmu"], [weighted(tmp_path / f"{n}.onnx") for n in "ab"]):
        with pytest.raises(OpsbenchError, match="already given for another seed"):
            opsbench.submit(SHOP, policies, name="mine", out=tmp_path)


def test_an_edited_problem_replaces_the_boards_only_when_asked(tmp_path, scores, scored):
    board, edited = tmp_path / "board", tmp_path / "shop.yaml"
    edited.write_text(SHOP.read_text().replace("0.4", "0.5"))
    opsbench.submit(SHOP, scores=scores, name="early", out=board)
    shutil.copytree(scored / "bounds", board / "bounds")
    before = files_of(board)
    with pytest.raises(OpsbenchError, match="differs from the version on this board"):
        opsbench.submit(edited, scores=scores, name="late", out=board)
    assert files_of(board) == before
    opsbench.submit(edited, scores=scores, name="late", out=board, overwrite=True)
    read = read_board([board])
    assert ([each.name for each in read.records], "stale" in read.faults[0]) == (["late"], True)


def test_a_failed_replacement_keeps_the_old_entry(board, scores, monkeypatch):
    def full_disk(path, content):
        raise OSError("No space left on device")

    before = files_of(board)
    monkeypatch.setattr(folders, "write_atomically", full_disk)
    with pytest.raises(OSError, match="No space"):
        opsbench.submit(SHOP, scores=scores, name="net", out=board, overwrite=True)
    assert files_of(board) == before


@pytest.mark.parametrize("overwrite", [False, True])
def test_writers_at_once_leave_one_whole_entry(tmp_path, scores, overwrite):
    def write(number):
        try:
            about = {"name": "race", "description": str(number), "overwrite": overwrite}
            opsbench.submit(SHOP, scores=scores, out=tmp_path / "board", **about)
        except OpsbenchError:
            return None
        return str(number)

    with ThreadPoolExecutor(8) as pool:
        winners = list(filter(None, pool.map(write, range(8))))
    [folder] = (tmp_path / "board/entries").iterdir()
    assert formats.read(folder / "entry.json", Entry).description in winners
    assert overwrite or len(winners) == 1
