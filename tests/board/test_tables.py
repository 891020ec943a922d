import csv
import re
import shutil

import numpy as np
import pytest
from markdown_it import MarkdownIt
from scipy import stats

import opsbench
from opsbench.entries import board as boards
from opsbench.entries import formats
from opsbench.entries.board import Board, Record, read_board
from opsbench.entries.formats import Entry
from opsbench.report import escaping
from opsbench.report.aggregate import suites_from
from opsbench.report.standings import standings_of
from tests.board.boards import (
    HOSTILE,
    SHOP,
    cli,
    edit,
    files_of,
    made_up,
    noise,
    put_entry,
    shop,
)

A, B = shop("A"), shop("B")


def tables(board, *arguments):
    return cli("leaderboard", board, "--no-shipped", *arguments)


def standings(**entries):
    """Each entry is a list of (problem, values), one for each training seed."""
    return standings_of(
        Board(
            [
                Record(
                    made_up(problem, values, seed),
                    problem,
                    SHOP,
                    Entry(format=1, name=name, uses_model=False),
                )
                for name, runs in entries.items()
                for seed, (problem, values) in enumerate(runs)
            ]
        )
    )


def aggregates(**entries):
    [suite] = suites_from(standings(**entries))
    return {each.name: each for each in suite.aggregates}


def test_ties_come_from_the_paired_test():
    luck = 10 + noise(0)
    values = {"a": luck, "b": luck + 0.01 + noise(1, 0.1), "c": luck + 0.02 + noise(2, 0.01)}
    [standing] = standings(**{name: [(A, each)] for name, each in values.items()}, d=[(A, [])])
    assert stats.ttest_rel(values["a"], values["b"]).pvalue > 0.05
    assert stats.ttest_rel(values["a"], values["c"]).pvalue < 0.05
    assert [(row.name, row.rank, row.tied) for row in standing.verified] == [
        ("a", 1, True),
        ("b", 1, True),
        ("c", 3, False),
        ("d", None, False),
    ]


def test_a_noisy_row_ties_no_others_together_and_gains_no_rank():
    precise = {name: [(A, mean + noise(0))] for name, mean in (("a", 10), ("b", 11), ("c", 12))}
    for seeds, ranks in (((8, 11), [1, 1, 3, 4]), ((9, 16), [1, 2, 3, 3])):
        [standing] = standings(**precise, noisy=[(A, mean + noise(0)) for mean in seeds])
        assert [row.rank for row in standing.verified] == ranks
    assert [row.name for row in standing.verified if row.near_best] == ["noisy"]


def test_a_narrow_winner_is_not_certain_of_its_aggregate():
    found = aggregates(steady=[(A, [10] * 32)], lucky=[(A, [mean] * 32) for mean in (8, 11.9)])
    assert (found["lucky"].value, found["lucky"].low) == pytest.approx((1, 10 / 11.9))
    assert (found["steady"].low, found["steady"].high) == pytest.approx((0.8, 1))


def test_training_seeds_widen_the_interval_and_one_unstable_seed_costs_the_score():
    seeds = [(A, mean + noise(0, 0.001)) for mean in (9, 10, 11)]
    [standing] = standings(steady=seeds, shaky=[*seeds[:2], (A, [])])
    steady, shaky = standing.verified
    _, high = stats.t.interval(0.95, 2, 10, stats.sem([9, 10, 11]))
    assert (steady.mean, steady.half_width) == pytest.approx((10, high - 10), rel=1e-4)
    assert (shaky.verdict, shaky.mean, shaky.rank) == ("unstable", None, None)


@pytest.mark.parametrize(("best", "other", "gap"), [(4, 3, 0.25), (-4, -5, 0.25), (4, -4, 2)])
def test_rewards_of_either_sign_rank_from_the_highest(best, other, gap):
    problem = opsbench.load("Inventory-v0")
    [standing] = standings(other=[(problem, [other] * 2)], best=[(problem, [best] * 2)])
    assert [(row.name, row.gap_to_best) for row in standing.verified] == [
        ("best", 0),
        ("other", gap),
    ]


