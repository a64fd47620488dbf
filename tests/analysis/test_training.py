"""Validation training on rendered lessons. benchmarks/report_training.py is the longer version."""

import json
import subprocess
import sys

import numpy as np
import pytest
import torch
import transformers
from PIL import Image
from safetensors.torch import load_file
from scipy import stats

from reelset.analysis import train
from reelset.analysis.evaluation.encoder import load_encoder
from reelset.analysis.training.holdout import portions
from reelset.analysis.training.loss import contrastive_loss
from reelset.loaders import load
from reelset.loaders.location import locate
from support.synthetic import row, write_dataset

pytestmark = pytest.mark.usefixtures("one_thread")

BOTH_WAYS = ("media to text recall@1", "text to media recall@1")
SHORT = {"seeds": 1, "samples": 384, "batch_size": 32, "warmup_steps": 2, "workers": 0}


def times_chance(found, weights="trained", metrics=BOTH_WAYS):
    scores = found["runs"][0]["scores"][weights]["held-out videos"]
    return [scores["values"][metric] / scores["chance"][metric] for metric in metrics]


def test_clip_learns_and_shuffled_captions_teach_nothing(on_frames, study):
    assert min(times_chance(on_frames)) >= 5
    shuffled = study("--shuffle-captions")
    assert max(times_chance(shuffled, metrics=("media to text recall@10", "text to media recall@10"))) < 2
    assert np.mean(shuffled["runs"][0]["losses"][-10:]) == pytest.approx(np.log(32), abs=0.05)


def check_alike(ours, theirs):
    """The test split, read through our loader and through `datasets`."""
    assert (ours["items"], ours["chance"]) == (theirs["items"], pytest.approx(theirs["chance"]))
    assert ours["values"] == pytest.approx(theirs["values"], abs=0.1)


def test_clap_learns(study, lessons):
    found = study("--config", "audio", "--test-set", f"{lessons},config=audio", samples=2240)
    assert min(times_chance(found)) >= 5
    check_alike(*found["runs"][0]["scores"]["trained"].values())


def test_viclip_starts_from_a_clip_and_wise_ft_blends(reelset, lessons, study, clip):
    found = study("--config", "video", "--model", clip, "--warmup-steps", 3, "--gradient-checkpointing", samples=320)
    [run] = found["runs"]
    assert list(run["scores"]) == ["frame-averaged baseline", "trained", "WiSE-FT"]
    assert all(min(times_chance(found, weights)) >= 5 for weights in run["scores"])
    [tuned], [blended] = (found["folder"].glob(f"*/{name}") for name in ("model", "wise-ft"))
    [again] = json.loads(reelset("evaluate", "score", blended, f"{lessons},config=video", "--json")).values()
    check_alike(run["scores"]["WiSE-FT"]["held-out videos"], again)
    start, end, blend = (load_file(folder / "model.safetensors") for folder in (clip, tuned, blended))
    share = run["wise_share"]
    assert 0.5 <= share <= 0.9 and not torch.equal(start["logit_scale"], end["logit_scale"])
    assert all(torch.allclose(blend[name], share * end[name] + (1 - share) * start[name], atol=1e-6) for name in start)

    frames = torch.randint(256, (8, 3, 32, 32), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))
    viclip, averaged = load_encoder(tuned, None), load_encoder(clip, "video")
    assert torch.allclose(load_encoder(blended, None).time, share * viclip.time)
    assert torch.allclose(*averaged.embed_media([frames, frames.flip(0)]), atol=1e-6)
    assert not torch.allclose(*viclip.embed_media([frames, frames.flip(0)]), atol=1e-5)


def test_the_loss_is_that_of_transformers(clip, lessons):
    encoder = load_encoder(clip, "image")
    inputs = next(iter(encoder.loader(lessons, "frame", "train")))["inputs"]
    expected = transformers.CLIPModel.from_pretrained(clip)(**inputs, return_loss=True).loss
    assert contrastive_loss(*encoder(inputs)).item() == pytest.approx(expected.item(), rel=1e-5)


def test_two_ranks_have_the_losses_of_one(study, lessons, clip, tmp_path):
    """The subset is one batch, so both see the same rows. Later losses agree only if the gradients do."""
    job = (
        "--model",
        clip,
        "--sizes",
        32,
        "--warmup-steps",
        1,
        "--checkpoint-steps",
        2,
        "--test-set",
        f"{lessons},config=frame",
    )
    one = study(*job, samples=128)["runs"][0]
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
    launch += ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1", "-m", "reelset.cli", "evaluate", "train"]
    more = lessons, "-o", tmp_path, "--seeds=1", "--batch-size=32", "--samples=128", "--workers=0", "--json"
    ended = subprocess.run([*launch, *map(str, (*more, *job))], capture_output=True, text=True, timeout=600)
    assert ended.returncode == 0, ended.stderr
    two = json.loads(ended.stdout)["runs"][0]
    assert two["losses"] == pytest.approx(one["losses"], rel=1e-4) and len(set(one["losses"])) == 4
    for test, scores in one["scores"]["baseline"].items():
        assert two["scores"]["baseline"][test] == scores


