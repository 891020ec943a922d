"""Scoring a researcher's policies, or taking their own scores, into one entry folder."""

import errno
import os
import shutil
import unicodedata
import uuid
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from opsbench import __version__, catalog
from opsbench.agents.trained import Trained
from opsbench.catalog import ProblemLike
from opsbench.core.errors import Invalid, OpsbenchError, ProblemError
from opsbench.core.files import shipped, write_all, write_atomically
from opsbench.core.problem import Problem
from opsbench.core.tables import Row, folded, read_table
from opsbench.entries import formats
from opsbench.entries.board import check_entry_name, contradiction, stored_bound
from opsbench.entries.candidate import Candidate
from opsbench.entries.cells import BoundCell
from opsbench.entries.cluster import Task, Workers
from opsbench.entries.formats import ENTRY_FILE, Entry, Origin, Result, Training, validated
from opsbench.entries.suites import differs_from_copy, keep_copy, select
from opsbench.scoring.baselines import name_and_settings
from opsbench.scoring.policies import imported
from opsbench.scoring.user_policies import is_torch_module


def submit(
    problems: ProblemLike | Sequence[ProblemLike] = (),
    policy: Any = None,
    *,
    name: str,
    uses_model: bool = False,
    authors: str | Sequence[str] = (),
    links: str | Sequence[str] = (),
    description: str = "",
    scores: str | os.PathLike[str] | None = None,
    out: str | os.PathLike[str] = "leaderboard",
    overwrite: bool = False,
    workers: Workers | None = None,
) -> Path:
    """Score policies under the official protocol, and return the new folder in `out`/entries.

    problems: ids, files or suites.
    policy: anything that `evaluate` takes, or a `Trained`; or a list of them, one for each
        training seed; or a dict from problem to either. SB3 models and torch modules are exported.
    scores: in place of a policy, a CSV file of scores computed elsewhere.
    """
    if (policy is None) == (scores is None):
        raise OpsbenchError("give either a policy or a CSV file of scores")
    name = " ".join(filter(None, unicodedata.normalize("NFC", name).split(" ")))
    about = {"format": 1, "name": name, "uses_model": uses_model, "description": description}
    about |= {"authors": _listed(authors), "links": _listed(links)}
    validated(Entry, about, "")
    check_entry_name(name)
    board = Path(out)
    folder = board / "entries" / formats.slug(name)
    for other in board.glob("entries/*"):
        if other.name != folder.name and other.name.lower() == folder.name.lower():
            raise OpsbenchError(f'"{name}" and {other} would be one folder on macOS and Windows')
    if folder.exists() and not overwrite:
        raise _taken(folder)
    chosen, candidates = select(_listed(problems)), []
    if scores is not None:
        chosen, results = _reported(Path(scores), chosen)
    else:
        runs = _runs(chosen, policy)
        chosen = [problem for problem, _, _ in runs]
    by_id = {problem.id: problem for problem in chosen}
    for problem in by_id.values():
        _make_way(board, problem, overwrite)
    if scores is None:
        candidates = [_candidate(problem, each) for problem, each, _ in runs]
        _check_distinct(candidates)
        trainings = [training for _, _, training in runs]
        results = _scored(candidates, trainings, workers or Workers(processes=False), board)
    for result in results:
        problem = by_id[result.problem]
        if message := contradiction(result, problem, stored_bound(board, problem)):
            raise OpsbenchError(f"{problem.name}: {message}")
    entry = validated(Entry, about | {"results": results}, os.fspath(scores or ""))
    _publish(folder, entry, candidates, by_id.values(), overwrite)
    for candidate in candidates:
        _stash(board, candidate).unlink(missing_ok=True)
    for problem in by_id.values():
        keep_copy(board, problem)
    return folder


def read_curve(path: Path) -> list[tuple[float, float]]:
    try:
        rows = read_table(path, ["steps", "score"])
        return [(row.number("steps"), row.number("score")) for row in rows]
    except Invalid as error:
        raise OpsbenchError(str(error)) from None


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _runs(problems: Sequence[Problem], policy: Any) -> list[tuple[Problem, Any, Training]]:
    if isinstance(policy, Mapping):
        named = {problem.id: problem for problem in problems}
        keyed = ((select([named.get(key) or key]), each) for key, each in policy.items())
        pairs = [(problem, each) for members, each in keyed for problem in members]
        if problems and {each.id for each in problems} != {each.id for each, _ in pairs}:
            raise OpsbenchError("the policies are for other problems than those that are named")
    else:
        pairs = [(problem, policy) for problem in problems]
    runs: list[tuple[Problem, Any, Training]] = []
    for problem, policies in pairs:
        seeds = set()
        for place, each in enumerate(_listed(policies)):
            run = each if isinstance(each, Trained) else Trained(each)
            training = formats.training_of(run, place, problem.name)
            if training.seed in seeds or place == formats.MAX_RUNS:
                limit = f"give up to {formats.MAX_RUNS} policies"
                raise OpsbenchError(f"{problem.name}: {limit}, each of another training seed")
            seeds.add(training.seed)
            runs.append((problem, run.policy, training))
    if not runs:
        raise OpsbenchError("name at least one problem or suite, and one policy")
    return runs


