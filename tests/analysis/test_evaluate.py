"""Fréchet distance, captioners side by side, and test sets."""

import io
import json
from itertools import combinations

import datasets
import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import linalg

from reelset.analysis.evaluation.frechet import distance, moments
from reelset.analysis.evaluation.retrieval import retrieval
from support.chat_server import running_chat_server
from support.hub import running_hub
from support.lessons import COLOURS, caption, picture
from support.rows import rows
from support.synthetic import row, write_dataset

pytestmark = pytest.mark.usefixtures("one_thread")


@pytest.fixture(scope="module")
def evaluate(reelset):
    return lambda *args: json.loads(reelset("evaluate", *args, "--json"))


def jpeg(ball, ground, seed):
    Image.fromarray(next(picture(ball, ground, np.random.default_rng(seed)))).save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


def plain_embeddings(clip, images, texts=("",)):
    processor, model = transformers.AutoProcessor.from_pretrained(clip), transformers.CLIPModel.from_pretrained(clip)
    inputs = processor(
        text=list(texts),
        images=[Image.open(io.BytesIO(data)) for data in images],
        padding=True,
        truncation=True,
        return_tensors="pt",
    )
    with torch.no_grad():
        return model.get_image_features(inputs["pixel_values"]).pooler_output.double().numpy(), model(**inputs)


def plain_frechet(first, second):
    a, b = np.cov(first.T), np.cov(second.T)
    return np.square(first.mean(0) - second.mean(0)).sum() + np.trace(a + b - 2 * linalg.sqrtm(a @ b).real)


@given(st.integers(0, 999), st.integers(2, 12))
def test_frechet_distance_by_formula_and_by_construction(seed, size):
    random = np.random.default_rng(seed)
    first, second = (random.normal(size=(50, size)) @ random.normal(size=(size, size)) + shift for shift in (0, 2))
    assert distance(moments(first[:9]) + moments(first[9:]), moments(second)) == pytest.approx(
        plain_frechet(first, second)
    )
    assert distance(moments(first), moments(first + 3)) == pytest.approx(9 * size, rel=1e-4)


