"""How much of a picture lines of writing cover, found by their shape alone."""

import cv2
import numpy as np

_STROKE = np.ones((11, 11), np.uint8)  # writing is thinner than this
_GAP = np.ones((1, 9), np.uint8)  # and its letters are closer
_WISP = np.ones((7, 1), np.uint8)  # what is flatter, and touches a large word, belongs to the background
_CONTRAST = 50
_LOWEST, _LARGE = 3, 18  # pixels
_MARGIN = 3


def text_cover(grey: np.ndarray, half: np.ndarray) -> float:
    """The share of the picture in boxes around words. The lowest quarter, where subtitles lie, counts half.

    Large writing is looked for in the same picture at half the size.
    """
    covered = _words(grey, _LOWEST) | cv2.resize(
        _words(half, _LARGE), grey.shape[::-1], interpolation=cv2.INTER_NEAREST
    )
    subtitles = covered[len(covered) * 3 // 4 :]
    return (cv2.countNonZero(covered) - cv2.countNonZero(subtitles) / 2) / covered.size


def _words(grey: np.ndarray, lowest: int) -> np.ndarray:
    """A mask of the boxes around light and dark words of at least this height."""
    covered = np.zeros(grey.shape, np.uint8)
    for kind in (cv2.MORPH_TOPHAT, cv2.MORPH_BLACKHAT):
        strokes = cv2.morphologyEx(grey, kind, _STROKE)
        strongest = cv2.minMaxLoc(strokes)[1]
        ink = cv2.threshold(strokes, max(_CONTRAST, 0.4 * strongest), 1, cv2.THRESH_BINARY)[1]
        words = cv2.morphologyEx(ink, cv2.MORPH_CLOSE, _GAP)
        if lowest >= _LARGE:
            words = cv2.morphologyEx(words, cv2.MORPH_OPEN, _WISP)
        for outline in cv2.findContours(words, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
            left, top, width, height = cv2.boundingRect(outline)
            if height < lowest or width < max(1.5 * height, 12):
                continue
            box = np.s_[top : top + height, left : left + width]
            around = ink[max(0, top - _MARGIN) : top + height + _MARGIN, left : left + width]
            if _is_writing(ink[box], words[box], around) and (lowest < _LARGE or _is_even(grey[box], ink[box])):
                covered[max(0, top - 1) : top + height + 1, max(0, left - _MARGIN) : left + width + _MARGIN] = 1
    return covered


def _is_even(grey: np.ndarray, ink: np.ndarray) -> bool:
    """Large letters have one shade, where leaves or gravel of the same outline have many."""
    shade, spread = cv2.meanStdDev(grey, mask=ink)
    return spread.item() < 0.17 * abs(shade.item() - cv2.mean(grey, mask=1 - ink)[0])


def _is_writing(ink: np.ndarray, word: np.ndarray, around: np.ndarray) -> bool:
    """A word fills its box, is many upright strokes with gaps between, and has clear lines above and below."""
    height, width = ink.shape
    inked, filled = cv2.countNonZero(ink), cv2.countNonZero(word)
    if filled < 0.45 * word.size or inked > 0.85 * filled:
        return False
    if (cv2.countNonZero(around) - inked) / (2 * _MARGIN) > 0.3 * inked / height:
        return False
    crossings = cv2.norm(ink[:, 1:], ink[:, :-1], cv2.NORM_L1) / height
    return crossings >= max(5, 1.4 * width / min(max(height, 8), 30))
