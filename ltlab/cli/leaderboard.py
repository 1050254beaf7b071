"""A study's result, in 80 columns."""

from typing import Any

from ltlab.cli.terminal import print_table, say, say_unbroken, study_words
from ltlab.store import Ledger
from ltlab.store.trial import leaders, ranked
from ltlab.wording import compact, interval, p_value, roles, some, tested_measure

Summary = dict[str, Any]


def show_study(ledger: Ledger, summary: Summary, top: int = 10) -> None:
    trials = summary["trials"]
    failed = [trial for trial in trials if trial["error"]]
    say(
        f"Study {summary['name']}{f' (round {ledger.round})' if ledger.round > 1 else ''}: "
        f"{summary['status']}, {some(len(trials), 'trial')}"
        f"{f', {len(failed):,} failed' if failed else ''}"
        f"{', stopped at its timeout' if summary['timed_out'] else ''}",
        "bold",
    )
    _leaderboard(ledger, summary, top)
    for trial in failed[:3]:
        say(f"Trial {trial['number']} ({trial['label']}) failed: {trial['error']}", "red")
    if summary["best"]:
        _choice("Practical best", summary, summary)
        if grouped := _grouped(summary):
            _choice("Practical best of the grouped search", grouped, summary)
        _holdout(summary["holdout"])
        _top_n(summary["top_n"])
        _moved(summary["moved"])
    name = study_words(summary["name"], ledger.store)
    if summary["status"] == "finished":
        if (page := ledger.folder / "report" / "report.html").exists():
            say_unbroken(f"\nReport: {page}", stderr=True)
        say_unbroken(f"Next:   ltlab ui {name}", stderr=True)
        say_unbroken(f"        ltlab recommend {name} --user ID", stderr=True)
    elif summary["status"] == "interrupted":
        say_unbroken(f"\nContinue with: ltlab study resume {name}", stderr=True)


def _grouped(summary: Summary) -> Summary | None:
    """The grouped search's choices, unless they are the whole study's."""
    grouped = summary["grouped"]
    return None if grouped and grouped["best"] == summary["best"] else grouped


def _leaderboard(ledger: Ledger, summary: Summary, top: int) -> None:
    """The leading trials, then the choices and each strategy's best wherever they came."""
    order = ranked(ledger.trials())
    marks: dict[int, list[str]] = {}
    for prefix, choices in (("", summary), ("grouped ", _grouped(summary))):
        for role, word in (("best", "best"), ("practical_best", "practical")):
            if choices and choices[role]:
                marks.setdefault(choices[role]["number"], []).append(prefix + word)
    shown = {*marks, *(trial.number for trial in [*order[:top], *leaders(order)])}
    rows = [(rank, trial) for rank, trial in enumerate(order, 1) if trial.number in shown]
    second = "mae" if summary["objective"] == "rmse" else "rmse"
    print_table(
        [
            ">rank",
            ">trial",
            "candidate",
            f">{summary['objective']}",
            f">{second}",
            ">tail",
            ">cost",
        ],
        (
            (
                rank,
                str(trial.number),
                trial.label
                + (f" ← {', '.join(marks[trial.number])}" if trial.number in marks else ""),
                trial.score,
                trial.metrics[second],
                trial.metrics.get("tail.rmse"),
                compact(trial.metrics["cost"]),
            )
            for rank, trial in rows
        ),
        ["bold cyan" if trial.number in marks else None for _, trial in rows],
    )
    say(
        f"tail: RMSE on items with at most {summary['tail_limit']} ratings. cost: operations.",
        "dim",
    )


def _choice(title: str, choices: Summary, summary: Summary) -> None:
    chosen = choices["practical_best"]
    say(f"\n{title}: trial {chosen['number']}, {chosen['label']}", "bold")
    for rule, verdict in choices["rules"].items():
        used = " (used)" if rule == summary["config"]["rule"] else ""
        say(f"Rule {rule}{used} → trial {verdict['trial']}. {verdict['reason']}")
        if verdict["compared"] != choices["best"]["number"]:
            say(
                f"  Trial {verdict['compared']} minus trial {choices['best']['number']}, in "
                f"{tested_measure(summary['objective'])} over {verdict['pairs']:,} items:\n"
                f"  {verdict['difference']:+.4f} (95% {interval(verdict)}), "
                f"p {p_value(verdict['p'])}"
            )


def _holdout(holdout: Summary | None) -> None:
    if not holdout:
        return
    say(f"\nHoldout: {holdout['ratings']:,} ratings that the search never saw", "bold")

    def row(entry: Summary) -> list[Any]:
        versus = None if "ei" in entry["roles"] else entry.get("versus_ei", {}).get("rmse")
        tested = (
            [f"{versus['difference']:+.4f}", interval(versus), p_value(versus["p"])]
            if versus
            else []
        )
        return [roles(entry), entry["rmse"], entry["tail.rmse"], *tested]

    print_table(
        ["", ">rmse", ">tail", ">minus ei", ">95% interval", ">p"], map(row, holdout["rows"])
    )


def _top_n(top_n: Summary | None) -> None:
    if top_n:
        say(f"\nTop-{top_n['n']} lists, on the {top_n['on']}", "bold")
        measures = ("ndcg", "coverage", "tail_share", "gini")
        rows = ([roles(entry), *map(entry.get, measures)] for entry in top_n["rows"])
        print_table(["", *(f">{measure}" for measure in measures)], rows)


def _moved(changes: list[Summary] | None) -> None:
    if changes:
        say("\nEach strategy's best settings, against the previous round", "bold")
    for change in changes or []:
        verb = f"moved from {change['before']} to" if change["moved"] else "stayed at"
        alone = ", the only value tried" if change["values_tried"] == 1 else ""
        say(f"{change['parameter']} {verb} {change['after']}{alone}")
