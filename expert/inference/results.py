"""What inference gives: normalised probabilities, with the method that found them and how far to trust it."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, compress, repeat
from typing import TYPE_CHECKING, Any, NoReturn, Self

import numpy as np
from propcache.api import cached_property

from expert.errors import AnswerError, ImpossibleEvidence
from expert.inference.evidence import finer_name
from expert.network.arrays import Bools, Floats, log_sum
from expert.network.conditions import Answer, Reading, Term
from expert.network.network import Network
from expert.network.scale import Summary

if TYPE_CHECKING:
    from expert.inference.mixtures import Mixture


@dataclass(frozen=True)
class Quality:
    """How far to trust an approximation. Each method fills in what it can measure."""

    samples: int | None = None
    effective_samples: float | None = None
    standard_error: float | None = None  # the largest over the reported probabilities
    r_hat: float | None = None
    iterations: int | None = None
    change: float | None = None  # in the last iteration
    lower_bound: float | None = None  # on log P(evidence)
    binned: str | None = None  # the unread numbers that were cut into narrow ranges, because others depend on them

    def __str__(self) -> str:
        parts = (
            (self.samples, "{:,} samples"),
            (self.effective_samples, "{:,.0f} effective"),
            (self.standard_error, "standard error up to {:.2g}"),
            (self.r_hat, "R-hat {:.3f}"),
            (self.iterations, "converged in {} iteration" + "s" * (self.iterations != 1)),
            (self.change, "last change {:.1g}"),
            (self.lower_bound, "log P(answers) at least {:.4g}"),
            (self.binned, "{} taken in narrow ranges until read"),
        )
        return ", ".join(form.format(value) for value, form in parts if value is not None)


@dataclass(frozen=True)
class Estimate:
    """Posterior marginals by variable. Exact unless it has a `quality`."""

    method: str
    marginals: Mapping[str, Floats]
    log_evidence: float | None = None
    quality: Quality | None = None
    errors: Mapping[str, Floats] | None = None  # a sampler's standard errors, shaped like `marginals`
    seconds: float = 0.0  # what a junction tree took, by counted work

    def scaled(self, log_scale: float) -> "Estimate":
        """With P(evidence) put back on the scale of the answers' own weights."""
        if not log_scale or self.log_evidence is None:
            return self
        return replace(self, log_evidence=self.log_evidence + log_scale)


SMALLEST = 5e-324  # stands for a probability that is above 0 but below what a float can hold


def exponentials(logs: Floats) -> Floats:
    return np.maximum(np.exp(logs), SMALLEST, where=logs > -np.inf, out=np.zeros(np.shape(logs)))


def unlogged(logarithm: float) -> float:
    """exp, but 0 only for −inf."""
    return float(exponentials(np.array(logarithm)))


def normalised(logs: Floats) -> tuple[Floats, float]:
    """The distribution in proportion to exp(logs), and the log of their total."""
    top = float(logs.max())
    if top == -math.inf:
        raise ImpossibleEvidence
    total = top + math.log(np.exp(logs - top).sum())
    return exponentials(logs - total), total


def normalised_cases(logs: Floats) -> tuple[Floats, Floats]:
    """As `normalised`, for each column. An impossible one is all zeros."""
    totals = log_sum(logs, axis=0)
    return exponentials(logs - np.where(totals > -np.inf, totals, 0.0)), totals


class Layout:
    """Where each variable's states lie in one flat array."""

    def __init__(self, names: Sequence[str], sizes: Mapping[str, int]) -> None:
        lengths = [sizes[name] for name in names]
        *starts, self.length = accumulate(lengths, initial=0)
        self.places = {name: slice(start, start + sizes[name]) for name, start in zip(names, starts, strict=True)}
        self.starts = np.array(starts, dtype=int)
        self.owners = np.repeat(np.arange(len(names)), lengths)
        self._labels: tuple[list[str], list[tuple[str, ...]], Bools] | None = None

    def labels(self, network: Network) -> tuple[list[str], list[tuple[str, ...]], Bools]:
        """The variables that users see state by state, their states, and which entries are theirs."""
        if self._labels is None:
            shown = [name in network.variables and not network.variables[name].scale for name in self.places]
            names = list(compress(self.places, shown))
            self._labels = names, [network.variables[name].states for name in names], np.array(shown)[self.owners]
        return self._labels

    def filled(self, vectors: Mapping[str, Floats]) -> Floats:
        """The vectors in their places, with 0 elsewhere."""
        flat = np.zeros(self.length)
        for name, vector in vectors.items():
            flat[self.places[name]] = vector
        return flat

    def marginals(self, totals: Floats, in_logs: bool) -> tuple["Packed", float]:
        """Each variable's totals normalised, and the log of what they added to."""
        if in_logs:
            top = normalised(totals[: len(self.owners) if len(self.starts) < 2 else self.starts[1]])[1]
            totals = exponentials(totals - top)
        sums = np.add.reduceat(totals, self.starts)
        if not sums[0]:
            raise ImpossibleEvidence
        return Packed(totals / sums[self.owners], self), top if in_logs else float(np.log(sums[0]))


class Packed(Mapping[str, Floats]):
    """One array read as a mapping from each variable to its rows."""

    def __init__(self, values: Floats, layout: Layout) -> None:
        self.flat, self.layout, self.places = values, layout, layout.places

    def __getitem__(self, name: str) -> Floats:
        return self.flat[self.places[name]]

    def __contains__(self, name: object) -> bool:
        return name in self.places

    def __iter__(self) -> Iterator[str]:
        return iter(self.places)

    def __len__(self) -> int:
        return len(self.places)


