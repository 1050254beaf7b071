"""`model.json`: a saved model's format, how it was made, what it needs and what it holds."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from importlib.metadata import distributions
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from ltlab.errors import LtlabError
from ltlab.model.recipe import PREDICTIONS, Recipe
from ltlab.store.files import read_json, write_json

FORMAT = 2
"""Format 1 has no card: it is `recipe.json` and the ratings."""
CARD = "model.json"


@dataclass(frozen=True)
class Card:
    recipe: Recipe
    packages: list[str]
    """Those that supplied its components."""
    refitted: list[str]
    """The parts that offer no state. If there are any, the folder has the training data."""
    holds_histories: bool
    holds_ratings: bool

    @classmethod
    def read(cls, folder: Path) -> "Card":
        stored = read_json(folder / CARD)
        try:
            if stored["format"] > FORMAT:
                raise LtlabError(
                    f"The model in {folder} has format {stored['format']}, and this ltlab reads "
                    f"up to {FORMAT}. Install the requirements in that folder."
                )
            return TypeAdapter(cls).validate_python(stored)
        except (KeyError, TypeError, ValidationError):
            raise LtlabError(f"{folder / CARD} is damaged, or is not an ltlab model's.") from None

    def write(self, folder: Path) -> None:
        write_json(folder / CARD, {"format": FORMAT} | asdict(self))

    @property
    def personal_data(self) -> str:
        if self.refitted:
            return "all its training data, side tables included"
        ratings = " and their ratings" if self.holds_ratings else ""
        return f"users' ids and histories{ratings}"

    def readme(self) -> str:
        """The card in words, for an exported folder."""
        lines = [
            f"- Its {part} come from `{one.learner}`, under the strategy `{one.strategy}`."
            + (" They are fitted again on each load." if part in self.refitted else "")
            for part, one in self.recipe.candidates.items()
        ]
        answer = "a predicted rating" if PREDICTIONS in self.recipe.candidates else "a score"
        return _README.format(parts="\n".join(lines), data=self.personal_data, answer=answer)


def require_packages(packages: Iterable[str]) -> None:
    if missing := [name for name in packages if not any(distributions(name=name))]:
        raise LtlabError(
            f"The model needs a package that is not installed: {', '.join(missing)}. "
            "Install it, and try again."
        )


_README = """\
# An ltlab model

{parts}
- **It holds {data}.** Share it only with those who may see them.

`model.json` has its parameters. To install and serve it, run this inside this folder:

    pip install -r requirements.txt
    mlflow models serve -m . --env-manager local

Then post records to `/invocations`. A `user` and an `item` give {answer}.
A `user` alone, or a `history` of items, gives a list.
In Python, `ltlab.load_model(folder)` loads it.
"""
