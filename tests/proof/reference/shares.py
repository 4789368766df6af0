"""Splitting a whole so that the parts add up to it."""

from decimal import ROUND_HALF_UP, Decimal
from fractions import Fraction
from itertools import accumulate, pairwise


def split(whole, weights, places):
    """Rounds the running totals rather than the parts. With no weight at all, the parts are equal."""
    weights = weights if any(weights) else [1] * len(weights)
    shares = [Fraction(so_far) / sum(weights) for so_far in accumulate(weights, initial=0)]
    unit = Decimal(1).scaleb(-places)
    totals = [(whole * each.numerator / each.denominator).quantize(unit, ROUND_HALF_UP) for each in shares]
    return [after - before for before, after in pairwise(totals)]
