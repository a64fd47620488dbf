"""What a batch holds, against `datasets`, torchcodec, torchvision and torchaudio doing the same the plain way."""

import io
import subprocess

import av
import pyarrow.compute as pc
import pytest
import skimage.data
import torch
import torchaudio.transforms as sound_transforms
import transformers
from PIL import Image
from tokenizers import Tokenizer, models, pre_tokenizers
from torchcodec.decoders import AudioDecoder, VideoDecoder
from torchvision.transforms import v2

from reelset.loaders import ReelsetError, dataloader
from reelset.loaders.pytorch.frames import uniform_frames
from support.render import number_of
from support.synthetic import flac, row, varied_rows, write_dataset

FIT = v2.Compose([v2.Resize(64), v2.CenterCrop(64), v2.ToImage()])
MEDIA = [("video", "video"), ("frame", "image"), ("audio", "audio")]


def first(folder, config, **options):
    return next(iter(dataloader(folder, config, **{"shuffle": False, "batch_size": 6} | options)))


def difference(ours, plain):
    assert ours.shape == plain.shape
    return (ours.float() - plain.float()).abs().mean().item()


def test_stills_match_torchvision(tmp_path):
    photo = Image.fromarray(skimage.data.astronaut())
    files = {}
    for number, image in enumerate([photo, photo.crop((0, 0, 301, 500)), photo.resize((50, 30)), photo.convert("L")]):
        image.save(file := io.BytesIO(), "JPEG", quality=90)
        files[f"v0_{number}"] = file.getvalue()
    rows = [row("frame", 0, number, image=data) for number, data in enumerate(files.values())]
    write_dataset(tmp_path, "parquet", [("frame", "train", rows)])
    batch = first(tmp_path, "frame", size=64)
    plain = [Image.open(io.BytesIO(files[id])).convert("RGB") for id in batch["id"]]
    assert batch["image"].dtype == torch.uint8
    assert max(difference(ours, FIT(image)) for ours, image in zip(batch["image"], plain, strict=True)) < 10
    whole = first(tmp_path, "frame", transform=v2.Identity())["image"]
    assert all(torch.equal(ours, v2.functional.to_image(image)) for ours, image in zip(whole, plain, strict=True))
    uncropped = first(tmp_path, "frame", size=64, crop=False)["image"]
    assert [each.shape for each in uncropped] == [v2.ToImage()(v2.Resize(64)(image)).shape for image in plain]


def test_the_default_batch_is_ready_for_a_model(varied):
    batch = first(varied["arrow"], "audio-image-text")
    rows = varied_rows("audio-image-text")[:6]
    assert batch["image"].shape == (6, 3, 224, 224) and batch["audio"].shape == (6, 16_000)
    assert batch["text"] == [each["text"] for each in rows]
    assert batch["time"].tolist() == [each["time"] for each in rows]
    assert batch["score"].isnan().all()
    assert batch["image"][:, 0, 0, 0].tolist() == pytest.approx([10 * each["start"] for each in rows], abs=3)


@pytest.mark.parametrize(
    ("encoding", "turn"),
    [
        ("-c:v libx264 -g 17 -bf 3", 0),
        ("-c:v libx264 -x264-params open-gop=1:keyint=12:b-adapt=0 -colorspace bt709", 90),
        ("-c:v libx265 -x265-params keyint=15:log-level=none -pix_fmt yuv420p10le", 180),
        ("-c:v libvpx-vp9 -g 20 -cpu-used 8 -color_range pc", 270),
        ("-c:v libsvtav1 -g 20 -preset 12", 0),
        ("-c:v libx264 -frames:v 3", 0),
    ],
)
def test_clips_give_the_frames_that_torchcodec_gives(tmp_path, encoding, turn):
    source = [
        "-f",
        "lavfi",
        "-i",
        "testsrc2=s=160x96:r=25:d=2,geq=lum='(p(X,Y)+mod(N*37,200))/2':cb='p(X,Y)':cr='p(X,Y)'",
    ]
    subprocess.run(["ffmpeg", "-v", "error", *source, *encoding.split(), tmp_path / "a.mp4"], check=True)
    data = turned((tmp_path / "a.mp4").read_bytes(), turn)
    write_dataset(tmp_path / "set", "parquet", [("video", "train", [row("video", 0, 0, video=data)])])
    decoder = VideoDecoder(data)
    for frames in (1, 3, 8, 50):
        plain = decoder.get_frames_at([int((n + 0.5) * len(decoder) / frames) for n in range(frames)]).data
        (whole,) = first(tmp_path / "set", "video", frames=frames, transform=v2.Identity())["video"]
        (small,) = first(tmp_path / "set", "video", frames=frames, size=64)["video"]
        assert max(map(difference, whole, plain, strict=False)) < 6  # the next frame differs by 18
        assert max(map(difference, small, FIT(plain), strict=False)) < 8


