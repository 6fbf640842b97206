"""Finish a design's tally from a sample of worlds, by whichever method suits its findings."""

from __future__ import annotations

from collections.abc import Sequence

from sgalang.engine import Caution, Posterior, work_allowed
from sgalang.model.plans import Probe, Survey
from sgalang.planning.draws import FEWEST_WORLDS, Draws, can_be_listed, draws_for
from sgalang.planning.findings import Findings, Tally, count_findings
from sgalang.planning.gridded import gridded, has_a_rare_loss
from sgalang.planning.simulation import Simulation
from sgalang.planning.statistics import survey_cost
from sgalang.planning.targets import Choice, PlanTarget, QueryTarget
from sgalang.planning.weighing import MOST_PAIRS, MOST_PAIRS_FOR_WORST, Weighing, chances_of
from sgalang.settings import Settings

_MOST_FINDINGS = 50_000
_THINNEST = 0.01  # past this, too few worlds bear each finding for weights to be trusted
_ROUGH = 8  # tolerances of error in the share of a variance that is left
_PAIR_COST, _FIT_COST = 25, 400  # nanoseconds, for a finding in a world; and for a fit in a world


def listed_draws(
    posterior: Posterior, designs: Sequence[Sequence[Probe]], targets: Sequence[PlanTarget]
) -> Draws | None:
    """Every world, if there are few enough to set each against every finding."""
    most = max(map(count_findings, designs))
    probes = [probe for design in designs for probe in design]
    if most > _MOST_FINDINGS or not can_be_listed(posterior, probes, targets):
        return None
    draws = draws_for(posterior, probes, targets, listed=True)
    most = max(count_findings([draws.completed(p) for p in design]) for design in designs)
    fits = most <= _MOST_FINDINGS and most * draws.sample.size <= _most_pairs(targets)
    return draws if fits and draws.sample.listed and not draws.sample.units else None


def finish(
    found: Tally,
    draws: Draws,
    probes: Sequence[Probe],
    targets: Sequence[PlanTarget],
    settings: Settings,
    share: float,
    thorough: bool = True,
) -> Weighing | Simulation:
    """`share` is this design's part of the work allowed. A search need not be `thorough`."""
    work = share * work_allowed(settings.tolerance)
    probes = [draws.completed(probe) for probe in probes]
    weighing = _weighing(draws, probes, len(targets), work)
    pairs = len(weighing.findings.counts) * weighing.size if weighing else 0
    simulated = [t for t in targets if not weighing or pairs > _most_pairs([t])]
    rare = [t for t in simulated if not _is_wary(t) and has_a_rare_loss(draws, t)]
    grid, simulation = gridded(draws, probes) if rare else None, None
    if simulated or not weighing:
        surveys = sum(survey_cost(probe) for probe in probes if isinstance(probe, Survey))
        worlds = work / (surveys + _FIT_COST * len(probes) * (1 + len(simulated)))
        careful = thorough and worlds > FEWEST_WORLDS / 8
        simulation = Simulation(draws.thinned(worlds), probes, settings.seed, careful)
        found.methods += ["regression on simulated findings"] * (not grid or rare != simulated)
        found.methods += ["a grid of findings weighed over sampled worlds"] * bool(grid)
        found.cautions.append(simulation.caution)
    for target in targets:
        weighed = grid if target in rare else None if target in simulated else weighing
        method = weighed or simulation
        assert method
        if isinstance(target, QueryTarget):
            method.learn(found, target)
            doubt = found.queries[target.name].reduction_error or 0
            rough = doubt > _ROUGH * settings.tolerance
            found.cautions.append(
                target.caution or f"the figure for `{target.name}` is rough" * rough
            )
        else:
            method.decide(found, target)
        found.cautions.append(Caution.HEAVY_TAILS if draws.heavy.intersection(target.reads) else "")
        found.cautions.append(draws.sample.shortfall)
    if weighing is None:
        assert simulation
        return simulation
    if not draws.sample.listed and (len(simulated) < len(targets) or found.chances is None):
        found.methods.append("each finding weighed over sampled worlds")
    if found.chances is None:
        found.chances = weighing.chances()
    return weighing


def _weighing(draws: Draws, probes: Sequence[Probe], targets: int, work: float) -> Weighing | None:
    count = count_findings(probes)
    if count > _MOST_FINDINGS:
        return None
    draws = draws.thinned(min(MOST_PAIRS, work / (_PAIR_COST + 4 * targets)) / count)
    if count * draws.sample.size > MOST_PAIRS:
        return None
    findings = Findings(probes)
    weighing = Weighing(draws, findings, chances_of(findings, draws))
    return weighing if weighing.thinness <= _THINNEST or count <= 130 else None


def _most_pairs(targets: Sequence[PlanTarget]) -> int:
    return MOST_PAIRS_FOR_WORST if any(map(_is_wary, targets)) else MOST_PAIRS


def _is_wary(target: PlanTarget) -> bool:
    return isinstance(target, Choice) and bool(target.decision.worst)
