"""What a benchmark shows, and what it has too little to show, in plain sentences."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ltlab.benchmark.statistics import FEWEST_FOR_FRIEDMAN, Difference, Statistics
from ltlab.store.outcome import LEVEL
from ltlab.tasks.glossary import full_name
from ltlab.tasks.measures import LIST_MEASURES, SEGMENTS
from ltlab.wording import p_value, some

FEWEST_SEEDS = 3
FEWEST_ROWS = 100
TRACEBACK = "(`ltlab evaluate` with the same settings shows where.)"
BEATS, LOSES, UNCLEAR = "beats", "loses to", "cannot be told from"
HOLDOUTS = {
    "time": "the latest rows",
    "random": "random rows",
    "last": "each user's latest rows",
    "given": "a test file",
}


def legend(statistics: Statistics, best: str = "Bold") -> str:
    """The caption of the table of results. `best` says how the best mean is marked."""
    seeds = len(statistics.seeds)
    values = f"mean ± sd over {seeds} seeds" if seeds > 1 else "one seed"
    better = "higher" if statistics.maximise else "lower"
    records = [statistics.of(data, statistics.methods[0])[0].record for data in statistics.data]
    holdouts = _joined([HOLDOUTS[str(one.setup.protocol.holdout)] for one in records])
    budget = some(max(one.row["budget"] for one in statistics.results), "trial")
    text = (
        f"Scores on the holdout ({holdouts}) after up to {budget} each: {values}; {better} is "
        f"better. {best} marks the best mean."
    )
    if seeds > 1 and len(statistics.methods) > 1:
        text += f" † differs from {statistics.methods[0]} at {LEVEL:.0%}, after Holm's correction."
    return text


def headline(statistics: Statistics) -> str:
    """The benchmark's result in a sentence. It goes by the tests, as a best mean may be luck."""
    measure, first = statistics.measures[0], statistics.methods[0]
    tests = [one for one in statistics.differences if one.measure == measure]
    if not statistics.means:
        return "No method has a score."
    if not tests or len(statistics.seeds) == 1:
        return "There is too little to conclude that any method is better."
    if not any(one.different for one in tests):
        return f"By {full_name(measure)}, no method can be told from {first}."
    parts, count = [], len(statistics.data)
    for verb in (BEATS, LOSES):
        times = Counter(one.method for one in tests if _verb(one, statistics.maximise) == verb)
        names = [
            f"{method} on {number} of {count} data sets" if count > 1 else method
            for method, number in times.items()
        ]
        if names:
            parts.append(f"{verb} {_joined(names)}")
    differing = {one.method for one in tests if one.different}
    if unclear := [one.method for one in tests if one.method not in differing]:
        parts.append(f"{UNCLEAR} {_joined(unclear)}")
    return f"By {full_name(measure)}, {first} {'; '.join(parts)}."


def findings(statistics: Statistics) -> Iterator[str]:
    """The first method against the others on each data set, then the ranks."""
    for data in statistics.data if len(statistics.seeds) > 1 else ():
        standings: dict[str, list[str]] = {}
        for measure in statistics.measures:
            case = [d for d in statistics.differences if (d.data, d.measure) == (data, measure)]
            if case:
                standing = _standing(case, statistics.maximise)
                standings.setdefault(standing, []).append(full_name(measure))
        for standing, measures in standings.items():
            yield f"On {data}, by {_joined(measures)}, {statistics.methods[0]} {standing}."
    for ranking in statistics.ranks:
        ranks = sorted(ranking.mean_ranks.items(), key=lambda entry: entry[1])
        text = ", ".join(f"{method} {rank:.2f}" for method, rank in ranks)
        if ranking.p is not None:
            verdict = "the ranks differ" if ranking.p < LEVEL else "chance could explain them"
            text += f". Friedman's p is {p_value(ranking.p)}: {verdict}"
        yield f"Mean ranks by {full_name(ranking.measure)}: {text}."


def cautions(statistics: Statistics) -> Iterator[str]:
    """What limits the conclusions."""
    yield from _too_little(statistics)
    yield from _about_holdouts(statistics)
    yield from _unfinished(statistics)


