"""A column as its distinct texts, so that each spelling is parsed once and not once per row."""

import unicodedata

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ltlab.arrays import Bools, Ints
from ltlab.data.table import Column, text_column

MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", "nat", "\\n", "-")
"""Ways to write "no value", in lower case. They never apply to ids."""
PADDING = " \t\n\0\xa0\u2007\u202f\u3000\u200b\ufeff"


def distinct_texts(column: Column) -> tuple[Ints, pd.Series]:
    """The column's spellings, unpadded and in Unicode's composed form, and each row's index."""
    values = column.values
    if pa.types.is_dictionary(values.type):  # Only the entries that occur, and no text is hashed.
        whole = values.cast(pa.dictionary(pa.int32(), values.type.value_type)).combine_chunks()
        encoded = whole.indices.dictionary_encode(null_encoding="encode")
        spellings = whole.dictionary.take(encoded.dictionary)
    else:
        try:
            encoded = values.dictionary_encode(null_encoding="encode").combine_chunks()
        except pa.ArrowNotImplementedError:
            encoded = text_column(values.to_pylist()).dictionary_encode().combine_chunks()
        spellings = encoded.dictionary
    texts = pc.utf8_trim(as_text(spellings).fill_null(""), PADDING)
    if not pc.all(pc.string_is_ascii(texts), min_count=0).as_py():
        texts = pa.array([unicodedata.normalize("NFC", text) for text in texts.to_pylist()])
    return encoded.indices.to_numpy(), texts.to_pandas()


def is_text(kind: pa.DataType) -> bool:
    return pa.types.is_string(kind) or pa.types.is_large_string(kind)


def as_text(values: pa.Array) -> pa.Array:
    kind = values.type
    if pa.types.is_float32(kind):  # By its shortest spelling, so that 3.7 stays 3.7.
        values = values.cast(pa.string()).cast(pa.float64())
    if pa.types.is_integer(kind) or is_text(kind):
        return values.cast(pa.string())
    return text_column(values.to_pylist()).combine_chunks()


def is_missing(texts: pd.Series) -> Bools:
    return texts.str.lower().isin(MISSING).to_numpy()
