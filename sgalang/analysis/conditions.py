"""From a model and a run's options to its posterior: views, `--fix`, `--without`, threshold."""

from __future__ import annotations

import math
import re
import unicodedata
from dataclasses import replace

from sgalang.analysis.bounds import interval_bounds
from sgalang.compile import edits
from sgalang.diagnostics import SgaError, did_you_mean, error
from sgalang.engine import Posterior, no_world_left, probe_domains
from sgalang.model import Factor, Input, Model
from sgalang.records import record
from sgalang.settings import Settings
from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.compound_families import is_discrete
from sgalang.symbolic.solve import solve
from sgalang.symbolic.values import possible_values
from sgalang.symbolic.vertex import Vertex

Stated = bool | float | str
_TRUTHS = {"true": True, "false": False, "1": True, "0": False, "1.0": True, "0.0": False}
_NEAR = 0.08  # of the sd: five errors of a support that is read from a shared sample


@record()
class Conditioned:
    posterior: Posterior
    before_threshold: Posterior
    threshold: float | None
    taken_as_certain: tuple[str, ...]
    set_aside: float


def condition(model: Model, settings: Settings, like: Posterior | None = None) -> Conditioned:
    """What this has in common with a posterior that it is `like` is not worked out again."""
    model = varied(model, settings)
    posterior = (
        like.for_model(model, settings) if like else Posterior(model, settings, model.factors)
    )
    for name, value in sorted(settings.fix.items()):
        if replaced_name(model, name) is None:
            posterior = fixed(posterior, _input_named(model, name), value)
    with settings.stage("taking in what is known"):
        if not posterior.is_possible():
            raise _impossible(posterior)
    threshold = model.threshold if settings.threshold is None else settings.threshold
    certain = () if threshold is None else tuple(_above(posterior, threshold))
    final, kept = posterior, 1.0
    if certain:
        values = [model.inputs[name].value for name in certain]
        kept = posterior.chance(dict.fromkeys(certain, True))
        final = posterior.keeping(
            [*posterior.factors, *(Factor("threshold", "threshold", v, None) for v in values)]
        )
        if not kept > 0:
            hint = "raise the threshold, or give one of them `{ keep: true }`"
            raise error(
                f"no model is left: the threshold takes {', '.join(certain)} "
                "as certain, but they cannot all hold",
                hint=hint,
            )
    probe_domains(final)
    return Conditioned(final, posterior, threshold, certain, max(1 - kept, 0))


def varied(model: Model, settings: Settings) -> Model:
    """Under the view, with constants and intervals replaced, and without what is left out."""
    model = edits.under_view(model, settings.view or model.variation.view)
    named = {written: replaced_name(model, written) for written in settings.fix}
    model = edits.with_values(
        model, {n: _number(w, settings.fix[w]) for w, n in named.items() if n}
    )
    optional = {f.name for f in model.factors if f.kind in ("evidence", "observe")} | set(
        model.datasets
    )
    without = {_normal_form(name) for name in settings.without}
    stated = {n: each.declaration.name.id for n, each in model.observations.items()}
    stated |= {n: each.declaration.name.id for n, each in model.datasets.items()}
    optional.update(stated.values())
    without |= {name for name in stated if stated[name] in without}  # that of every site
    for name in sorted(without - optional):
        hint = (
            did_you_mean(name, optional) or f"the file has {', '.join(sorted(optional)) or 'none'}"
        )
        raise error(f"there is no observation, data or evidence `{name}` to leave out", hint=hint)
    return replace(
        model,
        factors=tuple(factor for factor in model.factors if factor.name not in without),
        observations={
            name: each for name, each in model.observations.items() if name not in without
        },
        datasets={name: each for name, each in model.datasets.items() if name not in without},
        cells=tuple(cell for cell in model.cells if cell.data not in without),
    )


def fixed(posterior: Posterior, known: Input, stated: Stated) -> Posterior:
    """`posterior`, had this random value been learned."""
    name = known.name
    if known.members:
        hint = f"fix one, as in `--fix '{known.members[0].name}=…'`"
        raise error(f"`{name}` has a value for each member", known.declaration.span, hint)
    if known.kind in ("derived", "shares") or known.source is None:
        raise _derived(name, known)
    if known.kind == "assumption":
        if str(stated).lower() not in _TRUTHS:
            raise error(
                f"`{name}` is true or false, not {stated}", hint=f"write `--fix '{name}=true'`"
            )
        wanted = build.const(_TRUTHS[str(stated).lower()])
    elif known.kind == "choice":
        if stated not in known.alternatives:
            raise error(
                f"`{name}` is never {stated}", hint=f"it is one of {', '.join(known.alternatives)}"
            )
        wanted = build.const(known.alternatives.index(str(stated)))
    else:
        wanted = build.const(_number(name, stated))
    [value] = posterior.resolved([known.value])
    log = not _takes_few_values(value)
    if not log:
        weight = build.compare("==", known.value, wanted)
    elif solution := solve(value, wanted, known.source.sources):
        posterior, weight = (
            posterior.holding(solution.replacements | {value: wanted}),
            solution.log_density,
        )
    else:
        raise error(
            f"`{name}` cannot be fixed: its distribution has no density", known.declaration.span
        )
    factor = Factor(f"--fix {name}={stated}", "fix", weight, known.declaration, log)
    if weight.constant and not weight.data > (-math.inf if log else 0):
        raise error(
            f"`{name}` cannot be {stated}: its distribution never gives that",
            known.declaration.span,
        )
    return posterior if weight.constant else posterior.keeping([*posterior.factors, factor])


