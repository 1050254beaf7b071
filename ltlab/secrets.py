"""Keeping the passwords in URLs out of everything that is shown or stored."""

import re

_PASSWORD = re.compile(
    r"(://[^/:@\s]*:)\S*(?=@)|([?&;](?:password|passwd|pwd|token)=)[^&;\s]*", re.I
)
MASK = "***"


def redact(text: str) -> str:
    return _PASSWORD.sub(lambda found: (found[1] or found[2]) + MASK, text)


def without_credentials(url: str) -> str:
    return re.sub(r"://\S*@", "://", url)
