"""Latent Dirichlet allocation, by batch variational Bayes (Blei, Ng and Jordan, 2003).

scikit-learn's loops over the documents in Python, and a catalogue has 100,000 short ones.
"""

import numpy as np
from scipy import sparse

from ltlab.plugin import Bools, Floats
from ltlab_latent.products import row_products

DOCUMENT_PRIOR = 0.5
WORD_PRIOR = 0.5
FITTING_ROUNDS = 60
INFERENCE_ROUNDS = 15


def topic_shares(counts: sparse.csr_array, fitted: Bools, topics: int, seed: int) -> Floats:
    """Documents × topics, each row summing to 1. Only the `fitted` documents shape the topics."""
    return infer_shares(counts, fit_topics(counts[fitted], topics, seed))


def fit_topics(counts: sparse.csr_array, topics: int, seed: int) -> Floats:
    """Words × topics: the Dirichlet parameters of each topic's words."""
    by_word = np.random.default_rng(seed).gamma(10, 0.1, (counts.shape[1], topics))
    by_document = np.ones((counts.shape[0], topics))
    for _ in range(FITTING_ROUNDS):
        words = _word_weights(by_word)
        documents, ratios = _share_tokens(counts, by_document, words)
        by_document = DOCUMENT_PRIOR + documents * (ratios @ words)
        by_word = WORD_PRIOR + words * (ratios.T @ documents)
    return by_word


def infer_shares(counts: sparse.csr_array, by_word: Floats) -> Floats:
    words = _word_weights(by_word)
    by_document = np.ones((counts.shape[0], by_word.shape[1]))
    for _ in range(INFERENCE_ROUNDS):
        documents, ratios = _share_tokens(counts, by_document, words)
        by_document = DOCUMENT_PRIOR + documents * (ratios @ words)
    return by_document / by_document.sum(axis=1, keepdims=True)


def _word_weights(by_word: Floats) -> Floats:
    return np.exp(_digamma(by_word) - _digamma(by_word.sum(axis=0)))


def _share_tokens(
    counts: sparse.csr_array, by_document: Floats, words: Floats
) -> tuple[Floats, sparse.csr_array]:
    """Topic t's share of entry (d, w) is documents[d, t] · words[w, t] · ratios[d, w]."""
    documents = np.exp(_digamma(by_document))
    rows = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
    ratios = counts.data / row_products(documents, rows, words, counts.indices)
    return documents, sparse.csr_array((ratios, counts.indices, counts.indptr), counts.shape)


def _digamma(values: Floats) -> Floats:
    from scipy.special import digamma  # Every command would wait for this import.

    return digamma(values)
