"""HTTP for one remote file: retries, the API key, and an address that may expire."""

import os
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter, Retry

from smoothbayes.errors import Refused
from smoothbayes.recordings.remote.instances import key_variable

TIMEOUT = (15, 60)  # seconds to connect, and between bytes; a silent server must not hang a job
BUSY = (429, 500, 502, 503, 504)  # answers that may pass, and so are retried
DENIED = (401, 403)
EXPIRED = (400, *DENIED)  # how storage answers a signed address that has run out
CHANGED = 412  # HTTP's failed precondition, which remfile does not retry


class StatusError(ConnectionError):
    def __init__(self, status: int, hint: str = "") -> None:
        super().__init__(f"the server answered {status}{hint}")
        self.status = status


@dataclass(frozen=True)
class ApiKey(requests.auth.AuthBase):
    """Adds a key to the requests that go to the archive's own host."""

    api_url: str
    key: str = field(repr=False)

    def __call__(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        if urlsplit(request.url or "")[:2] == urlsplit(self.api_url)[:2]:
            request.headers["Authorization"] = f"token {self.key}"
        return request


class Connection(requests.Session):
    """Messages never quote an address or a library's error: either may hold a signature."""

    def __init__(self, url: str, api_url: str = "", retries: int = 5) -> None:
        super().__init__()
        self.url, self.located, self.api_url = url, url, api_url
        self.size, self.version = 0, ""
        self.headers["Accept-Encoding"] = "identity"
        # urllib3 logs the whole address when it retries a broken connection, so remfile does that.
        retry = Retry(
            retries,
            connect=0,
            read=0,
            other=0,
            status_forcelist=BUSY,
            backoff_factor=0.5,
            raise_on_status=False,
        )
        for scheme in ("http://", "https://"):
            self.mount(scheme, HTTPAdapter(max_retries=retry))

    def fetch(self, url: str, **options: Any) -> requests.Response:
        try:
            response = super().get(url, timeout=TIMEOUT, **options)
        except requests.RequestException as error:
            host = urlsplit(url).hostname
            raise ConnectionError(f"{host} cannot be reached ({type(error).__name__})") from None
        if response.ok:
            return response
        response.close()
        if response.status_code not in DENIED or not self.api_url:
            raise StatusError(response.status_code)
        # Only now is the key sent, as a stale one would make public data look embargoed.
        variable = key_variable(self.api_url)
        if not self.auth and (key := os.environ.get(variable, "").strip()):
            self.auth = ApiKey(self.api_url, key)
            return self.fetch(url, **options)
        remedy = f"the key in {variable} does not open it" if self.auth else f"set {variable}"
        raise StatusError(response.status_code, f"; the data is embargoed: {remedy}")

    def locate(self) -> None:
        """Follow the redirects once, and learn the file's size and version."""
        with self.fetch(self.url, headers={"Range": "bytes=0-0"}, stream=True) as response:
            size = response.headers.get("Content-Range", "").rpartition("/")[2]
        if response.status_code != 206 or not size.isdigit():
            raise Refused("the server cannot send parts of this file; download it, and give that")
        self.located = response.url
        if not self.size:
            self.size, self.version = int(size), _version(response)

    def get(self, url: str | bytes, **options: Any) -> requests.Response:  # type: ignore[override]
        """A range for remfile, which checks its length and retries whatever is raised here."""
        response = super().get(self.located, **options)
        if response.status_code in EXPIRED:
            self.locate()
            response = super().get(self.located, **options)
        expected = f"{options['headers']['Range'].replace('=', ' ')}/{self.size}"
        found = response.headers.get("Content-Range")
        if response.ok and (found, _version(response)) != (expected, self.version):
            response.status_code = CHANGED
        return response


def _version(response: requests.Response) -> str:
    return response.headers.get("ETag") or response.headers.get("Last-Modified", "")
