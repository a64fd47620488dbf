"""Which captioner writes which column.

In order of rank: what the user asks for, what the column already uses, and the profile.
"""

from collections import Counter
from pathlib import Path

from pydantic import ValidationError

from reelset.builder.captions import weights
from reelset.builder.captions.profiles import PROMPTS, is_paper, starting_point
from reelset.builder.captions.settings import Captioner, CaptionSettings, is_path
from reelset.builder.captions.spec import Spec, Task
from reelset.builder.folder import Folder
from reelset.builder.runner.files import replacing
from reelset.loaders.columns import Config
from reelset.loaders.errors import ReelsetError
from reelset.loaders.manifest import Manifest

PROMPTLESS = {"blip", "blip-2", "git", "vision-encoder-decoder", "whisper"}  # by transformers' model_type


def in_use(folder: Folder, manifest: Manifest, config: Config, column: str) -> Spec | None:
    """The captioner that wrote most of a column, with its server or path if this machine remembers them."""
    rows: Counter[str] = Counter()
    for shard in manifest.shards_of(config):
        if held := shard.filled.get(column):
            rows[held.by] += held.rows
    if not rows:
        return None
    signature = rows.most_common(1)[0][0]
    try:
        if (path := _memory(folder, signature)).exists():
            return Spec.model_validate_json(path.read_bytes())
        return Spec.of(manifest.annotators[signature])
    except ValidationError:  # another kind of annotator
        return None


def remember(folder: Folder, spec: Spec) -> None:
    """Keep what the manifest may not hold in the work folder, which is never published."""
    with replacing(_memory(folder, spec.annotator().signature)) as file:
        file.write_text(spec.model_dump_json(), encoding="utf-8")


def _memory(folder: Folder, signature: str) -> Path:
    return folder.work / "captioners" / f"{signature}.json"


def choose(task: Task, wish: Captioner, used: Spec | None, settings: CaptionSettings) -> Spec:
    wishes = wish.wishes()
    if wish.server and not wish.model and not is_paper(settings.profile, task):
        wishes["model"] = _only_model(wish.server, used, settings)
    if used and _goes_on(used, wishes.get("model"), settings.profile, task):
        start = used
        if wishes.get("model") == used.annotator().model:  # a stored recipe's name for a folder
            del wishes["model"]
    else:
        start = starting_point(settings.profile, task, served=bool(wish.server))
        if wishes.get("model", start.model) != start.model and not is_paper(settings.profile, task):
            start = start.changed(prompt=PROMPTS.get(task))
    if wish.server:
        wishes = {"beams": 1, "min_tokens": 0} | wishes
    spec = start.changed(**wishes, served=bool(wish.server) or start.served)
    if not spec.served and "model" in wishes and is_path(spec.model):
        spec = spec.changed(model=str(Path(spec.model).expanduser().resolve()), weights=weights.fingerprint(spec.model))
    if (spec.model, spec.prompt) != (start.model, start.prompt) or start.served != spec.served:
        is_promptless = not spec.served and weights.model_type(spec.model) in PROMPTLESS
        spec = _without_prompt(spec, wish) if is_promptless else spec.changed(prompt=spec.prompt or PROMPTS.get(task))
    _check(spec)
    return spec


def _goes_on(used: Spec, model: str | None, profile: str, task: Task) -> bool:
    """Whether the wishes change the captioner in use, rather than start from the profile."""
    if (profile in ("cpu", "gpu") or is_paper(profile, task)) and profile != used.profile:
        return False
    return model is None or Captioner(model=model).public().model == used.annotator().model


def _only_model(url: str, used: Spec | None, settings: CaptionSettings) -> str:
    from reelset.builder.captions.server import served_models

    models = served_models(url, settings)
    if used and used.served and used.model in models:
        return used.model
    if len(models) != 1:
        raise ReelsetError(f"{url} serves {len(models)} models ({', '.join(models[:5])}). Choose one with --model.")
    return models[0]


def _without_prompt(spec: Spec, wish: Captioner) -> Spec:
    if wish.prompt:
        raise ReelsetError(
            f"{spec.model} takes no prompt. Choose a chat model, or drop the prompt: --set caption.CONFIG.prompt=null"
        )
    return spec.changed(prompt=None)


def _check(spec: Spec) -> None:
    if spec.served and spec.task == "transcript":
        raise ReelsetError("Transcripts come from a local Whisper model. Leave caption.transcript.server out.")
    if spec.served and (spec.beams > 1 or spec.min_tokens):
        raise ReelsetError("The chat API has neither beams nor min_tokens. Set beams=1 and min_tokens=0 for a server.")
    if spec.temperature and spec.beams > 1:
        raise ReelsetError("A captioner either samples (temperature) or searches (beams). Set one of them.")
    if spec.min_tokens > spec.max_tokens:
        raise ReelsetError(f"min_tokens ({spec.min_tokens}) is above max_tokens ({spec.max_tokens}).")
