"""A candidate refitted on all the ratings, for predicting and recommending."""

from ltlab.model.predictor import Explanation, Predictor
from ltlab.model.recipe import Recipe

__all__ = ["Explanation", "Predictor", "Recipe"]
