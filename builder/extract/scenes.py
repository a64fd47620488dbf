"""`video` rows by the LAION-BVD method, and the sound rows that share their ids: one for each scene."""

from bisect import bisect_right
from typing import Any

from reelset.builder.extract.activity import Activity, activity_scores
from reelset.builder.extract.clips import keep_clip, new_clip
from reelset.builder.extract.consumer import NEVER, Consumer, Video
from reelset.builder.extract.motion import Motion
from reelset.builder.extract.sounds import sound_end, sound_rows, unseen_sound
from reelset.builder.media.clip import Clip
from reelset.builder.media.clock import SECOND, SLACK, ticks
from reelset.builder.media.picture import Picture


class _Piece:
    """Consecutive pictures of one scene."""

    def __init__(self, first: Picture, motion: Motion, activity: Activity, clip: Clip | None) -> None:
        self.first, self.motion, self.activity, self.clip = first, motion, activity, clip
        self.start, self.end = first.time, first.end

    def add(self, picture: Picture, may_be_static: bool) -> None:
        self.end = picture.end
        self.motion.feed(picture)
        if may_be_static and self.motion.is_static:
            self.clip = None
        if self.clip:
            self.activity.feed(picture)
            self.clip.add(picture, wanted=self.motion.moves)


class Scenes(Consumer):
    """A scene that is too long is split at a keyframe where it can be, so that no frame needs encoding.

    That keyframe passes before the scene's length is known. So the scene goes on as a second piece from there, and
    the two are joined again if it ends in time.
    """

    def __init__(self, video: Video, sounds: bool) -> None:
        self._video, self._sounds = video, sounds
        self._clips = "video" in video.settings.configs
        self._needs_clip = video.settings.audio.needs_clip
        self._longest = ticks(video.settings.scenes.max_seconds)
        scenes = video.settings.scenes  # the content detector joins short scenes to others
        self._shortest = 0 if scenes.detector == "content" else ticks(scenes.min_seconds)
        self._pieces: list[_Piece] = []
        self._covered = self.sound_from = 0
        self._from = -NEVER

    def feed(self, picture: Picture) -> None:
        if picture.time < self._from:
            return
        pieces = self._pieces
        if picture.cut:
            self._emit(len(pieces))
        while pieces and picture.end - pieces[0].start > self._longest + SLACK:
            self._emit(1)
        if not pieces or (picture.key and len(pieces) == 1 and self._is_last_chance(pieces[0], picture)):
            self._open(picture)
        pieces[-1].add(picture, may_be_static=len(pieces) == 1)
        self.bookmark, self.sound_from = pieces[0].first, pieces[0].start

    def finish(self) -> None:
        self._emit(len(self._pieces))
        self._cover(sound_end(self._video))
        if not self._video.source.picture:
            self._video.drop("video", "no picture")
            if self._sounds and self._needs_clip:
                self._video.drop("audio", "no picture")
        self.sound_from = NEVER

    def state(self) -> Any:
        return self._pieces[0].start

    def restore(self, state: Any) -> None:
        self._from = self._covered = self.sound_from = state

    def _is_last_chance(self, piece: _Piece, key: Picture) -> bool:
        source = self._video.source
        latest = piece.start + self._longest - min(2 * SECOND, self._longest // 4)  # leave enough for a clip
        if not source.picture or key.look != piece.first.look or source.duration - piece.start <= self._longest:
            return False
        times = source.picture.key_times
        following = bisect_right(times, key.time + source.origin)
        is_last = following == len(times) or times[following] - source.origin > latest
        return is_last and piece.start + self._longest // 2 <= key.time <= latest

    def _open(self, picture: Picture) -> None:
        video, settings = self._video, self._video.settings.video
        if not self._pieces:
            self._cover(picture.time)
        clip = new_clip(video, picture) if self._clips else None
        judged = self._clips or self._needs_clip
        motion = Motion(picture.time, settings.min_motion if judged else 0)
        self._pieces.append(_Piece(picture, motion, Activity(video, picture.time), clip))

    def _cover(self, until: int) -> None:
        if self._sounds and not self._needs_clip:
            unseen_sound(self._video, self, self._covered, min(until, sound_end(self._video)))

    def _emit(self, count: int) -> None:
        """Make one clip and one sound of the first pieces."""
        if not count:
            return
        pieces, self._pieces[:count] = self._pieces[:count], []
        start, end = pieces[0].start, pieces[-1].end
        flaw = pieces[0].motion.flaw or ("static" if end - start > self._longest + SLACK else None)
        if end - start < self._shortest - SLACK:
            flaw = "too short"
        if flaw:
            self._video.drop("video", flaw, pieces[0].first, start=start, end=end)
        elif self._clips:
            scores = activity_scores(*(piece.activity for piece in pieces))
            keep_clip(self._video, pieces[0].first, [piece.clip for piece in pieces if piece.clip], end, **scores)
        if self._sounds and flaw and self._needs_clip:
            self._video.drop("audio", flaw, pieces[0].first, start=start, end=end)
        elif self._sounds:
            sound_rows(self._video, start, end)
        self._covered = end
