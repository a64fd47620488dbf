"""The generated sections of a card: the facts, and the template that words them."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import cache
from typing import Any

from jinja2 import Environment, StrictUndefined, Template

from reelset.cards import glossary, markdown
from reelset.cards.document import as_yaml
from reelset.cards.metadata import TEMPLATES, TERMS, is_captioned
from reelset.cards.notices import declared_license, non_commercial_models
from reelset.cards.release import GATES, Release
from reelset.cards.sources import LISTED, Sources
from reelset.loaders.manifest import Manifest

_NEEDS_ROWS = ("load", "contents", "columns")
_BIBTEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_BIBTEX |= {"{": r"\textbraceleft{}", "}": r"\textbraceright{}"} | {sign: f"\\{sign}" for sign in "&%$#_"}


def sections(
    manifest: Manifest, sources: Sources, fields: Mapping[str, Any], release: Release | None
) -> dict[str, str]:
    """Each block of the template, by name. Those with nothing to say are empty."""
    configs = manifest.configs_with_rows()
    title = fields.get("pretty_name") or "A dataset made from videos"
    credits = [name for name in (sources.first or [{}])[0] if any(video[name] for video in sources.first)]
    dropped = [(name, *each) for name, info in manifest.configs.items() for each in info.dropped.items()]
    facts = {
        "title": title,
        "release": release,
        "terms": fields.get(TERMS) if release and release.access in GATES else None,
        "license": declared_license(fields),
        "license_link": fields.get("license_link"),
        "contact": fields.get("contact"),
        "rows": markdown.counted(sum(shard.rows for shard in manifest.shards), "row"),
        "videos": markdown.counted(sources.videos, "video"),
        "duration": _duration(sources.seconds),
        "configs": {config: glossary.CONFIGS[config] for config in configs},
        "captioned": is_captioned(manifest),
        "path": f'"{release.repo_id}"' if release else "os.getcwd()",
        "config": next(iter(configs), None),
        "split": min(manifest.splits(configs[0]), key=lambda name: name != "train") if configs else None,
        "is_tar": manifest.format == "webdataset",
        "contents": _contents(manifest),
        "columns": _columns(manifest),
        "models": _models(manifest),
        "non_commercial": non_commercial_models(manifest),
        "recipe": as_yaml(manifest.recipe, compact=True),
        "derived": manifest.derived and as_yaml(manifest.derived, compact=True),
        "dropped": dropped and markdown.table(["Config", "Reason", "Rows"], dropped),
        "decontaminated": manifest.decontaminated
        and markdown.table(["Benchmark", "Videos"], list(manifest.decontaminated.items())),
        "lost": _lost(manifest),
        "sources": sources,
        "collections": markdown.table(["Collection", "Videos"], sources.collections),
        "licenses": markdown.table(
            ["Licence", "Videos"], [(name or "not recorded", n) for name, n in sources.licenses]
        ),
        "conflicts": _conflicts(sources),
        "credits": markdown.table([name.title() for name in credits], ([v[n] for n in credits] for v in sources.first)),
        "citation": fields.get("citation") or _citation(title, fields, release),
    }
    template = _template()
    context = template.new_context(facts)
    return {
        name: re.sub(r"\n{3,}", "\n\n", "".join(block(context))).strip() if configs or name not in _NEEDS_ROWS else ""
        for name, block in template.blocks.items()
    }


@cache
def _template() -> Template:
    environment = Environment(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, optimized=False)
    environment.filters.update(text=markdown.text, link=markdown.link, fenced=markdown.fenced, quoted=markdown.quoted)
    return environment.from_string((TEMPLATES / "card.md.jinja").read_text(encoding="utf-8"))


def _duration(seconds: float) -> str:
    if seconds >= 360:
        return f"{seconds / 3600:,.1f} hours"
    return f"{seconds:.0f} seconds"


def _contents(manifest: Manifest) -> str:
    rows = []
    for config in manifest.configs_with_rows():
        for split in manifest.splits(config):
            shards = manifest.shards_of(config, split)
            hours = sum(shard.seconds for shard in shards) / 3600
            captions = sum(shard.filled["text"].rows for shard in shards if "text" in shard.filled)
            shown = f"{hours:,.{1 if hours >= 1 else 4}f}" if hours else None
            size = markdown.size(sum(shard.bytes for shard in shards))
            rows.append((config, split, sum(shard.rows for shard in shards), captions, shown, len(shards), size))
    return markdown.table(["Config", "Split", "Rows", "With caption", "Hours", "Shards", "Size"], rows)


def _columns(manifest: Manifest) -> str:
    configs = manifest.configs_with_rows()
    annotated = {column for shard in manifest.shards for column in shard.filled}
    holders = defaultdict(list)
    for config in configs:
        for column in manifest.configs[config].columns.items():
            holders[column].append(config)
    rows = [
        (name, kind, "all" if own == configs else own, glossary.meaning(name, kind, name in annotated))
        for (name, kind), own in holders.items()
    ]
    return markdown.table(["Column", "Type", "Configs", "Meaning"], rows)


def _models(manifest: Manifest) -> str:
    written: Counter[tuple[str, str, str]] = Counter()
    for shard in manifest.shards:
        for column, filled in shard.filled.items():
            written[shard.config, column, filled.by] += filled.rows
    rows = []
    for (config, column, signature), count in (+written).items():
        model = manifest.annotators[signature]
        settings = [f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in model.settings.items() if value]
        rows.append((config, column, count, model.model, model.license or "unknown", settings))
    return markdown.table(["Config", "Column", "Rows", "Model", "Model's licence", "Settings"], rows) if rows else ""


def _lost(manifest: Manifest) -> str:
    counts = {f"failed: {cause}": count for cause, count in manifest.sources.failed.items()}
    counts |= manifest.sources.model_dump(exclude={"videos", "failed"}) | {"removed": len(manifest.removed)}
    rows = [row for row in counts.items() if row[1]]
    return markdown.table(["Source videos left out", "Videos"], rows) if rows else ""


def _conflicts(sources: Sources) -> str:
    rows = [(each.license, each.terms, each.videos, each.example) for each in sources.conflicts[:LISTED]]
    return markdown.table(["Licence", "Also requires", "Videos", "For example"], rows) if rows else ""


def _citation(title: object, fields: Mapping[str, Any], release: Release | None) -> str:
    def plain(value: object) -> str:
        return "".join(_BIBTEX.get(sign, sign) for sign in markdown.one_line(value))

    authors = fields.get("authors") or (release and release.repo_id.partition("/")[0]) or []
    year = fields.get("year") or (release and release.year)
    entries = {
        "title": f"{{{plain(title)}}}",
        "author": " and ".join(map(plain, authors if isinstance(authors, list) else [authors])),
        "year": year and plain(year),
        "url": release and release.url(),
        "note": "Dataset built with reelset",
    }
    key = "_".join(re.findall("[a-z0-9]+", str(title).lower())[:4]) or "dataset"
    return "\n".join([f"@misc{{{key},", *(f"  {name} = {{{value}}}," for name, value in entries.items() if value), "}"])
