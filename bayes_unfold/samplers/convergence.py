"""Rank-normalised split R-hat and effective sample sizes (Vehtari et al. 2021), for all quantities at once.

ArviZ gives the same numbers, but importing and calling it takes far longer than the fast engine takes to sample.
"""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import special

from .._support.types import Array

_STORED_PRECISION = 1e-6
"""Parameters may be kept in single precision, so smaller relative differences between chains mean nothing."""
_DIRECT_LAGS = 16


def diagnose(draws: Array) -> tuple[Array, Array, Array]:
    """R-hat, bulk ESS and tail ESS of each quantity, from draws shaped (chain, draw, quantity)."""
    halves = np.ascontiguousarray(split(np.moveaxis(draws, -1, 0)))
    scores, ordered = _normal_scores(halves)
    size = ordered.shape[1]
    median = (ordered[:, (size - 1) // 2] + ordered[:, size // 2]) / 2
    folded, _ = _normal_scores(np.abs(halves - median[:, None, None]))
    below_quantiles = [halves <= ordered[:, int(p * (size - 1)), None, None] for p in (0.05, 0.95)]
    bulk, lower_tail, upper_tail = effective_size(np.stack([scores, *below_quantiles]))
    return _r_hat(np.stack([scores, folded])).max(0), bulk, np.minimum(lower_tail, upper_tail)


def chain_disagreement(parameters: Array) -> float:
    """The largest ratio, over the parameters (chain, draw, ...), of variance between and within half-chains.

    For chains that mix it is about the number of half-chains over the effective sample size. Unlike ranks and
    autocorrelations, it costs next to nothing for thousands of parameters.
    """
    chains, length = parameters.shape[:2]
    half = length // 2
    equal_shares = np.full(half, 1 / half)  # products with these are much faster than means over a long first axis
    means, variances = np.empty((2, chains, 2, parameters[0, 0].size))
    for chain in range(chains):
        halves = parameters[chain, : 2 * half].reshape(2, half, -1).astype(float)
        means[chain] = equal_shares @ halves
        halves -= means[chain][:, None]
        variances[chain] = equal_shares @ np.square(halves, out=halves)
    rounding = (_STORED_PRECISION * means.mean((0, 1))) ** 2 + np.finfo(float).tiny
    return float(np.max(means.var((0, 1), ddof=1) / (variances.mean((0, 1)) + rounding)))


def split(draws: Array) -> Array:
    """Each chain of (..., chain, draw) as two."""
    half = draws.shape[-1] // 2
    return draws[..., : 2 * half].reshape(*draws.shape[:-2], -1, half)


@lru_cache(maxsize=4)
def _blom_scores(size: int) -> Array:
    return special.ndtri((np.arange(size) + 0.625) / (size + 0.25))


def _normal_scores(draws: Array) -> tuple[Array, Array]:
    """The Gaussian quantile of each draw's rank among its quantity's draws, and those draws in order."""
    flat = draws.reshape(len(draws), -1)
    order = flat.argsort(1) + np.arange(0, flat.size, flat.shape[1])[:, None]
    scores = np.empty(flat.size)
    scores[order] = _blom_scores(flat.shape[1])
    return scores.reshape(draws.shape), flat.ravel()[order]


def _r_hat(draws: Array) -> Array:
    length = draws.shape[-1]
    means = draws.mean(-1)
    within = (np.vecdot(draws, draws) / length - means**2).mean(-1) * length / (length - 1)
    return np.sqrt((length - 1) / length + means.var(-1, ddof=1) / within)


def effective_size(draws: Array) -> Array:
    """ESS of (..., chain, draw) by Geyer's initial monotone sequence; 0 for a constant."""
    chains, length = draws.shape[-2:]
    quantities = draws.reshape(-1, chains, length)
    lags = min(_DIRECT_LAGS, length)
    means = quantities.mean(-1, keepdims=True)
    between = means.var(1, ddof=1)
    # Zeros after each chain let the chains stand end to end, without a lag reaching from one into the next.
    centred = np.zeros((len(quantities), chains, length + lags))
    np.subtract(quantities, means, out=centred[..., :length])

    # Chains that mix well need only the first lags, which cost less than a Fourier transform.
    joined = centred.reshape(len(quantities), -1)
    lagged = sliding_window_view(joined[:, :-1], joined.shape[1] - lags, axis=1)
    covariance = np.vecdot(lagged, lagged[:, :1]) / (chains * length)
    pairs = _monotone_pairs(covariance, between, length)
    sums, slow = np.maximum(pairs, 0).sum(-1), pairs[:, -1] > 0
    if slow.any():
        padded_length = 2 ** (2 * length - 1).bit_length()
        spectrum = np.fft.rfft(centred[slow], padded_length)
        products = np.fft.irfft((spectrum.real**2 + spectrum.imag**2).sum(1))[:, :length]
        sums[slow] = np.maximum(_monotone_pairs(products / (chains * length), between[slow], length), 0).sum(-1)
    time = np.maximum(2 * sums - 1, 1 / np.log10(chains * length))
    return np.where(covariance[:, 0] > 0, chains * length / time, 0).reshape(draws.shape[:-2])


def _monotone_pairs(covariance: Array, between: Array, length: int) -> Array:
    """Falling sums of neighbouring autocorrelations, from the mean autocovariance (quantity, lag) within chains."""
    within = covariance[:, :1] * length / (length - 1)
    rho = 1 - (within - covariance) / np.maximum(covariance[:, :1] + between, 1e-300)
    rho[:, 0] = 1
    return np.minimum.accumulate(rho[:, 0:-1:2] + rho[:, 1::2], axis=-1)
