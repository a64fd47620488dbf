"""What `build` and `status` print."""

from collections.abc import Iterator, Mapping

from reelset.cards.markdown import counted, size
lazy from reelset.builder.building import BuildSummary
lazy from reelset.builder.inspection import Problem, Status


def printable(text: str) -> str:
    """File names come from strangers, and must not steer the terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def _tally(counts: Mapping[str, int]) -> str:
    return ", ".join(
        f"{printable(name)} {count:,}" for name, count in sorted(counts.items(), key=lambda item: -item[1])
    )


def failure_lines(counts: Mapping[str, int], problems: list[Problem], examples: int | None = None) -> Iterator[str]:
    for cause, count in counts.items():
        yield f"  {cause}: {count:,}"
        for problem in [each for each in problems if each.cause == cause][:examples]:
            yield "    " + printable(f"{problem.source}: {problem.detail}")


def status_lines(status: Status, examples: int | None) -> Iterator[str]:
    notes = {
        "gave rows": status.videos,
        "waiting": status.waiting,
        "identical to another": status.duplicates,
        "copies of another": status.copies,
        "gave no rows": status.empty,
        "removed": status.removed,
        "partly damaged": status.damaged,
        "failed": sum(status.failed.values()),
    }
    tally = ", ".join(f"{count:,} {note}" for note, count in notes.items() if count)
    yield f"{counted(status.sources, 'source')}: {tally}".removesuffix(": ")
    damaged = {"partly damaged": status.damaged} if status.damaged else {}
    yield from failure_lines(status.failed | damaged, status.problems, examples)
    if status.rows:
        yield f"\n{'config':<17}{'kept':>10}{'dropped':>10}  reasons"
    for config, rows in status.rows.items():
        dropped = status.dropped[config]
        yield f"{config:<17}{rows:>10,}{sum(dropped.values()):>10,}  {_tally(dropped)}".rstrip()
    for config in (config for config, rows in status.rows.items() if not rows):
        why = f"all were dropped ({_tally(status.dropped[config])})" if status.dropped[config] else "no source had any"
        yield f"{config} is left out, as it has no rows: {why}."
    if any(status.dropped.values()):
        yield "See examples of the dropped rows with `reelset dropped DIR`."
    if status.shards:
        yield f"\n{counted(status.shards, 'shard')}, {size(status.bytes)}"
    if not status.finished:
        yield "Unfinished: it is still running, or `reelset build` will resume it."


def build_lines(summary: BuildSummary, folder: str, workers: int) -> Iterator[str]:
    yield from status_lines(summary.status, examples=3)
    of_tables = {name: count for name, count in summary.ignored.items() if name.startswith("table")}
    if files := {name: count for name, count in summary.ignored.items() if name not in of_tables}:
        yield f"Skipped files that are not video or sound: {_tally(files)}"
    if of_tables:
        yield f"Skipped: {_tally(of_tables)}"
    if summary.captions:
        yield from summary.captions.lines()
    elif summary.status.uncaptioned:
        yield f"{counted(sum(summary.status.uncaptioned.values()), 'row')} without text: `reelset caption` adds it."
    if whole := summary.projection:
        yield f"\nProjected from {whole.sampled:,} of {counted(whole.sources, 'source')}:"
        yield f"  rows: {_tally(whole.rows)}"
        yield f"  disk: {size(whole.bytes)}"
        yield f"  extraction: {whole.worker_hours:.3g} worker hours, or {whole.worker_hours / workers:.3g} hours here"
    if first := next((config for config, rows in summary.status.rows.items() if rows), None):
        yield f'Load it with datasets.load_dataset({folder!r}, {first!r}, split="train")'.replace("'", '"')
