"""The tables that every format shows, as cells of plain text. Each format escapes them itself."""

import math
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from typing import NamedTuple

from opsbench.report.aggregate import Suite
from opsbench.report.standings import Row, Standing
from opsbench.scoring.score import contradicts, with_interval

# The address of a problem's own table.
Linker = Callable[[Standing], str]

_MATRIX_COLUMNS = 6
_FIGURES = {"Rank", "Score", "Gap to best", "Gap to bound", "Bound", "Aggregate", "95% interval"}
_FIGURES |= {"Scored", "Published", "Ours", "Difference", "Best published", "Its score"}


class Cell(NamedTuple):
    text: str = ""
    # What the site sorts by, in place of the text.
    order: float | None = None
    link: str = ""
    strong: bool = False


class Table(NamedTuple):
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    # Whether each column is set to the right.
    figures: Sequence[bool]


def table_of(rows: Iterable[dict[str, Cell]]) -> Table:
    """Columns that are empty throughout are left out."""
    listed = list(rows)
    columns = [key for key in (listed[0] if listed else ()) if any(row[key].text for row in listed)]
    cells = [[row[column] for column in columns] for row in listed]
    return Table(columns, cells, [column in _FIGURES for column in columns])


def score_cell(row: Row | None) -> Cell:
    if row is None or row.mean is None:
        return Cell(row.verdict if row else "")
    if row.published or row.half_width is None:
        width = f" ± {row.half_width:g}" if row.half_width else ""
        return Cell(f"{row.mean:.7g}{width}", row.mean)
    return Cell(with_interval(row.mean, row.half_width), row.mean, strong=row.rank == 1)


def _share(share: float | None, sign: str = "") -> Cell:
    if share is None:
        return Cell()
    return Cell(f"{share:{sign}z,.{2 if abs(share) < 0.1 else 1}%}", share)


def _rank(row: Row) -> Cell:
    return Cell(f"{row.rank}{'=' * row.tied}", row.rank) if row.rank else Cell()


def _training(row: Row, brief: bool) -> Cell:
    if not row.trained:
        return Cell()
    steps, seconds, seeds = row.training("steps"), row.training("seconds"), len(row.records)
    parts = [
        "" if steps is None else f"{steps:,.0f} steps",
        "" if seconds is None else f"{seconds:,.0f} s",
        "" if brief else row.hardware,
        f"{seeds} seeds" if seeds > 1 else "",
        "uses the model" if row.uses_model else "model-free",
    ]
    return Cell(", ".join(filter(None, parts)), steps)


def _beyond_bound(standing: Standing, row: Row) -> bool:
    """A quoted figure gets an allowance of 0.2% for its rounding and its unstated interval."""
    if standing.bound is None or row.published is None:
        return False
    width = row.published.half_width or 1e-3 * abs(row.published.value)
    return contradicts(row.published.value, width, standing.bound, standing.problem.sense)


def _notes(standing: Standing, row: Row) -> Cell:
    notes = [row.options if row.trained else ""]
    if row.seed_deviation is not None:
        spread = f"{row.seed_deviation:.2g}"
        notes.append(f"deviation over seeds {spread}, simulation ± {row.score.half_width:.2g}")
    if row.near_best:
        notes.append("not told apart from the best")
    if _beyond_bound(standing, row):
        notes.append("beyond the proven bound")
    if row.records and all(record.result.deterministic for record in row.records):
        notes.append("deterministic")
    return Cell("; ".join(filter(None, notes)))


def _better(standing: Standing) -> str:
    return "lower" if standing.problem.sign > 0 else "higher"


def _bound_cell(standing: Standing) -> Cell:
    bound = standing.bound
    return Cell(f"{bound.value:.6g}{' (optimum)' * bound.exact}", bound.value) if bound else Cell()


def caption(standing: Standing) -> str:
    """What the score is, and the bound on it."""
    problem, bound, better = standing.problem, standing.bound, _better(standing)
    text = f"Score: {problem.metric}; {better} is better."
    if bound is None:
        return f"{text} No bound is stored."
    kind = "Optimum" if bound.exact else f"{better.replace('higher', 'upper').title()} bound"
    return f"{text} {kind}: {bound.value:.6g} ({bound.method.rstrip('.')})."


def rows_table(standing: Standing, rows: Sequence[Row], brief: bool = False) -> Table:
    def cells(row: Row) -> dict[str, Cell]:
        link = row.entry.links[0] if row.entry and row.entry.links else ""
        main = {
            "Rank": _rank(row),
            "Entry": Cell(row.name, link=link),
            "Score": score_cell(row),
            "Gap to best": _share(row.gap_to_best),
            "Gap to bound": _share(row.gap_to_bound),
            "Status": Cell(row.status),
            "Training": _training(row, brief),
            "By": Cell(standing.source(row)),
        }
        return main if brief else main | {"Notes": _notes(standing, row)}

    return table_of(map(cells, rows))


