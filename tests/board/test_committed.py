"""The board that ships with the package."""

import itertools
import statistics

import pytest

from opsbench.agents import AGENTS
from opsbench.agents.recipes import shipped_settings
from opsbench.core.files import shipped
from opsbench.entries.board import read_board
from opsbench.entries.cluster import Workers
from opsbench.entries.suites import select
from opsbench.entries.training import training_cells
from opsbench.entries.verify import verify
from opsbench.families import FAMILIES
from opsbench.scoring.baselines import listed_baselines
from opsbench.scoring.shipped import agents_for, shipped_policy
from tests.board.boards import cli


@pytest.fixture(scope="module")
def committed():
    return read_board([shipped("leaderboard")])


def test_no_file_is_damaged_stale_or_beyond_its_bound(committed):
    assert committed.faults == []


def test_every_listed_baseline_has_a_row(committed):
    rows = {(record.problem.name, record.name) for record in committed.records}
    cells = {(each.name, name) for each in select(["all"]) for name in listed_baselines(each)}
    assert sorted(cells - rows) == []


def test_every_agent_with_shipped_settings_has_a_row_and_ships_its_median_seed(committed):
    for problem, agent in itertools.product(select(["all"]), AGENTS):
        seeds = [
            each for each in committed.records if (each.problem, each.name) == (problem, agent)
        ]
        listed = shipped_settings(problem, agent) is not None
        assert bool(seeds) == listed == (agent in agents_for(problem)), (problem.name, agent)
        if not seeds:
            continue
        cells = training_cells([problem], [agent], len(seeds), shipped("leaderboard"))
        assert [cell.label for cell in cells if not cell.is_current()] == []
        assert len(seeds) >= 5 or seeds[0].result.training.seconds >= 300, cells[0].label
        validation = {each.candidate().content: each.result.training.validation for each in seeds}
        median = statistics.median(each.result.training.validation for each in seeds)
        assert validation[shipped_policy(problem, agent).read_bytes()] == median


def test_the_policy_files_are_all_in_use_and_small(committed):
    kept = set(shipped("leaderboard").glob("results/*/policies/*"))
    origins = ((each.file.parent, each.result.policy.file) for each in committed.records)
    assert kept <= {folder / file for folder, file in origins if file}
    files = kept | set(shipped("baselines").glob("*/*.onnx"))
    assert sum(file.stat().st_size for file in files) < 20e6


def test_the_tables_are_up_to_date():
    ran = cli("leaderboard", shipped("leaderboard"), "--check")
    assert ran.code == 0, ran.err


@pytest.mark.parametrize("family", FAMILIES)
def test_the_cheapest_result_of_a_family_repeats(committed, family):
    sampled = [
        record
        for record in committed.records
        if record.problem.family == family and record.result.half_width
    ]
    cheapest = min(sampled, key=lambda record: record.result.steps)
    [check] = verify([cheapest], Workers(jobs=1), seed=1)
    assert check.status == "verified", check.failure
