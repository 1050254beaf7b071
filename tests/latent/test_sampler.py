"""The sampler's steps against posteriors that can be computed exactly."""

import numpy as np
from numpy.testing import assert_allclose
from scipy import sparse

from ltlab_latent.design import Design
from ltlab_latent.gibbs import SPREAD_PRIOR, Rows
from ltlab_latent.implicit import Implicit
from ltlab_latent.sampler import SessionBlock, Side

COUNTS = np.array([1, 1, 2, 3, 5, 8])
OWNERS = np.repeat(np.arange(len(COUNTS)), COUNTS)


def random_rows(rng):
    parts = rng.normal(0.3, 1, len(OWNERS)), *rng.uniform(0.5, 2, (2, len(OWNERS)))
    return Rows(*(part.astype(np.float32) for part in parts))


def test_values_and_weights_follow_their_joint_gaussian_posterior():
    rng = np.random.default_rng(0)
    rows = random_rows(rng)
    targets = rows.errors.copy()
    rated = sparse.csr_array((np.ones(len(OWNERS)), (OWNERS, np.arange(len(OWNERS)))))
    labels = sparse.csr_array(np.eye(2)[[0, 1, 0, 1, 1, 0]])
    design = Design(Implicit.of(rated, 0, 0), True, [rng.normal(size=(6, 1))], [labels])
    side = Side(design, rank=0, constant=1, rng=rng)
    side.regression.priors[:] = 5
    side.effects.spreads[:] = 0.5

    draws, slopes, partners = [], rows.slopes[None].copy(), np.arange(len(OWNERS), dtype=np.uint32)
    for _ in range(8_000):
        side.draw(rows, slopes, partners, np.ones(2, bool), settled=False)
        draws.append(np.concatenate((side.values[0], side.regression.weights[0])))

    features = np.hstack((side.regression.dense.T, labels.toarray()))
    deviations = np.hstack((np.eye(6), -features))
    slopes = np.eye(deviations.shape[1])[OWNERS] * rows.slopes[:, None]
    precision = slopes.T @ (slopes * rows.weights[:, None]) + deviations.T @ deviations / 0.5**2
    precision[6:, 6:] += 5 * np.eye(features.shape[1])
    covariance = np.linalg.inv(precision)
    mean = covariance @ slopes.T @ (rows.weights * targets)
    assert_allclose(np.mean(draws, axis=0), mean, atol=0.015)
    assert_allclose(np.cov(draws, rowvar=False), covariance, atol=0.015)
    assert_allclose(rows.errors, targets - rows.slopes * side.values[0, OWNERS], atol=1e-3)


def test_the_spread_follows_its_posterior_by_quadrature():
    rng = np.random.default_rng(1)
    rows = random_rows(rng)
    precision = np.bincount(OWNERS, rows.weights)
    estimates = np.bincount(OWNERS, rows.weights * rows.errors) / precision
    spreads = np.linspace(0, 3, 3_000)
    variances = spreads[:, None] ** 2 + 1 / precision
    terms = (estimates**2 / variances + np.log(variances)).sum(axis=1)
    density = np.exp(-(terms + (spreads / SPREAD_PRIOR) ** 2) / 2)

    sessions, draws = SessionBlock(COUNTS, rng), []
    for _ in range(10_000):
        sessions.sweep(rows, settled=True)
        draws.append(sessions.effects.spreads[0])

    for power in (1, 2):
        expected = np.average(spreads**power, weights=density)
        assert_allclose(np.mean(np.power(draws, power)), expected, rtol=0.06)
