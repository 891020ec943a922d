"""`opsbench run`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from opsbench.cli.board.common import (
    BOARD,
    POLICIES_HELP,
    PROBLEMS_HELP,
    OutOption,
    SchedulerOption,
    print_standings,
    stop_on,
    warn,
    workers_of,
)
from opsbench.cli.common import (
    JobsOption,
    JsonOption,
    print_json,
)
from opsbench.core.errors import OpsbenchError


def run(
    problems: Annotated[list[str], Argument(help=PROBLEMS_HELP)],
    policy: Annotated[
        list[str] | None,
        Option(help=f"{POLICIES_HELP} Repeat it. Default: each problem's baselines."),
    ] = None,
    agent: Annotated[
        list[str] | None,
        Option(help="An agent to train and score, perhaps with settings. Repeat it."),
    ] = None,
    seeds: Annotated[int, Option(help="The number of training seeds, from 0 up.")] = 1,
    ship: Annotated[
        Path | None, Option(metavar="FOLDER", help="Copy each agent's median seed here.")
    ] = None,
    out: OutOption = BOARD,
    force: Annotated[bool, Option("--force", help="Also redo what is current.")] = False,
    bounds: Annotated[bool, Option(help="Compute and store each problem's bound.")] = True,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
    json: JsonOption = False,
) -> None:
    """Score policies on problems, or train and score agents, and keep a result file for each.

    Results that are current are skipped, so a run that was stopped goes on where it was.
    If a policy fails, the others finish and the exit status is 1.
    """
    from opsbench.entries import run as runs
    from opsbench.entries import training
    from opsbench.entries.board import read_board, with_all_seeds
    from opsbench.entries.suites import select
    from opsbench.report.standings import as_records, standings_of

    chosen, agents = select(problems), agent or []
    if not agents and (ship or seeds != 1):
        raise OpsbenchError("--seeds and --ship need an --agent")
    with workers_of(jobs, scheduler) as workers:
        report = runs.run(
            chosen,
            policy or [],
            out,
            workers,
            agents=agents,
            seeds=seeds,
            force=force,
            bounds=bounds,
        )
    if ship and not report.failures:
        training.ship(training.training_cells(chosen, agents, seeds, out), ship)
    results = [path for path in report.written + report.current if path.parent != out / "bounds"]
    board = read_board(with_all_seeds(results))
    standings, failures = standings_of(board), sorted(report.failures) + board.faults
    if json:
        paths = {key: sorted(map(str, getattr(report, key))) for key in ("written", "current")}
        print_json({"rows": as_records(standings), **paths, "failures": failures})
    else:
        print_standings(standings)
        print(f"{out}: {len(report.written)} files written, {len(report.current)} already current.")
    warn([f"{name} has changed, so any other results on it are stale." for name in report.edited])
    stop_on(failures)
