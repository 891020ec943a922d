import statistics
import time

import numpy as np

from opsbench.entries import board
from opsbench.entries.suites import select
from opsbench.families import FAMILIES
from opsbench.report.tables import Report, render_tables
from tests.benchmarks.workloads import ciw_events, evaluation_steps, onnx_network
from tests.board.boards import made_up, noise, put_entry


def rate(work):
    began = time.process_time()
    return work() / (time.process_time() - began)


def test_an_onnx_network(benchmark, report, tmp_path):
    """One official evaluation, which is too long to repeat."""
    # It prefers the last buffer, to be stable.
    file, peer = onnx_network(tmp_path / "net.onnx", 6, [0, 0, 9, 0, 9, 18], 3), ciw_events()
    evaluation_steps("Reentrant-6-v0", file, precision=0.5)()
    before = rate(peer)
    ours = benchmark.pedantic(rate, (evaluation_steps("Reentrant-6-v0", file),), rounds=1)
    ratio = ours / np.mean([before, rate(peer)])
    report(f"evaluate, a 64-64 ONNX network / Ciw ({ours:.3g}/s)", ratio, at_least=40)


def test_rebuilding_the_tables(benchmark, report, tmp_path, monkeypatch):
    problems = select(["all"])
    # Made-up scores would contradict the real bounds.
    monkeypatch.setattr(board, "stored_bound", lambda folder, problem: None)

    def seconds_with(entries):
        folder = tmp_path / str(entries)
        for number in range(entries):
            results = [
                made_up(each, 9 + noise(number, 1, each.protocol.replications), name=name)
                for each, name in zip(problems, untuned, strict=True)
            ]
            put_entry(folder, f"entry {number}", results)
        return statistics.median(seconds_for(folder, entries) for _ in range(5))

    def seconds_for(folder, entries):
        began = time.process_time()
        found = board.read_board([folder])
        render_tables(Report.of(found))
        assert len(found.records) == entries * len(problems), found.faults
        return time.process_time() - began

    untuned = [
        next(name for name, each in FAMILIES[problem.family].baselines.items() if not each.tune)
        for problem in problems
    ]
    small, large = seconds_with(8), benchmark.pedantic(seconds_with, (80,), rounds=1)
    report(f"seconds to rebuild the tables of {8 * len(problems)} results", small, at_most=10)
    report("ten times as many results / that", large / small, at_most=10)
