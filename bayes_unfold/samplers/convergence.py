"""Rank-normalised split R-hat and effective sample sizes (Vehtari et al. 2021), for all quantities at once.

ArviZ gives the same numbers, but importing and calling it takes far longer than the fast engine takes to sample.
"""

from functools import lru_cache

import numpy as np
from scipy import special

from .._support.types import Array

_STORED_PRECISION = 1e-6
"""Parameters may be kept in single precision, so smaller relative differences between chains mean nothing."""
_DIRECT_LAGS = 16


def diagnose(draws: Array) -> tuple[Array, Array, Array]:
    """R-hat, bulk ESS and tail ESS of each quantity, from draws shaped (chain, draw, quantity)."""
    halves = split(np.moveaxis(draws, -1, 0))
    scores, ordered = _normal_scores(halves)
    size = ordered.shape[1]
    median = (ordered[:, (size - 1) // 2] + ordered[:, size // 2]) / 2
    folded, _ = _normal_scores(np.abs(halves - median[:, None, None]))
    tails = [effective_size(halves <= ordered[:, int(p * (size - 1)), None, None]) for p in (0.05, 0.95)]
    return np.maximum(_r_hat(scores), _r_hat(folded)), effective_size(scores), np.minimum(*tails)


def chain_disagreement(parameters: Array) -> float:
    """The largest ratio, over the parameters (chain, draw, ...), of variance between and within half-chains.

    For chains that mix it is about the number of half-chains over the effective sample size. Unlike ranks and
    autocorrelations, it costs next to nothing for thousands of parameters.
    """
    chains, length = parameters.shape[:2]
    half = length // 2
    means, variances = [], []
    for chain in range(chains):
        for start in (0, half):
            values = parameters[chain, start : start + half].astype(float)
            means.append(values.mean(0))
            variances.append(values.var(0))
    rounding = (_STORED_PRECISION * np.mean(means, axis=0)) ** 2 + np.finfo(float).tiny
    return float(np.max(np.var(means, axis=0, ddof=1) / (np.mean(variances, axis=0) + rounding)))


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
    means = draws.mean(-1, keepdims=True)
    centred = draws - means
    between = means[..., 0].var(-1, ddof=1)[..., None]

    def pair_sums(products: Array) -> Array:
        covariance = products / (chains * length)
        within = covariance[..., :1] * length / (length - 1)
        rho = 1 - (within - covariance) / np.maximum(covariance[..., :1] + between, 1e-300)
        rho[..., 0] = 1
        return np.minimum.accumulate(rho[..., 0:-1:2] + rho[..., 1::2], axis=-1)

    # Chains that mix well need only the first lags, which cost less than a Fourier transform.
    lags = range(min(_DIRECT_LAGS, length))
    pairs = pair_sums(np.stack([np.vecdot(centred[..., i:], centred[..., : length - i]).sum(-1) for i in lags], -1))
    if (pairs[..., -1] > 0).any():
        padded_length = 2 ** (2 * length - 1).bit_length()
        spectrum = np.fft.rfft(centred, padded_length)
        pairs = pair_sums(np.fft.irfft((spectrum.real**2 + spectrum.imag**2).sum(-2))[..., :length])
    time = np.maximum(2 * np.maximum(pairs, 0).sum(-1) - 1, 1 / np.log10(chains * length))
    return np.where(centred.any((-2, -1)), chains * length / time, 0)
