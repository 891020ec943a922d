"""Scoring a researcher's policies, or taking their own scores, into one entry folder."""

import os
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from opsbench import __version__
from opsbench.agents.trained import Trained
from opsbench.catalog import ProblemLike
from opsbench.core.errors import OpsbenchError
from opsbench.core.files import shipped, write_atomically
from opsbench.core.problem import Problem
from opsbench.entries import folders, formats
from opsbench.entries.board import check_entry_name, contradiction, stored_bound
from opsbench.entries.candidate import Candidate
from opsbench.entries.cluster import Task, Workers
from opsbench.entries.formats import Entry, Result, Training, validated
from opsbench.entries.handed_in import read_scores
from opsbench.entries.suites import keep_copy, select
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
    folder = folders.folder_for(board, name, overwrite)
    chosen, candidates = select(_listed(problems)), []
    if scores is not None:
        chosen, results = read_scores(Path(scores), chosen)
    else:
        runs = _runs(chosen, policy)
        chosen = [problem for problem, _, _ in runs]
    by_id = {problem.id: problem for problem in chosen}
    for problem in by_id.values():
        folders.make_way(board, problem, overwrite)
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
    folders.publish(folder, entry, candidates, by_id.values(), overwrite)
    for candidate in candidates:
        _stash(board, candidate).unlink(missing_ok=True)
    for problem in by_id.values():
        keep_copy(board, problem)
    return folder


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
