"""What the configs and columns mean, in a card's words."""

CONFIGS = {
    "audio-image-text": "a short sound and the still from its middle",
    "video": "a clip of one scene",
    "audio": "the sound of one scene",
    "frame": "a still from a change of scene",
}

_COLUMNS = {
    "audio": "The sound.",
    "image": "The still.",
    "video": "The clip, as MP4.",
    "text": "The caption, or null where there is none.",
    "id": "The row's identifier. A clip and its sound share one.",
    "video_id": "The source video: its platform and id, or a fingerprint of its content.",
    "source": "The source video's URL or file name.",
    "start": "Where the sound or clip starts in the source, in seconds.",
    "end": "Where it ends, in seconds.",
    "time": "The still's time in the source, in seconds.",
    "width": "The picture's width in pixels.",
    "height": "The picture's height in pixels.",
    "frames": "The number of frames in the clip.",
    "has_audio": "Whether the clip has sound.",
    "sharpness": "How sharp the still is, from 0 to 1.",
    "plain_colour": "How far the still is one colour or a smooth shading, from 0 to 1.",
    "text_cover": "The share of the still that writing covers.",
    "brightness": "The picture's mean brightness, from 0 (black) to 1 (white).",
    "motion": "The picture's mean change in half a second, from 0 (still) to 1.",
    "loudness": "The sound's RMS level in dB, where 0 is full scale.",
    "clipping": "The share of the sound's samples that are at full scale.",
    "silence": "The share of the sound that is silent.",
    "transcript": "The spoken words.",
    "language": "The language of the spoken words.",
    "sound_text": "A caption of the sound.",
    "fused_text": "One caption of both the picture and the sound.",
}
_PREFIXES = {
    "box_": "The picture's box inside any black borders, in pixels.",
    "meta_": "Given with the source, or by its platform.",
}


def meaning(column: str, kind: str, annotated: bool) -> str:
    known = _COLUMNS.get(column) or next((text for start, text in _PREFIXES.items() if column.startswith(start)), None)
    if known:
        return known
    if kind == "string":
        return "Text that a model wrote." if annotated else ""
    return "A model's score." if annotated else "A measure of the row."
