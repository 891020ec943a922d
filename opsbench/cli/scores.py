"""Commands that score and tune policies."""

from pathlib import Path
from typing import Annotated

import typer

from opsbench import catalog
from opsbench.cli.common import (
    POLICY_HELP,
    JobsOption,
    JsonOption,
    ProblemArgument,
    print_json,
    print_table,
    progress_bar,
)
from opsbench.core.errors import OpsbenchError
from opsbench.core.files import write_atomically
from opsbench.scoring.jobs import core_count

Precision = Annotated[
    float | None,
    typer.Option(help="Run until the half-width is this share of the mean, such as 0.01."),
]
Seed = Annotated[int | None, typer.Option(help="Use these streams, not the official ones.")]
MaxSteps = Annotated[int | None, typer.Option(help="Give up on a precision after this many steps.")]


def evaluate(
    problem: ProblemArgument,
    policy: Annotated[str, typer.Option(help=POLICY_HELP)],
    precision: Precision = None,
    seed: Seed = None,
    max_steps: MaxSteps = None,
    diagnostics: Annotated[
        bool, typer.Option("--diagnostics", help="Also give queues, waits and the like.")
    ] = False,
    jobs: JobsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Score a policy, with a 95% interval. By default the official protocol applies."""
    from opsbench.scoring import evaluation, score

    loaded = catalog.load(problem)
    with progress_bar() as progress:
        result = evaluation.evaluate(
            loaded,
            policy,
            precision=precision,
            seed=seed,
            jobs=jobs,
            max_steps=max_steps,
            diagnostics=diagnostics,
            progress=progress,
        )
    if as_json:
        print_json(score.as_json(result))
        return
    streams = "official protocol" if result.official else f"seed {result.seed or 0}"
    print(f"{loaded.name}, {result.policy}: {result}")
    print(f"{loaded.metric} ({loaded.sense}); {streams}; {result.steps:,} steps")
    for title, table in result.diagnostics.items():
        print_table(table, zip(*table.values(), strict=True), title)


def compare(
    problem: ProblemArgument,
    policies: Annotated[list[str] | None, typer.Argument(help="Policies a and b.")] = None,
    policy: Annotated[list[str] | None, typer.Option(help=f"Or twice this. {POLICY_HELP}")] = None,
    precision: Precision = None,
    seed: Seed = None,
    max_steps: MaxSteps = None,
    jobs: JobsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Give policy a's score minus policy b's, on the same random streams."""
    from opsbench.scoring import evaluation, score

    named = (policies or []) + (policy or [])
    if len(named) != 2:
        raise OpsbenchError(f"compare takes two policies, not {len(named)}")
    loaded = catalog.load(problem)
    with progress_bar() as progress:
        result = evaluation.compare(
            loaded,
            *named,
            precision=precision,
            seed=seed,
            jobs=jobs,
            max_steps=max_steps,
            progress=progress,
        )
    if as_json:
        print_json(score.as_json(result))
    else:
        rows = [(part.policy, part) for part in (result.a, result.b)] + [("difference", result)]
        print_table((loaded.name, f"{loaded.metric} ({loaded.sense})"), rows)
        if abs(result.mean) > result.half_width:
            a_wins = loaded.sign * result.mean < 0
            print(f"{(result.a if a_wins else result.b).policy} is better.")
        elif result.a.verdict == result.b.verdict == "ok":
            print("The interval includes 0, so neither is shown to be better.")


def tune(
    problem: ProblemArgument,
    policy: Annotated[str, typer.Option(help="A baseline that has settings to tune or fit.")],
    out: Annotated[Path, typer.Option(help="The folder to write POLICY/PROBLEM.json in.")],
    jobs: JobsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Tune a baseline, off the official streams. Pass the file that is written as --policy."""
    from opsbench.scoring import baselines, tuning

    loaded = catalog.load(problem)
    entry = baselines.find_baseline(loaded, policy)
    with progress_bar() as progress:
        progress("tuning", 0)
        tuned = tuning.tune(loaded, policy, entry, core_count(jobs))
    path = tuning.settings_path(out, loaded, policy)
    write_atomically(path, tuned.encode())
    if as_json:
        print_json(tuned.model_dump() | {"path": str(path)})
    else:
        print(f"wrote {path}")
