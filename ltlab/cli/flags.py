"""Flags that several commands share."""

import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from ltlab.errors import LtlabError

Command = Callable[..., None]
Flags = Mapping[str, tuple[Any, str, str]]
"""By name: the type, the placeholder and the help."""

Name = Annotated[str, typer.Argument(metavar="NAME", help="The study's name.")]
StorePath = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Where studies live [LTLAB_STORE, or ./mlruns].")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Fix a parameter, such as ct.alpha=110."),
]
NoReport = Annotated[bool, typer.Option("--no-report", help="Write no report.")]
Searches = Annotated[
    list[str] | None,
    typer.Option(metavar="KEY=VALUES", help="Search a parameter over A,B,C or LOW..HIGH."),
]
TrialNumber = Annotated[
    int | None, typer.Option(metavar="N", help="The trial to use [the practical best].")
]
Round = Annotated[
    int | None, typer.Option(metavar="N", help="An earlier round of an updated study.")
]
DATA_HELP = "A file, a data set's folder or archive, ml-100k, ml-1m or demo"

READING: Flags = {
    "columns": (str, "LIST", "user,item,rating[,time]; for a log, user,item[,amount=C][,time=C]."),
    "test": (str, "FILE", "Ratings to test on; in a study they replace the holdout."),
    "users": (str, "FILE", "A table of user attributes."),
    "items": (str, "FILE", "A table of item attributes."),
    "attributes": (str, "LIST", "Attribute columns to use [all that are not made from ratings]."),
    "not_rated": (str, "LIST", 'Codes that mean "not rated", such as -1.'),
    "ids": (str, "exact", "Take look-alike ids, such as 7 and 7.0, as different ids."),
    "anonymous": (str, "LIST", "User ids that guests share, such as 0; or none."),
    "zeros": (str, "keep|drop", "Keep or drop ratings of 0 [dropped in Book-Crossing only]."),
    "repeats": (str, "RULE", "For a pair rated twice: last, first, mean or error [last]."),
    "min_item_ratings": (int, "N", "Leave out items with fewer ratings."),
    "min_user_ratings": (int, "N", "Leave out users with fewer ratings."),
    "scale": (str, "LOW,HIGH", "The rating scale [that of the training ratings]."),
    "encoding": (str, "NAME", "The text encoding, if it is not Unicode or Western European."),
    "dates": (str, "ORDER", "day-first or month-first, for a date such as 01/02/2024."),
    "sheet": (str, "NAME", "The sheet of a workbook."),
}
SCORING: Flags = {
    "task": (str, "rating|ranking", "Predict ratings, or make lists [ranking, for a log]."),
    "top_n": (int, "N", "The length of a list [10]. A rating study then scores lists too."),
    "liked": (float, "R", "The lowest test rating that a list should find [the median]."),
    "seen": (str, "drop|keep", "Whether lists and tests leave out what a user has [drop]."),
    "search_users": (
        int,
        "N",
        "How many users' lists to score in each fold or window [a sample in a study].",
    ),
    "folds": (int, "K", "Number of random folds [10; 5 in a ranking], or of time windows [3]."),
    "split": (
        str,
        "NAME",
        "Test on random rows (kfold), the latest (time) or each user's latest (last).",
    ),
    "seed": (int, "S", "The seed of the folds and of everything else that is random [0]."),
    "tail": (int, "N", "Report items with at most N ratings as the tail."),
}
SEARCHING: Flags = {
    "config": (Path, "FILE", "A TOML study file, which flags override."),
    "data": (str, "DATA", f"{DATA_HELP} [demo]."),
    "strategy": (str, "LIST", "Strategies to search [ei,tc,ct,ac]."),
    "learner": (str, "LIST", "Learners [linear,cf] or rankers [blend,ease,rp3] to search."),
    "closing": (
        str,
        "LIST",
        "Learners to run once on the best grouping [bmf,hybrid; none with --learner].",
    ),
    "trials": (int, "N", "The budget of trials [100, or the whole grid]."),
    "holdout": (float, "SHARE", "The share of rows kept from the search, to test it [0.1]."),
    "sampler": (str, "NAME", "tpe, random or grid [tpe]."),
    "batch": (int, "N", "Sampled trials that may run at once [4]."),
    "objective": (str, "NAME", "item_rmse, item_mae, rmse, mae, ndcg or recall [item_rmse; ndcg]."),
    "rule": (
        str,
        "NAME",
        "How the practical best is chosen: paper, cheapest or tail [paper; tail].",
    ),
}
JOBS: Flags = {"jobs": (int, "J", "Cores to use [all].")}
SERVERS: Flags = {
    "tracking_uri": (str, "URL", "An MLflow server [MLFLOW_TRACKING_URI, or the store]."),
    "optuna_storage": (str, "URL", "A database for Optuna [LTLAB_OPTUNA_STORAGE, or the store]."),
}
UPLOAD: Flags = {
    "upload_model": (bool, "", "Also send the model, and results by user, to a tracking server."),
}
RESOURCES: Flags = {
    **JOBS,
    "timeout": (float, "SECONDS", "Stop searching after this long, and choose among the trials."),
    "cache_mb": (int, "MB", "Each worker's cache [512]."),
    "scheduler": (str, "ADDRESS", "Run on this Dask cluster."),
    **SERVERS,
    **UPLOAD,
}


def with_flags(*groups: Flags) -> Callable[[Command], Command]:
    """Add flags to a command. Those that the user gives arrive in its `**flags`."""
    shared = {name: flag for group in groups for name, flag in group.items()}
    lists = {name for name, flag in shared.items() if flag[1] == "LIST"}  # These may be repeated.

    def decorate(command: Command) -> Command:
        def run(**arguments: Any) -> None:
            arguments |= {k: ",".join(arguments[k]) if arguments[k] else None for k in lists}
            command(**{k: v for k, v in arguments.items() if v is not None or k not in shared})

        own = list(inspect.signature(command).parameters.values())[:-1]
        added = [
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=None,
                annotation=Annotated[
                    (list[str] if name in lists else kind) | None,
                    typer.Option(f"--{name.replace('_', '-')}", metavar=placeholder, help=text),
                ],
            )
            for name, (kind, placeholder, text) in shared.items()
        ]
        run.__dict__["__signature__"] = inspect.Signature([*own, *added])
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in own + added}
        run.__name__, run.__doc__ = command.__name__, command.__doc__
        return run

    return decorate


def assignments(texts: list[str] | None, flag: str = "--set") -> dict[str, str]:
    """The values of a repeated `KEY=VALUE` flag, by key."""
    for text in texts or []:
        if "=" not in text:
            raise LtlabError(f"{flag} takes KEY=VALUE, such as ct.alpha=110, not {text!r}.")
    return {
        key.strip(): value.strip() for key, value in (text.split("=", 1) for text in texts or [])
    }
