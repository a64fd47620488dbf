"""Running one job on all ranks: a task is a stretch of a shard's rows, and its result holds values by row id.

Results become notes only when the whole job is done. So an interrupted job leaves the dataset as it was.
"""

import json
import time
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from multiprocessing.pool import AsyncResult, ThreadPool
from pathlib import Path
from typing import Any

from xxhash import xxh32_intdigest

from reelset.builder.captions.model import Answers, Job, Model, RowError, Values
from reelset.builder.folder import Folder
from reelset.builder.pack.inbox import Note, leave_note
from reelset.builder.pack.stage import pack
from reelset.builder.progress import Progress
from reelset.builder.runner.board import POLL_SECONDS, Board
from reelset.builder.runner.files import names, remove, sync
from reelset.builder.runner.rank import Rank
from reelset.loaders.columns import Row
from reelset.loaders.errors import ReelsetError
from reelset.loaders.formats import shard_format
from reelset.loaders.manifest import Manifest, Shard

RESULT = "result.json"
HOPELESS = 32  # failed rows without one success, after which a job stops


@dataclass
class Outcome:
    failures: dict[str, int] = field(default_factory=dict)  # by cause, on all ranks
    seconds: float = 0
    model_seconds: float = 0


def filled(shard: Shard, job: Job) -> int:
    held = shard.filled.get(job.column)
    return held.rows if held and held.by == job.annotator.signature else 0


def unfinished(manifest: Manifest, job: Job) -> list[Shard]:
    return [shard for shard in manifest.shards_of(job.config) if filled(shard, job) < shard.rows]


def annotate(folder: Folder, rank: Rank, job: Job, progress: Progress) -> Outcome:
    """Give every row that lacks the job's values one try, and leave the notes for the next `pack`."""
    rounds = folder.shared / "annotate" / f"{job.config}.{job.column}.{job.annotator.signature}"
    number = sum(Board(rounds / name, rank).result("notes").exists() for name in names(rounds))
    manifest = pack(folder, rank)  # after choosing the round, so that the notes of all earlier ones are in
    if not unfinished(manifest, job):
        return Outcome()
    return _Round(folder, rank, job, manifest, rounds / f"{number:06d}", progress).run()


