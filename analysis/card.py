"""The two sections that analysis adds to a card: the main plots, and the audit's rates."""

from collections.abc import Mapping
from pathlib import Path

from reelset.analysis.marks import SAVED, VERDICTS, Marks
from reelset.analysis.statistics.figures import Audit, Figures, Rate
from reelset.analysis.statistics.measuring import captioners
from reelset.builder.folder import Folder
from reelset.builder.pack.assets import set_assets
from reelset.cards import markdown
from reelset.loaders.columns import Config
from reelset.loaders.manifest import Manifest
from reelset.publish.editing import edit_card
lazy from reelset.analysis.plots import overview

PLOTS = "analysis/plots.png"


def add_plots(folder: Path, figures: Figures) -> None:
    rows = markdown.counted(sum(config.rows for config in figures.configs.values()), "row")
    videos = markdown.counted(figures.funnel.videos, "video")
    parts = [
        "## Statistics",
        f"Measured by `reelset report` when the dataset had {rows} from {videos}.",
        f"![Rows kept and dropped, lengths, words and amplitudes of each config]({PLOTS})",
        _table(figures),
    ]
    audits = {name: config.audit for name, config in figures.configs.items() if config.audit}
    set_assets(Folder(folder), {PLOTS: overview(figures)})
    edit_card(folder, sections={"analysis": "\n\n".join(parts), "audit": _audit(folder, audits)})


def add_audit(folder: Path, audits: Mapping[Config, Audit], marks: Marks) -> None:
    set_assets(Folder(folder), {SAVED: marks.model_dump_json(indent=1).encode()})
    edit_card(folder, sections={"audit": _audit(folder, audits)})


def interval(rate: Rate) -> str:
    return f"{rate.share:.1%} ({rate.low:.1%} to {rate.high:.1%})"


def _table(figures: Figures) -> str:
    rows = []
    for name, config in figures.configs.items():
        text, diversity = config.text, config.sound and config.sound.diversity
        words = text and f"{text.words_per_caption.mean:.2f} ± {text.words_per_caption.sd:.2f}"
        vocabulary = (text.vocabulary, text.vocabulary_without_stop_words) if text else (None, None)
        index = diversity and f"{diversity.index:.2f} of {diversity.maximum:.2f}"
        rows.append((name, words, *vocabulary, index))
    header = ["Config", "Words per caption", "Vocabulary", "Without stop words", "Acoustic Diversity Index"]
    return markdown.table(header, rows)


def _audit(folder: Path, audits: Mapping[Config, Audit]) -> str | None:
    manifest = Manifest.read(folder)
    rows = [
        (config, captioners(manifest, config), audit.marked, *map(interval, audit.rates.values()))
        for config, audit in audits.items()
        if audit.marked
    ]
    if not rows:
        return None
    table = markdown.table(["Config", "Captions by", "Marked", *map(str.capitalize, VERDICTS)], rows)
    method = "Random captions, marked on the page of `reelset audit`. The intervals are Wilson's, at 95%."
    return f"## Audit of captions\n\n{method}\n\n{table}"
