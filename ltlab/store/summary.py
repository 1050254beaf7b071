"""A study as one JSON document."""

from typing import Any

from ltlab.store.ledger import Ledger


def overview(ledger: Ledger) -> dict[str, Any]:
    """A line of `study list`; it reads one trial at most."""
    state = ledger.state
    best = ledger.trial(state["outcome"]["best"]) if state["outcome"] else None
    return {
        "name": ledger.name,
        "status": ledger.status,
        "trials": ledger.trial_count(),
        "budget": state["budget"],
        "round": ledger.round,
        "data": ledger.setup["data"]["origin"].get("source"),
        "objective": ledger.config["objective"],
        "score": best and best.score,
        "best": best and best.label,
        "created": ledger.setup["created"],
    }


def summarise(ledger: Ledger) -> dict[str, Any]:
    state = ledger.state
    trials = [trial.summary() for trial in ledger.trials()]
    outcome = state["outcome"] or {}

    def choices(chosen: dict[str, Any]) -> dict[str, Any]:
        return {
            "best": trials[chosen["best"]] if chosen else None,
            "practical_best": trials[chosen["practical_best"]] if chosen else None,
            "rules": chosen.get("rules"),
        }

    return {
        **overview(ledger),
        **choices(outcome),
        "grouped": choices(outcome["grouped"]) if outcome.get("grouped") else None,
        "holdout": outcome.get("holdout"),
        "top_n": outcome.get("top_n"),
        "moved": outcome.get("moved"),
        "timed_out": state.get("timed_out", False),
        "data": ledger.setup["data"],
        "config": ledger.config,
        "tail_limit": ledger.setup["tail_limit"],
        "store": str(ledger.store.root),
        "experiment_id": state.get("experiment_id"),
        "summary_run_id": state.get("summary_run_id"),
        "model_uri": state.get("model_uri"),
        "earlier": [overview(earlier) for earlier in ledger.earlier_rounds()],
        "trials": trials,
    }
