"""Scaling the interaction matrix by powers of its row and column counts."""

import numpy as np
from scipy import sparse

from ltlab.plugin import Floats, Ints


def power(counts: Ints, exponent: float) -> Floats:
    """`counts` to the power of `exponent`, with a count of 0 taken as 1."""
    return (np.maximum(counts, 1.0) ** exponent).astype(np.float32)


def scaled(
    matrix: sparse.csr_array, rows: Floats | None = None, columns: Floats | None = None
) -> sparse.csr_array:
    """diag(rows) · matrix · diag(columns)."""
    values = matrix.data.astype(np.float32)
    if rows is not None:
        values *= np.repeat(rows, np.diff(matrix.indptr))
    if columns is not None:
        values *= columns[matrix.indices]
    return sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)
