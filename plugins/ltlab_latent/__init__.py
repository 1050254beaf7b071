"""Latent item spaces, Bayesian matrix factorisation and hybrids."""
