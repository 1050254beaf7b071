"""The data sets that can be asked for by name. Each is downloaded once."""

import os
from pathlib import Path

from ltlab.errors import LtlabError

HOME = "https://files.grouplens.org/datasets/movielens"
CHECKSUMS = {
    "ml-100k": "md5:0e33842e24a9c977be4e0107933c0723",
    "ml-1m": "md5:c4d9eecfca2ab87c1945afe126590906",
}


def download(name: str) -> Path:
    """The archive, kept in LTLAB_CACHE or the user's cache. LTLAB_MIRROR replaces the address."""
    import pooch

    url = f"{(os.environ.get('LTLAB_MIRROR') or HOME).rstrip('/')}/{name}.zip"
    cache = os.environ.get("LTLAB_CACHE") or pooch.os_cache("ltlab")
    instead = f"Fetch it another way and pass your copy, zipped or not: --data path/to/{name}.zip"
    try:
        downloader = pooch.HTTPDownloader(progressbar=True, timeout=20)
        return Path(
            pooch.retrieve(url, CHECKSUMS[name], f"{name}.zip", cache, downloader=downloader)
        )
    except OSError as error:
        cause = error.strerror or type(error).__name__
        raise LtlabError(f"Could not download {url} into {cache} ({cause}). {instead}") from error
    except ValueError as error:
        raise LtlabError(f"{url} arrived with the wrong checksum. {instead}") from error
