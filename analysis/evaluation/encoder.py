"""One interface to CLIP, SigLIP and CLAP, and ViCLIP as a CLIP that attends over the patches of several frames."""

import json
from collections.abc import Iterable, Mapping, Sequence
from itertools import batched
from pathlib import Path
from typing import Any, Literal

import torch
import transformers
from torch.nn.functional import normalize

from reelset.builder.captions.loading import quiet
from reelset.builder.captions.weights import fetch
from reelset.builder.scoring.encoders import DualEncoder, load, loading
from reelset.loaders.columns import Config
from reelset.loaders.errors import ReelsetError
from reelset.loaders.pytorch.loader import Loader, dataloader

Kind = Literal["image", "video", "audio"]
KINDS: dict[Config, Kind] = {"audio-image-text": "image", "frame": "image", "video": "video", "audio": "audio"}

FRAMES = 8
BATCH = 32
TIME_FILE = "time_embedding.json"  # beside a ViCLIP's weights, which are otherwise those of a CLIP
_MODEL_TYPES: dict[str, tuple[Kind, ...]] = {
    "clip": ("image", "video"),
    "siglip": ("image", "video"),
    "clap": ("audio",),
}


class Encoder(DualEncoder):
    """Without a time embedding, a clip is the mean of its frames."""

    def __init__(self, model: Any, processor: Any, kind: Kind, time: torch.Tensor | None = None) -> None:
        super().__init__(model, processor)
        self.kind = kind
        self.time = None if time is None else torch.nn.Parameter(time)

    def add_time(self) -> None:
        """Become a ViCLIP."""
        if self.model.config.model_type != "clip":
            raise ReelsetError(f"ViCLIP starts from a CLIP model, not from {self.model.config.model_type}.")
        if self.time is None:
            width = self.model.config.vision_config.hidden_size
            self.time = torch.nn.Parameter(torch.zeros(FRAMES, 1, width, device=self.model.device))

    def forward(self, inputs: Mapping[str, torch.Tensor]) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Unit embeddings of media and text, and the logit scale of each direction."""
        return normalize(self.media(inputs)), normalize(self.text(inputs)), torch.stack(self.log_scales()).exp()

    def log_scales(self) -> list[torch.Tensor]:
        model = self.model
        return [model.logit_scale_a, model.logit_scale_t] if self.kind == "audio" else [model.logit_scale] * 2

    def media(self, inputs: Mapping[str, torch.Tensor]) -> torch.Tensor:
        if self.kind != "video":
            return super().media(inputs)
        if self.time is not None:
            return self._across_time(inputs["pixel_values"].to(self.model.device))
        return normalize(super().media(inputs)).unflatten(0, (-1, FRAMES)).mean(1)

    def _across_time(self, pixels: torch.Tensor) -> torch.Tensor:
        vision = self.model.vision_model
        tokens = vision.embeddings(pixels).unflatten(0, (-1, FRAMES))
        tokens = torch.cat([tokens[:, 0, :1], (tokens[:, :, 1:] + self.time).flatten(1, 2)], 1)
        hidden = vision.encoder(inputs_embeds=vision.pre_layrnorm(tokens)).last_hidden_state
        return self.model.visual_projection(vision.post_layernorm(hidden[:, 0]))

    @torch.no_grad()
    def embed_texts(self, texts: Iterable[str]) -> torch.Tensor:
        return torch.cat([self.text(self.text_inputs(list(own))).cpu() for own in batched(texts, BATCH, strict=False)])

    @torch.no_grad()
    def embed_media(self, items: Sequence[Any]) -> torch.Tensor:
        """Of one batch of images, of clips of FRAMES images, or of mono samples at `sample_rate`."""
        pieces = [frame for clip in items for frame in clip] if self.kind == "video" else items
        return self.media(self.media_inputs(pieces)).cpu()

    @property
    def dimensions(self) -> int:
        config = self.model.config
        return int(getattr(config, "projection_dim", None) or config.vision_config.hidden_size)

    def loader(self, dataset: str | Path, config: Config, split: str, **options: Any) -> Loader:
        """Batches whose `inputs` this encoder takes."""
        if self.kind == "audio":
            options["seconds"] = self.processor.feature_extractor.max_length_s
        else:
            options |= {"size": self.model.config.vision_config.image_size, "crop": False, "frames": FRAMES}
        return dataloader(dataset, config, split, columns=[self.kind, "text"], processor=self.processor, **options)

    @quiet()
    def save(self, folder: Path) -> None:
        self.model.save_pretrained(folder)
        self.processor.save_pretrained(folder)
        if self.time is not None:
            (folder / TIME_FILE).write_text(json.dumps(self.time.tolist()))


def load_encoder(name: str | Path, kind: Kind | None, weights: bool = True) -> Encoder:
    """A model from the Hub or a folder. Without `weights` it is new, and only has that model's shape."""
    with loading(name):
        folder = fetch(str(name)) if weights else name
        config = transformers.AutoConfig.from_pretrained(folder)
        kinds = _MODEL_TYPES.get(config.model_type, ())
        if not kinds or kind not in (None, *kinds):
            needed = {None: "CLIP, SigLIP or CLAP", "audio": "CLAP"}.get(kind, "CLIP or SigLIP")
            raise ReelsetError(f"{name} is a {config.model_type} model. This takes a {needed} model.")
        if weights:
            model, processor = load(str(name), transformers.AutoModel, transformers.AutoProcessor)
        else:
            model = transformers.AutoModel.from_config(config, dtype=torch.float32)
            processor = transformers.AutoProcessor.from_pretrained(folder)
    file = Path(folder, TIME_FILE)
    time = torch.tensor(json.loads(file.read_bytes())) if weights and kind != "image" and file.exists() else None
    return Encoder(model, processor, kind or ("video" if time is not None else kinds[0]), time).eval()
