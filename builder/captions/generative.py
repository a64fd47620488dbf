"""Any transformers model that writes text about an input: chat models, and those like BLIP that take no prompt."""

import copy
import threading
from typing import Any

import numpy as np
import torch
from transformers import LogitsProcessorList, StoppingCriteriaList, TopPLogitsWarper

from reelset.builder.captions import cpu
from reelset.builder.captions.loading import Loaded
from reelset.builder.captions.local import LocalModel
from reelset.builder.captions.media import SAMPLE_RATE
from reelset.builder.captions.model import Answers, RowError
from reelset.builder.captions.spec import Spec
from reelset.builder.captions.turns import Turn, caption_of, conversation, seed
from reelset.loaders.columns import Row


class Generative(LocalModel):
    def __init__(self, spec: Spec, column: str, loaded: Loaded, batch_size: int | None) -> None:
        super().__init__(spec, column, loaded, batch_size)
        self._chats = bool(getattr(self.processor, "chat_template", None))
        self._rate = getattr(getattr(self.processor, "feature_extractor", None), "sampling_rate", SAMPLE_RATE)
        self._takes_video = hasattr(self.processor, "video_processor")
        self.tokenizer.padding_side = "left"
        self.tokenizer.pad_token = self.tokenizer.pad_token or self.tokenizer.eos_token
        own = self.model.generation_config
        ends = own.eos_token_id if isinstance(own.eos_token_id, list) else [own.eos_token_id]
        self._ends = {
            *ends,
            own.pad_token_id,
            *(getattr(self.tokenizer, f"{end}_token_id") for end in ("eos", "sep", "pad")),
        }
        self._own = threading.local()
        _use_one_tile(self.processor)
        cpu.set_medium(self.model, clips=spec.task == "video")

    def decode(self, row: Row) -> list[Turn]:
        return conversation(self.spec, row, self._rate)

    def collate(self, decoded: list[list[Turn]]) -> Any:
        media = [turns[-1].medium for turns in decoded]
        if not hasattr(self._own, "processor"):  # a tokenizer changes its state when it pads, so threads share none
            self._own.processor = copy.deepcopy(self.processor)
        if not self._chats:
            return self._own.processor(images=media, return_tensors="pt")
        # Padding is for the text alone: audio encoders need their features padded to the full window.
        options: dict[str, Any] = {"text_kwargs": {"padding": True}}
        if self.spec.task == "video" and self._takes_video:
            facts = [
                {
                    "total_num_frames": clip.total,
                    "fps": clip.total / clip.seconds,
                    "duration": clip.seconds,
                    "frames_indices": _at_least_two(clip.indices),
                }
                for clip in media
            ]
            options |= {"do_sample_frames": False, "video_metadata": facts}
        return self._own.processor.apply_chat_template(
            [[{"role": turn.role, "content": self._content(turn)} for turn in turns] for turns in decoded],
            add_generation_prompt=True,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
            **(options["text_kwargs"] if self.processor is self.tokenizer else {"processor_kwargs": options}),
        )

    def _content(self, turn: Turn) -> Any:
        if self.processor is self.tokenizer:
            return turn.text
        task, parts = self.spec.task, []
        if task == "video" and self._takes_video:
            parts = [{"type": "video", "video": np.stack(_at_least_two(turn.medium.frames))}]
        elif task == "video":
            parts = [{"type": "image", "image": frame} for frame in turn.medium.frames]
        elif turn.medium is not None:
            parts = [{"type": task, task: turn.medium}]
        return [*parts, {"type": "text", "text": turn.text}]

    def infer(self, ids: list[str], inputs: Any) -> Answers:
        spec, model = self.spec, self.model
        on_device = {
            name: value.to(model.device, model.dtype if value.is_floating_point() else value.dtype)
            if torch.is_tensor(value)
            else value
            for name, value in inputs.items()
        }
        # Replies follow their prompts, except where the prompt goes to an encoder or there is none.
        start = inputs["input_ids"].shape[1] if self._chats and not model.config.is_encoder_decoder else 0
        loops = _LoopStopper(start, self._ends)
        tokens = model.generate(
            **on_device,
            do_sample=False,
            num_beams=spec.beams,
            min_new_tokens=spec.min_tokens,
            max_new_tokens=spec.max_tokens,
            logits_processor=LogitsProcessorList([_Sampler(spec, ids, model.device)] if spec.temperature else []),
            stopping_criteria=StoppingCriteriaList([loops] if spec.clean and spec.beams == 1 else []),
        )
        # A reasoning model's template may open the tag, and cleaning must know that what follows is thought.
        is_thinking = spec.clean and self.tokenizer.decode(tokens[0, :start][-12:]).rstrip().endswith("<think>")
        answers: Answers = {}
        for row, (id, reply) in enumerate(zip(ids, tokens[:, start:].tolist(), strict=True)):
            try:
                text = "<think>" * is_thinking + self.tokenizer.decode(reply, skip_special_tokens=True)
                answers[id] = {
                    self.column: caption_of(spec, text, cut=row in loops.rows or reply[-1] not in self._ends)
                }
            except RowError as error:
                answers[id] = error
        return answers


class _Sampler:
    """Leaves one token to choose, drawn with the row's own generator, so that its batch does not matter."""

    def __init__(self, spec: Spec, ids: list[str], device: Any) -> None:
        self._temperature, self._nucleus = spec.temperature, TopPLogitsWarper(spec.top_p)
        self._generators = [torch.Generator(device).manual_seed(seed(id)) for id in ids]

    def __call__(self, input_ids: Any, scores: Any) -> Any:
        odds = self._nucleus(input_ids, scores / self._temperature).softmax(-1)
        drawn = [torch.multinomial(row, 1, generator=own) for row, own in zip(odds, self._generators, strict=True)]
        return torch.full_like(scores, -torch.inf).scatter(1, torch.stack(drawn), 0)


class _LoopStopper:
    """Ends a reply once it repeats itself, since it would keep its whole batch running up to the token limit."""

    def __init__(self, start: int, ends: set[int]) -> None:
        self._start, self._ends = start, ends
        self.rows: set[int] = set()

    def __call__(self, input_ids: Any, scores: Any, **_: Any) -> Any:
        for row, reply in enumerate(input_ids[:, self._start :].tolist()):
            spans = ((period, max(2 * period, 12)) for period in range(1, len(reply) // 3 + 1))
            if reply[-1] not in self._ends and any(reply[-n:] == reply[-n - period : -period] for period, n in spans):
                self.rows.add(row)
        return torch.tensor([row in self.rows for row in range(len(input_ids))], device=input_ids.device)


def _at_least_two(frames: list[Any]) -> list[Any]:
    """Qwen's models take frames in pairs."""
    return frames * 2 if len(frames) == 1 else list(frames)


def _use_one_tile(processor: Any) -> None:
    """SmolVLM and Idefics blow every picture up to 17 tiles, for nearly the same caption at 17 times the cost."""
    images = getattr(processor, "image_processor", None)
    if images and hasattr(images, "do_image_splitting") and hasattr(images, "max_image_size"):
        images.do_image_splitting = False
        for each in (images, getattr(processor, "video_processor", images)):
            each.size = dict(images.max_image_size)
