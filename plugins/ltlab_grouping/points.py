"""The distinct points among items' vectors. Sparse data puts thousands of items on one point."""

import numpy as np
import pandas as pd

from ltlab.plugin import Floats, Ints


def distinct_points(vectors: Floats) -> tuple[Floats, Ints]:
    """The distinct rows in order of first appearance, and each row's place among them."""
    # Adding 0 turns −0.0 into 0.0, which would otherwise hash differently.
    places, _ = pd.factorize(pd.util.hash_pandas_object(pd.DataFrame(vectors + 0.0), index=False))
    points = np.empty((places.max(initial=-1) + 1, vectors.shape[1]))
    points[places] = vectors
    return points, places
