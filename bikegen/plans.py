"""Run the passes for one scheme and one machine, and check every plan."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from .choices import Choice, Tuning, settle
from .ir import Machine
from .passes import addition_chain, fafft, rotation
from .passes.adder_tree import AdderTree, adder_tree
from .passes.addition_chain import AdditionChain
from .passes.batched_tree import BatchedTree
from .passes.costs import Costs
from .passes.decoder_memory import decoder_memory
from .passes.fafft import FftProduct, fft_multiplication
from .passes.fafft.layout import UNIT_WORDS
from .passes.fixed_point import FixedPoint, fixed_point
from .passes.ksquare import KSquare, k_square
from .passes.multiplication import Product, multiplication
from .passes.rotation import Rotation, Walk
from .passes.transpose import transposition
from .scheme import Scheme
from .threshold import Threshold
from .tower import CantorBasis

Dense = Product | FftProduct

_KEPT_SHARE = 0.6
"""Of the time of an FFT product, what is left when the key's spectra are kept."""


@dataclass(frozen=True)
class Inversion:
    chain: AdditionChain
    k_squares: Mapping[int, KSquare]


@dataclass(frozen=True)
class Plans:
    choices: Tuning
    """What they follow, for every kernel."""
    product: Dense
    rotation: Rotation
    adder_tree: AdderTree | BatchedTree
    thresholds: Mapping[Threshold, FixedPoint]
    """Of each distinct rule of the decoder."""
    key_product: Walk | None
    """How to multiply by a half of the secret key: along a walk, or by `product` if None."""
    error_product: Walk | None
    """The same for e1."""
    inversion: Inversion | None
    """None without key generation."""
    keeps_spectra: bool
    """Whether the decoder transforms the key only once, where `product` is an FFT."""

    def summary(self) -> dict[str, list[str]]:
        """Each plan in words, for `params` and the manifest."""
        plans: dict[str, list[object]] = {
            "rotation": [self.rotation],
            "adder_tree": [self.adder_tree],
            "threshold": [*self.thresholds.values()],
            "multiplication": [*self.product.levels()],
            "key_product": [self.key_product or "dense" + ", by kept spectra" * self.keeps_spectra],
            "error_product": [self.error_product or "dense"],
        }
        if self.inversion:
            plans["inversion"] = [self.inversion.chain]
            plans["k_squaring"] = [*self.inversion.k_squares.values()]
        return {name: [str(line) for line in lines] for name, lines in plans.items()}


def make_plans(
    scheme: Scheme, costs: Machine, strategies: Mapping[str, str], tuning: Tuning | None = None
) -> Plans:
    r, d, choices = scheme.r, scheme.d, settle(strategies, tuning or {})
    product = dense_product(r, scheme.basis, choices["mul"], choices["mul"].applied_to(costs))
    product.check(costs.digit_bits)
    rotate = _rotation(r, d, choices["rotate"], choices["rotate"].applied_to(costs))
    rotate.check()
    steps = d + len(rotate.anchors) if isinstance(rotate, Walk) else d
    memory = decoder_memory(r, d, costs)
    tree = BatchedTree(steps, d, memory.adder_batch) if costs.adder_batch > 1 else adder_tree(steps)
    tree.check()
    transposition(costs.lane_bits).check()
    thresholds = threshold_plans(scheme)
    inversion = (
        _inversion(r, product, choices, costs)
        if scheme.keygen and not scheme.ring.why_no_inversion()
        else None
    )
    sparse = choices["sparse"].strategy
    keeps = sparse == "search" and _spectra_fit(product, memory.words_left)
    by_key = _sparse(r, d, product.cost * (_KEPT_SHARE if keeps else 1), sparse, costs)
    by_error = _sparse(r, scheme.t, product.cost, sparse, costs)
    keeps &= not by_key
    return Plans(choices, product, rotate, tree, thresholds, by_key, by_error, inversion, keeps)


def threshold_plans(scheme: Scheme) -> dict[Threshold, FixedPoint]:
    """From d + 1 + margin up, nothing is black or gray. A floor may take only a third of a line."""
    has_floor = any(step.floor for step in scheme.decoder.steps)
    maximum = (scheme.d + 1 + scheme.decoder.gray_margin) * (3 if has_floor else 1)
    lines = dict.fromkeys(rule.line for rule in scheme.rules)
    plans = {line: fixed_point(line, scheme.r, maximum) for line in lines}
    for line, plan in plans.items():
        plan.check(line, scheme.r)
    return plans


def dense_product(r: int, basis: CantorBasis, choice: Choice, costs: Costs) -> Dense:
    strategy = choice.strategy
    if strategy in fafft.STRATEGIES:
        return fft_multiplication(r, strategy, basis, costs)
    options: list[Dense] = [multiplication(r, strategy, costs, choice.splits)]
    if strategy == "search" and fafft.suits(costs):
        options.append(fft_multiplication(r, "fafft", basis, costs))
    return min(options, key=lambda product: product.cost)


def _spectra_fit(product: Dense, words: float) -> bool:
    return isinstance(product, FftProduct) and 2 * product.units * UNIT_WORDS <= words


def _sparse(r: int, weight: int, dense_cost: float, strategy: str, costs: Costs) -> Walk | None:
    plan = rotation.walk(r, weight, costs, counting=False)
    plan.check()
    cheaper = plan.cost(weight, costs, counting=False) < dense_cost
    return plan if strategy == "walk" or (strategy == "search" and cheaper) else None


def _rotation(r: int, d: int, choice: Choice, costs: Costs) -> Rotation:
    if choice.strategy == "barrel":
        return rotation.barrel(r, costs)
    if choice.strategy == "transpose":
        return rotation.transposed(r, costs)
    return rotation.walk(r, d, costs, stages=choice.stages)


def _inversion(r: int, product: Dense, choices: Tuning, costs: Costs) -> Inversion:
    @cache
    def power(k: int) -> KSquare:
        return k_square(r, k, choices["ksquare"].strategy, costs, choices["ksquare"].crossover)

    if choices["chain"].strategy == "search":
        chain = addition_chain.search(r - 2, product.cost, lambda k: power(k).cost(costs))
    elif choices["chain"].strategy == "dgk":
        chain = addition_chain.right_to_left(r - 2)
    else:
        chain = addition_chain.itoh_tsujii(r - 2)
    chain.check(r)
    k_squares = {k: power(k) for k in sorted({k for _, k in chain.links})}
    for plan in k_squares.values():
        plan.check()
    return Inversion(chain, k_squares)
