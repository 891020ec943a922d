"""Scoring a grid of problems and policies into a board's folder, a file for each cell."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from opsbench.core.errors import OpsbenchError, PolicyError, no_such
from opsbench.core.files import write_all
from opsbench.core.problem import Problem
from opsbench.entries.candidate import Candidate
from opsbench.entries.cells import BoundCell, Cell, ScoreCell
from opsbench.entries.cluster import Task, Workers
from opsbench.entries.suites import differs_from_copy, keep_copy
from opsbench.entries.training import training_cells
from opsbench.families import FAMILIES
from opsbench.scoring.baselines import NAMED, listed_baselines
from opsbench.scoring.shipped import agents_for, none_ships, shipped_agents


@dataclass
class RunReport:
    """The files that were written and those that were current, and what failed."""

    written: list[Path] = field(default_factory=list)
    current: list[Path] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    # The ids of the user's problems that have changed since the board took its copy.
    edited: list[str] = field(default_factory=list)


def run(
    problems: Sequence[Problem],
    policies: Sequence[str],
    board: Path,
    workers: Workers,
    *,
    agents: Sequence[str] = (),
    seeds: int = 1,
    force: bool = False,
    bounds: bool = True,
) -> RunReport:
    """Each file is written as its cell ends, so a run that was killed goes on where it stopped."""
    report = RunReport()
    cells: list[Cell] = [*training_cells(problems, agents, seeds, board, afresh=force)]
    for problem, policy in _pairs(problems, policies) if policies or not agents else ():
        try:
            cells.append(ScoreCell(Candidate.of(problem, policy), board))
        except OpsbenchError as error:
            report.failures.append(f"{problem.name}, {policy}: {error}")
    cells += [BoundCell(problem, board) for problem in problems if bounds]
    waiting = []
    for cell in {cell.path: cell for cell in cells}.values():
        if force or not cell.is_current():
            waiting.append(cell)
        else:
            report.current.append(cell.path)
    for problem in problems:
        # A damaged copy is written again, like any other file of a run.
        with suppress(OpsbenchError):
            if differs_from_copy(board, problem):
                report.edited.append(problem.id)
        keep_copy(board, problem)
    for position, files, failure in workers.execute([Task(c.label, c.work) for c in waiting]):
        cell = waiting[position]
        if failure:
            report.failures.append(f"{cell.label}: {failure}")
        elif files:
            write_all(files)
            report.written.append(cell.path)
        else:
            cell.path.unlink(missing_ok=True)
    return report


def _pairs(problems: Sequence[Problem], policies: Sequence[str]) -> list[tuple[Problem, str]]:
    """A baseline that is asked for by name runs on the problems of the families that have it."""
    if not policies:
        return [(problem, name) for problem in problems for name in listed_baselines(problem)]
    known = {each.id: [*FAMILIES[each.family].baselines, *agents_for(each)] for each in problems}
    pairs = []
    for policy in policies:
        named = NAMED.fullmatch(policy)
        suited = [each for each in problems if not named or named[1] in known[each.id]]
        if not suited and policy in shipped_agents():
            raise none_ships(problems[0], policy)
        if not suited:
            names = (name for baselines in known.values() for name in baselines)
            raise PolicyError(no_such("baseline", policy, names))
        pairs += [(problem, policy) for problem in suited]
    return pairs
