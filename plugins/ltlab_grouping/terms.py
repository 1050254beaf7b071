"""An item table as TF-IDF vectors. Weights and bins come from the rated items alone."""

import numpy as np
import pandas as pd
from scipy import sparse

from ltlab.plugin import Bools

QUANTILE_BINS = 8


def term_matrix(table: pd.DataFrame, rated: Bools) -> sparse.csr_array:
    """Items × terms. A term that an item has weighs log(1 + rated items / rated items with it)."""
    blocks = [sparse.csr_array((len(table), 0), dtype=bool)]
    for name, column in table.reset_index(drop=True).items():
        terms = _terms(column.dropna(), name == "genres", rated)
        terms = terms[terms.notna() & (terms != "")]
        codes, names = pd.factorize(terms, sort=True)
        entries = np.ones(len(terms), bool), (terms.index.to_numpy(np.int64), codes)
        blocks.append(sparse.csr_array(entries, (len(table), len(names))))
    held = sparse.hstack(blocks, format="csr").astype(np.float32)
    holders = held[rated].sum(axis=0)
    known = np.flatnonzero(holders)
    return held[:, known] @ sparse.diags_array(np.log1p(rated.sum() / holders[known]))


def _terms(column: pd.Series, is_list: bool, rated: Bools) -> pd.Series:
    """A column's terms, indexed by row: a number's bin, a label, or each word."""
    if pd.api.types.is_numeric_dtype(column):
        known = column[rated[column.index]]
        edges = known.quantile(np.arange(1, QUANTILE_BINS) / QUANTILE_BINS).to_numpy(np.float64)
        return pd.Series(np.searchsorted(edges, column.to_numpy(np.float64)), column.index)
    # Python strings, whose regular expressions know every alphabet.
    text = column.astype(str).astype(object).str.lower()
    if is_list:
        return text.str.split("|").explode().str.strip()
    if isinstance(column.dtype, pd.CategoricalDtype):
        return text
    return text.str.findall(r"[^\W\d_]{2,}").explode()