def _derived(name: str, known: Input) -> SgaError:
    message = f"`{name}` is derived from other values, so it cannot be fixed"
    return error(message, known.declaration.span, "fix the values that it is worked out from")


def _takes_few_values(value: Vertex) -> bool:
    return (
        value.whole
        or possible_values(value) is not None
        or (value.op is ops.DRAW and is_discrete(value.data))
    )


def _normal_form(written: str) -> str:
    name = (
        unicodedata.normalize("NFC", written)
        .strip()
        .strip("()")
        .replace("→", "->")
        .replace("↔", "<->")
    )
    return re.sub(r"\s*(<?->|[][,])\s*", r"\1", name).removeprefix("base.")


def _input_named(model: Model, written: str) -> Input:
    name = _normal_form(written)
    if found := model.inputs.get(name) or model.inputs.get(written):
        return found
    owner, _, local = name.rpartition(".")
    population = model.populations.get(owner)
    if population and local in population.inputs:
        shared = model.inputs[population.inputs[local]]
        if shared.kind in ("constant", "interval"):
            hint = (
                f"write `--fix {shared.name}=…` to change it everywhere, "
                f"or override it in `{owner}`"
            )
            raise error(f"`{name}` is `{shared.name}`, which other populations share", hint=hint)
        return shared
    members = f"{name.partition('[')[0]}["
    kin = [each for key, each in model.inputs.items() if key.startswith(members)]
    if kin and all(each.kind == "derived" for each in kin):
        raise _derived(name, kin[0])
    owners = [each for each in model.inputs if each.endswith(f".{name}")]
    hint = (
        f"did you mean `{owners[0]}`?"
        if owners
        else did_you_mean(name, [*model.inputs, *model.intervals])
    )
    if any(name in each.nodes for each in model.populations.values()):
        hint = f"`{name}` is a node: set it in a query, with `do({name}=…)`"
    raise error(f"there is no parameter, assumption or choice `{name}` to fix", hint=hint)


def replaced_name(model: Model, written: str) -> str | None:
    name = _normal_form(written)
    if name in model.intervals or name in model.variation.replaced:
        return name
    if name.endswith(".support") and name not in model.inputs:
        found = _input_named(model, name.removesuffix(".support"))
        if found.kind != "assumption" or not found.source:
            raise error(f"`{found.name}` has no support", hint=f"write `--fix '{found.name}=…'`")
        return f"{found.source.data}.support"
    found = _input_named(model, written)
    return found.name if found.kind in ("constant", "interval") else None


def _number(name: str, stated: Stated) -> float:
    text = str(stated).strip().replace("−", "-").lower()
    try:
        number = (
            float(_TRUTHS[text])
            if text in _TRUTHS
            else float(text[:-1] + "e-2" if text.endswith("%") else text)
        )
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise error(
            f"`{name}` takes a number, not {stated}",
            hint="write it with a decimal point, as in 0.25",
        )
    return number


def _above(posterior: Posterior, threshold: float) -> list[str]:
    found, near = [], _NEAR * max(threshold * (1 - threshold), 0.01) ** 0.5
    for name, each in posterior.model.inputs.items():
        if each.kind != "assumption" or each.keep:
            continue
        support = posterior.chance({name: True})
        if abs(support - threshold) < near:
            support = posterior.mean(each.value)
        if support > threshold + 1e-12:
            low = interval_bounds(posterior, each.value, [1])
            if low is None or low[0].value > threshold + 1e-12:
                found.append(name)
    return found


def _impossible(posterior: Posterior) -> SgaError:
    """Blames the last factor without which some world would be left."""
    for factor in reversed(posterior.factors):
        if (
            factor.declaration
            and posterior.keeping(f for f in posterior.factors if f is not factor).is_possible()
        ):
            message = f"no model is left: `{factor.name}` is impossible, given the rest of the file"
            return error(
                message, factor.declaration.span, "loosen it, or the supports that it contradicts"
            )
    return no_world_left()
