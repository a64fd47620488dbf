"""Reading cards as the Hub does, and giving a built folder what a card describes."""

import pyarrow as pa
import pyarrow.parquet as pq
from huggingface_hub import DatasetCard
from markdown_it import MarkdownIt

from reelset.builder.folder import Folder
from reelset.builder.pack.inbox import Note, leave_note
from reelset.builder.pack.stage import pack
from reelset.loaders.formats import shard_format
from reelset.loaders.manifest import Annotator


def metadata(card):
    return DatasetCard(card).data.to_dict()


def tokens(card):
    return MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(DatasetCard(card).text)


def shown(card):
    """The text of each heading, paragraph and cell, as a reader sees it."""
    blocks = (token.children for token in tokens(card) if token.type == "inline")
    return ["".join(" " if part.type == "softbreak" else part.content for part in block) for block in blocks]


def table_rows(card):
    cells = [line.strip("| ").split(" | ") for line in card.splitlines() if line.startswith("| ")]
    return [[cell.strip() for cell in row] for row in cells]


def snippets(card, language="python"):
    return [token.content for token in tokens(card) if token.type == "fence" and token.info == language]


def run_snippets(card):
    """Run the card's code, and return what each snippet printed."""
    printed = []
    for code in snippets(card):
        exec(code, {"print": printed.append})
    return printed


def annotate(path, configs=None, column="text", model="lab/captioner", **facts):
    """Fill a column with "<column> of <id>", without a model."""
    folder = Folder(path)
    manifest = folder.manifest()
    for shard in manifest.shards:
        if configs is None or shard.config in configs:
            ids = [row["id"] for row in shard_format(manifest.format).read(folder.path / shard.path, ["id"])]
            values = {id: f"{column} of {id}" for id in ids}
            leave_note(
                folder, shard.path, Note(column=column, annotator=Annotator(model=model, **facts), values=values)
            )
    with folder.rank() as rank:
        pack(folder, rank)


def set_sources(path, **columns):
    table = pq.read_table(path / "sources.parquet")
    for name, values in columns.items():
        table = table.set_column(table.column_names.index(name), name, pa.array(values, pa.string()))
    pq.write_table(table, path / "sources.parquet")