@pytest.mark.parametrize(
    "encoding",
    [
        "libx264 -x264-params open-gop=1:keyint=7:b-adapt=0:bframes=5:ref=6",
        "libx264 -x264-params intra-refresh=1:keyint=10",
        "libx265 -x265-params keyint=30:log-level=none:temporal-layers=3",
    ],
)
def test_jumps_between_keyframes_give_the_frames_of_a_whole_decode(tmp_path, encoding):
    source = ["-f", "lavfi", "-i", "testsrc2=s=64x64:r=25:d=12"]
    subprocess.run(["ffmpeg", "-v", "error", *source, "-c:v", *encoding.split(), tmp_path / "a.mp4"], check=True)
    with av.open(tmp_path / "a.mp4") as container:
        whole = [frame.to_ndarray().tobytes() for frame in container.decode(video=0)]
    for count in (2, 3, 5, 8, 16, 70):
        frames = uniform_frames((tmp_path / "a.mp4").read_bytes(), count)
        places = [(2 * number + 1) * len(whole) // (2 * count) for number in range(count)]
        assert all(frame.to_ndarray().tobytes() == whole[place] for frame, place in zip(frames, places, strict=True))


@pytest.mark.parametrize("transform", [None, v2.RandomCrop(8)])
@pytest.mark.parametrize(("config", "column"), MEDIA)
def test_more_threads_give_the_same_batch(varied, config, column, transform):
    options = {"size": 16, "batch_size": 30, "transform": transform}
    alone = first(varied["parquet"], config, **options)
    torch.set_num_threads(2)
    assert torch.equal(first(varied["parquet"], config, **options)[column], alone[column])


@pytest.mark.parametrize(("config", "column"), MEDIA)
def test_media_that_cannot_be_decoded_is_named(tmp_path, config, column):
    start = row(config, 0, 3)[column]["bytes"][:60]
    write_dataset(tmp_path, "parquet", [(config, "train", [row(config, 0, 3, **{column: start})])])
    with pytest.raises(ReelsetError, match="Cannot decode v0_3"):
        first(tmp_path, config)


def turned(data, degrees):
    """An MP4 with a rotation in its track's display matrix."""
    one = 1 << 16
    cos, sin = {0: (one, 0), 90: (0, one), 180: (-one, 0), 270: (0, -one)}[degrees]
    matrix = b"".join(value.to_bytes(4, signed=True) for value in (cos, sin, 0, -sin, cos))
    start = data.rindex(b"tkhd") + 44
    return data[:start] + matrix + data[start + len(matrix) :]


@pytest.mark.parametrize("config", ["audio", "audio-image-text"])
@pytest.mark.parametrize(("rate", "seconds"), [(None, None), (16_000, 0.5), (22_050, 2), (48_000, 10)])
def test_sounds_match_torchaudio(varied, config, rate, seconds):
    batch = first(varied["parquet"], config, sample_rate=rate, seconds=seconds, mels=40)
    plain = []
    for each in varied_rows(config)[:6]:
        samples = AudioDecoder(each["audio"]["bytes"]).get_all_samples()
        rate = rate or samples.sample_rate
        resampled = sound_transforms.Resample(samples.sample_rate, rate)(samples.data[0])
        plain.append(resampled[: seconds and int(seconds * rate)])
    width = int(seconds * rate) if seconds else max(map(len, plain))
    padded = torch.stack([torch.nn.functional.pad(sound, (0, width - len(sound))) for sound in plain])
    assert batch["sample_rate"] == rate
    assert batch["audio_length"].tolist() == [len(sound) for sound in plain]
    torch.testing.assert_close(batch["audio"], padded)
    mel = sound_transforms.MelSpectrogram(rate, 1024 if rate > 25_600 else 512, hop_length=rate // 100, n_mels=40)
    torch.testing.assert_close(
        batch["log_mel"], sound_transforms.AmplitudeToDB()(mel(batch["audio"])), atol=0.05, rtol=0
    )


def test_opus_matches_torchcodec(tmp_path):
    data = flac(3, "ogg", "libopus")
    write_dataset(tmp_path, "parquet", [("audio", "train", [row("audio", 0, 3, audio=data)])])
    plain = AudioDecoder(data).get_all_samples().data
    torch.testing.assert_close(first(tmp_path, "audio")["audio"], plain, atol=1e-3, rtol=0)


@pytest.fixture(scope="module")
def tokenizer():
    words = ["[PAD]", "[UNK]", "frame", "video", "audio", "of", *"0123456789"]
    inner = Tokenizer(models.WordLevel({word: number for number, word in enumerate(words)}, "[UNK]"))
    inner.pre_tokenizer = pre_tokenizers.Whitespace()
    return transformers.TokenizersBackend(tokenizer_object=inner, pad_token="[PAD]", model_max_length=12)


def test_an_image_processor_collates_stills_and_clips(varied, tokenizer):
    processor = transformers.CLIPProcessor(transformers.CLIPImageProcessor(), tokenizer)
    options = {"processor": processor, "filters": pc.field("text").is_valid()}
    batch = first(varied["parquet"], "frame", **options)
    rows = [each for each in varied_rows("frame") if each["text"]][:6]
    images = [Image.open(io.BytesIO(each["image"]["bytes"])) for each in rows]
    plain = processor(text=[each["text"] for each in rows], images=images, padding=True, return_tensors="pt")
    torch.testing.assert_close(batch["inputs"], dict(plain))
    assert batch["id"] == [each["id"] for each in rows]
    inputs = first(varied["parquet"], "video", frames=2, processor_kwargs={"padding": "max_length"}, **options)[
        "inputs"
    ]
    assert inputs["pixel_values"].shape == (12, 3, 224, 224) and inputs["input_ids"].shape == (6, 12)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tokenizer, "model_input_names", ["input_ids"])  # as SigLIP's
        assert first(varied["parquet"], "frame", **options)["inputs"]["input_ids"].shape == (6, 12)
    with pytest.raises(ReelsetError, match="needs captions"):
        list(dataloader(varied["parquet"], "frame", processor=processor))


def test_a_sound_processor_gets_its_own_rate(varied, tokenizer):
    processor = transformers.ClapProcessor(transformers.ClapFeatureExtractor(truncation="rand_trunc"), tokenizer)
    inputs = first(varied["parquet"], "audio-image-text", split="test", batch_size=2, processor=processor)["inputs"]
    sounds = first(varied["parquet"], "audio-image-text", split="test", batch_size=2, sample_rate=48_000)["audio"]
    plain = processor.feature_extractor(list(sounds.numpy()), sampling_rate=48_000, return_tensors="pt")
    torch.testing.assert_close(inputs["input_features"], plain["input_features"])
    assert inputs["input_ids"].shape == (2, 8)


def test_a_video_processor_gets_whole_clips(varied, tokenizer):
    processor = transformers.XCLIPProcessor(transformers.VideoMAEImageProcessor(), tokenizer)
    inputs = first(varied["parquet"], "video", split="test", frames=4, processor=processor)["inputs"]
    assert inputs["pixel_values"].shape == (5, 4, 3, 224, 224)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"batch_size": 0}, "`batch_size` must be one whole number, 1 or more"),
        ({"size": (224, 224)}, "`size` must be one whole number"),
        ({"seed": None}, "`seed` must be one whole number, 0 or more"),
        ({"seconds": 0}, "`seconds` must be above 0"),
        ({"collate_fn": list}, "takes no `collate_fn`"),
        ({"rank": 2, "world_size": 2}, "no rank 2 among 2"),
        ({"rank": 0, "world_size": 46}, "There are 45 rows"),
        ({"filters": [("time", "<", 0)]}, "No frame row .* is left after the filters"),
        ({"processor": "openai/clip"}, "AutoProcessor"),
    ],
)
def test_a_mistake_is_named(varied, options, message):
    with pytest.raises(ReelsetError, match=message):
        dataloader(varied["parquet"], "frame", **options)


