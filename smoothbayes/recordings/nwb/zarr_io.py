"""NWB stored as Zarr, through the optional hdmf-zarr."""

from pathlib import Path
from typing import Any

from hdmf_zarr import NWBZarrIO, NWBZarrV2IO
from hdmf_zarr.backend_zarrv2 import UnsafePickleCodecError


class WithoutPickles(NWBZarrV2IO):
    """Older files pickle their references. Loading a pickle can run code, so those are skipped."""

    def _read_v2_dataset(self, store: Any, group_path: str, name: str) -> Any:
        try:
            return super()._read_v2_dataset(store, group_path, name)
        except UnsafePickleCodecError:
            raise ValueError("it is pickled") from None


def open_zarr(folder: Path) -> Any:
    reader = NWBZarrIO if (folder / "zarr.json").exists() else WithoutPickles
    return reader(str(folder), mode="r", load_namespaces=False)
