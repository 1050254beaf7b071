"""A benchmark's report, with its tables for a paper."""

from collections.abc import Iterator
from dataclasses import asdict
from statistics import median
from typing import Any

from ltlab.benchmark.conclusions import cautions, findings, headline, legend
from ltlab.benchmark.statistics import Statistics
from ltlab.report.blocks import Block, Estimate, Table
from ltlab.report.document import Document
from ltlab.tasks.glossary import full_name, measure_meaning


def document_of(name: str, statistics: Statistics) -> Document:
    lead: list[Block] = [_results(statistics), *findings(statistics)]
    sections: dict[str, list[Block]] = {
        "Paired tests": list(_tests(statistics)),
        "Ranks over the data sets": list(_ranks(statistics)),
        "Time": [_time(statistics)],
        "Every study": list(_studies(statistics)),
    }
    about = [" ".join(dict.fromkeys(map(measure_meaning, statistics.measures)))]
    for data in statistics.data:
        setup = statistics.of(data, statistics.methods[0])[0].record.setup
        about.append(
            f"{data}: {setup.data.ratings:,} rows, {setup.data.users:,} users and "
            f"{setup.data.items:,} items, of which those with at most {setup.tail_limit:,} rows "
            f"are the tail. {setup.protocol.in_words()}"
        )
    versions: dict[str, str] = {}
    for result in statistics.results:
        versions |= result.record.setup.versions
    about.append(", ".join(f"{package} {version}" for package, version in versions.items()) + ".")
    notice = " ".join(cautions(statistics)) or None
    return Document(name, about, sections, headline(statistics), lead, notice=notice)


def estimates(statistics: Statistics) -> dict[tuple[str, str, str], Estimate]:
    """The cells of the table of results, by data set, measure and method."""
    marked = {
        (one.data, one.measure, one.method) for one in statistics.differences if one.different
    }
    return {
        (key := (one.data, one.measure, one.method)): Estimate(
            one.mean, one.sd, one.best, "†" if key in marked else ""
        )
        for one in statistics.means
    }


def tuning(statistics: Statistics, data: str, method: str) -> tuple[int, float]:
    """The most trials, and the median seconds, of a method's studies of one data set."""
    rows = [one.row for one in statistics.of(data, method)]
    return max(row["trials"] for row in rows), median(row["seconds"] for row in rows)


def _results(statistics: Statistics) -> Table:
    cells = estimates(statistics)
    cases = [(data, measure) for data in statistics.data for measure in statistics.measures]
    return Table(
        "results",
        legend(statistics),
        ["method", *(f"{data} {full_name(measure)}" for data, measure in cases)],
        [
            [method, *(cells.get((*case, method)) for case in cases)]
            for method in statistics.methods
        ],
    )


def _tests(statistics: Statistics) -> Iterator[Block]:
    if not statistics.differences:
        return
    yield (
        "Two tests are made of each difference. One pairs the seeds, and allows for the luck of "
        "tuning. The other pairs the holdout's rows, and allows for rows that share a user or an "
        "item. p is the larger of the two, and the interval the wider. Holm's correction is over "
        "the methods, for each data set and measure. The intervals are not corrected, so one can "
        "exclude 0 where the methods are not called different."
    )
    rows: list[dict[str, Any]] = [
        asdict(one) | {"measure": full_name(one.measure), "versus": None}
        for one in statistics.differences
    ]
    yield Table.of("tests", f"Each method minus {statistics.methods[0]}.", rows)


def _ranks(statistics: Statistics) -> Iterator[Block]:
    ranks = [
        {"measure": full_name(one.measure), "method": method, "mean_rank": rank}
        | {"data_sets": one.data_sets, "p_holm": one.p_holm.get(method)}
        for one in statistics.ranks
        for method, rank in one.mean_ranks.items()
    ]
    caption = "The mean rank of each method's mean score; 1 is the best."
    if any(one.p_holm for one in statistics.ranks):
        caption += f" p is Wilcoxon's, against {statistics.methods[0]}."
    yield Table.of("ranks", caption, ranks)
    tests = [
        {"measure": full_name(one.measure), "statistic": one.statistic, "p": one.p}
        for one in statistics.ranks
        if one.p is not None
    ]
    yield Table.of("friedman", "Friedman's test of whether the ranks differ.", tests)


def _time(statistics: Statistics) -> Table:
    rows = []
    for data in statistics.data:
        for method in statistics.methods:
            trials, seconds = tuning(statistics, data, method)
            rows.append({"data": data, "method": method, "trials": trials, "seconds": seconds})
    caption = "The time that tuning took, summed over the workers: the median over the seeds."
    return Table.of("time", caption, rows)


def _studies(statistics: Statistics) -> Iterator[Block]:
    shown = ("data", "seed", "method", *statistics.measures, "chosen", "error", "study")
    rows = [one.row for one in statistics.results]
    caption = "What each study chose, and its scores on the holdout."
    yield Table.of("studies", caption, ({key: row.get(key) for key in shown} for row in rows))
    everything = (row | {"params": None} for row in rows)
    yield Table.of("scores", "Every measure of every study.", everything, shown=False)
    means = map(asdict, statistics.means)
    yield Table.of("means", "The mean and sd over the seeds.", means, shown=False)