class Belief(dict[str, float]):
    """state -> probability. Read-only, but a dict, so that it prints and serialises like one."""

    __slots__ = ()

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("a result is read-only; copy it with dict()")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return Belief, (dict(self),)


class Probability(float):
    """A float with `method`, `exact`, `quality` and, from a sampler, `standard_error`."""

    method: str = ""
    quality: Quality | None = None
    standard_error: float | None = None

    @classmethod
    def of(cls, event: Term, estimate: Estimate) -> Self:
        belief = estimate.marginals[event.variable]
        inside = [state in event.states for state in range(len(belief))]
        outside = [not each for each in inside]
        probability = cls(min(belief[inside].sum(), 1.0) if belief[outside].any() else 1.0)
        probability.method, probability.quality = estimate.method, estimate.quality
        if estimate.errors:  # exact for one state against the rest, and otherwise a bound
            errors = estimate.errors[event.variable]
            probability.standard_error = float(min(errors[inside].sum(), errors[outside].sum()))
        return probability

    @property
    def exact(self) -> bool:
        return self.quality is None

    def __repr__(self) -> str:
        return str(self) + ("" if self.exact else f" (approximate: {self.method}, {self.quality})")

    def __str__(self) -> str:
        return repr(float(self))


class Posteriors(Mapping[str, Mapping[str, float]]):
    """variable -> state -> probability. A number's states are the ranges that its rules test; see `summary`."""

    linked: Callable[[str], dict[str, "Mixture"]] | None = None  # the engine's way to the posteriors of linked numbers

    def __init__(self, network: Network, names: tuple[str, ...], estimate: Estimate, answers: Sequence[Answer]) -> None:
        self._network, self._names, self._answers = network, names, answers
        self._marginals, self._errors = estimate.marginals, estimate.errors
        self._beliefs: dict[str, Belief] = {}
        self._read = 0
        self.method, self.quality, self.log_evidence = estimate.method, estimate.quality, estimate.log_evidence

    @property
    def exact(self) -> bool:
        return self.quality is None

    def __getitem__(self, name: str) -> Belief:
        if name in self._beliefs:
            return self._beliefs[name]
        if not self._beliefs and self._read > len(self._names) / 16:
            self._read_all()
        self._read += 1
        if name not in self._marginals or name not in self._network.variables:
            name = self._spelt(name)
        variable, belief = self._network.variables[name], self._marginals[name]
        if variable.scale:
            return Belief(zip(variable.scale.intervals, variable.scale.by_interval(belief).tolist(), strict=True))
        return Belief(zip(variable.states, belief.tolist(), strict=True))

    def __contains__(self, name: object) -> bool:
        return (name in self._marginals and name in self._network.variables) or super().__contains__(name)

    def _read_all(self) -> None:
        """Once several beliefs have been read, it is quicker to make all the rest in one go."""
        if isinstance(self._marginals, Packed):
            names, states, entries = self._marginals.layout.labels(self._network)
            values = repeat(iter(self._marginals.flat[entries].tolist()))
            self._beliefs = dict(zip(names, map(Belief, map(zip, states, values)), strict=True))

    def __iter__(self) -> Iterator[str]:
        self._read = len(self._names)
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        kind = "exact" if self.exact else f"approximate, {self.quality}"
        shown = dict(self) if len(self) <= 20 else f"{len(self)} variables"
        return f"<Posteriors by {self.method} ({kind}): {shown}>"

    def array(self, name: str) -> Floats:
        """The probabilities in the order of the variable's states."""
        exact = name in self._marginals and name in self._network.variables
        return self._marginals[name if exact else self._spelt(name)]

    def standard_errors(self, name: str) -> Floats | None:
        """A sampler's standard error for each entry of `array`."""
        return None if self._errors is None else self._errors[self._spelt(name)]

    def mean(self, name: str) -> float:
        """The mean of a number."""
        return (self.mixtures.get(name) or self._mixture(name)).mean

    def sd(self, name: str) -> float:
        """The standard deviation of a number."""
        return (self.mixtures.get(name) or self._mixture(name)).sd

    def summary(self, name: str) -> Summary:
        """The mean and central 95% interval of a number."""
        return self._mixture(name).summary()

    @cached_property
    def mixtures(self) -> dict[str, "Mixture"]:
        """Those that have been worked out, beginning with the readings."""
        from expert.inference.mixtures import Mixture

        return {each.variable: Mixture(each.value, 0.0) for each in self._answers if isinstance(each, Reading)}

    def _mixture(self, name: str) -> "Mixture":
        from expert.inference.mixtures import mixture_of

        name = self._spelt(name)
        if self.linked and name not in self.mixtures:
            self.mixtures = self.linked(name) | self.mixtures
        if name in self.mixtures:
            return self.mixtures[name]
        finest = finer_name(name) if finer_name(name) in self._network.nodes else name
        scale = self._network.nodes[finest].variable.scale
        if scale is None or not (mixture := mixture_of(scale, self._marginals[finest])):
            raise AnswerError(f"`{name}` has no density, so it has no mean; ask for its states")
        return self.mixtures.setdefault(name, mixture)

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in self.__dict__.items() if key != "mixtures"}

    def _spelt(self, name: str) -> str:
        variable = self._network.names.find_variable(str(name))
        if variable is None or variable.name not in self._marginals:
            raise _Missing(f"`{name}` is not among the variables of this result")
        return variable.name


class _Missing(AnswerError, KeyError):
    """A KeyError too, as a mapping must raise."""

    __str__ = AnswerError.__str__


class Gains(dict[str, float]):
    """question -> bits. Where only a shortlist could be scored, the other questions are left out."""

    exact = True

    @classmethod
    def approximate(cls, bits: Mapping[str, float]) -> Self:
        gains = cls(bits)
        gains.exact = False
        return gains
