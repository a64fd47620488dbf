"""The four configs and their columns."""

from typing import Any, Literal, get_args

Config = Literal["audio-image-text", "video", "audio", "frame"]
CONFIGS: tuple[Config, ...] = get_args(Config)

FormatName = Literal["parquet", "webdataset", "arrow"]

ColumnType = Literal["string", "float64", "int64", "int32", "bool", "audio", "image", "video"]
MEDIA_TYPES: tuple[ColumnType, ...] = ("audio", "image", "video")

Columns = dict[str, ColumnType]

# A media cell is {"bytes": ..., "path": "<id>.<extension>"}, as `datasets` stores it.
Row = dict[str, Any]

_ORIGIN: Columns = {"id": "string", "video_id": "string", "source": "string"}
_SPAN: Columns = {"start": "float64", "end": "float64"}
_SIZE: Columns = {"width": "int32", "height": "int32"}
_BOX: Columns = {"box_left": "int32", "box_top": "int32", "box_width": "int32", "box_height": "int32"}
_STILL_SCORES: Columns = dict.fromkeys(("sharpness", "plain_colour", "text_cover", "brightness"), "float64")
_MOTION: Columns = {"motion": "float64"}
_CLIP_SCORES: Columns = {"brightness": "float64", **_MOTION}
_SOUND_SCORES: Columns = dict.fromkeys(("loudness", "clipping", "silence"), "float64")

# What a new dataset starts with. An existing one lists its own columns in its manifest.
COLUMNS: dict[Config, Columns] = {
    "audio-image-text": {"audio": "audio", "image": "image", "text": "string", **_ORIGIN, **_SPAN, "time": "float64"}
    | _STILL_SCORES
    | _MOTION
    | _SOUND_SCORES,
    "video": {"video": "video", "text": "string", **_ORIGIN, **_SPAN, **_SIZE, "frames": "int32", "has_audio": "bool"}
    | _BOX
    | _CLIP_SCORES,
    "audio": {"audio": "audio", "text": "string", **_ORIGIN, **_SPAN, **_SOUND_SCORES},
    "frame": {"image": "image", "text": "string", **_ORIGIN, "time": "float64", **_SIZE, **_STILL_SCORES},
}