def _candidate(problem: Problem, policy: Any) -> Candidate:
    candidate = Candidate.of(problem, policy)
    agent = imported(candidate.code) if isinstance(candidate.code, str) else candidate.code
    if not (is_torch_module(agent) or hasattr(agent, "get_vec_normalize_env")):
        return candidate
    from opsbench.agents.export import onnx_bytes

    return Candidate.of_onnx(problem, type(agent).__name__, onnx_bytes(agent, problem))


def _make_way(board: Path, problem: Problem, overwrite: bool) -> None:
    """For a problem that has been edited since the board took its copy."""
    if not differs_from_copy(board, problem):
        return
    if not overwrite:
        raise OpsbenchError(
            f"{problem.id} differs from the version on this board. Give it a new id, or "
            "replace that with --overwrite, which makes the results on it stale."
        )
    if not (bound := BoundCell(problem, board)).is_current():
        bound.path.unlink(missing_ok=True)


def _check_distinct(candidates: Sequence[Candidate]) -> None:
    """One policy given as several seeds would claim that training has no spread."""
    given = set()
    for each in candidates:
        key = each.problem.id, each.origin.file or each.origin.name
        if each.origin.repeatable and key in given:
            raise OpsbenchError(f"{each.label}: this policy is already given for another seed")
        given.add(key)


def _known_to_use_model(candidate: Candidate) -> bool:
    """A baseline with no settings given knows only the problem's file. Our agents' rows say."""
    origin, name = candidate.origin, formats.slug(candidate.problem.name)
    if origin.kind == "baseline":
        return not name_and_settings(origin.name)[1]
    ours = shipped("leaderboard").glob(f"results/*/{name}.seed-*.json")
    results = (formats.read(path, Result) for path in ours)
    return any(each.training.uses_model for each in results if each.policy.file == origin.file)


def _stash(board: Path, candidate: Candidate) -> Path:
    """Where a score waits for its entry, so that a submission that was stopped can go on."""
    problem = candidate.problem
    scored = f"{__version__} {problem.id} {problem.digest} {candidate.origin!r}"
    return board / "entries" / f".{formats.sha256(scored.encode())[:16]}.json"


def _finished(candidates: Sequence[Candidate], workers: Workers, board: Path) -> dict[int, Result]:
    """Python code is always scored again, since it may read files that have changed."""
    results, stashes = {}, [_stash(board, each) for each in candidates]
    for position, stash in enumerate(stashes):
        with suppress(OpsbenchError):
            results[position] = formats.read(stash, Result)
    waiting = [(at, each) for at, each in enumerate(candidates) if at not in results]
    tasks = [Task(each.label, each.score) for _, each in waiting]
    for place, result, failure in workers.execute(tasks):
        position, candidate = waiting[place]
        if failure:
            raise OpsbenchError(f"{candidate.problem.name}: {failure}")
        results[position] = result
        if candidate.origin.repeatable and len(results) < len(candidates):
            write_atomically(stashes[position], formats.encode(result))
    return results


def _scored(
    candidates: Sequence[Candidate], trainings: Sequence[Training], workers: Workers, board: Path
) -> list[Result]:
    results = _finished(candidates, workers, board)
    for position, result in results.items():
        origin, training = result.policy, trainings[position]
        if origin.kind != "baseline":
            # The folders of the submitter's machine are not for publication.
            origin = origin.model_copy(update={"name": Path(origin.name).name})
        if _known_to_use_model(candidates[position]):
            training = training.model_copy(update={"uses_model": True})
        changes = {"training": training, "policy": origin}
        results[position] = result.model_copy(update=changes)
    return [results[position] for position in range(len(candidates))]


def _reported(path: Path, named: Sequence[Problem]) -> tuple[list[Problem], list[Result]]:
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


def _taken(folder: Path) -> OpsbenchError:
    return OpsbenchError(
        f"{folder} exists. Choose another name, or replace it with --overwrite, "
        "which keeps none of its results on any problem."
    )


def _publish(
    folder: Path,
    entry: Entry,
    candidates: Iterable[Candidate],
    problems: Iterable[Problem],
    overwrite: bool,
) -> None:
    """The entry appears by one rename. An old one stays on the board until the new one is there."""
    mark, content = uuid.uuid4().hex[:12], formats.encode(entry)
    if len(content) > formats.MAX_BYTES:
        raise OpsbenchError(f"the entry is larger than the limit of {formats.MAX_BYTES:,} bytes")
    draft, old = folder.with_name(f".{mark}"), folder.with_name(f"{folder.name}.replaced-{mark}")
    # Another writer may have the folder aside just now, so its presence cannot be asked later.
    superseded = False
    try:
        for candidate in candidates:
            write_all(candidate.files(draft))
        for problem in problems:
            keep_copy(draft, problem)
        write_atomically(draft / ENTRY_FILE, content)
        if overwrite:
            with suppress(FileNotFoundError):
                folder.rename(old)
        try:
            draft.rename(folder)
        except OSError as error:
            if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
                raise
            superseded = True
            raise _taken(folder) from None
        superseded = True
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        if superseded and old.exists():
            shutil.rmtree(old.rename(draft))
