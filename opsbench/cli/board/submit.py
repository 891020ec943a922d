"""`opsbench submit`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from opsbench.agents.trained import Trained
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

_PER_POLICY = "Give it once, or once for each --policy."


def submit(
    name: Annotated[str, Option(help="The entry's name in the tables.")],
    problems: Annotated[list[str] | None, Argument(help=PROBLEMS_HELP)] = None,
    policy: Annotated[
        list[str] | None, Option(help=f"{POLICIES_HELP} Give one for each training seed.")
    ] = None,
    scores: Annotated[
        Path | None,
        Option(help="In place of --policy: a CSV file with columns problem, mean and half_width."),
    ] = None,
    author: Annotated[list[str] | None, Option(help="Repeat it for each.")] = None,
    link: Annotated[list[str] | None, Option(help="To the paper or code: http or https.")] = None,
    description: Annotated[str, Option(help="A sentence or two on the method.")] = "",
    uses_model: Annotated[
        bool,
        Option("--uses-model/--model-free", help="Whether it reads the problem's parameters."),
    ] = False,
    training_seed: Annotated[
        list[int] | None, Option(help="One for each --policy. Default: 0, 1, ...")
    ] = None,
    training_steps: Annotated[list[float] | None, Option(help=_PER_POLICY)] = None,
    training_seconds: Annotated[list[float] | None, Option(help=_PER_POLICY)] = None,
    hardware: Annotated[str, Option(help="What it was trained on.")] = "",
    curve: Annotated[
        list[str] | None,
        Option(help="A CSV file with columns steps and score, for each --policy. Takes {problem}."),
    ] = None,
    out: OutOption = BOARD,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace an entry of this name, or an edited problem.")
    ] = False,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
    json: JsonOption = False,
) -> None:
    """Score a policy under the official protocol, and write an entry's folder.

    Baselines, ONNX files, SB3 models and torch modules give verified rows, which anyone can
    simulate again. Other Python code, and --scores, give self-reported ones.
    """
    from opsbench.entries import submit as submissions
    from opsbench.entries.board import read_board
    from opsbench.entries.handed_in import read_curve
    from opsbench.entries.suites import select
    from opsbench.report.standings import as_records, standings_of

    chosen, policies = select(problems or []), policy or []
    runs = list(
        zip(
            policies,
            _spread("--training-seed", training_seed, len(policies)),
            _spread("--training-steps", training_steps, len(policies)),
            _spread("--training-seconds", training_seconds, len(policies)),
            _spread("--curve", curve, len(policies)),
            strict=True,
        )
    )

    def trained(problem: str, text: str, seed: Any, steps: Any, seconds: Any, file: Any) -> Any:
        points = read_curve(Path(file.replace("{problem}", problem))) if file else ()
        return Trained(text, seed, steps, seconds, points, hardware)

    with workers_of(jobs, scheduler) as workers:
        folder = submissions.submit(
            chosen,
            {each.id: [trained(each.name, *run) for run in runs] for each in chosen}
            if runs
            else None,
            name=name,
            uses_model=uses_model,
            authors=author or [],
            links=link or [],
            description=description,
            scores=scores,
            out=out,
            overwrite=overwrite,
            workers=workers,
        )
    board = read_board([out], with_shipped=True)
    entered = {each.problem.id: each.name for each in board.records if each.file.parent == folder}
    standings = [each for each in standings_of(board) if each.problem.id in entered]
    if json:
        rows = [row for row in as_records(standings) if row["entry"] == entered[row["problem"]]]
        print_json({"folder": str(folder), "rows": rows})
    else:
        print_standings(standings)
        print(f"Wrote {folder}")
    # Damage to other files is no failure of this entry.
    (warn if entered else stop_on)(board.faults)


def _spread(option: str, values: list[Any] | None, count: int) -> list[Any]:
    if values and (not count or len(values) not in (1, count)):
        raise OpsbenchError(f"{option} is given {len(values)} times, and --policy {count}")
    return (values or [None]) * (count // len(values or [None]))
