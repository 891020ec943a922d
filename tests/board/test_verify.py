import pickle

import numpy as np
import pandas as pd
import pytest

import opsbench
from opsbench.core.files import shipped
from opsbench.entries import formats, verify
from opsbench.entries.formats import Origin, Result
from tests.board.boards import SHOP, cli, edit, made_up, noise, put_entry, shop, weighted

HERE = "--jobs=1", "--time-limit=0", "--seed=7"


def check(board, *arguments):
    return cli("verify", board, *HERE, *arguments)


def entry_edit(board, change):
    edit(board / "entries/net/entry.json", lambda entry: change(entry["results"][0]))


def rewrite(result, values):
    """An edit that keeps the file consistent with itself."""
    forged = made_up(shop(), values)
    result |= forged.model_dump(include={"mean", "half_width", "values"})


def test_an_honest_board_passes_and_states_its_tolerance(scored):
    report = cli("verify", scored, "--seed=7", "--jobs=1", "--json").data
    assert [row["status"] for row in report["results"]] == ["verified"] * 3
    assert (report["seed"], report["false_alarm_rate"], report["failures"]) == (7, 0.001, [])
    assert report["standard_errors"] == pytest.approx(3.588, abs=1e-3)
    for row in report["results"]:
        assert row["official"] == row["recorded"] != row["fresh"]


EDITS = {
    "mean: the replications' values give": lambda result: result.update(mean=0.61),
    "half_width: the replications'": lambda result: result.update(half_width=1e-4),
    "on the official streams": lambda result: rewrite(result, np.array(result["values"]) - 1e-5),
    "values differ by up to 0.1": lambda result: rewrite(
        result, np.array(result["values"]) - 0.1 * np.eye(32)[0]
    ),
    "not scored under the protocol": lambda result: rewrite(result, sorted(result["values"])[4:]),
    "under the protocol of": lambda result: result["protocol"].update(length=10),
    "stale": lambda result: result.update(digest="0" * 16),
    "contradicts the proven bound": lambda result: rewrite(result, np.array(result["values"]) / 9),
    "claim to be deterministic": lambda result: result.update(deterministic=True),
    'no key named "status"': lambda result: result.update(status="verified"),
    "format: should be 1": lambda result: result.update(format=2),
    "is not a name, with any settings": lambda result: result.update(
        policy={"kind": "baseline", "name": "policy.py:act"}
    ),
}


@pytest.mark.parametrize("cause", EDITS)
def test_an_edited_entry_fails_by_name(board, cause):
    entry_edit(board, EDITS[cause])
    ran = check(board / "entries/net", "--streams=official")
    assert ran.code == 1
    assert "entries/net/entry.json" in ran.err
    assert cause in ran.err


def test_a_bound_that_is_not_stored_is_computed(tmp_path):
    folder = put_entry(tmp_path, "claim", [made_up(shop(), [0.1] * 32, kind="reported")], [shop()])
    ran = check(folder)
    assert (ran.code, "the score 0.1 contradicts the proven bound" in ran.err) == (1, True)


def test_a_baseline_must_repeat_to_rounding(board):
    path = formats.result_path(board, "cmu", shop())
    for size, code in ((1e-9, 0), (1e-4, 1)):
        edit(path, lambda result, size=size: rewrite(result, result["values"] + noise(0, size)))
        assert check(path, "--streams=official").code == code


def test_a_network_may_differ_by_a_few_flipped_decisions_only_when_that_is_allowed(board):
    arguments = board / "entries/net", "--streams=official"
    entry_edit(board, lambda result: rewrite(result, result["values"] + noise(0, 1e-4)))
    strict, lenient = check(*arguments), check(*arguments, "--allow-drift")
    assert (strict.code, "--allow-drift" in strict.err) == (1, True)
    assert (lenient.code, "drifted" in lenient.out, "verified" in lenient.out) == (0, True, False)
    entry_edit(board, lambda result: rewrite(result, np.array(result["values"]) - 2e-4))
    assert check(*arguments, "--allow-drift").code == 1


def test_the_fault_of_a_row_that_is_asked_for_is_named(board):
    entry_edit(board, lambda result: result.update(mean=0.61))
    ran = check(board, "--entry=net")
    assert (ran.code, "Was it edited?" in ran.err) == (1, True)


def test_a_swapped_policy_file_fails(board):
    [file] = (board / "entries/net/policies").iterdir()
    weighted(file, (1, 1000))
    assert f"{file} is not the file that was scored" in check(board).err
    digest = formats.sha256(file.read_bytes())
    file.rename(file.with_name(f"{digest[:16]}.onnx"))
    entry_edit(board, lambda result: result["policy"].update(digest=digest))
    assert "on the official streams" in check(board).err