def test_the_aggregate_and_its_interval():
    found = aggregates(a=[(A, [10] * 32), (B, [4] * 32)], b=[(A, 20 + noise(0)), (B, [2] * 32)])
    assert (found["a"].value, found["b"].value) == pytest.approx((0.75, 0.75))
    assert found["a"].low == pytest.approx(found["a"].high)
    delta_method = 1.96 * stats.sem(noise(0)) * 10 / 20**2 / 2
    assert (found["b"].high - found["b"].low) / 2 == pytest.approx(delta_method, rel=0.15)


def test_skipping_a_problem_or_being_unstable_on_it_never_helps():
    rng = np.random.default_rng(0)
    for _ in range(20):
        scores = rng.choice([-1, 0, 1], 3) * 10 ** rng.uniform(-3, 6, 3)
        rival, (first, second) = [(A, [1, 1]), (B, [scores[0]] * 2)], np.c_[scores, scores][1:]
        full = aggregates(rival=rival, mine=[(A, first), (B, second)])
        for rest in ([], [(B, [])]):
            less = aggregates(rival=rival, mine=[(A, first), *rest])
            assert less["mine"].value < full["mine"].value
            assert less["rival"].value >= full["rival"].value


def test_a_problem_of_ones_own_cannot_join_a_built_in_suite():
    mine = A.model_copy(update={"suites": ["criss-cross", "mine"]})
    real = opsbench.load("CrissCross-IL-v0")
    suites = {
        each.name: each for each in suites_from(standings(a=[(mine, [1, 1]), (real, [1, 1])]))
    }
    assert suites["criss-cross"].aggregates[0].value == pytest.approx(1 / 6)
    assert suites["mine"].aggregates[0].value == 1


def test_only_verified_rows_set_the_best_known_value(board):
    put_entry(board, "claim", [made_up(shop(), 0.61 + noise(0, 0.05), kind="code")])
    rows = opsbench.results(board, shipped=False).set_index("entry")
    assert (rows["rank"]["cmu"], rows.gap_to_best["cmu"]) == (1, 0)
    assert rows.gap_to_best["claim"] < 0
    assert rows.loc[["claim", "Closed form"], "rank"].isna().all()
    assert rows.gap_to_bound["lbfs"] == pytest.approx(rows["mean"]["lbfs"] / rows.bound["lbfs"] - 1)


def test_tables_repeat_byte_for_byte_and_check_finds_any_change(board, tmp_path):
    copy = shutil.copytree(board, tmp_path / "elsewhere")
    assert tables(board, "--check").code == 1
    assert tables(board).code == tables(copy).code == tables(board, "--check").code == 0
    assert files_of(board) == files_of(copy)
    (board / "results.csv").write_text("")
    shutil.copy(board / "queueing.md", board / "bandit.md")
    ran = tables(board, "--check")
    assert (ran.code, ran.err.count("out of date")) == (1, 2)
    assert tables(board).code == 0
    assert files_of(board) == files_of(copy)


def test_the_literature_page_gives_differences_and_causes(board):
    tables(board)
    lines = (board / "literature.md").read_text().splitlines()
    exact, guess = (next(line for line in lines if name in line) for name in ("Closed", "guess"))
    ours = opsbench.evaluate(SHOP, "lbfs")
    assert "| yes |" in exact
    assert f"| 0.8 | lbfs | {ours} | {ours.mean / 0.8 - 1:+.2%} | no |" in guess
    assert "It was never measured." in guess


@pytest.mark.parametrize("content", [b"", b'{"format": 1', b"[]", b"\xff\x00\xfe", b"[" * 10**5])
def test_a_damaged_file_is_named(board, content):
    path = formats.result_path(board, "lbfs", shop())
    path.write_bytes(content)
    ran = tables(board)
    assert (ran.code, str(path) in ran.err, (board / "README.md").exists()) == (1, True, False)
    assert tables(board, "--skip-faulty").code == 0
    assert path.name in (board / "README.md").read_text()
    with pytest.warns(UserWarning, match=path.name):
        assert "cmu" in set(opsbench.results(board, shipped=False).entry)


def test_a_missing_or_repeated_entry_is_named(board):
    shutil.copytree(board / "entries/net", board / "entries/twin")
    (board / "entries/empty").mkdir()
    missing, repeated = read_board([board]).faults
    assert "empty/entry.json: there is no such file" in missing
    assert '"net" already has a row' in repeated


def test_a_stale_bound_is_named(board):
    edit(formats.bound_path(board, shop()), lambda bound: bound.update(model_digest="0"))
    assert "stale: the model has changed" in tables(board).err