def overview_table(standings: Sequence[Standing], link: Linker) -> Table:
    def cells(standing: Standing) -> dict[str, Cell]:
        best = standing.best
        leaders = [row.name for row in standing.verified if row.rank == 1]
        more = f" and {len(leaders) - 3} more" if len(leaders) > 3 else ""
        quoted = next((row for row in standing.apart if row.published), None)
        return {
            "Problem": Cell(standing.problem.name, link=link(standing)),
            "Best verified": Cell(", ".join(leaders[:3]) + more),
            "Score": score_cell(best)._replace(strong=False),
            "Bound": _bound_cell(standing),
            "Gap to bound": _share(best.gap_to_bound if best else None),
            "Best published": score_cell(quoted),
        }

    return table_of(map(cells, standings))


def entry_table(standings: Sequence[Standing], name: str) -> Table:
    """An entry's problems, each with the best verified row that is not the entry's own."""

    def cells(standing: Standing, row: Row) -> dict[str, Cell]:
        rival = next((each for each in standing.verified if each.rank and each is not row), None)
        return {
            "Problem": Cell(standing.problem.name),
            "Better": Cell(_better(standing)),
            "Score": score_cell(row),
            "Rank": _rank(row),
            "Best other": Cell(rival.name if rival else ""),
            "Its score": score_cell(rival),
            "Bound": _bound_cell(standing),
            "Status": Cell(row.status),
        }

    return table_of(cells(each, each.entries[name]) for each in standings if name in each.entries)


def suite_table(suite: Suite) -> Table:
    return table_of(
        {
            "Entry": Cell(each.name),
            "Aggregate": Cell(f"{each.value:.4f}", each.value),
            "95% interval": Cell(f"{each.low:.4f} to {each.high:.4f}", each.low),
            "Scored": Cell(f"{each.scored} of {suite.size}", each.scored),
        }
        for each in suite.aggregates
    )


def suite_matrix(suite: Suite, link: Linker) -> Table:
    """The scores of the suite's leading entries, problem by problem."""
    names = [each.name for each in suite.aggregates[:_MATRIX_COLUMNS]]
    rows = []
    for standing in suite.standings:
        by_name = {row.name: row for row in standing.verified}
        problem = Cell(standing.problem.name, link=link(standing))
        rows.append([problem, *(score_cell(by_name.get(name)) for name in names)])
    return Table(["Problem", *names], rows, [False] + [True] * len(names))


def _difference(ours: Row | None, quoted: Row) -> tuple[Cell, Cell]:
    """Ours against a quoted figure, and whether the intervals and its last digit cover that."""
    if ours is None or ours.mean is None or not quoted.mean:
        return Cell(), Cell()
    # Trailing zeros are lost in reading, so at least three significant digits are assumed.
    digits = Decimal(repr(quoted.mean)).normalize()
    last_digit = 10.0 ** min(int(digits.as_tuple().exponent), digits.adjusted() - 2, 0)
    width = math.hypot(ours.half_width or 0, quoted.half_width or 0) + last_digit / 2
    within = abs(ours.mean - quoted.mean) <= width
    return _share((ours.mean - quoted.mean) / abs(quoted.mean), "+"), Cell(
        "yes" if within else "no"
    )


def literature_table(standings: Sequence[Standing], link: Linker, matched: bool) -> Table:
    """Quoted figures beside our baseline of the same definition, or else beside our best row."""
    rows = []
    for standing in standings:
        by_name = {row.name: row for row in standing.verified}
        for row in standing.apart:
            if (figure := row.published) is None or bool(figure.baseline) != matched:
                continue
            ours = by_name.get(figure.baseline) if figure.baseline else standing.best
            difference, within = _difference(ours, row)
            beyond = " It lies beyond the proven bound." if _beyond_bound(standing, row) else ""
            unexplained = matched and within.text == "no"
            known = figure.conditions or ("No cause is recorded." if unexplained else "")
            rows.append(
                {
                    "Problem": Cell(standing.problem.name, link=link(standing)),
                    "Figure": Cell(row.name),
                    "Published": score_cell(row),
                    "Our policy": Cell(ours.name if ours else figure.baseline or ""),
                    "Ours": score_cell(ours)._replace(strong=False) if ours else Cell("not run"),
                    "Difference": difference,
                    "Within error": within if matched else Cell(),
                    "Source": Cell(standing.source(row)),
                    "What is known": Cell((known + beyond).strip()),
                }
            )
    return table_of(rows)


def beside_published(standing: Standing) -> Table:
    """Our rows, each beside the published figure that it matches, and then the other figures."""
    quoted = [row for row in standing.apart if row.published]
    matches = {row.published.baseline: row for row in reversed(quoted) if row.published}
    pairs = [(row, matches.get(row.name)) for row in standing.rows if row.published is None]
    pairs += [(row, row) for row in quoted if not any(row is match for _, match in pairs)]
    return table_of(
        {
            "Rank": _rank(row),
            "Policy": Cell(row.name + " (self-reported)" * (row.status == "self-reported")),
            "Score": score_cell(None if row.published else row),
            "Gap to bound": _share(None if row.published else row.gap_to_bound),
            "Published": score_cell(match),
        }
        for row, match in pairs
    )
