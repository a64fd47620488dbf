"""The model that training starts from."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import transformers
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

from reelset.analysis.evaluation.encoder import KINDS, Encoder, Kind, load_encoder
from reelset.analysis.training.settings import TINY, Training
from reelset.builder.captions.loading import quiet
from reelset.builder.captions.weights import fetch
from reelset.loaders.errors import ReelsetError

WIDTH, TOKENS, VOCABULARY = 64, 40, 4096
_TOWER = {"hidden_size": WIDTH, "intermediate_size": 2 * WIDTH, "num_hidden_layers": 2, "num_attention_heads": 2}
# The end's number must not be 2: CLIP's text tower then looks for the highest token instead.
_SPECIAL = {"eos_token": "</s>", "pad_token": "<pad>", "bos_token": "<s>"}


def starting_encoder(settings: Training, output: Path) -> Encoder:
    """New weights come from torch's global seed."""
    name = output / TINY if settings.model == TINY else settings.model
    encoder = load_encoder(name, KINDS[settings.config], weights=not settings.from_scratch)
    return _with_roberta(encoder, settings.text_model) if settings.text_model else encoder


@quiet()
def write_tiny(folder: Path, kind: Kind, captions: Iterable[str]) -> None:
    """The shape and the processor of a model that trains on a CPU, with a tokenizer made from the captions."""
    tokenizer = _tokenizer(captions)
    text = _TOWER | {f"{name}_id": number for number, name in enumerate(_SPECIAL)}
    text |= {"vocab_size": len(tokenizer), "max_position_embeddings": TOKENS + 2}
    if kind == "audio":
        audio = {"spec_size": 64, "num_mel_bins": 64, "patch_size": 8, "patch_stride": [8, 8], "window_size": 4}
        audio |= {"depths": [1, 1], "num_attention_heads": [2, 2], "patch_embeds_hidden_size": WIDTH // 2}
        config = transformers.ClapConfig(
            text_config=text | {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0},
            audio_config=audio | {"hidden_size": WIDTH, "hidden_dropout_prob": 0},
            projection_dim=WIDTH,
        )
        extractor = transformers.ClapFeatureExtractor(
            sampling_rate=16_000, hop_length=1024, max_length_s=4, frequency_max=8000, truncation="rand_trunc"
        )
        processor = transformers.ClapProcessor(extractor, tokenizer)
    else:
        vision = _TOWER | {"image_size": 32, "patch_size": 8}
        config = transformers.CLIPConfig(text_config=text, vision_config=vision, projection_dim=WIDTH)
        pictures = transformers.CLIPImageProcessor(size={"shortest_edge": 32}, crop_size={"height": 32, "width": 32})
        processor = transformers.CLIPProcessor(pictures, tokenizer)
    processor.save_pretrained(folder)
    config.save_pretrained(folder)


def _tokenizer(captions: Iterable[str]) -> Any:
    """Byte-level, so that it spells any word of a test set."""
    core = Tokenizer(models.BPE())
    core.normalizer, core.decoder = normalizers.Lowercase(), decoders.ByteLevel()
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=True)
    trainer = trainers.BpeTrainer(
        vocab_size=VOCABULARY,
        special_tokens=list(_SPECIAL.values()),
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    core.train_from_iterator(captions, trainer)
    ends = [(token, core.token_to_id(token)) for token in ("<s>", "</s>")]
    core.post_processor = processors.TemplateProcessing("<s> $A </s>", special_tokens=ends)
    return transformers.TokenizersBackend(tokenizer_object=core, model_max_length=TOKENS, **_SPECIAL)


@quiet()
def _with_roberta(encoder: Encoder, name: str) -> Encoder:
    folder = fetch(name)
    if (kind := transformers.AutoConfig.from_pretrained(folder).model_type) != "roberta":
        raise ReelsetError(f"CLAP's text tower is a RoBERTa, and {name} is a {kind} model.")
    roberta = transformers.RobertaModel.from_pretrained(folder)
    config = encoder.model.config
    for key in (*_TOWER, "vocab_size", "max_position_embeddings", "type_vocab_size", "layer_norm_eps", "pad_token_id"):
        setattr(config.text_config, key, getattr(roberta.config, key))
    model = transformers.ClapModel(config)
    model.text_model.load_state_dict(dict(model.text_model.named_buffers()) | roberta.state_dict())
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    return Encoder(model, transformers.ClapProcessor(encoder.processor.feature_extractor, tokenizer), "audio").eval()