@pytest.mark.parametrize("config", ["audio-image-text", "video"])
def test_kept_media_gives_the_same_batches_and_follows_the_settings(varied, config, tmp_path):
    def check(**options):
        plain = first(varied["parquet"], config, split="test", **options)
        kept = first(varied["parquet"], config, split="test", keep_decoded=tmp_path, **options)
        assert all(torch.equal(kept[name], plain[name]) for name in plain.keys() & {"image", "video", "audio"})
        return {file: file.stat().st_ino for file in tmp_path.glob("*/*.npy")}

    files = check(size=16)
    assert len(files) == (5 if config == "video" else 10)
    assert check(size=16, transform=v2.Grayscale()) == files
    for file in files:
        file.write_bytes(file.read_bytes()[:200])
    assert check(size=16).keys() == files.keys()
    assert len(check(size=20, sample_rate=8000)) == 2 * len(files)


def test_built_clips_give_the_frames_that_their_times_name(built):
    for batch in dataloader(built, "video", frames=4, transform=v2.Identity()):
        for clip, count in zip(batch["video"], batch["frames"].tolist(), strict=True):
            numbers = [number_of(frame.permute(1, 2, 0).numpy()) for frame in clip]
            places = [(2 * n + 1) * count // 8 for n in range(4)]
            assert [number - numbers[0] for number in numbers] == [place - places[0] for place in places]
