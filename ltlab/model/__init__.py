"""A candidate fitted on all the data: its answers, and its files."""

from ltlab.model.predictor import Explanation, Predictor
from ltlab.model.recipe import Recipe
from ltlab.model.storage import load_model, save_model

__all__ = ["Explanation", "Predictor", "Recipe", "load_model", "save_model"]
