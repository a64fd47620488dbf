"""Filling a page's template. Every value is escaped, and the page's policy allows its own script alone."""

import base64
import hashlib
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from reelset.analysis.page import charts
from reelset.analysis.page.previews import address
from reelset.builder.runner.files import replacing
from reelset.cards import glossary, markdown

TEMPLATES = Path(__file__).parent / "templates"


def write_page(path: Path, kind: str, **values: Any) -> None:
    script, style = ((TEMPLATES / name).read_text(encoding="utf-8") for name in (f"{kind}.js", "page.css"))
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    template = _environment().get_template(f"{kind}.html")
    with replacing(path) as draft, draft.open("wb") as file:
        stream = template.stream(values, script=Markup(script), style=Markup(style), script_digest=digest)
        stream.dump(file, "utf-8")


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{charts.number(seconds / 3600)} h"


def percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def _clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes}:{tenths / 10:04.1f}"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        count="{:,}".format,
        counted=markdown.counted,
        size=markdown.size,
        number=charts.number,
        percent=percent,
        duration=duration,
        clock=_clock,
        histogram=charts.histogram,
        labelled=charts.labelled,
        picture=lambda counts: address(charts.png(charts.amplitude_picture(counts)), "image/png"),
    )
    environment.globals.update(meanings=glossary.CONFIGS, meaning=glossary.meaning)
    return environment
