"""A dataset on the Hub, read at one commit."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import httpx2
from huggingface_hub import HfApi, constants, get_hf_file_metadata, hf_hub_url
from huggingface_hub.errors import (
    EntryNotFoundError,
    GatedRepoError,
    HfHubHTTPError,
    OfflineModeIsEnabled,
    RepositoryNotFoundError,
    RevisionNotFoundError,
)
from huggingface_hub.utils import build_hf_headers, hf_raise_for_status, http_backoff

from reelset.loaders.errors import ReelsetError
from reelset.loaders.location import Token
from reelset.loaders.manifest import MANIFEST, Manifest
from reelset.loaders.ranges import Ranges, RemoteFile

LOG_IN = "log in with `hf auth login`, or pass token="


class Repository:
    def __init__(self, name: str, revision: str | None, token: Token) -> None:
        api = HfApi(token=token)
        self.name, self._token, self._endpoint, self._revision = name, token, api.endpoint, revision
        with self._explained(MANIFEST):
            self._revision = api.dataset_info(
                name, revision=revision, expand=["sha"], timeout=constants.HF_HUB_DOWNLOAD_TIMEOUT
            ).sha
        self.manifest = Manifest.parse(self._get(MANIFEST, {}), name)

    def open(self, path: str, size: int | None = None) -> Ranges:
        if size is None:
            with self._explained(path):
                size = get_hf_file_metadata(self._url(path), token=self._token).size or 0
        return RemoteFile(partial(self._get_range, path), size)

    def _url(self, path: str) -> str:
        return hf_hub_url(self.name, path, repo_type="dataset", revision=self._revision, endpoint=self._endpoint)

    def _get(self, path: str, headers: dict[str, str]) -> bytes:
        with self._explained(path):
            headers = build_hf_headers(token=self._token, library_name="reelset") | headers
            reply = http_backoff("GET", self._url(path), headers=headers, timeout=constants.HF_HUB_DOWNLOAD_TIMEOUT)
            hf_raise_for_status(reply)
        return reply.content

    def _get_range(self, path: str, start: int, stop: int) -> bytes:
        data = self._get(path, {"range": f"bytes={start}-{stop - 1}"})
        if len(data) != stop - start:
            raise ReelsetError(f"Asked for {stop - start:,} bytes of {path}, {self._endpoint} sent {len(data):,}.")
        return data

    @contextmanager
    def _explained(self, path: str) -> Iterator[None]:
        try:
            yield
        except GatedRepoError:
            raise ReelsetError(
                f"{self.name} is gated. Accept its terms and ask for access at {self._endpoint}/datasets/{self.name}. "
                f"Once access is granted, {LOG_IN}."
            ) from None
        except RepositoryNotFoundError:
            raise ReelsetError(
                f"{self.name} is neither a folder here nor a Hub dataset that you can see. If it is private, {LOG_IN}."
            ) from None
        except RevisionNotFoundError:
            raise ReelsetError(f"{self.name} has no revision {self._revision!r}.") from None
        except EntryNotFoundError:
            advice = " Read it with `datasets.load_dataset`." if path == MANIFEST else ""
            raise ReelsetError(f"{self.name} is not a whole reelset dataset: it has no {path}.{advice}") from None
        except (httpx2.TransportError, HfHubHTTPError, OfflineModeIsEnabled) as error:
            raise ReelsetError(
                f"{self.name} is no folder here, and {self._endpoint} did not give its {path}: {error}"
            ) from error
