"""Decoding alone, the limit for extraction: every frame and sample of a folder's videos, one core to a video.

python benchmarks/floor.py FOLDER
"""

import os
import sys
from multiprocessing import Pool

import av


def count_frames(path):
    frames = 0
    with av.open(path) as container:
        tracks = container.streams.video[:1] + container.streams.audio[:1]
        for track in tracks:
            track.codec_context.thread_count = 1
        for packet in container.demux(*tracks):
            frames += len(packet.decode()) * (packet.stream.type == "video")
    return frames


if __name__ == "__main__":
    largest_first = sorted((entry.path for entry in os.scandir(sys.argv[1])), key=os.path.getsize, reverse=True)
    with Pool() as pool:
        print(sum(pool.imap_unordered(count_frames, largest_first)), "frames")
