"""Titles, pages, subtitles and logos, drawn on a picture together with the mask of their boxes."""

import unicodedata
from pathlib import Path
from string import ascii_lowercase, ascii_uppercase, digits

import cv2
import numpy as np
from fontTools.ttLib import TTFont
from PIL import Image, ImageDraw, ImageFont

WORDS = (Path(__file__).parents[1] / "LICENSE").read_text().split()
HEIGHT = 48


class Pen:
    """Lines of writing and emblems as ink from 0 to 1. A font of symbols gives the emblems."""

    def __init__(self, fonts, dice):
        self.dice, self.lines, self.emblems, self.initials = dice, [], [], []
        for path in sorted(fonts.iterdir()):
            signs = [chr(code) for code in TTFont(path, fontNumber=0, lazy=True).getBestCmap()]
            font = ImageFont.truetype(path, HEIGHT)
            letters = [sign for sign in signs if unicodedata.category(sign) == "Lo" and ord(sign) > 255]
            if has_script := len(letters) > len(signs) / 5:  # a Latin font has a few such letters too
                self.lines += [_ink(font, "".join(dice.choice([*dice.choice(letters, 6), " "], 50))) for _ in range(8)]
            if "a" in signs:
                self.lines += [_ink(font, self._words(case)) for case in (str, str, str.upper, str.title) * 3]
                large = font.font_variant(size=2 * HEIGHT)
                self.initials += [_ink(large, self._letters()) for _ in range(30)]
            elif not has_script:
                self.emblems += [ink for sign in signs if (ink := _ink(font, sign)).any()]

    def _words(self, case):
        dice = self.dice
        start = dice.integers(len(WORDS) - 18)
        words = [str(dice.integers(9999)) if dice.random() < 0.05 else word for word in WORDS[start : start + 18]]
        return (" " * dice.integers(1, 3)).join(map(case, words))

    def _letters(self):
        signs = self.dice.choice([ascii_uppercase, ascii_uppercase, ascii_lowercase, digits])
        return "".join(self.dice.choice(list(signs), self.dice.choice([1, 1, 2, 2, 3, 3, 4])))

    def line(self, height, width):
        ink = self.lines[self.dice.integers(len(self.lines))]
        length = min(ink.shape[1], round(width * len(ink) / height * self.dice.uniform(0.85, 1.15)))
        start = self.dice.integers(ink.shape[1] - length + 1)
        return _scaled(ink[:, start : start + length], width, height)

    def emblem(self, side):
        return _scaled(self.emblems[self.dice.integers(len(self.emblems))], side, side)

    def monogram(self, height):
        """A few letters, as in the logo of a channel: bare, in an outline, or cut out of a solid badge."""
        dice, mark = self.dice, self.initials[self.dice.integers(len(self.initials))]
        shape = np.clip(mark.shape[1] / len(mark), 0.1, 3)
        if (kind := dice.random()) < 0.25:
            return _scaled(mark, max(2, round(height * min(shape, 2))), height)
        across = int(96 * (1 if kind < 0.75 else max(1, shape * dice.uniform(0.6, 1))))
        room = dice.uniform(0.45, 0.8) * min(96, across / shape) * (0.85 if shape < 1.3 else 1)
        mark = _scaled(mark, int(room * shape), int(room))
        badge, rim = Image.new("L", (across, 96)), int(dice.integers(2, 11))
        style = {"outline": 255, "width": rim} if dice.random() < 0.45 else {"fill": 255}
        corners = 48 if dice.random() < 0.7 else dice.integers(4, 30)
        ImageDraw.Draw(badge).rounded_rectangle((0, 0, across - 1, 95), corners, **style)
        if "fill" in style and dice.random() < 0.4:
            ImageDraw.Draw(badge).rounded_rectangle((rim, rim, across - 1 - rim, 95 - rim), corners, None, 0, rim)
        ink = np.array(badge)
        top, left = np.subtract(ink.shape, mark.shape) // 2
        middle = ink[top : top + len(mark), left : left + mark.shape[1]]
        middle[:] = abs(middle - 255 * mark)
        return _scaled(ink, round(height * across / 96), height)


def _ink(font, text):
    left, top, right, bottom = font.getbbox(text)
    page = Image.new("L", (max(1, right - left), max(1, bottom - top)))
    ImageDraw.Draw(page).text((-left, -top), text, 255, font)
    return np.asarray(page)


def _scaled(ink, width, height):
    shrinks = height < len(ink)
    return cv2.resize(ink, (width, height), interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR) / np.float32(
        255
    )


