"""The reference agents' trained policies, which ship as ONNX files."""

from pathlib import Path

from opsbench.catalog import is_built_in
from opsbench.core.errors import PolicyError
from opsbench.core.files import shipped
from opsbench.core.problem import Problem


def shipped_agents() -> list[str]:
    return sorted({path.parent.name for path in shipped("baselines").glob("*/*.onnx")})


def policy_path(folder: Path, problem: Problem, agent: str) -> Path:
    return folder / agent / f"{problem.name}.onnx"


def agents_for(problem: Problem) -> list[str]:
    folder, agents = shipped("baselines"), shipped_agents() if is_built_in(problem) else []
    return [agent for agent in agents if policy_path(folder, problem, agent).is_file()]


def shipped_policy(problem: Problem, name: str) -> Path | None:
    """None if `name` is not an agent's."""
    if name not in shipped_agents():
        return None
    if name not in agents_for(problem):
        raise none_ships(problem, name)
    return policy_path(shipped("baselines"), problem, name)


def none_ships(problem: Problem, agent: str) -> PolicyError:
    return PolicyError(
        f"no trained {agent} ships for {problem.name}. "
        f"Train one with `opsbench train PROBLEM --agent {agent} --out DIR`."
    )
