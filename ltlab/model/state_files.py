"""A state on disk: `state.json`, and the arrays that it refers to in `arrays.npz`.

In the JSON, an object with the key `$array` stands for the array of that name, and one with the key
`$sparse` for a matrix in that SciPy format. Equal arrays are stored once. Nothing is pickled.
"""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from ltlab.contract.state import State

TREE, ARRAYS = "state.json", "arrays.npz"
_COMPRESSED = {"csr": sparse.csr_array, "csc": sparse.csc_array}


def write_state(state: State, folder: Path) -> None:
    arrays: dict[str, Any] = {}

    def reference(value: Any) -> dict[str, Any]:
        if sparse.issparse(value):
            value = value if value.format in _COMPRESSED else value.tocsr()
            parts = [value.data, value.indices, value.indptr]
            return {"$sparse": value.format, "parts": parts, "shape": list(map(int, value.shape))}
        digest = hashlib.sha256(f"{value.dtype}{value.shape}{value.strides}".encode())
        digest.update(value.ravel().view(np.uint8))
        name = digest.hexdigest()[:24]
        arrays[name] = value
        # Kernels are compiled apart for read-only arrays, so the flag must come back too.
        return {"$array": name, "writeable": value.flags.writeable}

    folder.mkdir(parents=True, exist_ok=True)
    (folder / TREE).write_text(json.dumps(state, default=reference), encoding="utf-8")
    np.savez(folder / ARRAYS, **arrays)


def read_state(folder: Path) -> State:
    with np.load(folder / ARRAYS, allow_pickle=False) as stored:
        arrays = dict(stored)

    def resolve(node: dict[str, Any]) -> Any:
        if "$sparse" in node:
            return _COMPRESSED[node["$sparse"]](tuple(node["parts"]), shape=tuple(node["shape"]))
        if "$array" not in node:
            return node
        array = arrays[node["$array"]].view()
        array.setflags(write=node["writeable"])
        return array

    return json.loads((folder / TREE).read_text(encoding="utf-8"), object_hook=resolve)
