"""`ltlab data`."""

from typing import Annotated, Any

import typer

import ltlab
from ltlab.cli.flags import DATA_HELP, READING, Json, with_flags
from ltlab.cli.terminal import note, print_json, print_table, say

BAR_WIDTH = 40


@with_flags(READING)
def describe(
    data: Annotated[str, typer.Argument(metavar="DATA", help=f"{DATA_HELP}.")] = "demo",
    json: Json = False,
    **flags: Any,
) -> None:
    """Count the ratings or interactions, and show their long tail."""
    from ltlab.data import summary_lines

    ratings = ltlab.load(data, **flags)
    note(summary_lines(ratings))
    facts = ltlab.describe(ratings)
    if json:
        return print_json(facts)
    noun = "ratings" if ratings.explicit else "pairs"
    mean = f"mean rating {facts['mean_rating']:.3f}, " if ratings.explicit else ""
    say(
        f"{facts['ratings']:,} {noun}, {facts['users']:,} users, {facts['items']:,} items; "
        f"{mean}density {facts['density']:.3%}",
        "bold",
    )
    say(f"\nPopularity curve (Gini {facts['gini']:.2f})", "bold")
    most = facts["popularity_curve"][0]["ratings"]
    print_table(
        [">item rank", f">{noun}", ">share so far", ""],
        (
            (at["rank"], at["ratings"], f"{at['rating_share']:.0%}", _bar(at["ratings"] / most))
            for at in facts["popularity_curve"]
        ),
    )
    say("\nThe tail", "bold")
    print_table(
        [f">at most this many {noun}", ">share of items", f">share of {noun}"],
        (
            (cut["at_most"], f"{cut['item_share']:.1%}", f"{cut['rating_share']:.1%}")
            for cut in facts["tail"]
        ),
    )


def _bar(share: float) -> str:
    whole, eighths = divmod(max(round(8 * BAR_WIDTH * share), 1), 8)
    return ("█" * whole + " ▏▎▍▌▋▊▉"[eighths]).rstrip()
