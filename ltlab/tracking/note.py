"""The notes that MLflow shows: the answer above an experiment's runs, and how to load a model."""

import re
from collections.abc import Mapping

from ltlab.study.answer import Answer
from ltlab.tasks.glossary import measure_meaning, measure_name
from ltlab.tracking.contents import marks_of
from ltlab.tracking.view import WORKFLOW, view_address

END = "*ltlab rewrites this note down to here, and keeps what you add below.*"
FIRST_NOTE = re.compile(r"^\[Open the report\].*\n?", re.M)
"""The whole note of a format 1 study."""
LONGEST = 4_000


def note_of(answer: Answer, ids: Mapping[str, str | None], present: str) -> str:
    """`ids` are the round's in MLflow. What the user wrote in the `present` note is kept."""
    record, runs = answer.record, f"#/experiments/{ids['experiment_id']}/runs"
    report = (
        f"[Open the report]({runs}/{ids['summary_run_id']}/artifacts/report.html?{WORKFLOW}) · "
    )
    links = (
        f"{report if record.report_page.exists() else ''}"
        f"[Show ltlab's columns and charts]({view_address(record, str(ids['experiment_id']))})"
    )
    objective, tail = str(record.config.objective), answer.measures.in_tail
    terms = (
        f"`score` is {measure_name(objective)} on {record.setup.protocol.search_in_words}; "
        f"{'higher' if answer.measures.maximise else 'lower'} is better. "
        f"{measure_meaning(objective)} `{tail}` is for the tail: the items with at most "
        f"{record.setup.tail_limit:,} {answer.words.rows}. The practical best is the chosen model. "
        "To keep ltlab's columns and charts after a reload, press **Override saved view** once."
    )
    leading = [
        f"[{_literal(', '.join(marks))}: trial {number}]"
        f"({runs}/{answer.trials[number].run_id}?{WORKFLOW})"
        for number, marks in marks_of(answer.trials, answer.outcome).items()
    ]
    parts = [f"**{_literal(answer.headline[:400])}** {links}", terms]
    while len(" · ".join(leading)) + sum(map(len, parts)) > LONGEST:
        leading.pop()
    own = FIRST_NOTE.sub("", present.rpartition(END)[2]).strip()
    return "\n\n".join([parts[0], " · ".join(leading), parts[1], END, own]).rstrip()


def model_note(tracking_uri: str, model_id: str) -> str:
    return (
        "```python\nimport mlflow\nimport pandas as pd\n\n"
        f"mlflow.set_tracking_uri({tracking_uri!r})\n"
        f"model = mlflow.pyfunc.load_model('models:/{model_id}')\n"
        "print(model.predict(pd.DataFrame({'user': ['a user id']})))\n```"
    )


def _literal(text: str) -> str:
    """So that Markdown reads none of it as markup."""
    return re.sub(r"[\\`*_\[\]<>&~|\n]", lambda found: f"&#{ord(found[0])};", text)
