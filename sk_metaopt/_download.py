"""Checked downloads, kept in the user's cache."""

import os
from collections.abc import Sequence
from pathlib import Path

from sk_metaopt._extras import require


def fetch_file(
    name: str,
    *,
    sha256: str,
    urls: Sequence[str],
    folder: str,
    data_home: str | os.PathLike[str] | None = None,
    extra: str,
) -> Path:
    """Return ``data_home/folder/name``, downloading it unless it is already there.

    ``urls`` are whole addresses, tried in turn. ``data_home`` defaults to the environment
    variable ``SK_METAOPT_DATA``, then to the user's cache. ``extra`` is the extra to recommend
    when pooch is missing. Every failure is an ``OSError``.
    """
    pooch = require("pooch", extra)
    home = data_home or os.environ.get("SK_METAOPT_DATA") or pooch.os_cache("sk_metaopt")
    path = Path(home).expanduser().resolve() / folder / name

    if path.exists():
        # pooch would overwrite a file that differs, and it may be the user's only copy.
        found = pooch.file_hash(str(path))
        if found != sha256:
            raise OSError(
                f"{path} is not the published file: its SHA-256 is {found}, not {sha256}. "
                "It is incomplete or was saved again. Move it away to download the original."
            )
        return path

    failures = []
    for url in urls:
        try:
            pooch.retrieve(url, f"sha256:{sha256}", fname=name, path=path.parent)
        except (OSError, ValueError) as error:  # pooch reports a wrong hash as a ValueError
            failures.append(f"  {url}: {error}")
        else:
            return path
    raise OSError(
        f"Could not download {name}. Save it by hand as {path} and try again. Addresses tried:\n"
        + "\n".join(failures)
    )
