"""`discover`: each WAT file is a task, and their links are merged into one table."""

import glob
import json
import os
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from xxhash import xxh3_128_hexdigest
lazy import duckdb

from reelset.builder.arguments import as_list
from reelset.builder.discovery.inputs import MIRROR, wat_files
from reelset.builder.discovery.links import Link, Scanner, checked_platforms
from reelset.builder.progress import Progress, silent
from reelset.builder.runner.board import Board
from reelset.builder.runner.files import remove, replacing, sync
from reelset.builder.runner.launch import cores
from reelset.builder.runner.rank import Rank
from reelset.builder.sources.remote import is_remote, reading, stream
from reelset.builder.sources.urls import stable_url
from reelset.loaders.errors import ReelsetError

LINKS = pa.schema([(name, pa.string()) for name in Link._fields])
MERGE_MEMORY = "1GB"
_BATCH = 65_536
_ATTEMPTS = 3  # for a file whose connection breaks
_PART, _COUNTS = "links.parquet", "counts.json"


@dataclass
class Discovery:
    files: int
    pages: int
    unreadable: int  # records
    videos: dict[str, int]  # by platform
    failed: list[str] = field(default_factory=list)  # why a file was not read; the next run tries it again


def discover(
    inputs: str | Path | Iterable[str | Path],
    output: str | Path,
    *,
    platforms: Sequence[str] = (),
    sample: int | None = None,
    seed: int = 0,
    mirror: str = MIRROR,
    progress: Progress = silent,
) -> Discovery:
    """Write the videos that WAT files link to as a Parquet table. Any number of processes may make the same call.

    The links of each file are kept in a hidden folder beside the table, so a later call reads only new files.
    """
    table = Path(output).expanduser().absolute()
    work = table.with_name(f".{table.name}.work")
    if table.suffix.lower() != ".parquet" or table.is_dir():
        raise ReelsetError(f"The links are written as Parquet, so {output} must be a file's name ending in .parquet.")
    if table.exists() and not work.exists():
        raise ReelsetError(f"{output} exists, and was not written here by `reelset discover`. Name another file.")
    chosen = checked_platforms(as_list(platforms))
    files = wat_files(map(str, as_list(inputs)), sample, seed, mirror)
    tasks = {_task(file, chosen): file for file in files}
    with Rank(work) as rank:
        board = Board(work / "files", rank)
        failed = _scan_all(board, rank, tasks, chosen, progress)
        done = [board.result(task) for task in tasks if board.result(task).exists()]
        if not done:
            raise ReelsetError("\n".join(failed[:5]))
        _merge(Board(work / "merges", rank), done, table)
    counts = [json.loads((result / _COUNTS).read_bytes()) for result in done]
    pages, unreadable = (sum(each) for each in zip(*counts, strict=True))
    return Discovery(len(done), pages, unreadable, _per_platform(table), failed)


def _task(file: str, platforms: list[str]) -> str:
    state = None if is_remote(file) or not os.path.exists(file) else (os.path.getsize(file), os.path.getmtime(file))
    return xxh3_128_hexdigest(json.dumps([stable_url(file) if is_remote(file) else file, state, platforms]).encode())


def _scan_all(board: Board, rank: Rank, tasks: dict[str, str], platforms: list[str], progress: Progress) -> list[str]:
    """Why some files could not be read. They stay open, for another rank or the next run."""
    failed, scanner, count = [], None, len(board.done() & tasks.keys())
    for task in board.claims(tasks):
        if task is None:
            time.sleep(0.25)
            continue
        progress("discover", count, len(tasks), "files")
        scanner = scanner or Scanner(platforms)
        draft = rank.draft()
        try:
            _scan(scanner, tasks[task], draft)
        except ReelsetError as error:
            failed.append(str(error))
            board.release(task)
        else:
            board.commit(task, draft)
        count = max(count + 1, len(board.done() & tasks.keys()))
    progress("discover", len(tasks), len(tasks), "files")
    return failed


def _scan(scanner: Scanner, file: str, draft: Path) -> None:
    for attempt in range(_ATTEMPTS if is_remote(file) else 1, 0, -1):
        scanner.pages = scanner.unreadable = 0
        links = _links(scanner, file)
        try:
            with pq.ParquetWriter(draft / _PART, LINKS, compression="zstd") as writer:
                while chunk := list(islice(links, _BATCH)):
                    writer.write_table(pa.table([list(column) for column in zip(*chunk, strict=True)], schema=LINKS))
            break
        except ReelsetError:
            if attempt == 1 or not scanner.pages:
                raise
    (draft / _COUNTS).write_text(json.dumps([scanner.pages, scanner.unreadable]))
    for written in draft.iterdir():
        sync(written)


def _links(scanner: Scanner, file: str) -> Iterator[Link]:
    with reading(file), stream(file) as data:
        yield from scanner.scan(data)
        if not scanner.pages:
            raise OSError("it describes no web page, so it is not a WAT file (a WARC or WET file will not do)")


def _merge(board: Board, results: list[Path], table: Path) -> None:
    """One rank writes the table, unless it holds the links of exactly these files already."""
    digest = xxh3_128_hexdigest(" ".join(sorted(result.name for result in results)).encode())

    def is_current() -> bool:
        try:
            return (pq.read_metadata(table).metadata or {}).get(b"reelset") == digest.encode()
        except OSError, pa.ArrowException:
            return False

    def write(_: str, draft: Path) -> None:
        if not is_current():
            with replacing(table) as merged:
                _deduplicate([str(result / _PART) for result in results], merged, draft / "spill", digest)
            remove(draft / "spill")

    while not is_current():
        board.run([f"{digest}-{len(board.done())}"], write)


def _deduplicate(parts: list[str], target: Path, spill: Path, digest: str) -> None:
    """DuckDB sorts, on disk at any size, and each video's first link is kept: one with text, if there is any."""
    config = {"memory_limit": MERGE_MEMORY, "temp_directory": str(spill), "threads": min(cores(), 4)}
    order = "md5_number_lower(platform || id), platform, id, text IS NULL, length(url), hash(url, page, text)"
    with (
        duckdb.connect(config=config) as database,  # type: ignore[arg-type]
        pq.ParquetWriter(target, LINKS.with_metadata({"reelset": digest}), compression="zstd") as writer,
    ):
        database.execute("SET enable_progress_bar = false")
        last = pa.array([""])
        links = database.read_parquet(list(map(glob.escape, parts)), hive_partitioning=False)
        for batch in links.order(order).to_arrow_reader(_BATCH):
            videos = pc.binary_join_element_wise(batch["platform"], batch["id"], "-")
            writer.write_batch(batch.filter(pc.not_equal(videos, pa.concat_arrays([last, videos])[:-1])))
            last = videos[-1:] if len(videos) else last


def _per_platform(table: Path) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for batch in pq.ParquetFile(table).iter_batches(columns=["platform"]):
        counts.update({each["values"]: each["counts"] for each in batch["platform"].value_counts().to_pylist()})
    return dict(counts.most_common())
