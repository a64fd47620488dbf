"""What a report states. `--json` prints these, and the page and the card draw them."""

from typing import Any

from pydantic import BaseModel, Field

from reelset.loaders.columns import Config


class Distribution(BaseModel):
    """Exact moments, and counts between `edges`. Each bin includes its lower edge."""

    count: int
    mean: float
    sd: float  # of the population
    min: float
    max: float
    edges: list[float]
    counts: list[int]


class Example(BaseModel):
    value: float
    shard: str
    position: int


class Score(BaseModel):
    distribution: Distribution
    lowest: list[Example]
    highest: list[Example]


class Mention(BaseModel):
    name: str
    rows: int
    percent: float  # of the captioned rows


class Coverage(BaseModel):
    classes: int
    covered: int
    rows: int  # that name at least one class
    mentions: list[Mention]  # of every class, the commonest first


class Text(BaseModel):
    captions: int
    words_per_caption: Distribution
    vocabulary: int
    vocabulary_without_stop_words: int
    top_words: list[Mention]
    coverage: Coverage | None


class Diversity(BaseModel):
    index: float  # of all rows together
    maximum: float
    level: str
    band_shares: list[float]
    per_row: Distribution


class Sound(BaseModel):
    rows: int
    sample_rate: int
    positions: int
    skew: Distribution | None  # over the positions
    excess_kurtosis: Distribution | None
    diversity: Diversity | None
    amplitudes: Any = Field(default=None, exclude=True, repr=False)  # counts by level (lowest first) and position


class Rate(BaseModel):
    count: int
    share: float
    low: float  # Wilson's 95% interval
    high: float


class Audit(BaseModel):
    marked: int
    outdated: int  # marks whose row is gone, or has another caption now
    rates: dict[str, Rate]


class ConfigFigures(BaseModel):
    rows: int
    videos: int
    splits: dict[str, int]
    seconds: float
    bytes: int
    captioners: list[str]
    dropped: dict[str, int]
    rows_per_video: dict[str, int]
    length: Distribution | None  # seconds
    text: Text | None
    sound: Sound | None = None
    scores: dict[str, Score]
    audit: Audit | None


class Share(BaseModel):
    name: str
    videos: int
    rows: dict[Config, int]


class Funnel(BaseModel):
    sources: int
    lost: dict[str, int]  # by reason
    videos: int


class Figures(BaseModel):
    name: str
    is_subset: bool
    funnel: Funnel
    source_seconds: float
    video_duration: dict[str, int]
    upload_year: dict[str, int]
    shares: dict[str, list[Share]]  # by collection, platform, category and language
    overlap: list[Share]  # with each list of test videos
    configs: dict[Config, ConfigFigures]
    emptied: dict[Config, dict[str, int]]  # configs that kept no row, with what they dropped
    notes: list[str] = Field(default_factory=list, exclude=True)  # for whoever ran the report

    def __repr__(self) -> str:
        """Short, as a notebook shows it. `model_dump` has all."""
        rows = {name: config.rows for name, config in self.configs.items()}
        return f"<Figures of {self.name!r}: rows={rows}, notes={self.notes}>"
