"""Two questions of the first screen: is there a long-tail problem, and what does a fit cost?"""

from math import hypot

from ltlab.report.estimates import pooled
from ltlab.report.results import StudyResults
from ltlab.tasks.glossary import measure_name
from ltlab.wording import compact


def problem(study: StudyResults) -> str:
    """Whether the chosen model serves the tail worse than the head."""
    results, measure, rows = study.chosen_and_rival.ours, study.measure, study.words.rows
    tail, tested = results["in_tail"].to_numpy(), results["tested"].to_numpy()
    if tail.all() or not tail.any():
        return (
            f"This study cannot tell: {'every' if tail.any() else 'no'} tested item has at most "
            f"{study.tail_limit:,} {rows}, so there is no head and tail to compare. --tail sets "
            "that limit."
        )
    (in_tail, tail_margin), (in_head, head_margin) = (
        pooled(measure, results[measure].to_numpy()[part], tested[part]) for part in (tail, ~tail)
    )
    shortfall = in_head - in_tail if study.measures.maximise else in_tail - in_head
    verdict = "No."
    if shortfall > 0:
        is_clear = shortfall > hypot(tail_margin, head_margin)
        verdict = "Yes." if is_clear else "Not clearly: the tail fares worse, but within chance."
    return (
        f"{verdict} The chosen model's {measure_name(measure)} is {in_tail:.4f} in the tail and "
        f"{in_head:.4f} in the head, which is the other items. The tail is {tail.mean():.0%} of "
        f"the tested items and {tested[tail].sum() / tested.sum():.0%} of the tested {rows}."
    )


def cost(study: StudyResults) -> str:
    chosen = study.chosen
    text = f"A fit takes about {compact(chosen.metrics['cost'])} arithmetic operations."
    if study.task.times_each_fit:
        protocol = study.record.setup.protocol
        splits = protocol.folds or len(protocol.windows) or protocol.steps
        seconds = chosen.metrics["seconds"] / splits
        text += f" In the search that was about {seconds:,.2g} s on one core."
    if study.baseline and study.baseline is not chosen:
        text += f" The baseline takes {compact(study.baseline.metrics['cost'])}."
    return text