class _Round:
    def __init__(self, folder: Folder, rank: Rank, job: Job, manifest: Manifest, path: Path, progress: Progress):
        self._folder, self._rank, self._job, self._manifest, self._progress = folder, rank, job, manifest, progress
        self._path, self._ending, self._board = path, Board(path, rank), Board(path / "rows", rank)
        self._shards = unfinished(manifest, job)
        self._outcome = Outcome()
        self._has_succeeded = any(filled(shard, job) for shard in manifest.shards_of(job.config))
        self._causes: Counter[str] = Counter()
        self._earlier = self._results_by_shard()
        self._cursor: tuple[str, int, Iterator[Row]] = ("", 0, iter(()))
        self._known: dict[str, Values] = {}

    def run(self) -> Outcome:
        with self._job.open() as model:
            began = time.perf_counter()
            with ThreadPool(model.threads) as pool:  # daemon threads: Ctrl-C does not wait for a server's back-off
                self._work(model, pool)
            self._outcome.seconds = time.perf_counter() - began
        self._ending.run(["notes"], lambda _, draft: self._leave_notes(draft))
        remove(self._path / "rows")
        worked, self._outcome.failures = json.loads((self._ending.result("notes") / RESULT).read_bytes())
        if self._outcome.failures and not worked:
            raise _hopeless(self._job, self._outcome.failures)
        return self._outcome

    def _work(self, model: Model, pool: ThreadPool) -> None:
        # Ranks start at different shards, or each of them would read all shards.
        turn = xxh32_intdigest(self._rank.name.encode()) % len(self._shards)
        tasks = {
            f"{Path(shard.path).stem}.{shard.sha256[:8]}.{start}+{model.task_rows}": (shard, start)
            for shard in self._shards[turn:] + self._shards[:turn]
            for start in range(0, shard.rows, model.task_rows)
        }
        queue: deque[tuple[str, AsyncResult[Any] | None]] = deque()  # a task's batches, then None
        answers: dict[str, Answers] = {}
        meter = _Meter(self._job, self._board, tasks, model.task_rows, self._progress)

        def advance() -> None:
            task, batch = queue.popleft()
            if batch is None:
                self._commit(task, answers.pop(task))
                meter.finish(task)
                return
            prepared, began = batch.get(), time.perf_counter()
            answered = model.answer(prepared)
            self._outcome.model_seconds += time.perf_counter() - began
            self._watch(answered)
            answers[task] |= answered
            meter.add(len(answered))

        for task in self._board.claims(tasks):
            if self._ending.result("notes").exists():  # others have finished, and have cleared the board
                return
            if task is None:
                meter.add(0)
                advance() if queue else time.sleep(POLL_SECONDS)
                continue
            answers[task], rows = {}, []
            for row in self._rows(*tasks[task], model.task_rows):
                if (direct := self._job.shortcut(row)) is None:
                    rows.append(row)
                else:
                    answers[task][row["id"]] = direct
            rows.sort(key=_size)
            for start in range(0, len(rows), model.batch_size):
                queue.append((task, pool.apply_async(model.prepare, [rows[start : start + model.batch_size]])))
                while len(queue) > model.ahead:
                    advance()
            queue.append((task, None))
        while queue:
            advance()

    def _rows(self, shard: Shard, start: int, count: int) -> list[Row]:
        """The rows of a task that still lack a value. Tasks come in order, so a shard is read once."""
        job = self._job
        path, position, rows = self._cursor
        if path != shard.path or position > start:
            wanted = list(dict.fromkeys(["id", "start", "end", "width", "height", job.column, *job.reads]))
            present = [name for name in wanted if name in self._manifest.configs[job.config].columns]
            position, rows = 0, shard_format(self._manifest.format).read(self._folder.path / shard.path, present)
            # Results from before the shard was rewritten still hold, though its tasks have new names.
            self._known = self._gather(self._earlier.get(Path(shard.path).stem, []))[0]
        try:
            taken = list(islice(rows, start - position, start - position + count))
        except (FileNotFoundError, ValueError) as error:
            raise ReelsetError(f"Cannot read {shard.path} ({error}). `reelset verify` checks all shards.") from None
        self._cursor = shard.path, start + count, rows
        is_ours = filled(shard, job) > 0
        return [
            row for row in taken if row["id"] not in self._known and not (is_ours and row.get(job.column) is not None)
        ]

    def _watch(self, answers: Answers) -> None:
        if not self._has_succeeded:
            self._has_succeeded = not all(isinstance(answer, RowError) for answer in answers.values())
            self._causes.update(str(answer) for answer in answers.values() if isinstance(answer, RowError))
            if not self._has_succeeded and self._causes.total() >= HOPELESS:
                raise _hopeless(self._job, self._causes)

    def _commit(self, task: str, answers: Answers) -> None:
        draft = self._rank.draft()
        result = {id: str(answer) if isinstance(answer, RowError) else answer for id, answer in answers.items()}
        (draft / RESULT).write_text(json.dumps(result))
        sync(draft / RESULT)
        self._board.commit(task, draft)

    def _results_by_shard(self) -> dict[str, list[str]]:
        tasks: dict[str, list[str]] = {}
        for task in sorted(self._board.done()):
            tasks.setdefault(task.partition(".")[0], []).append(task)
        return tasks

    def _gather(self, tasks: list[str]) -> tuple[dict[str, Values], dict[str, str]]:
        """The values and the causes of failure that tasks found, by row id."""
        values: dict[str, Values] = {}
        causes: dict[str, str] = {}
        for task in tasks:
            for id, answer in json.loads((self._board.result(task) / RESULT).read_bytes()).items():
                (causes if isinstance(answer, str) else values)[id] = answer
        return values, {id: cause for id, cause in causes.items() if id not in values}

    def _leave_notes(self, draft: Path) -> None:
        job, tasks = self._job, self._results_by_shard()
        failures: Counter[str] = Counter()
        # A model that wrote nothing at all does not get to replace another's values.
        worked = any(filled(shard, job) for shard in self._manifest.shards_of(job.config))
        worked = worked or any(self._gather(own)[0] for own in tasks.values())
        for shard in self._shards:
            values, causes = self._gather(tasks.get(Path(shard.path).stem, []))
            failures.update(causes.values())
            if worked and (values or not filled(shard, job)):
                for column, kind in job.columns.items():
                    own = {id: row[column] for id, row in values.items()}
                    note = Note(column=column, type=kind, annotator=job.annotator, values=own)
                    leave_note(self._folder, shard.path, note)
        (draft / RESULT).write_text(json.dumps([worked, dict(failures.most_common())]))
        sync(draft / RESULT)


def _hopeless(job: Job, causes: dict[str, int]) -> ReelsetError:
    cause = max(causes, key=lambda each: causes[each])
    return ReelsetError(
        f"{job.annotator.model} failed on every row of {job.config} that it tried: {cause}. "
        f"The column `{job.column}` is as it was."
    )


def _size(row: Row) -> tuple[int, float]:
    """Rows of like size share a batch, which saves padding."""
    return (row.get("width") or 0) * (row.get("height") or 0), row.get("end", 0) - row.get("start", 0)


class _Meter:
    """Rows done by all ranks. It lists the board now and then, and counts this rank's rows in between."""

    SECONDS = 10

    def __init__(self, job: Job, board: Board, tasks: dict[str, tuple[Shard, int]], size: int, progress: Progress):
        verb = "caption" if job.columns[job.column] == "string" else "score"
        self._stage = f"{verb} {job.config}" + ("" if job.column == "text" else f" ({job.column})")
        self._board, self._progress = board, progress
        self._rows = {task: min(size, shard.rows - start) for task, (shard, start) in tasks.items()}
        self._total, self._done, self._current, self._listed = sum(self._rows.values()), 0, 0, -float("inf")
        self.add(0)

    def finish(self, task: str) -> None:
        self._done, self._current = self._done + self._rows[task], 0
        self.add(0)

    def add(self, rows: int) -> None:
        self._current += rows
        if time.monotonic() - self._listed > self.SECONDS:
            self._done = sum(self._rows.get(task, 0) for task in self._board.done())
            self._listed = time.monotonic()
        self._progress(self._stage, min(self._total, self._done + self._current), self._total, "rows")
