"""The real classes and processors of models that are too large for tests, with tiny random weights."""

import torch
import transformers as tf
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

SMALL = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
TEXT = SMALL | {"num_key_value_heads": 2, "vocab_size": 270, "initializer_range": 0.5}
START, END, PAD = 256, 257, 258


def _tokenizer(*special):
    """One token a byte. Random weights then write text, though no words."""
    tokenizer = Tokenizer(models.BPE({c: n for n, c in enumerate(sorted(pre_tokenizers.ByteLevel.alphabet()))}, []))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    tokenizer.add_special_tokens(["<|im_start|>", "<|im_end|>", "<|endoftext|>", *special])
    return tf.PreTrainedTokenizerFast(tokenizer_object=tokenizer, eos_token="<|im_end|>", pad_token="<|endoftext|>")


def _template(**placeholders):
    """ChatML, as Qwen's models and Audio Flamingo use it."""
    media = "".join(f"{{% if part.type == '{kind}' %}}{text}{{% endif %}}" for kind, text in placeholders.items())
    return (
        "{% for message in messages %}<|im_start|>{{ message.role }}\n{% for part in message.content %}"
        + media
        + "{{ part.text or '' }}{% endfor %}<|im_end|>\n{% endfor %}"
        "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
    )


def qwen3_vl():
    tokenizer = _tokenizer("<|vision_start|>", "<|vision_end|>", "<|image_pad|>", "<|video_pad|>")
    rope = {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [4, 2, 2], "mrope_interleaved": True}
    vision = {"depth": 1, "hidden_size": 32, "intermediate_size": 32, "num_heads": 2, "out_hidden_size": 32}
    config = tf.Qwen3VLConfig(
        text_config=TEXT | {"head_dim": 16, "rope_parameters": rope},
        vision_config=vision | {"deepstack_visual_indexes": [0], "initializer_range": 0.5},
        vision_start_token_id=259,
        vision_end_token_id=260,
        image_token_id=261,
        video_token_id=262,
    )
    size = {"shortest_edge": 4096, "longest_edge": 2**24}
    template = _template(**{kind: f"<|vision_start|><|{kind}_pad|><|vision_end|>" for kind in ("image", "video")})
    images, videos = tf.Qwen2VLImageProcessor(patch_size=16, size=size), tf.Qwen3VLVideoProcessor(size=size)
    return tf.Qwen3VLForConditionalGeneration, config, tf.Qwen3VLProcessor(images, tokenizer, videos, template)


def audio_flamingo3():
    config = tf.AudioFlamingo3Config(
        audio_config=SMALL | {"num_mel_bins": 128}, text_config=TEXT | {"model_type": "qwen2"}, audio_token_id=259
    )
    features = tf.WhisperFeatureExtractor(feature_size=128)
    processor = tf.AudioFlamingo3Processor(features, _tokenizer("<sound>"), _template(audio="<sound>"))
    return tf.AudioFlamingo3ForConditionalGeneration, config, processor


def qwen2_audio():
    audio = {"d_model": 32, "encoder_layers": 1, "encoder_attention_heads": 2, "encoder_ffn_dim": 32}
    config = tf.Qwen2AudioConfig(audio_config=audio, text_config=TEXT | {"model_type": "qwen2"}, audio_token_index=259)
    tokenizer = _tokenizer("<|AUDIO|>", "<|audio_bos|>", "<|audio_eos|>")
    template = _template(audio="Audio 1: <|audio_bos|><|AUDIO|><|audio_eos|>\n")
    processor = tf.Qwen2AudioProcessor(tf.WhisperFeatureExtractor(feature_size=128), tokenizer, template)
    return tf.Qwen2AudioForConditionalGeneration, config, processor


_VISION = SMALL | {"image_size": 32, "patch_size": 8, "initializer_range": 0.5}
_IDS = {"bos_token_id": START, "eos_token_id": END, "pad_token_id": PAD}


def _blip_images():
    return tf.BlipImageProcessor(size={"height": 32, "width": 32})


def blip():
    text = SMALL | _IDS | {"vocab_size": 259, "sep_token_id": END, "encoder_hidden_size": 32}
    config = tf.BlipConfig(text_config=text, vision_config=_VISION, initializer_range=0.5)
    return tf.BlipForConditionalGeneration, config, tf.BlipProcessor(_blip_images(), _tokenizer())


def blip2():
    text = {"model_type": "opt", "hidden_size": 32, "ffn_dim": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = tf.Blip2Config(
        vision_config=_VISION,
        qformer_config=SMALL,
        text_config=text | _IDS | {"vocab_size": 260, "word_embed_proj_dim": 32, "init_std": 0.5},
        num_query_tokens=4,
        image_token_index=259,
    )
    return tf.Blip2ForConditionalGeneration, config, tf.Blip2Processor(_blip_images(), _tokenizer(), 4)


def save(name, folder, seed=0):
    kind, config, processor = globals()[name]()
    torch.manual_seed(seed)
    model = kind(config)
    model.generation_config.update(eos_token_id=END, pad_token_id=PAD)
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder
