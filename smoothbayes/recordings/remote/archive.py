"""A dandiset, resolved once into a manifest of its NWB assets."""

import os
import re
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any

from smoothbayes.errors import UserError
from smoothbayes.recordings.addresses import DANDI_ASSET, as_dandiset, safe_path
from smoothbayes.recordings.found import Found
from smoothbayes.recordings.names import listing
from smoothbayes.settings.read import DandiSettings
from smoothbayes.stores import read_json, write_json

DANDISET = r"(?i)dandi:(\d{1,6})(?:/(draft|latest|\d+\.\d+\.\d+))?(?:/(.*))?"
PAGE_SIZE = 1000


def find_assets(given: str, settings: DandiSettings, manifests: Path | None) -> list[Found]:
    """The assets of `dandi:ID[/VERSION][/GLOB]`. The manifest lists all, so globs work offline."""
    parsed = re.fullmatch(DANDISET, as_dandiset(given))
    if not parsed:
        raise UserError(f"{given} is not a dandiset. Write dandi:000021, or dandi:000021/draft.")
    dandiset, version = parsed[1].zfill(6), (parsed[2] or "latest").lower()
    manifest = _manifest(dandiset, version, settings, manifests)
    assets = [
        asset
        for asset in manifest["assets"]
        if all(_fits(asset["path"], glob) for glob in (settings.glob, parsed[3] or "*"))
        and not any(_fits(asset["path"], glob) for glob in settings.exclude)
    ]
    if manifest["assets"] and not assets:
        paths = listing(asset["path"] for asset in manifest["assets"][:5])
        raise UserError(
            f"No asset matches {given}, dandi.glob and dandi.exclude. Some are: {paths}"
        )
    return [_found(manifest, asset) for asset in assets]


def _fits(path: str, glob: str) -> bool:
    """As in the archive, case does not count and `*` crosses folders. A folder takes all in it."""
    path, glob = path.casefold(), glob.casefold().rstrip("/")
    return path == glob or fnmatchcase(path, glob) or fnmatchcase(path, f"{glob}/*")


def _found(manifest: dict[str, Any], asset: dict[str, Any]) -> Found:
    version = (
        f"{manifest['api_url']}/dandisets/{manifest['dandiset']}/versions/{manifest['version']}"
    )
    source = f"{DANDI_ASSET}{version}/assets/{asset['id']}/{'#zarr' if asset['zarr'] else ''}"
    path = safe_path(manifest["dandiset"], asset["path"])
    return Found(source, path, asset["digest"], asset["size"])


def _manifest(
    dandiset: str, version: str, settings: DandiSettings, manifests: Path | None
) -> dict[str, Any]:
    api_url = settings.api_url.rstrip("/")
    if manifests is None:
        return _resolve(dandiset, version, api_url)
    path = manifests / f"dandi-{dandiset}-{version}.json"
    manifest = read_json(path, {})
    if settings.refresh or manifest.get("api_url") != api_url:
        manifest = _resolve(dandiset, version, api_url)
        write_json(manifest, path)
    return manifest


def _resolve(dandiset: str, version: str, api_url: str) -> dict[str, Any]:
    os.environ["DANDI_NO_ET"] = "1"  # or the client reports to a telemetry service
    import requests
    from dandi.dandiapi import DandiAPIClient
    from dandi.exceptions import CliVersionError, NotFoundError

    from smoothbayes.recordings.remote.connection import TIMEOUT, ApiKey

    try:
        with DandiAPIClient(api_url) as client:
            client.session.auth = ApiKey(api_url)
            client.session.request = partial(client.session.request, timeout=TIMEOUT)
            remote = client.get_dandiset(dandiset, None if version == "latest" else version)
            version = remote.version.identifier
            listed = _list_assets(client, remote.version_api_path)
    except (NotFoundError, CliVersionError) as error:
        raise UserError(f"dandi:{dandiset}: {error}") from None
    except (requests.RequestException, RuntimeError) as error:
        status = getattr(getattr(error, "response", None), "status_code", None)
        if status in (401, 403):
            raise UserError(
                f"dandi:{dandiset} is embargoed. Set DANDI_API_KEY to your key."
            ) from None
        cause = f"answered {status}" if status else "cannot be reached"
        raise UserError(f"dandi:{dandiset} could not be listed: {api_url} {cause}.") from None
    assets = [_asset(one) for one in listed if one["path"].lower().endswith((".nwb", ".nwb.zarr"))]
    return {"api_url": api_url, "dandiset": dandiset, "version": version, "assets": assets}


def _list_assets(client: Any, version_path: str) -> list[dict[str, Any]]:
    """The client's own listing asks for each digest apart, and stops early if pages are capped."""
    query = {"glob": "*.nwb*", "metadata": "true", "order": "path", "page_size": PAGE_SIZE}
    page = client.get(f"{version_path}assets/", params=query)
    listed = page["results"]
    while page["next"]:
        page = client.get(page["next"])
        listed += page["results"]
    return listed


def _asset(listed: dict[str, Any]) -> dict[str, Any]:
    """An edit to the metadata changes an asset's id, so refits go by its digest."""
    kind = "dandi:dandi-zarr-checksum" if listed.get("zarr") else "dandi:dandi-etag"
    digest = listed["metadata"].get("digest", {}).get(kind, listed["modified"])
    return {
        "id": listed["asset_id"],
        "path": listed["path"],
        "size": listed["size"],
        "digest": f"{kind}:{digest}",
        "zarr": bool(listed.get("zarr")),
    }
