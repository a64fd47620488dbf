"""What decides a training run. docs/evaluate.md explains each key."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field, ValidationError

from reelset.builder.settings import Settings
from reelset.loaders.columns import Config
from reelset.loaders.errors import ReelsetError

TINY = "tiny"
BETAS, WEIGHT_DECAY, GRADIENT_NORM, MAX_SCALE = (0.9, 0.98), 0.2, 1.0, 100
WISE_SHARES = (0.5, 0.6, 0.7, 0.8, 0.9)

_SMALL = {"samples": 20_000, "batch_size": 64, "learning_rate": 1e-3, "warmup_steps": 20}
_STILLS = {"samples": 12_800_000, "batch_size": 2048, "learning_rate": 1e-3, "warmup_steps": 3000}
_PAPER: dict[Config, dict[str, float]] = {
    "frame": _STILLS,
    "audio-image-text": _STILLS,
    "video": {"samples": 10_000_000, "batch_size": 32_768, "learning_rate": 1e-4, "warmup_steps": 100},
    # The paper gives only the samples seen.
    "audio": {"samples": 30_000_000, "batch_size": 2048, "learning_rate": 1e-4, "warmup_steps": 3000},
}


class Training(Settings):
    config: Config
    model: str
    from_scratch: bool
    text_model: str | None = None
    samples: Annotated[int, Field(gt=0)]
    batch_size: Annotated[int, Field(gt=1)]  # over all ranks
    learning_rate: Annotated[float, Field(gt=0)]
    warmup_steps: Annotated[int, Field(ge=0)]
    shuffle_captions: bool = False

    @property
    def steps(self) -> int:
        return -(-self.samples // self.batch_size)


def training(config: Config, model: str, from_scratch: bool, choices: Mapping[str, Any]) -> Training:
    """The paper's settings, or small ones for the tiny model, with the choices that are not None."""
    given = {key: value for key, value in choices.items() if value is not None}
    fixed = {"config": config, "model": model, "from_scratch": from_scratch or model == TINY}
    try:
        found = Training.model_validate({**(_SMALL if model == TINY else _PAPER[config]), **given, **fixed})
    except ValidationError as error:
        problem = error.errors()[0]
        raise ReelsetError(f"{problem['loc'][0]}: {problem['msg']}.") from None
    if found.text_model and not (config == "audio" and found.from_scratch):
        raise ReelsetError("--text-model gives a new CLAP its RoBERTa, so it needs --config audio and --from-scratch.")
    return found
