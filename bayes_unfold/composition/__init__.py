"""The true composition: closed forms, the fit, priors, the posterior and their comparison."""