def test_an_interrupted_run_ends_as_an_undisturbed_one(lessons, tmp_path):
    steps = []

    def interrupt(stage, done, total, unit):
        steps.append(done)
        if len(steps) == 7:
            raise KeyboardInterrupt

    options = SHORT | {"checkpoint_steps": 5, "sizes": [96], "progress": interrupt}
    with pytest.raises(KeyboardInterrupt):
        train(lessons, tmp_path / "a", **options)
    resumed = train(lessons, tmp_path / "a", **options)
    assert train(lessons, tmp_path / "a", **options) == resumed
    assert steps == [*range(1, 8), *range(6, 13)]
    assert resumed == train(lessons, tmp_path / "b", **options)


def test_sizes_and_seeds_give_intervals_and_a_plot(reelset, lessons, tmp_path):
    job = "--seeds", 3, "--sizes", "32,all", "--samples", 96, "--batch-size", 32, "--workers", 0
    assert " ± " in reelset("evaluate", "train", lessons, "-o", tmp_path, *job)
    found = json.loads((tmp_path / "results.json").read_text())
    assert len({tuple(run["losses"]) for run in found["runs"]}) == 6
    assert {mean["metric"].partition("@")[2] for mean in found["means"]} == {"1", "5", "10"}
    mean = next(each for each in found["means"] if (each["weights"], each["metric"][-2:]) == ("trained", "10"))
    values = [run["scores"]["trained"]["held-out videos"]["values"][mean["metric"]] for run in found["runs"][:3]]
    interval = stats.ttest_1samp(values, 0).confidence_interval()
    assert (mean["mean"] - mean["margin"], mean["mean"] + mean["margin"]) == pytest.approx(tuple(interval))
    assert Image.open(tmp_path / "scaling.png").width > 500


def test_a_new_clap_can_take_a_pretrained_roberta(study, clip, tmp_path):
    tokenizer = transformers.AutoTokenizer.from_pretrained(clip)
    shape = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    roberta = transformers.RobertaForMaskedLM(transformers.RobertaConfig(vocab_size=len(tokenizer), **shape))
    roberta.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    found = study("--config", "audio", "--text-model", tmp_path, "--learning-rate", 1e-9, samples=32)
    words = load_encoder(next(found["folder"].glob("*/model")), "audio").model.text_model.embeddings.word_embeddings
    assert torch.allclose(words.weight, roberta.roberta.embeddings.word_embeddings.weight, atol=1e-6)


def test_held_out_videos_are_in_no_other_portion(tmp_path):
    rows = [row("frame", number // 3, number, text=None if number == 5 else "text") for number in range(90)]
    folder = write_dataset(tmp_path, "parquet", [("frame", "train", rows[::2]), ("frame", "train", rows[1::2])])
    found = portions(locate(folder), "frame", ["test", "validation"])
    videos = {
        name: {
            each["video_id"]
            for each in load(folder, "frame", "train", streaming=True, columns=["video_id"], filters=own.filters)
        }
        for name, own in found.items()
    }
    assert {name: len(own) for name, own in videos.items()} == {"train": 24, "test": 3, "validation": 3}
    assert len(set.union(*videos.values())) == 30 and sum(own.rows for own in found.values()) == 89


def test_mistakes_are_refused_before_training(reelset, lessons, built, on_frames, clip, tmp_path):
    (tmp_path / "mine.txt").write_text("mine")
    new = tmp_path / "new"
    for args, message in [
        ((built, "-o", new), "run `reelset caption`"),
        ((lessons, "-o", tmp_path), "holds other files"),
        ((lessons, "-o", on_frames["folder"]), "batch_size"),
        ((lessons, "-o", new, "--sizes", "100000"), "There are only"),
        ((lessons, "-o", new, "--sizes", "1,000"), "without separators"),
        ((lessons, "-o", new, "--model", clip), "do not fill a batch of 2,048"),
        ((lessons, "-o", new, "--model", clip, "--config", "audio", "--batch-size", 8), "takes a CLAP"),
        ((lessons, "-o", new, "--learning-rate", 0), "greater than 0"),
        ((lessons, "-o", new, "--test-set", f"{lessons},config=audio"), "no column of the type Image"),
    ]:
        assert message in reelset("evaluate", "train", *args, ok=False)
    assert not new.exists()
