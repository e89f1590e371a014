"""pynwb's reader, mended for files that point at things that are not there."""

from typing import Any

import h5py
from hdmf.build import BuildManager, TypeMap
from pynwb import NWBHDF5IO


class LocalIO(NWBHDF5IO):
    def __init__(self, file: h5py.File) -> None:
        # Builders need no type map, and loading the file's own can fail or cost megabytes.
        super().__init__(file=file, mode="r", manager=BuildManager(TypeMap()))

    def _HDF5IO__read_attrs(self, h5obj: Any) -> dict[str, Any]:
        """hdmf gives up on a whole file if any attribute refers to an object that was deleted."""
        try:
            return super()._HDF5IO__read_attrs(h5obj)
        except (KeyError, TypeError, ValueError):
            return {k: v for k, v in h5obj.attrs.items() if not isinstance(v, h5py.Reference)}


class StreamIO(LocalIO):
    """HDF5 would open a linked file from the same stream, and so read the wrong file's data."""

    def _HDF5IO__read_group(self, h5obj: Any, *args: Any, **options: Any) -> Any:
        return super()._HDF5IO__read_group(_WithoutLinkedFiles(h5obj["."].id), *args, **options)


class _WithoutLinkedFiles(h5py.Group):
    def get(self, name: str, getlink: bool = False) -> Any:
        link = super().get(name, getlink=True)
        if getlink:
            return link
        return None if isinstance(link, h5py.ExternalLink) else super().get(name)
