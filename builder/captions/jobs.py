"""From a chosen captioner to a job that any rank can run."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from reelset.builder.captions import weights
from reelset.builder.captions.columns import FUSED, LANGUAGE, Column
from reelset.builder.captions.model import Job, Model, RowError, Values
from reelset.builder.captions.settings import CaptionSettings
from reelset.builder.captions.spec import Spec
from reelset.loaders.columns import Columns, Row
from reelset.loaders.errors import ReelsetError
lazy from reelset.builder.captions.generative import Generative
lazy from reelset.builder.captions.loading import Shelf, inspect, quiet
lazy from reelset.builder.captions.server import Server
lazy from reelset.builder.captions.whisper import SoundLabels, Transcripts


class Jobs:
    """Makes jobs that share their loaded models. torch and the API client load only when a job needs them."""

    def __init__(self, settings: CaptionSettings) -> None:
        self._settings = settings
        self._shelf: Shelf | None = None

    def close(self) -> None:
        if self._shelf:
            self._shelf.clear()

    def check(self, column: Column, spec: Spec) -> None:
        """Raise unless the captioner can be had and suits the column."""
        if spec.served:
            with closing(self._server(column, spec)) as server:
                server.check()
        elif column.wish.model:
            inspect(spec)
        else:
            weights.fetch(spec.model)

    def job(self, column: Column, spec: Spec) -> Job:
        name = column.name
        sound = ["video", "has_audio"] if column.config == "video" else ["audio"]
        reads = {"image": ["image"], "video": ["video"], "fusion": [*FUSED]}.get(spec.task, sound)
        columns: Columns = {name: "string", LANGUAGE: "string"} if spec.task == "transcript" else {name: "string"}

        def shortcut(row: Row) -> Values | RowError | None:
            if spec.task == "fusion":
                if row.get("text") is None or row.get("sound_text") is None:
                    return RowError("no text to fuse")
                return None if row["sound_text"] else {name: row["text"]}
            return dict.fromkeys(columns, "") if row.get("has_audio") is False else None

        return Job(column.config, columns, reads, spec.annotator(), lambda: self._open(column, spec), shortcut)

    def _server(self, column: Column, spec: Spec) -> Server:
        if not spec.server:
            raise ReelsetError(
                f"`{column.name}` of {column.config} comes from {spec.model} on a server, and a dataset stores no "
                "addresses. Name it with --server, or choose another model with --model."
            )
        return Server(spec, column.name, self._settings)

    @contextmanager
    def _open(self, column: Column, spec: Spec) -> Iterator[Model]:
        if spec.served:
            with closing(self._server(column, spec)) as server:
                server.check()  # it may serve another model by now
                yield server
            return
        if spec.weights and spec.weights != weights.fingerprint(spec.model):
            raise ReelsetError(f"The weights in {spec.model} have changed. To caption again with them, pass --model.")
        self._shelf = self._shelf or Shelf()
        with quiet():
            loaded = self._shelf.load(spec, self._settings.precision)
            is_whisper = loaded.model.config.model_type == "whisper"
            kind = Transcripts if spec.task == "transcript" else SoundLabels if is_whisper else Generative
            yield kind(spec, column.name, loaded, self._settings.batch_size)
