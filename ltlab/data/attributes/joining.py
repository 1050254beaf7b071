"""Joining side tables to the ratings: the key column, and the columns that are used."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ltlab.data import published
from ltlab.data.attributes.leaks import computed_columns
from ltlab.data.attributes.types import attribute_names, attribute_table, is_chosen
from ltlab.data.catalogue import Catalogue
from ltlab.data.cells.ids import is_null_id, is_rounded, other_spellings
from ltlab.data.cells.texts import distinct_texts
from ltlab.data.columns.flag import position_of
from ltlab.data.columns.header import IDS, Wanted
from ltlab.data.columns.names import ID_WORDS, is_name, named_as, role_entries, simplified, words
from ltlab.data.formats.files import File, plain_name
from ltlab.data.formats.reading import Readable, read_table
from ltlab.data.ratings import Ratings
from ltlab.data.table import Table
from ltlab.errors import LtlabError, unknown
from ltlab.settings.data import DataOptions

FOOTER_IDS = ("total", "totals", "sum", "```")


def with_attributes(
    data: Ratings, stated: dict[str, Readable], found: dict[str, File], options: DataOptions
) -> Ratings:
    """Read each role's side table into the data's catalogues.

    A `stated` table must describe some of the ids. One that was only `found` beside the ratings
    is skipped if it does not, and is not opened under `--attributes none`.
    """
    catalogues = {"user": data.user_catalogue, "item": data.item_catalogue}
    entries = role_entries(options.attributes)
    keys = {role: name for role, name in entries if role in IDS}
    chosen = [name for role, name in entries if name and role not in IDS]
    if [simplified(name) for name in chosen] == ["none"]:
        found = {}
    origin, notes = dict(data.origin), list(data.origin.get("notes", []))
    offered = ["none"]  # All that --attributes may name.
    for role, catalogue in catalogues.items():
        frame = catalogue.table
        if (source := stated.get(role, found.get(role))) is not None:
            table, is_published = _open(source, role, options.encoding)
            try:
                key = _key_column(
                    table, role, catalogue.ids, origin.get("columns", {}), keys.get(role)
                )
            except LtlabError:
                if role in stated:
                    raise
                continue
            table, ids = _rows_with_ids(table, key, catalogue.ids)
            names = attribute_names(table, key, role)
            offered += [table.label(at) for at in names]
            frame, remarks = attribute_table(table, names, ids, role, chosen, options, is_published)
            name = "a DataFrame" if isinstance(source, pd.DataFrame) else source.name
            if not is_published:
                notes += [*table.notes, *remarks]
                if not chosen and (leaks := computed_columns(frame, data, role)):
                    notes.append(
                        f"Left out {', '.join(leaks)} of {name}: a column that is computed from "
                        "the ratings gives away those held out. --attributes chooses the columns."
                    )
                    frame = frame.drop(columns=leaks)
            origin[f"{role}s"], origin[f"{role}s_key"] = name, table.label(key)
            origin[f"{role}s_described"] = Catalogue(catalogue.ids, frame).described
        elif frame is not None:  # Data that was loaded with a table.
            offered += list(frame)
            frame = frame[[name for name in frame if is_chosen(name, chosen)]]
        if frame is not None:
            offered += list(frame)
            catalogues[role] = Catalogue(catalogue.ids, frame if frame.shape[1] else None)
    for name in chosen:
        if not any(is_chosen(offer, [name]) for offer in offered):
            raise unknown("column for --attributes", name, set(offered))
    if notes:
        origin["notes"] = notes
    return replace(
        data, user_catalogue=catalogues["user"], item_catalogue=catalogues["item"], origin=origin
    )


def _open(source: Readable, role: str, encoding: str | None) -> tuple[Table, bool]:
    """The table, and whether it is one of a published data set."""
    wanted = Wanted((role,))
    if isinstance(source, pd.DataFrame):
        # An index that is not a mere count of the rows may hold the ids.
        if not any(source.index.names) and not source.index.equals(pd.RangeIndex(len(source))):
            source = source.rename_axis("index") if source.index.nlevels == 1 else source
    elif isinstance(source, File) and published.has_no_header(source):
        table = read_table(source, replace(wanted, headerless=True), encoding)
        header = published.HEADERS.get((plain_name(source), table.width))
        if header and not wanted.recognised(table.row(0)):
            return replace(table, header=header), True
    table = read_table(source, wanted, encoding)
    return table, published.is_published(table.header or [])


def _key_column(
    table: Table, role: str, rated: pd.Index, columns: dict[str, str], stated: str | None
) -> int:
    """The position of the column that holds the ids of the ratings.

    The likeliest by name is taken if it matches about as many ids as any other, and gives way to
    one that matches over twice as many.
    """
    header = list(table.header or [])
    if not len(table):
        raise LtlabError(f"{table.name} has no rows.")
    if not header or header[0].strip() in rated or header[0].strip().isdecimal():
        raise LtlabError(f"{table.name} needs a header row that names its columns.")
    likely = [position_of(table, stated)] if stated else _likely_keys(header, role, columns)
    matches = {}
    for at in likely:
        texts = distinct_texts(table.column(at))[1]
        if at == likely[0] or 2 * len(texts) > len(table):
            matches[at] = int((rated.get_indexer(pd.Index(texts)) >= 0).sum())
        if matches.get(at, 0) >= min(len(rated), len(table)):
            break
    best = max(matches, key=matches.__getitem__)
    if not matches[best]:
        own = pd.Index(distinct_texts(table.column(likely[0]))[1])
        if twice := other_spellings(own, rated):
            raise LtlabError(
                f"{table.name} describes no {role}, as the ratings spell its ids in another way: "
                f"{twice[0]}. Ids are text, so write them in one way in both files."
            )
        raise LtlabError(
            f"{table.name} describes no {role} of the ratings: its {table.label(likely[0])} has "
            f"ids such as {own[0]!r}, and the ratings such as {rated[0]!r}. If another column "
            f"has the ids, name it with --attributes {role}=COLUMN."
        )
    key = next(at for at in matches if 2 * matches[at] >= matches[best])
    if matches[key] < 0.9 * matches[best]:
        counts = " and ".join(f"{matches[at]:,} in {table.label(at)}" for at in (key, best))
        flags = " or ".join(f"--attributes {role}={table.label(at)}" for at in (key, best))
        raise LtlabError(
            f"{table.name}: of {len(rated):,} {role}s, there are {counts}. Add {flags}."
        )
    return key


def _likely_keys(header: list[str], role: str, columns: dict[str, str]) -> list[int]:
    """The positions whose names suit ids, the likeliest first."""
    names = [simplified(name) for name in header]
    same = [at for at, name in enumerate(names) if name == simplified(columns.get(role, role))]
    usual = [at for rank in named_as(role, header) for at in rank]
    ids = [*same, *(at for at in usual if not is_name(header[at]))]
    ids += [at for at, name in enumerate(names) if name == "id"]
    first = next((at for at, name in enumerate(names) if name and name != "unnamed0"), 0)
    ids = ids or [*(at for at, name in enumerate(names) if name == "index"), first, 0]
    others = [at for at, name in enumerate(header) if words(name) & ID_WORDS]
    return list(dict.fromkeys([*ids, *others, *usual]))


def _rows_with_ids(table: Table, key: int, rated: pd.Index) -> tuple[Table, pd.Index]:
    """Drop rows of units or totals and repeats of the header. Returns the rest, and their ids."""
    rows, texts = distinct_texts(table.column(key))
    ids = pd.Index(texts)
    remarks = ids.str.lower().isin([*FOOTER_IDS, table.label(key).lower()])
    unusable = is_null_id(rows, ids) | is_rounded(ids) | remarks
    unusable[unusable] = rated.get_indexer(ids[unusable]) < 0
    kept = ~np.asarray(unusable)[rows]
    return table if kept.all() else table.only(kept), ids[rows[kept]]