def test_a_readme_of_ones_own_is_not_overwritten(board):
    (board / "README.md").write_text("My notes")
    assert "was not generated here" in tables(board).err
    assert (board / "README.md").read_text() == "My notes"


def test_own_entries_stand_beside_the_shipped_ones(scored, tmp_path, monkeypatch):
    monkeypatch.setattr(boards, "shipped", lambda folder: scored)
    before = files_of(scored)
    opsbench.submit(SHOP, "fbfs", name="mine", out=tmp_path / "own")
    rows = cli("leaderboard", tmp_path / "own", "--json").data["rows"]
    assert {row["entry"] for row in rows if row["rank"]} == {"mine", "net", "cmu", "lbfs"}
    assert "mine" not in set(opsbench.results().entry)
    assert len(opsbench.results(scored)) == len(opsbench.results())
    assert files_of(scored) == before


def test_the_latex_sets_an_entry_beside_its_best_rival(tmp_path):
    for name, first, second in (("mine", 1, 4), ("second", 2, 3), ("third", 5, 2)):
        results = [made_up(A, first + noise(0, 0)), made_up(B, second + noise(0, 0))]
        put_entry(tmp_path, name, results, [A, B])
    assert tables(tmp_path).code == 0
    table = (tmp_path / "tables.tex").read_text().partition(r"\bottomrule")[0].splitlines()
    assert r"\label{tab:entry-mine}" in table[3]
    assert [row.split(" & ")[:6] for row in table[-2:]] == [
        [A.name, "lower", r"\textbf{1}", "1", "second", "2"],
        [B.name, "lower", "4", "3", "third", r"\textbf{2}"],
    ]


def test_names_stay_text(board):
    link = "https://example.org/a_(b)?c=1&d=2"
    for name in HOSTILE:
        put_entry(board, name, [made_up(shop(), 1 + noise(0))], authors=[name], links=[link])
    assert tables(board).code == 0
    parser = MarkdownIt().enable("table")
    spans = [token.children for token in parser.parse((board / "queueing.md").read_text())]
    parts = [part for span in spans for part in span or ()]
    texts = [part.content for part in parts if part.type == "text"]
    assert [texts.count(name) for name in HOSTILE] == [2] * len(HOSTILE)
    assert not any(part.type == "html_inline" for part in parts)

    with (board / "results.csv").open() as file:
        names = {row["entry"] for row in csv.DictReader(file)}
    assert names >= set(HOSTILE) - {"=1+1"} | {"'=1+1"}

    latex = (board / "tables.tex").read_text().split("\n", 1)[1]
    assert r"50\%\_x" in latex
    assert r"a\textbar{}b" in latex
    assert not re.search(r"(?<!\\)[%#_]|(?<!width)[<>|^]", latex)
    for block in re.findall(r"tabular\}\{(\w+)\}\\toprule\n(.*?)\\bottomrule", latex, re.DOTALL):
        rows = [line for line in block[1].splitlines() if line != r"\midrule"]
        assert {len(re.findall(r"(?<!\\)&", row)) for row in rows} == {len(block[0]) - 1}
    [key] = re.findall(r"\\cite\{(.*?)\}", latex)
    assert f"@misc{{{key}," in (board / "references.bib").read_text()


def test_greek_letters_are_symbols_in_latex():
    assert escaping.latex("c\u03bc-\u0394") == r"c$\mu$-$\Delta$"


def test_an_entry_cannot_borrow_the_scores_of_another_familys_baseline(tmp_path):
    put_entry(tmp_path, "whittle", [made_up(shop(), 1 + noise(0))], [shop()])
    board = read_board([tmp_path])
    assert not board.records
    assert "the name of a baseline" in board.faults[0]


def test_a_file_put_in_place_of_a_table_is_not_overwritten(tmp_path):
    put_entry(tmp_path, "mine", [made_up(shop(), 1 + noise(0))], [shop()])
    assert cli("leaderboard", tmp_path, "--no-shipped").code == 0
    (tmp_path / "references.bib").write_text("@book{mine}")
    assert "was not generated here" in cli("leaderboard", tmp_path, "--no-shipped").err
    assert (tmp_path / "references.bib").read_text() == "@book{mine}"
