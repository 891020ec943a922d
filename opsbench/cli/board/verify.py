"""`opsbench verify`."""

import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from opsbench.cli.board.common import (
    BOARD,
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
    print_table,
)
from opsbench.core.errors import OpsbenchError

if TYPE_CHECKING:
    from opsbench.entries.board import Record
    from opsbench.entries.verify import Check


def verify(
    paths: Annotated[
        list[Path] | None,
        Argument(help="Boards, entries or result files. Default: leaderboard, else the shipped."),
    ] = None,
    streams: Annotated[
        Literal["both", "official", "fresh"], Option(help="Which streams to simulate.")
    ] = "both",
    seed: Annotated[
        int | None, Option(min=1, help="Of the fresh streams and the sample. Default: a new one.")
    ] = None,
    entry: Annotated[list[str] | None, Option(help="Only rows of this name.")] = None,
    problem: Annotated[list[str] | None, Option(help="Only this problem or suite.")] = None,
    sample: Annotated[int | None, Option(min=1, help="Only so many results, at random.")] = None,
    rerank: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="Rank every row on the fresh streams, in tables here."),
    ] = None,
    shipped: Annotated[
        bool | None, Option(help="Take the shipped results too. Default: only with --rerank.")
    ] = None,
    allow_drift: Annotated[
        bool,
        Option("--allow-drift", help="Pass an ONNX result that differs as another processor can."),
    ] = False,
    time_limit: Annotated[
        float, Option(min=0, help="Seconds for one result of an entry. 0 is no limit.")
    ] = 3600,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
    json: JsonOption = False,
) -> None:
    """Simulate results again, and fail on any that is edited, stale or impossible.

    On the official streams each replication must repeat. On fresh ones the score must agree within
    a tolerance at which an honest board fails once in 1,000 runs. No code of an entry is run.
    """
    from opsbench.entries import verify as checking
    from opsbench.entries.board import read_board
    from opsbench.report.tables import Report, render_tables, write_tables

    if rerank and (streams == "official" or sample or entry):
        raise OpsbenchError("--rerank needs every result of a problem, on fresh streams")
    if rerank and any((rerank / part).exists() for part in ("results", "entries")):
        raise OpsbenchError(f"{rerank} is a board. Name another folder for --rerank.")
    paths = paths or ([BOARD] if BOARD.is_dir() else [])
    board = read_board(paths, bool(rerank) or not paths if shipped is None else shipped)
    try:
        records = _filtered(board.records, entry or [], problem or [])
    except OpsbenchError:
        # The row that was asked for may be among these.
        warn(board.faults)
        raise
    if not records:
        stop_on(board.faults or ["found no result to verify"])
    seed = seed or random.SystemRandom().randrange(1, 2**32)
    if sample and sample < len(records):
        records = sorted(random.Random(seed).sample(records, sample), key=records.index)
    fresh_seed = None if streams == "official" else seed
    with _shown_if_stopped() as finished, workers_of(jobs, scheduler) as workers:
        board = checking.with_all_bounds(replace(board, records=records), workers, time_limit)
        official = streams != "fresh"
        checks = checking.verify(
            board.records,
            workers,
            official=official,
            seed=fresh_seed,
            time_limit=time_limit,
            allow_drift=allow_drift,
            on_check=finished.append,
        )
    failures = _failures(checks)
    count = sum(check.record.result.policy.repeatable for check in checks)
    tolerance, rate = checking.deviations(count), checking.FALSE_ALARM_RATE
    if rerank:
        report = Report.of(checking.reranked(board, checks), seed)
        # On part of a suite, the problems that were left out would count as failures.
        whole = [suite for suite in report.suites if not problem or suite.name in problem]
        report = replace(report, suites=whole)
        write_tables(render_tables(report), rerank)
    if json:
        stated = {"seed": fresh_seed, "standard_errors": tolerance, "false_alarm_rate": rate}
        results = list(map(_check_data, checks))
        print_json({**stated, "results": results, "failures": board.faults + failures})
    else:
        _print_checks(checks)
        if rerank:
            print_standings(report.standings)
        if fresh_seed:
            print(
                f"Fresh streams: seed {seed}, within about {tolerance:.1f} standard errors, "
                f"for a false-alarm rate of {rate:.1%} over {count} results."
            )
    stop_on(board.faults + failures)


@contextmanager
def _shown_if_stopped() -> Iterator[list["Check"]]:
    finished: list[Check] = []
    try:
        yield finished
    except KeyboardInterrupt:
        passed = [f"{each.record.place}: {each.status}" for each in finished if not each.failure]
        warn([*passed, *_failures(finished), "Stopped. The other results were not checked."])
        raise


def _failures(checks: Sequence["Check"]) -> list[str]:
    return [f"{check.record.place}: {check.failure}" for check in checks if check.failure]


def _filtered(records: list["Record"], names: list[str], problems: list[str]) -> list["Record"]:
    from opsbench.core.errors import no_such
    from opsbench.entries.suites import suites_of

    def words(record: "Record") -> set[str]:
        return {record.problem.id, record.problem.name, *suites_of(record.problem)}

    for kind, wanted, known in (
        ("entry", names, {record.name for record in records}),
        ("problem or suite", problems, {word for record in records for word in words(record)}),
    ):
        for missing in set(wanted) - known if records else ():
            raise OpsbenchError(no_such(kind, missing, sorted(known)))
    return [
        record
        for record in records
        if (not names or record.name in names) and (not problems or words(record) & set(problems))
    ]


def _check_data(check: "Check") -> dict[str, Any]:
    record = check.record
    results = {"recorded": record.result, "official": check.official, "fresh": check.fresh}
    summary = {"verdict", "mean", "half_width"}
    return {
        "problem": record.problem.id,
        "entry": record.name,
        "training_seed": record.result.training.seed,
        "status": check.status,
        "failure": check.failure,
        **{key: each and each.model_dump(include=summary) for key, each in results.items()},
    }


def _print_checks(checks: Sequence["Check"]) -> None:
    rows = (
        (record.problem.name, record.name, record.result, check.fresh or "", check.status)
        for record, check in ((check.record, check) for check in checks)
    )
    print_table(("Problem", "Entry", "Recorded", "Fresh streams", "Status"), rows)
