"""Which captioner writes which column.

In order of rank: what the user asks for, what the column already uses, and the profile.
"""

from pathlib import Path

from reelset.builder.captions import weights
from reelset.builder.captions.profiles import PROMPTS, is_paper, starting_point
from reelset.builder.captions.settings import Captioner, CaptionSettings, is_path
from reelset.builder.captions.spec import Spec, Task
from reelset.loaders.errors import ReelsetError
lazy from reelset.builder.captions.server import served_models

PROMPTLESS = {"blip", "blip-2", "git", "pix2struct", "vision-encoder-decoder", "whisper"}  # by transformers' model_type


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
        if spec.model != start.model:  # another folder, though it may have the same name
            spec = spec.changed(trust_remote_code=bool(wish.trust_remote_code))
        if spec.weights != start.weights:
            spec = spec.changed(license=wish.license)
    if (spec.model, spec.prompt, spec.served) != (start.model, start.prompt, start.served):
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
