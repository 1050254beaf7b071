"""A trial's grouping, in a sentence for a reader who does not know the strategies."""

from ltlab.store import Record, Trial
from ltlab.tasks.glossary import WORDS


def grouping_in_words(record: Record, trial: Trial) -> str:
    """It needs only the record, so it works after the strategy's plugin is gone."""
    if not trial.groups_items:
        return "It groups no items."
    alpha, clusters = trial.strategy_setting("alpha"), trial.strategy_setting("clusters")
    rows = WORDS[str(record.config.task)].rows
    limit = f"α = {alpha:,} {rows}" if isinstance(alpha, int) else None
    form_groups = "form one group" if clusters == 1 else f"form {clusters} groups of similar items"
    if trial.strategy_role == "adaptive clustering" and limit:
        return f"An item with fewer than {limit} borrows from its nearest items."
    if trial.strategy_role == "clustered tail" and clusters and limit:
        return f"Items with at most {limit} {form_groups}, and the rest stand alone."
    if trial.strategy_role == "total clustering" and clusters:
        return f"All items {form_groups}."
    if description := record.setup.descriptions.get(trial.strategy):
        return f"Its strategy is {trial.strategy}: {description}"
    return f"Its strategy is {trial.strategy}."
