"""Evaluation, sampling and the posterior. The layers above use only these names."""

from sgalang.engine.accuracy import Caution, Exactly, Method
from sgalang.engine.fit import Fit
from sgalang.engine.function import WorldFunction
from sgalang.engine.job import Job
from sgalang.engine.particles import no_world_left
from sgalang.engine.posterior import Posterior
from sgalang.engine.probe import probe_domains
from sgalang.engine.refinement import (
    GOOD_ENOUGH,
    GOOD_FOR_RARE,
    work_allowed,
    worlds_needed,
)
from sgalang.engine.sample import Sample, cells_of, dot, normalised, resampled, weighted_quantiles
from sgalang.engine.shares import taken
from sgalang.engine.sobol import REPLICATES, Sobol, generator, power_of_two_below, stream_key
from sgalang.engine.units import UnitDraw
from sgalang.engine.workers import run_all

__all__ = [
    "GOOD_ENOUGH",
    "GOOD_FOR_RARE",
    "REPLICATES",
    "Caution",
    "Exactly",
    "Fit",
    "Job",
    "Method",
    "Posterior",
    "Sample",
    "Sobol",
    "UnitDraw",
    "WorldFunction",
    "cells_of",
    "dot",
    "generator",
    "no_world_left",
    "normalised",
    "power_of_two_below",
    "probe_domains",
    "resampled",
    "run_all",
    "stream_key",
    "taken",
    "weighted_quantiles",
    "work_allowed",
    "worlds_needed",
]
