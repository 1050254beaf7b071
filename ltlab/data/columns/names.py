"""The usual names of columns. A name proposes a column for a role, and the data confirms it."""

import re
import unicodedata
from collections.abc import Sequence

_USERS = (
    "user customer reviewer rater member client visitor reader shopper buyer account person "
    "listener player viewer student subscriber"
)
_ITEMS = (
    "item movie product book film article song track game anime business recipe joke show stock "
    "artist venue video"
)
NOUNS = {"user": _USERS, "item": _ITEMS}
WEAK, VAGUE = 2, 3
"""The ranks of a rating's names that are like `score`, and like `value`."""
RECBOLE_TYPE = r":(token|float)(_seq)?$"


def _named(nouns: str, endings: str) -> list[str]:
    return [noun + ending for noun in nouns.split() for ending in endings.split()]


ITEM_TITLES = _named(f"{_ITEMS} lineitem", "name title")
# For each role, its names in ranks from the likeliest.
NAMES: dict[str, list[list[str]]] = {
    "user": [
        ["userid", *_named(_USERS, "uniqueid")],
        [*_named(_USERS, "id no number key idx code uuid"), "uid", "custid", "iduser"],
        [*_USERS.split(), "users"],
        [*_named(_USERS, "email emailaddress"), "email", "emailaddress", "authoremail"],
        [*_named(_USERS, "name"), "commentauthoremail"],
    ],
    "item": [
        ["itemid"],
        [*_named(_ITEMS, "id no number key idx code uuid"), "iid", "iditem"],
        ["parentasin"],
        ["isbn", "asin", "sku", *_named("product item lineitem", "sku handle slug")],
        [*_ITEMS.replace(" stock", "").split(), "items", "isbn13", "isbn10", "handle"],
        ITEM_TITLES,
        ["title"],
    ],
    "rating": [
        ["rating", *_named("user customer reviewer my your", "rating"), "myscore", "yourscore"],
        [*_named(f"{_ITEMS} review reviews star overall", "rating"), "ratings", "stars"],
        ["score", "overall", "rate", "reviewscore", "userscore", "ratingvalue", "star", "grade"],
        ["value", "vote", "label", "feedback"],
    ],
    "amount": [
        ["quantity", "qty", *_named("order item product lineitem", "quantity qty"), "units"],
        [*_named("play listen click view purchase visit checkin order", "s count")],
        ["count", "cnt", "frequency", "weight", "hours", "playtime", "amount"],
    ],
    "time": [
        ["timestamp"],
        ["unixreviewtime", "unixtime", "unixtimestamp", "datetime", "ratedat", "reviewedat"],
        [*_named("rating review comment", "date time timestamp"), "daterated", "ratedon"],
        ["date"],
        ["time", "ts", "tstamp"],
        ["createdat", "created", "createdon", "eventtime"],
        [
            *_named(
                "invoice order purchase transaction event checkin visit sale click play view",
                "date time timestamp datetime",
            ),
            *_named("ordered purchased played viewed clicked", "at on"),
        ],
    ],
}


def role_entries(flag: str | None) -> list[tuple[str, str]]:
    """Split a flag such as `a,time=b` into roles and values: `[("", "a"), ("time", "b")]`."""
    entries = [] if flag is None else flag.split(",")
    parts = [re.split(rf"^\s*({'|'.join(NAMES)})\s*=", entry) for entry in entries]
    return [("".join(part[1:-1]), part[-1].strip()) for part in parts]


def simplified(name: str) -> str:
    """A name without case, punctuation or unit: `User-ID` and `user_id:token` give `userid`."""
    name = unicodedata.normalize("NFKC", name).casefold().strip()
    return re.sub(r"[\W_]", "", re.sub(rf"{RECBOLE_TYPE}|(?<=.)[(\[].*[)\]]$", "", name))


def words(name: str) -> set[str]:
    """The words of a name: `avgRating`, `avg_rating` and `Avg. rating` give `avg` and `rating`."""
    return set(re.findall(r"[^\W_]+", split_camel_case(name).casefold()))


def split_camel_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)


def named_as(role: str, header: Sequence[str]) -> list[list[int]]:
    """The positions whose name suits a role, in ranks from the best."""
    names = [simplified(name) for name in header]
    ranks = [[at for at, name in enumerate(names) if name in rank] for rank in NAMES[role]]
    return [rank for rank in ranks if rank]


def rating_rank(label: str) -> int:
    """0 or 1 for a name that means a rating, WEAK or VAGUE for one that may, and else more."""
    return next((at for at, rank in enumerate(NAMES["rating"]) if simplified(label) in rank), 9)


def id_columns(role: str, header: Sequence[str]) -> list[int]:
    """The columns that may hold a role's ids: by a usual name, or one like `buyer_login_id`."""
    usual = [at for rank in named_as(role, header) for at in rank]
    nouns = words(NOUNS[role])
    loose = [at for at, name in enumerate(header) if "id" in words(name) and words(name) & nouns]
    return [at for at in dict.fromkeys(usual + loose) if not is_name(header[at])]


def is_name(label: str) -> bool:
    """Whether a column has names or titles, which two users or items may share."""
    return simplified(label).endswith(("name", "title"))


ID_WORDS = words("id key code uuid isbn isbn10 isbn13 asin sku ean upc gtin")
ITEM_WORDS = (
    words(f"{_ITEMS} url link permalink slug handle listing hotel restaurant app course") | ID_WORDS
)
