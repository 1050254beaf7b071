"""Each task's terms in plain words, for the terminal, the report and MLflow alike."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Words:
    rows: str
    """What the data's rows are called."""
    learner: str
    """What a candidate's second component is called."""
    baseline: str
    """Completes "The baseline …"."""
    gain: str
    """What a better model gains for an item, summed over its test rows."""
    command: tuple[str, ...]
    """The command that uses the model, and its flags."""
    scored: str = ""
    """Which of the test rows are scored, if not all."""


WORDS = {
    "rating": Words(
        rows="ratings",
        learner="learner",
        baseline="predicts from each user's and each item's average",
        gain="squared error saved",
        command=("predict", "--pairs", "FILE"),
    ),
    "ranking": Words(
        rows="interactions",
        learner="ranker",
        baseline="recommends what is most popular, or lately so, to everyone",
        gain="hits gained",
        command=("recommend", "--user", "ID"),
        scored="Repeats of what a user had, and low ratings, may be left out of the test. ",
    ),
}
MEASURES = {
    "rmse": ("RMSE", "the typical error of a predicted rating"),
    "mae": ("MAE", "the mean error of a predicted rating"),
    "item_rmse": ("per-item RMSE", "the typical error of a predicted rating, averaged over items"),
    "item_mae": ("per-item MAE", "the mean error of a predicted rating, averaged over items"),
    "ndcg": ("nDCG", "how high in their list users find what they go on to take, from 0 to 1"),
    "recall": ("recall", "the share of what users go on to take that was in their list"),
    "coverage": ("coverage", "the share of the items that are in some list"),
    "tail_share": ("tail share", "the share of the places in the lists that go to the tail"),
    "gini": ("Gini", "how unevenly the items are shown, from 0 to 1"),
}
ROLES = {
    "practical_best": "chosen model",
    "baseline": "baseline",
    "ei": "ungrouped twin",
    "best": "best score",
    "grouped_practical_best": "grouped choice",
    "grouped_ei": "its ungrouped twin",
    "grouped_best": "best grouped score",
}
"""The finalists' roles, the most important first."""
RULES = {
    "paper": "prefers clustering only the tail to clustering every item, as Park and Tuzhilin do",
    "cheapest": "prefers the fewest operations",
    "tail": "prefers the most recall in the tail, among those within 2% of the best score",
}


def measure_name(measure: str) -> str:
    """The measure's name for readers, such as "RMSE" for `rmse` or `tail.rmse`."""
    bare = measure.rpartition(".")[2]
    return MEASURES.get(bare, (bare,))[0]


def full_name(measure: str) -> str:
    """The measure's name with the rows that it is for, such as "tail RMSE"."""
    part = measure.rpartition(".")[0].replace("_", "-").replace("known", "known-pair")
    return f"{part} {measure_name(measure)}".strip()


def measure_meaning(measure: str) -> str:
    """A sentence that explains the measure."""
    name, meaning = MEASURES[measure.rpartition(".")[2]]
    return f"{name if name[1].isupper() else name[0].upper() + name[1:]} is {meaning}."


def role_name(role: str) -> str:
    return ROLES.get(role, role.replace("_", " "))


def finalist_name(roles: list[str]) -> str:
    """The name of the most important of a finalist's roles."""
    return role_name(next((role for role in ROLES if role in roles), roles[0]))