def test_frechet_between_a_dataset_and_a_folder(evaluate, reelset, clip, tmp_path):
    sets = [[jpeg(n % 8, n // 8 % 2 + first, n + 999 * first) for n in range(140)] for first in (0, 2)]
    ours = write_dataset(
        tmp_path / "set",
        "webdataset",
        [("frame", "train", [row("frame", 0, n, image=data) for n, data in enumerate(sets[0])])],
    )
    (folder := tmp_path / "images").mkdir()
    for number, data in enumerate(sets[1]):
        (folder / f"{number}.jpg").write_bytes(data)
    found = evaluate("frechet", ours, folder, "--model", clip)
    expected = plain_frechet(*(plain_embeddings(clip, own)[0] for own in sets))
    assert (found["images"], found["distance"]) == (140, pytest.approx(expected, rel=1e-3))
    assert 0 < found["floor"] < found["distance"] / 3
    assert "shows no difference" in reelset("evaluate", "frechet", ours, ours, "--model", clip)
    assert "so 130 in all" in reelset("evaluate", "frechet", ours, folder, "--model", clip, "--images", 129, ok=False)


def test_frechet_takes_siglip(evaluate, lessons, clip, tmp_path):
    shape = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.SiglipConfig(text_config=shape, vision_config=shape | {"image_size": 32})
    transformers.SiglipModel(config).save_pretrained(tmp_path)
    pictures = transformers.SiglipImageProcessor(size={"height": 32, "width": 32})
    transformers.SiglipProcessor(pictures, transformers.AutoTokenizer.from_pretrained(clip)).save_pretrained(tmp_path)
    found = evaluate("frechet", lessons, f"{lessons},config=frame,split=test", "--model", tmp_path, "--images", 40)
    assert (found["dimensions"], found["images"]) == (16, 40) and found["distance"] > 0


@given(st.integers(0, 999), st.integers(2, 7), st.integers(2, 7))
def test_recall_and_chance_are_those_of_sorting_and_counting(seed, items, texts):
    random = np.random.default_rng(seed)
    pairs = np.array([(number % items, number % texts) for number in range(max(items, texts) + seed % 3)])
    media, words = (torch.nn.functional.normalize(torch.tensor(random.normal(size=(n, 3)))) for n in (items, texts))
    found = retrieval(media, words, pairs)
    for name, similarity, own in (
        ("media to text", media @ words.T, pairs),
        ("text to media", words @ media.T, pairs[:, ::-1]),
    ):
        rights = [set(own[own[:, 0] == query, 1]) for query in range(len(similarity))]
        for top in 1, 5, 10:
            hits = [
                bool(right & set(np.argsort(-each)[:top]))
                for right, each in zip(rights, similarity.numpy(), strict=True)
            ]
            guesses = list(combinations(range(similarity.shape[1]), min(top, similarity.shape[1])))
            assert found.values[f"{name} recall@{top}"] == pytest.approx(np.mean(hits))
            lucky = [bool(right & set(guess)) for right in rights for guess in guesses]
            assert found.chance[f"{name} recall@{top}"] == pytest.approx(np.mean(lucky))


@pytest.mark.parametrize("value", [1, torch.nan])
def test_a_collapsed_model_recalls_nothing(value):
    same = torch.full((20, 4), value, dtype=torch.float32)
    assert set(retrieval(same, same, np.arange(20).repeat(2).reshape(20, 2)).values.values()) == {0}


def test_captioners_side_by_side(evaluate, reelset, lessons, clip):
    before = (lessons / "reelset.json").read_bytes()
    with running_chat_server() as server:
        server.models = ["red", "blue"]
        server.reply = lambda body, *_: f"a {body['model']} ball"
        names = [f"red,server={server.url},prompt=Say it, briefly.", f"blue,server={server.url}"]
        found = evaluate("captioners", lessons, *names, "--scorer", clip, "--rows", 12)
        assert "Say it, briefly." in json.dumps(server.requests[0])
        table = reelset("evaluate", "captioners", lessons, names[1], "--scorer", clip, "--rows", 4, "--config", "video")
        assert "rows a second" in table
    red, blue, own = found["captioners"]
    assert red["rows_per_second"] > 0 and own["rows_per_second"] is None
    assert own["score"] - own["margin"] > max(red["score"], blue["score"])
    images = {each["id"]: each["image"]["bytes"] for each in rows(lessons, "frame")}
    for each in red, own:
        assert each["captions"].keys() == blue["captions"].keys()
        plain = plain_embeddings(clip, map(images.get, each["captions"]), each["captions"].values())[1]
        cosines = (plain.image_embeds * plain.text_embeds).sum(1)
        assert each["score"] == pytest.approx(100 * cosines.clamp(0).mean().item(), abs=0.01)
    assert (lessons / "reelset.json").read_bytes() == before


def test_a_local_captioner_is_timed(evaluate, lessons, clip, tmp_path):
    from support.tiny_models import save

    model = save("qwen3_vl", tmp_path / "qwen", 0)
    found = evaluate(
        "captioners", lessons, f"{model},max_tokens=6,temperature=0,clean=false", "--scorer", clip, "--rows", 3
    )
    assert found["rows"] == 3 and found["captioners"][0]["rows_per_second"] > 0


def test_zero_shot_accuracy_on_a_folder_of_classes(evaluate, reelset, clip, tmp_path):
    for ball, name in enumerate(COLOURS):
        for number in range(3):
            (folder := tmp_path / "test" / name).mkdir(parents=True, exist_ok=True)
            (folder / f"{number}.jpg").write_bytes(jpeg(ball, 3, 7 * ball + number))
    spec = f"{tmp_path},prompt=a {{}} ball on yellowish ground"
    found = evaluate("score", clip, spec)[spec]
    assert (found["items"], found["texts"], found["chance"]["accuracy@1"]) == (24, 8, 1 / 8)
    images = [jpeg(ball, 3, 7 * ball + number) for ball in range(8) for number in range(3)]
    logits = plain_embeddings(clip, images, [caption("frame", ball, 3) for ball in range(8)])[1].logits_per_image
    assert 0.5 < found["values"]["accuracy@1"] == np.mean(logits.argmax(1).numpy() == np.arange(24) // 3)
    for wrong, message in ("prompt=a ball", "needs {}"), ("lable=x", "Did you mean 'label'"), ("split=dev", "no split"):
        assert message in reelset("evaluate", "score", clip, f"{tmp_path},{wrong}", ok=False)


def test_a_hub_test_set_with_repeated_media_and_overlap(evaluate, clip, tmp_path):
    ids = [f"Abcdefghij{ball}" for ball in range(8)]
    table = [
        {"picture": {"bytes": jpeg(ball, 0, ball), "path": None}, "id": ids[ball], "said": texts}
        for ball in range(8)
        for texts in ([caption("frame", ball, 0)], [f"the {list(COLOURS)[ball]} ball", None])
    ]
    test = datasets.Dataset.from_list(table).cast_column("picture", datasets.Image())
    for split in "train", "test":
        test.to_parquet(tmp_path / "files" / "data" / f"{split}-00000-of-00001.parquet")
    trained = write_dataset(
        tmp_path / "set", "parquet", [("frame", "train", [row("frame", 0, 0, video_id=f"youtube-{ids[2]}")])]
    )
    with running_hub(tmp_path) as hub:
        hub.add("owner/bench", tmp_path / "files")
        [found] = evaluate("score", clip, "owner/bench,text=said,youtube_id=id", "--trained-on", trained).values()
        assert not any(method == "GET" and "train-0" in path for method, path in hub.log)
    assert (found["items"], found["texts"], found["overlapping"]) == (7, 14, 2)
    assert found["values"]["media to text recall@1"] > 0.5