def test_a_link_out_of_the_entry_is_not_followed(board, tmp_path):
    [file] = (board / "entries/net/policies").iterdir()
    file.symlink_to(file.rename(tmp_path / "elsewhere.onnx"))
    assert "a link to a file outside the entry" in check(board).err


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_nothing_in_an_entry_is_imported_or_unpickled(board, tmp_path, monkeypatch):
    sprung, folder = tmp_path / "sprung", board / "entries/net"
    monkeypatch.chdir(folder)
    (folder / "policy.py").write_text(f"open({str(sprung)!r}, 'w')\nact = None")
    content = pickle.dumps(Trap(sprung))
    (folder / f"policies/{formats.sha256(content)[:16]}.onnx").write_bytes(content)
    for kind, code in (("code", 0), ("reported", 0), ("baseline", 1), ("tuned", 1), ("onnx", 1)):
        origin = {"kind": kind, "name": "policy.py:act", "digest": formats.sha256(content)}
        entry_edit(board, lambda result, origin=origin: result.update(policy=origin))
        ran = check(folder)
        assert (ran.code, "self-reported" in ran.out) == (code, not code)
        cli("leaderboard", board, "--no-shipped", "--skip-faulty")
    assert not sprung.exists()


def test_a_lucky_score_fails_on_fresh_streams_and_loses_its_rank_on_a_new_seed(board, tmp_path):
    put_entry(board, "lucky", [made_up(shop(), 0.625 + noise(0, 0.02))], [shop()])
    assert opsbench.results(board, shipped=False).set_index("entry")["rank"]["lucky"] == 1
    ran = check(board, "--streams=fresh", "--rerank", tmp_path / "new", "--no-shipped")
    assert (ran.code, ran.err.count("on fresh streams")) == (1, 1)
    fresh = opsbench.evaluate(SHOP, "lbfs", seed=7)
    for name in ("README.md", "suites.md", "literature.md", "queueing.md"):
        assert "seed 7" in (tmp_path / "new" / name).read_text()
    latex = (tmp_path / "new/tables.tex").read_text()
    assert latex.count("seed 7") == latex.count(r"\caption") > 0
    for name in ("results.csv", "suites.csv"):
        assert set(pd.read_csv(tmp_path / "new" / name).unofficial_seed) == {7}
    assert f"| 3= | lucky | {fresh} |" in (tmp_path / "new/queueing.md").read_text()
    assert "is a board" in check(board, "--rerank", board).err
    assert "needs every result" in check(board, "--rerank", tmp_path / "one", "--entry=net").err


def test_a_new_seed_keeps_an_agents_seeds_in_one_row(tmp_path):
    seeds = sorted(shipped("leaderboard").glob("results/deeptop/MakeToStock-v0.seed-[01].json"))
    narrowed = "--streams=fresh", "--no-shipped", "--problem=MakeToStock-v0"
    ran = check(*seeds, *narrowed, "--json", "--rerank", tmp_path)
    assert pd.read_csv(tmp_path / "suites.csv").empty
    rows = pd.read_csv(tmp_path / "results.csv").query("status == 'verified'")
    assert (list(rows.entry), list(rows.training_seeds)) == (["deeptop"], [2])
    fresh = [result["fresh"]["mean"] for result in ran.data["results"]]
    assert rows["mean"].item() == pytest.approx(np.mean(fresh))


def test_the_false_alarm_rate_holds_over_a_whole_board(monkeypatch):
    monkeypatch.setattr(verify, "FALSE_ALARM_RATE", 0.2)
    rng, origin = np.random.default_rng(0), Origin(kind="baseline")

    def honest():
        values = rng.normal(10, 1, 128)
        fields = {"mean": values.mean(), "half_width": 0.2, "values": values, "policy": origin}
        return Result.model_construct(**fields)

    alarms = [
        any([verify.fresh_mismatch(honest(), honest(), 20) for _ in range(20)])  # noqa: C419
        for _ in range(300)
    ]
    assert 0.1 < np.mean(alarms) < 0.24


def test_filters_and_samples(scored):
    def entries(*arguments):
        ran = check(scored, "--streams=official", "--json", *arguments)
        return [row["entry"] for row in ran.data["results"]]

    assert entries("--entry=cmu", "--problem=shops") == ["cmu"]
    assert len(entries("--sample=2")) == 2
    assert 'no entry named "nett"' in check(scored, "--entry=nett").err


def test_a_folder_with_nothing_to_verify_does_not_pass(tmp_path):
    assert check(tmp_path).code == check(tmp_path / "missing").code == 1
