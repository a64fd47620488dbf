"""AVT and LAION-BVD scripted with the usual tools: OpenCV, PySceneDetect and the `ffmpeg` program.

python benchmarks/baseline.py FOLDER OUT [pairs] [clips] [frames]

Writes loose files, and the times that it chose to OUT/result.json. It does not handle rotation or pixel shape.
"""

import json
import re
import subprocess
import sys
from itertools import pairwise
from multiprocessing import Pool
from pathlib import Path

import cv2
import numpy as np
import scenedetect
from scipy.io import wavfile


def ffmpeg(*args):
    return subprocess.run(
        ["ffmpeg", "-nostdin", "-hide_banner", "-y", *map(str, args)], capture_output=True, check=True
    )


def timed_frames(video):
    """Each frame with when it appears and when the next does."""
    reader, previous, step = cv2.VideoCapture(str(video)), None, 0
    while reader.grab():
        now = reader.get(cv2.CAP_PROP_POS_MSEC) / 1000
        if previous:
            step = now - previous[0]
            yield previous[0], now, previous[1]
        previous = now, reader.retrieve()[1]
    if previous:
        yield previous[0], previous[0] + step, previous[1]


def middle_box(video):
    reader = cv2.VideoCapture(str(video))
    reader.set(cv2.CAP_PROP_POS_FRAMES, reader.get(cv2.CAP_PROP_FRAME_COUNT) // 2)
    image = reader.read()[1]
    left, top, width, height = cv2.boundingRect((image > 15).any(axis=2).astype(np.uint8))
    return np.s_[top : top + height, left : left + width] if width else np.s_[:, :]


def make_pairs(video, out):
    sound = np.frombuffer(ffmpeg("-i", video, "-map", "a:0", "-ar", 16000, "-ac", 1, "-f", "s16le", "-").stdout, "<i2")
    box, last, nearest, kept = middle_box(video), None, None, []
    for begins, ends, image in timed_frames(video):
        image = image[box]
        if last is None or cv2.norm(image, last, cv2.NORM_L2SQR) > 90 * image.size:
            start, passed, nearest = begins, 0, None
        last = image
        while ends > start:
            if nearest is None or abs(begins - start - 0.5) < nearest[0]:
                nearest = abs(begins - start - 0.5), image
            if ends < start + 0.999:
                break
            second, still = sound[round(start * 16000) :][:16000], nearest[1]
            loud_so_far = np.cumsum(np.r_[0, np.abs(second.astype(int)) > 100])
            if len(second) == 16000 and (loud_so_far[8000:] > loud_so_far[:-8000]).all() and still.mean() > 10:
                if passed % 3 == 0:
                    side = min(still.shape[:2])
                    square = still[(still.shape[0] - side) // 2 :, (still.shape[1] - side) // 2 :][:side, :side]
                    cv2.imwrite(f"{out}/{start:.3f}.jpg", cv2.resize(square, (512, 512), interpolation=cv2.INTER_AREA))
                    wavfile.write(f"{out}/{start:.3f}.wav", 16000, second)
                    kept.append(start)
                passed += 1
            start, nearest = start + 1, None
    return {"starts": kept}


def make_clips(video, out):
    detector = scenedetect.ContentDetector(threshold=30, min_scene_len=0.6)
    kept = []
    for scene in scenedetect.detect(str(video), detector, start_in_scene=True):
        start, end = (edge.seconds for edge in scene)
        if end <= start:
            continue
        span = "-ss", start, "-t", end - start, "-i", video
        small = ffmpeg(*span, "-vf", "fps=2,scale=160:90,format=rgb24", "-frames:v", 20, "-f", "rawvideo", "-").stdout
        samples = np.frombuffer(small, np.uint8).reshape(-1, 160 * 90 * 3)
        if sum(cv2.absdiff(a, b).mean() > 2 for a, b in pairwise(samples)) >= 2:
            clip = "-c:v", "libx264", "-crf", 22, "-preset", "veryfast", f"{out}/{start:.3f}.mp4"
            ffmpeg(*span, *clip, "-map", "a:0", "-ar", 48000, "-ac", 1, "-sample_fmt", "s16", f"{out}/{start:.3f}.flac")
            kept.append((start, end))
    return {"kept": kept}


def make_frames(video, out):
    # The VP9 decoder ignores `-skip_frame nokey`, so the other packets are dropped before it.
    choose = "select='not(n)+gt(scene,0.1)',showinfo"
    ffmpeg("-i", video, "-map", "v:0", "-c", "copy", "-bsf:v", "noise=drop=not(key)", keyed := out / "keys.mkv")
    log = ffmpeg("-copyts", "-i", keyed, "-vf", choose, "-fps_mode", "passthrough", "-q:v", 2, out / "key%d.jpg").stderr
    times = [float(time) for time in re.findall(r"pts_time:(\S+)", log.decode(errors="replace"))]
    dark = [np.mean(cv2.imread(f"{out}/key{n}.jpg", 0) <= 25) >= 0.98 for n in range(1, len(times) + 1)]
    return {"times": [time for time, is_dark in zip(times, dark, strict=True) if not is_dark]}


MAKERS = {"clips": make_clips, "pairs": make_pairs, "frames": make_frames}


def make(part, video, out):
    (folder := out / video.name / part).mkdir(parents=True, exist_ok=True)
    return MAKERS[part](video, folder)


if __name__ == "__main__":
    videos, out = (
        sorted(Path(sys.argv[1]).iterdir(), key=lambda path: path.stat().st_size, reverse=True),
        Path(sys.argv[2]),
    )
    jobs = [(part, video, out) for part in sys.argv[3:] or MAKERS for video in videos]
    chosen = {video.name: {} for video in videos}
    with Pool() as pool:
        for (part, video, _), times in zip(jobs, pool.starmap(make, jobs, chunksize=1), strict=True):
            chosen[video.name][part] = times
    (out / "result.json").write_text(json.dumps(chosen))