def _too_little(statistics: Statistics) -> Iterator[str]:
    seeds = len(statistics.seeds)
    if len(statistics.methods) == 1:
        yield "One method is too little to conclude anything: name others to compare it with."
    elif seeds == 1:
        yield (
            "One seed is too little to conclude that methods differ, as it does not show the luck "
            f"of tuning. Use --seeds {FEWEST_SEEDS} or more."
        )
    elif seeds < FEWEST_SEEDS:
        yield f"Two seeds are too few to show most differences. Use --seeds {FEWEST_SEEDS} or more."
    ranked = statistics.ranks[0].data_sets if statistics.ranks else 1
    if ranked < FEWEST_FOR_FRIEDMAN:
        yield (
            f"{some(ranked, 'data set')} {'is too little' if ranked == 1 else 'are too few'} to "
            f"conclude anything about other data. Friedman's test needs {FEWEST_FOR_FRIEDMAN}."
        )
    sizes = {(one.data, one.measure): one.rows for one in statistics.differences}
    for (data, measure), rows in sizes.items():
        if rows < FEWEST_ROWS:
            by_user = measure in LIST_MEASURES
            unit = "item" if "item_" in measure else "user" if by_user else "test row"
            yield (
                f"On {data}, {full_name(measure)} rests on {some(rows, unit)}. "
                f"Under {FEWEST_ROWS} is too little to conclude much: raise --holdout."
            )


def _about_holdouts(statistics: Statistics) -> Iterator[str]:
    results = statistics.results
    for data in statistics.data:
        scored = (one.row for one in results if one.run.data == data and not one.row["error"])
        row = next(scored, {})
        counts = {segment: int(row.get(f"{segment}.count", 0)) for segment in SEGMENTS}
        if (new := counts["new_user"]) > (total := sum(counts.values())) / 2:
            yield (
                f"On {data}, {new:,} of the {total:,} test rows are of new users, of whom no "
                "method knows anything. For known users, pass --split kfold or --split last."
            )
    fixed = [one.run.data for one in results if one.row["split"] != "random"]
    if fixed and len(statistics.seeds) > 1:
        yield (
            f"On {_joined(fixed)}, the holdout is not drawn at random, so the sd shows only the "
            "luck of tuning and fitting. The tests also allow for the luck of the rows."
        )


def _unfinished(statistics: Statistics) -> Iterator[str]:
    for method in statistics.methods:
        own = [one for one in statistics.results if one.run.method == method]
        if failed := [one for one in own if one.row["error"]]:
            where = _joined([one.run.data for one in failed])
            yield f"{method} has no score on {where}: {failed[0].row['error']} {TRACEBACK}"
        elif count := sum(one.row["failed"] for one in own):
            example = next(one.row["first_failure"] for one in own if one.row["failed"])
            yield f"{some(count, 'trial')} of {method} failed, first {example} {TRACEBACK}"
        if any(one.row["timed_out"] for one in own):
            yield f"{method} ran out of time before its budget. Repeat the command to go on."
        elif fewer := [one.row["trials"] for one in own if one.row["trials"] < one.row["budget"]]:
            yield f"{method} had no more settings to try after {some(max(fewer), 'trial')}."


def _verb(test: Difference, maximise: bool) -> str:
    """What the first method does to the other method of a test."""
    if not test.different:
        return UNCLEAR
    return LOSES if (test.difference > 0) == maximise else BEATS


def _standing(tests: Sequence[Difference], maximise: bool) -> str:
    """Such as "beats ei; cannot be told from tc and ac"."""
    others = {
        verb: [one.method for one in tests if _verb(one, maximise) == verb]
        for verb in (BEATS, LOSES, UNCLEAR)
    }
    return "; ".join(f"{verb} {_joined(names)}" for verb, names in others.items() if names)


def _joined(names: Sequence[str]) -> str:
    *rest, last = dict.fromkeys(names)
    return f"{', '.join(rest)} and {last}" if rest else last
