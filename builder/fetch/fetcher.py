"""A rank's download threads. They run beside its workers, which decode what has arrived."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from queue import SimpleQueue
from typing import Any
from urllib.parse import urlsplit

from reelset.builder.extract.outcome import OutputError, SourceError
from reelset.builder.extract.pool import Job
from reelset.builder.fetch.causes import Refusal, plain
from reelset.builder.fetch.hosts import Hosts
from reelset.builder.fetch.settings import Access
from reelset.builder.fetch.stored import Store
from reelset.builder.fetch.visit import Visit
from reelset.builder.recipe import Recipe
from reelset.builder.runner.files import remove
from reelset.builder.runner.rank import Rank
from reelset.builder.sources.media import MEDIA_SUFFIXES
from reelset.builder.sources.rows import Kind
from reelset.builder.sources.urls import is_web
lazy from reelset.builder.fetch.web import Clients

_GRACE_SECONDS = 0.05


class Fetcher:
    """`wake` is a descriptor that becomes readable when a download has ended."""

    def __init__(self, work: Path, rank: Rank, recipe: Recipe, access: Access) -> None:
        self.running = 0
        self._rank, self._recipe, self._access = rank, recipe, access
        self._stop = threading.Event()
        self._hosts = Hosts(work / "hosts", rank, recipe.download, self._stop)
        self._clients: Clients | None = None
        # Members of a compressed tar get one thread, or each thread would decompress all of it.
        self._lanes: dict[bool, SimpleQueue[Job | None]] = {False: SimpleQueue(), True: SimpleQueue()}
        self._threads: dict[bool, list[threading.Thread]] = {False: [], True: []}
        self._ended: SimpleQueue[tuple[Job, OSError | None]] = SimpleQueue()
        self._lock = threading.Lock()
        self.wake, self._waker = os.pipe()

    def close(self) -> None:
        """A thread that waits for a server is left to end by itself. It starts nothing new."""
        with self._lock:
            self._stop.set()
            os.close(self.wake)
            os.close(self._waker)
        for lane, threads in self._threads.items():
            for _ in threads:
                self._lanes[lane].put(None)
        for thread in (*self._threads[False], *self._threads[True]):
            thread.join(_GRACE_SECONDS)

    def start(self, job: Job) -> None:
        if job.kind in (Kind.URL, Kind.LINK) and self._clients is None:
            self._clients = Clients(self._recipe, self._access)
        job.scratch = self._rank.draft()
        self.running += 1
        in_order = job.kind == Kind.STREAMED
        if len(threads := self._threads[in_order]) < min(
            self.running, 1 if in_order else self._recipe.download.connections
        ):
            threads.append(threading.Thread(target=self._serve, args=[self._lanes[in_order]], daemon=True))
            threads[-1].start()
        self._lanes[in_order].put(job)

    def finished(self) -> Iterator[tuple[Job, OSError | None]]:
        """The jobs that have their file or their failure, each with the error if the disk refused the file."""
        while not self._ended.empty():
            os.read(self.wake, 1)
            self.running -= 1
            yield self._ended.get()

    def _serve(self, lane: SimpleQueue[Job | None]) -> None:
        store = Store(self._recipe.download)
        client: Any = cache(lambda: self._clients and self._clients.new())
        while (job := lane.get()) and job.scratch and not self._stop.is_set():
            error = None
            try:
                self._fetch(job, job.scratch, store, client)
            except OutputError as fault:
                error = fault.args[0]
            except Refusal as refusal:
                job.outcome.fail(refusal.error)
            except SourceError as failure:
                job.outcome.fail(failure)
            except Exception as failure:  # recorded under its own name, so that one source never stops the run
                job.outcome.fail(SourceError("internal error", plain(f"{type(failure).__name__}: {failure}")))
            with self._lock:
                if self._stop.is_set():
                    remove(job.scratch)
                else:
                    self._ended.put((job, error))
                    os.write(self._waker, b".")
        with suppress(OSError):
            store.close()
        if client.cache_info().currsize:
            client().hang_up()

    def _fetch(self, job: Job, folder: Path, store: Store, client: Callable[[], Any]) -> None:
        if self._clients is None or job.kind not in (Kind.URL, Kind.LINK):
            suffix = os.path.splitext(job.outcome.source)[1].lower()
            path = folder / f"media{suffix if suffix in MEDIA_SUFFIXES else ''}"
            store.copy(job.path, job.kind != Kind.STORED, path)
            job.path = str(path)
            return
        try:
            host = urlsplit(job.path).hostname if is_web(job.path) else None
        except ValueError:
            host = None
        if not host:
            raise SourceError("bad link", "it is not a valid http or https address")
        typed = host if job.kind == Kind.URL else None
        visit = Visit(self._recipe.download, self._hosts, self._access.allow_private_hosts, typed)
        with self._hosts.turn(host):
            fetched = client().fetch(job.path, job.extras.stated("meta_license"), folder, visit)
        job.path, job.extras.facts = str(fetched.path), fetched.facts
