"""A network as NumPy arrays, for everything that reasons about it rather than simulates it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from opsbench.core.arrays import Bools, Floats, Ints

if TYPE_CHECKING:
    from opsbench.families.queueing.spec import QueueingProblem, RateTable


@dataclass(frozen=True, eq=False)
class Structure:
    """An activity is a station serving a class. They are listed station by station, each in the
    order of its `service_rates`. An arc is a dispatcher sending to a class, listed likewise."""

    class_names: list[str]
    station_names: list[str]
    # By class. Arrival rates are long-run means, and leave out the dispatchers.
    arrival_rates: Floats
    holding_costs: Floats
    abandonment_rates: Floats
    capacities: Floats
    # routing[k, l] is the chance that a served job of class k becomes class l.
    routing: Floats
    # By station.
    servers: Ints
    # By activity. A rate is that of one server.
    activity_station: Ints
    activity_class: Ints
    activity_rate: Floats
    # By dispatcher, and by arc.
    dispatch_rates: Floats
    arc_dispatcher: Ints
    arc_class: Ints

    @cached_property
    def lossy(self) -> Bools:
        """The classes that jobs can leave unserved, and that therefore cannot grow for ever."""
        lossy: Bools = (self.abandonment_rates > 0) | np.isfinite(self.capacities)
        return lossy

    @cached_property
    def dedicated(self) -> bool:
        """Whether each class has just one station."""
        return len(self.activity_class) == len(self.class_names)

    @cached_property
    def fastest_rates(self) -> Floats:
        rates = np.zeros(len(self.class_names))
        np.maximum.at(rates, self.activity_class, self.activity_rate)
        return rates

    def lossless(self) -> "Structure":
        """The same network, with no abandonment and no capacities."""
        zeros = np.zeros(len(self.class_names))
        return replace(self, abandonment_rates=zeros, capacities=zeros + np.inf)


def long_run_rate(rate: "float | RateTable") -> float:
    if isinstance(rate, float | int):
        return rate
    if rate.period is None:
        return rate.rates[-1]
    return float(np.diff([*rate.times, rate.period]) @ rate.rates / rate.period)


def structure_of(problem: "QueueingProblem") -> Structure:
    index = {name: number for number, name in enumerate(problem.classes)}
    classes, dispatchers = problem.classes.values(), problem.dispatchers.values()
    routing = np.zeros((len(index), len(index)))
    for row, job_class in zip(routing, classes, strict=True):
        row[[index[name] for name in job_class.next]] = list(job_class.next.values())
    stations, served, rates = zip(
        *(
            (number, index[name], rate)
            for number, station in enumerate(problem.stations.values())
            for name, rate in station.service_rates.items()
        ),
        strict=True,
    )
    arcs = [
        (number, index[name])
        for number, part in enumerate(dispatchers)
        for name in dict.fromkeys(part.to)
    ]
    return Structure(
        class_names=list(index),
        station_names=list(problem.stations),
        arrival_rates=np.array([long_run_rate(part.arrival_rate) for part in classes], float),
        holding_costs=np.array([part.holding_cost for part in classes], float),
        abandonment_rates=np.array([part.abandonment_rate for part in classes], float),
        capacities=np.array([part.capacity or np.inf for part in classes], float),
        routing=routing,
        servers=np.array([station.servers for station in problem.stations.values()]),
        activity_station=np.array(stations),
        activity_class=np.array(served),
        activity_rate=np.array(rates),
        dispatch_rates=np.array([long_run_rate(part.arrival_rate) for part in dispatchers], float),
        arc_dispatcher=np.array([arc[0] for arc in arcs], np.int64),
        arc_class=np.array([arc[1] for arc in arcs], np.int64),
    )
