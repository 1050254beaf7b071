"""A small table of ratings, and ways to judge what its variants load as."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest

from ltlab.data import DataOptions, fingerprint, load, summary_lines
from ltlab.errors import LtlabError

PLAIN = pd.DataFrame(
    {
        "user": np.repeat([1, 2, 3, 4], 3),
        "item": np.tile([101, 102, 103], 4),
        "rating": [5, 3, 4, 2, 4, 5, 1, 3, 4, 5, 2, 4],
    }
)
USER, ITEM, STARS = (PLAIN[name] for name in PLAIN)
AVERAGE = STARS.groupby(ITEM).transform("mean")
HEADLINE = ["Great", "Okay", "Great", "Poor"] * 3
DAYS = pd.date_range("2024-03-13", periods=12)
CSV = PLAIN.to_csv(index=False)


def frame(**columns):
    return pd.DataFrame(columns)


def is_plain(data):
    return fingerprint(data) == fingerprint(load(PLAIN))


def notes(data):
    return "\n".join(summary_lines(data))


def offers(source, cause, **options):
    """The data that each flag of the refusal gives."""
    with pytest.raises(LtlabError, match=cause) as refusal:
        load(source, DataOptions(**options))
    flags = re.findall(r"--([a-z-]+) ('[^']*'|[^ ]*[^ .;)])", str(refusal.value))
    stated = [{flag.replace("-", "_"): shlex.split(value)[0]} for flag, value in flags]
    return [load(source, DataOptions(**options | flag)) for flag in stated]
