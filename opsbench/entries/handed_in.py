"""The CSV files that a submitter hands in: learning curves, and scores computed elsewhere."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from opsbench import catalog
from opsbench.core.errors import Invalid, OpsbenchError, ProblemError
from opsbench.core.problem import Problem
from opsbench.core.tables import Row, folded, read_table
from opsbench.entries import formats
from opsbench.entries.formats import Origin, Result, validated


def read_curve(path: Path) -> list[tuple[float, float]]:
    try:
        rows = read_table(path, ["steps", "score"])
        return [(row.number("steps"), row.number("score")) for row in rows]
    except Invalid as error:
        raise OpsbenchError(str(error)) from None


def read_scores(path: Path, named: Sequence[Problem]) -> tuple[list[Problem], list[Result]]:
    """`named` holds the user's own problems, which the table may then give by id."""
    known = {key: problem for problem in named for key in (problem.id, problem.name)}
    optional = ["half_width", "training_seed", "training_steps", "training_seconds"]
    problems, results = [], []
    try:
        for row in read_table(path, ["problem", "mean"], optional):
            try:
                problem = known.get(row.text("problem")) or catalog.load(row.text("problem"))
            except ProblemError as error:
                raise row.error(str(error)) from None
            results.append(_reported_result(row, problem, f"{path}:{row.line}"))
            problems.append(problem)
    except Invalid as error:
        raise OpsbenchError(str(error)) from None
    return problems, results


def _reported_result(row: Row, problem: Problem, source: str) -> Result:
    def number(column: str) -> float | None:
        return row.number(column) if row.has(column) else None

    training = {key: number(f"training_{key}") for key in ("steps", "seconds")}
    fields: dict[str, Any] = {"training": training | {"seed": number("training_seed") or 0}}
    if (verdict := folded(row.text("mean"))) in ("unstable", "not converged"):
        fields |= {"verdict": verdict}
    else:
        fields |= {"verdict": "ok", "mean": row.number("mean"), "half_width": number("half_width")}
    return validated(Result, formats.provenance(problem, Origin(kind="reported")) | fields, source)
