"""Scoring candidates on held-out ratings, and comparing them."""

from ltlab.evaluation.candidate import Candidate
from ltlab.evaluation.evaluate import Evaluation, evaluate_candidate
from ltlab.evaluation.experiment import HOLDOUT, Experiment, FoldResult, Protocol
from ltlab.evaluation.paired import Comparison, compare, compare_pooled, holm
from ltlab.evaluation.scores import Buckets

__all__ = [
    "HOLDOUT",
    "Buckets",
    "Candidate",
    "Comparison",
    "Evaluation",
    "Experiment",
    "FoldResult",
    "Protocol",
    "compare",
    "compare_pooled",
    "evaluate_candidate",
    "holm",
]