def _layout(dice):
    """The lines' centres, heights and widths, as shares of the picture. A width of 0 is a logo."""
    kinds = {"subtitles": 0.2, "corner": 0.1, "logo": 0.12, "title": 0.38, "page": 0.2}
    uniform, kind = dice.uniform, dice.choice(list(kinds), p=list(kinds.values()))
    if kind == "logo":
        return [(*dice.normal(0.5, 0.06, 2), uniform(0.2, 0.7), 0)]
    if kind == "subtitles":
        size, low = uniform(0.03, 0.065), uniform(0.86, 0.95)
        return [(0.5, low - 1.3 * size * row, size, uniform(0.2, 0.85)) for row in range(dice.integers(1, 3))]
    if kind == "corner":
        x, y = dice.choice([0.12, 0.88]), dice.choice([0.07, 0.93])
        return [(x, y, uniform(0.025, 0.08), uniform(0.08, 0.22))]
    if kind == "title":
        sizes = np.exp(uniform(np.log(0.035), np.log(0.25), dice.integers(1, 4)))
        x, y, lines = dice.normal(0.5, 0.06), dice.normal(0.5, 0.1) - 0.65 * sizes.sum(), []
        for size in sizes:
            is_emblem = len(sizes) > 1 and not lines and size > 0.1 and dice.random() < 0.6
            lines.append((x, y + 0.65 * size, size, 0 if is_emblem else uniform(min(0.7, 0.15 + 1.5 * size), 0.9)))
            y += uniform(1.05, 1.4) * size
        return lines
    size, left, widest, is_centred = uniform(0.018, 0.075), uniform(0.02, 0.3), uniform(0.3, 0.9), dice.random() < 0.3
    rows = np.arange(uniform(0.03, 0.4), uniform(0.55, 1), size * uniform(1.15, 2))
    widths = widest * uniform(0.35, 1, len(rows))
    return [(0.5 if is_centred else left + w / 2, y, size, w) for y, w in zip(rows, widths, strict=True)]


def write(image, pen, texture):
    """Write on a float picture, in place. Gives the mask. Some letters are filled with `texture`."""
    dice, (height, width) = pen.dice, image.shape[:2]
    ink, boxes = np.zeros((2, 3 * height, 3 * width), np.float32)
    for x, y, size, length in (layout := _layout(dice)):
        down = max(3, round(size * min(height, 1.3 * width)))
        if length:
            line = pen.line(down, max(down, round(length * width)))
        else:  # an emblem with no words by it may as well be a drawing
            line = pen.emblem(down) if len(layout) > 1 and dice.random() < 0.6 else pen.monogram(down)
        top, left = round((1 + y) * height - down / 2), round((1 + x) * width - line.shape[1] / 2)
        ink[top : top + down, left : left + line.shape[1]] = line
        margin = min(6, 1 + down // 4)
        boxes[top - margin : top + down + margin, left - margin : left + line.shape[1] + margin] = 1
    turn = np.float32([[1, 0, -width], [0, 1, -height]])
    if dice.random() < 0.2:
        angle = dice.normal(0, dice.choice([8, 8, 35]))
        turn += cv2.getRotationMatrix2D((1.5 * width, 1.5 * height), angle, 1) - np.eye(2, 3)
    ink, boxes = (cv2.warpAffine(each, turn, (width, height)) for each in (ink, boxes))
    is_dark = cv2.mean(image, boxes.astype(np.uint8))[1] < dice.uniform(110, 170)
    colour = dice.uniform(0, 50 if dice.random() < 0.6 else 170, 3).astype(np.float32)
    colour, opposite = (255 - colour, 0) if is_dark else (colour, 255)
    if dice.random() < 0.12:  # a strip behind the words
        image += (opposite - image) * (boxes * dice.uniform(0.5, 1))[..., None]
    if dice.random() < 0.15:  # letters in relief
        image += (ink - np.roll(ink, (1, 1), (0, 1)))[..., None] * dice.uniform(-120, 120)
    if dice.random() < 0.35:  # an outline, a shadow or a glow
        edge = cv2.GaussianBlur(np.roll(ink, dice.integers(3), (0, 1)), (0, 0), dice.uniform(0.7, 3))
        image += ((opposite if dice.random() < 0.7 else colour) - image) * np.minimum(1, edge * dice.uniform(1, 3))[
            ..., None
        ]
    fill = colour + (texture - texture.mean()) * dice.uniform(0.3, 1) if dice.random() < 0.25 else colour
    ink = cv2.GaussianBlur(ink, (0, 0), dice.uniform(0.2, 0.8)) * min(1, dice.uniform(0.4, 2.5))
    image += (fill - image) * ink[..., None]
    return boxes
