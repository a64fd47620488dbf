import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reelset.builder.captions.cleaning import clean
from reelset.builder.captions.model import RowError

PROMPT = "Describe the image."


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        ("there is a dog on a couch", "A dog on a couch"),
        ("there are two cats", "Two cats"),
        ("arafed man riding a horse", "Man riding a horse"),
        ("there is an araffe standing in a field", "Standing in a field"),
        ("a giraffe beside a carafe", "A giraffe beside a carafe"),
        ("Describe the image. Assistant: A red car.", "A red car."),
        ("The video shows a woman on a cliff.", "A woman on a cliff."),
        ("In this image we can see a bus.", "A bus."),
        ('Caption: "A lake at dawn."', "A lake at dawn."),
        ('"Stop" is painted beside "Go"', '"Stop" is painted beside "Go"'),
        ("<think>Hmm.\nA lake?</think>\n\nA lake.", "A lake."),
        ("Thereafter the rain stops.", "Thereafter the rain stops."),
        ("iPhone on a desk", "iPhone on a desk"),
        ("A very very tall tree.", "A very very tall tree."),
        ("A dog runs. A dog runs. A dog runs. It barks.", "A dog runs. It barks."),
        ("a cat cat cat cat on a mat", "A cat on a mat"),
        ("A man walks step by step, arm in arm.", "A man walks step by step, arm in arm."),
        ("A couple walks hand in hand in the park.", "A couple walks hand in hand in the park."),
        ("Two boats side by side by a pier.", "Two boats side by side by a pier."),
        ("A dark, eerie, and eerie scene.", "A dark, eerie scene."),
        ("A large, metallic, metallic object.", "A large, metallic object."),
        ("A dark, dark, dark room.", "A dark room."),
        ("A dog runs. It barks. It is brown. It barks.", "A dog runs. It barks. It is brown."),
        ("The frame, made of oak, holds a mirror.", "The frame, made of oak, holds a mirror."),
        ("In the image, a bus turns.", "A bus turns."),
        ("The image is a close-up of a bee.", "A close-up of a bee."),
        ("The image is blurred.", "The image is blurred."),
        ('Sure! Here is a short caption for the image: "A lake." (2 words)', "A lake."),
        ("User: describe the image\nAssistant: A lake.", "A lake."),
        ("Let me look. Water?\n</think>\nA lake.", "A lake."),
        ("一只狗在海滩上奔跑。", "一只狗在海滩上奔跑。"),
    ],
)
def test_finished_text(raw, expected):
    assert clean(raw, PROMPT) == expected


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        ("A dog runs. Behind it, a tall", "A dog runs."),
        ("Mr. Smith holds a 2.5 m pole, standing next to the", "Mr. Smith holds a 2.5 m pole."),
        ("A woman sits at a table with a large", "A woman sits at a table."),
        ("a table with a cup and a cup and a cup and a cu", "A table with a cup"),
        ("A dark, eerie scene with a large, glowing, glowing, glowing, glow", "A dark, eerie scene."),
        ("A man stands on a bridge while a tall, thin and", "A man stands on a bridge."),
        ("一只狗在奔跑。它后面", "一只狗在奔跑。"),
    ],
)
def test_text_that_hit_the_token_limit(raw, expected):
    assert clean(raw, PROMPT, cut=True) == expected


@pytest.mark.parametrize(
    ("raw", "cut"),
    [("", False), (" ...", False), (PROMPT, False), ("A big brown", True), ("I'm sorry, I can't help.", False)],
)
def test_no_caption_is_made_up(raw, cut):
    with pytest.raises(RowError):
        clean(raw, PROMPT, cut)


WORDS = st.sampled_from(["a", "dog", "runs.", "there", "is", "and", "arafed", "sea,", '"', "The", "video", "shows"])


@settings(max_examples=400)
@given(st.lists(WORDS, max_size=25), st.booleans())
def test_clean_text_has_no_opener_loop_or_new_word(words, cut):
    try:
        text = clean(" ".join(words), PROMPT, cut).lower()
    except RowError:
        return
    kept = [word.strip('.,"') for word in text.split()]
    assert set(kept) <= {"", *(word.lower().strip('.,"') for word in words)}
    assert not text.startswith(("there is", "the video shows")) and "arafed" not in text
    for length in range(2, len(kept) // 2 + 1):
        starts = range(len(kept) - 2 * length + 1)
        assert not any(kept[at : at + length] == kept[at + length : at + 2 * length] for at in starts)
