"""From batch totals to one value for each replication, corrected by control variates.

The score is a ratio R of total reward to total weight. A replication's value is
R + (its reward - R * its weight) / (the mean weight), so the values average R, and their spread
gives the interval by the delta method.
"""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import linalg, special
from threadpoolctl import ThreadpoolController

from opsbench.core.arrays import Floats
from opsbench.scoring.driver import CONTROLS, REWARD, WEIGHT

PARTS = 8
_FOLDS = 8
_BATCHES_PER_CONTROL = 6
_GREAT_GAIN, _REFITS = 100, 3


def batch_count(control_count: int, replications: int) -> int:
    """Batches a replication: enough to fit the controls, and a multiple of PARTS."""
    return PARTS * max(1, -(-_BATCHES_PER_CONTROL * control_count // (PARTS * replications)))


def half_width(values: Floats | Sequence[float]) -> float:
    """Half of the 95% interval of the mean of independent values."""
    return float(half_widths(np.asarray(values)))


def half_widths(columns: Floats) -> Any:
    return special.stdtrit(len(columns) - 1, 0.975) * _standard_errors(columns)


def standard_error(values: Floats) -> float:
    return float(_standard_errors(values))


def _standard_errors(columns: Floats) -> Any:
    return (columns - columns[0]).std(axis=0, ddof=1) / np.sqrt(len(columns))


def replication_values(totals: Floats, controlled: bool = True) -> Floats:
    if not totals[..., WEIGHT].any():
        return np.full(len(totals), np.nan)
    plain = _values_about(_ratio(totals), totals, controlled=False)
    if not controlled or totals.shape[2] == CONTROLS:
        return plain
    values = _values_about(_ratio(totals), totals)
    # The fit inherits a small share of the error of the ratio that it starts from. That shows
    # only where the controls remove nearly all the noise, so there it starts again from its result.
    for _ in range(_REFITS if plain.var() > _GREAT_GAIN * values.var() else 0):
        values = _values_about(float(values.mean()), totals)
    return values


def _values_about(ratio: float, totals: Floats, controlled: bool = True) -> Floats:
    excess = _excess(totals, ratio)
    sums = excess.sum(axis=1)
    if controlled:
        # BLAS's rounding would depend on its number of threads.
        with _blas().limit(limits=1):
            sums -= _explained(excess, totals[..., CONTROLS:])
    values: Floats = ratio + sums / totals[..., WEIGHT].sum(axis=1).mean()
    return values


def serial_correlation(totals: Floats) -> float:
    """The correlation of neighbouring eighths of a run. Near 0, the run outlasts its memory."""
    parts = _in_parts(_excess(totals, _ratio(totals)))
    rounding = 1e-9 * np.abs(totals[..., REWARD]).mean()
    if parts.shape[1] < 2 or parts.std() <= rounding:
        return 0.0
    return float((parts[:, 1:] * parts[:, :-1]).mean() / parts.var())


def _in_parts(batches: Floats) -> Floats:
    """Sums over eighths of each replication, less their mean over the replications."""
    edges = np.unique(np.arange(PARTS) * batches.shape[1] // PARTS)
    parts: Floats = np.add.reduceat(batches, edges, axis=1)
    parts -= parts.mean(axis=0)
    return parts


def _ratio(totals: Floats) -> float:
    return float(totals[..., REWARD].sum() / (totals[..., WEIGHT].sum() or 1))


def _excess(totals: Floats, ratio: float) -> Floats:
    return totals[..., REWARD] - ratio * totals[..., WEIGHT]


@functools.cache
def _blas() -> Any:
    return ThreadpoolController()


def _explained(excess: Floats, controls: Floats) -> Floats:
    """Each replication's controls, weighted by coefficients fitted on other replications."""
    replications, batches, _ = controls.shape
    scale = np.sqrt(np.einsum("rbc,rbc->c", controls, controls))
    controls = controls[..., scale > 0] / scale[scale > 0]
    count = controls.shape[2]
    # A short batch misses the later effects of its draws, so use no more batches than are needed.
    while batches % 2 == 0 and replications * batches >= 2 * _BATCHES_PER_CONTROL * max(count, 32):
        excess, controls = excess[:, ::2] + excess[:, 1::2], controls[:, ::2] + controls[:, 1::2]
        batches //= 2
    if count == 0 or replications * batches < 2 * count:
        return np.zeros(replications)
    explained = np.zeros_like(excess)
    folds = [slice(fold, None, _FOLDS) for fold in range(_FOLDS)]
    rows = [controls[fold].reshape(-1, count) for fold in folds]
    grams = [part.T @ part for part in rows]
    moments = [part.T @ excess[fold].ravel() for part, fold in zip(rows, folds, strict=True)]
    gram, moment = sum(grams) + 1e-4 * np.eye(count), sum(moments)
    for fold, own_gram, own_moment in zip(folds, grams, moments, strict=True):
        coefficients = linalg.cho_solve(linalg.cho_factor(gram - own_gram), moment - own_moment)
        explained[fold] = controls[fold] @ coefficients
    # Short batches understate the coefficients and noise overstates them, so refit one factor.
    predicted, actual = _in_parts(explained), _in_parts(excess)
    factor = (predicted * actual).sum() / ((predicted**2).sum() or 1)
    total: Floats = np.clip(factor, 0, 2) * explained.sum(axis=1)
    return total
