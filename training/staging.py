"""Endless training examples: sharp pictures with known blur and writing added, and labelled stills as they are."""

import csv
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
from writing import Pen, write

from reelset.builder.filters.network import SIDE, cell_weights, inputs, resized

SIZES = [(288, 160)] * 4 + [(160, 160)] * 3 + [(224, 160), (320, 160), (160, 288), (160, 96), (224, 128)]
SHARP = np.array([0.3, 0.72])  # pixels of blur that a sharp picture may have
CORNERS = np.float32([[0, 0], [1, 0], [0, 1], [1, 1]])
ANY = np.array([0.3, 20])
GRADES, LEAST, MOST = [0, 1, 1.5, 2, 3], [0.3, 0.7, 1, 1.3, 1.9], [0.8, 1, 1.3, 2.4, 20]


class Example(NamedTuple):
    image: np.ndarray
    blur: np.ndarray  # the least and the most that the subject's can be, in pixels
    boxes: np.ndarray | None  # of writing, where they are known
    cover: tuple[float, float] = (0, 1)  # the least and the most writing


class Examples:
    def __init__(self, photographs, labels, fonts, seed):
        self.dice = np.random.default_rng(seed)
        self.pen = Pen(fonts, self.dice)
        self.photographs = [cv2.imread(str(path)) for path in sorted(photographs.iterdir())]
        with labels.open(newline="") as file:
            rows = list(csv.DictReader(file))
        self.stills = [(cv2.imread(str(labels.parent / row["file"])), float(row["grade"]), row["flaw"]) for row in rows]
        self.flawless = [image for image, grade, _ in self.stills if grade == 0]

    def batch(self, count):
        size = self._any(SIZES)
        kinds = self.dice.choice([self._labelled, self._wordless, self._staged], count, p=[0.17, 0.13, 0.7])
        made = [kind(size) for kind in kinds]
        cells = size[0] // 16, size[1] // 16
        unknown = np.full(cells[::-1], -1, np.float32)
        given = [inputs(self._filmed(each.image)) for each in made]
        return (
            *(np.concatenate([each[name] for each in given]) for name in ("colours", "edges")),
            np.log([each.blur for each in made], dtype=np.float32),
            np.stack([unknown if each.boxes is None else _shrunk(each.boxes, cells) for each in made]),
            np.float32([each.cover for each in made]),
        )

    def _any(self, items):
        return items[self.dice.integers(len(items))]

    def _labelled(self, size):
        image, grade, flaw = self._any(self.stills)
        grades_blur = flaw in ("", "blurred")
        blur = np.array([np.interp(grade, GRADES, each) for each in (LEAST, MOST)]) if grades_blur else ANY
        if (scale := min(size) / SIDE) < 1:
            blur = np.array([max(0.3, blur[0] * scale), blur[1]])
        cover = (0, 0.05) if grades_blur else (0.15, 1) if flaw == "text" and grade >= 2 else (0, 1)
        return Example(self._view(image, size, 0.85), blur, None, cover)

    def _wordless(self, size):
        """Bent, mirrored and harshly lit details of pictures. Too few pictures show all that is no writing."""
        dice, source = self.dice, self._any(self._any([self.photographs, self.flawless]))
        image = self._view(source, size, 0.2)
        bend = cv2.resize(np.float32(dice.normal(0, self._any([2, 10, 25]), (4, 6, 2))), size, interpolation=2)
        image = _bent(image, bend)
        if dice.random() < 0.4:
            image[:, size[0] // 2 :] = image[:, : size[0] // 2][:, ::-1]
        image = (image - image.mean()) * self._any([-1, 1, 1, 1]) * dice.uniform(30, 90) / (image.std() + 5)
        return Example(image + dice.uniform(60, 190), ANY, np.zeros(size[::-1], np.float32))

    def _view(self, image, size, least):
        """A part of the picture that has at least this share of the largest view's side."""
        dice, (height, width) = self.dice, image.shape[:2]
        shape = size[0] / size[1] * dice.uniform(0.85, 1.18)
        down = min(height, width / shape)
        down = min(down, max(min(size), down * dice.uniform(least, 1)))
        across, down = int(down * shape), int(down)
        left, top = (int(room * dice.beta(2, 2)) for room in (width - across, height - down))
        part = image[top : top + down, left : left + across]
        return resized(part, size)[:, :: self._any([1, -1])].astype(np.float32)

    def _sharp(self, size):
        if (kind := self.dice.random()) < 0.2:
            return self._clutter(size)
        if kind < 0.6:
            return self._view(self._any(self.flawless), size, 0.8)
        image = self._any(self.photographs)
        image = np.rot90(image, self.dice.integers(4)) if self.dice.random() < 0.3 else image
        return self._view(np.ascontiguousarray(image), size, 0.5)[..., self.dice.permutation(3)]

    def _backdrop(self, size):
        dice = self.dice
        colour = self._any([dice.uniform(0, 30), dice.uniform(215, 255), dice.uniform(0, 255, 3)])
        knots = dice.normal(0, self._any([0, 4, 20]), (dice.integers(1, 4), dice.integers(1, 4), 1))
        return cv2.resize((colour + knots * np.ones(3)).astype(np.float32), size, interpolation=cv2.INTER_CUBIC)

    def _card(self, size):
        """What titles stand on: a backdrop, at times with a vignette, a faint pattern or a second field."""
        dice, image = self.dice, self._backdrop(size)
        x, y = np.meshgrid(*(np.linspace(-1, 1, side, dtype="f4") * side / size[1] for side in size))
        if dice.random() < 0.3:
            image *= np.exp(-(x**2 + y**2) * dice.uniform(0.05, 0.4))[..., None]
        if dice.random() < 0.25:
            count = dice.uniform(8, 40)
            waves = self._any([np.maximum(np.cos(count * x), np.cos(count * y)), np.cos(count * np.arctan2(x, y))])
            image += (waves > dice.uniform(0, 0.95))[..., None] * np.float32(dice.normal(0, 14))
        if dice.random() < 0.2:
            field = np.hypot(x - dice.normal(0, 2), y - dice.normal(0, 2)) < dice.uniform(0.8, 2.5)
            image += (self._backdrop(size) - image) * cv2.GaussianBlur(np.float32(field), (3, 3), 0.6)[..., None]
        return image

    def _shape(self, size):
        """A smooth random outline near the middle."""
        dice, turns = self.dice, np.linspace(0, 2 * np.pi, 60)
        wobble = sum(dice.normal(0, 0.25 / waves) * np.cos(waves * turns + dice.uniform(0, 7)) for waves in range(2, 9))
        radii = dice.uniform(0.08, 0.6) * np.exp(wobble)[:, None] * dice.uniform(0.75, 1.3, 2)
        if dice.random() < 0.15:  # a ball or a plate, which is no badge
            radii = dice.uniform(0.12, 0.45) * min(size) / np.array(size)
        points = (dice.normal(0.5, 0.13, 2) + radii * np.c_[np.cos(turns), np.sin(turns)]) * size
        return cv2.fillPoly(np.zeros(size[::-1], np.uint8), [points.astype(np.int32)], 255, cv2.LINE_AA) / np.float32(
            255
        )

    def _lens(self, chance):
        """Lost focus or motion as a function of a picture, and its blur as the spread of a like Gaussian."""
        dice = self.dice
        if dice.random() > chance:
            return (lambda image: image), 0
        blur = np.exp(dice.uniform(np.log(0.45), np.log(4)))
        if (kind := dice.random()) < 0.25:
            return (lambda image: cv2.GaussianBlur(image, (0, 0), blur)), blur
        if kind > 0.75:
            return partial(
                _swept, flow=dice.normal(0, 1, 2) + dice.normal(0, 0.6, (2, 3, 2)), length=5 * blur - 1
            ), blur
        reach = int(3 * blur) + 2
        kernel = np.zeros((2 * reach + 1,) * 2, np.uint8)
        if kind < 0.42:
            cv2.circle(kernel, (16 * reach,) * 2, round(16 * max(0.1, 2 * blur - 0.7)), 255, -1, cv2.LINE_AA, 4)
        else:
            angles = dice.normal(0, self._any([0.3, 3])) + np.cumsum(dice.normal(0, self._any([0, 0.3]), 8))
            path = np.cumsum(np.c_[np.cos(angles), np.sin(angles)], axis=0) * (5 * blur - 1) / 7
            points = np.int32(16 * (path - path.mean(axis=0) + reach))
            cv2.polylines(kernel, [points], False, 255, 1, cv2.LINE_AA, 4)
        return (lambda image: cv2.filter2D(image, -1, kernel / np.float32(kernel.sum()))), blur

    def _staged(self, size):
        dice = self.dice
        is_plain = dice.random() < 0.26
        lens, behind = self._lens(0.55)
        scene = self._card(size) if is_plain else self._sharp(size)
        for _ in range(0 if is_plain else self._any([0, 0, 0, 1, 1, 2])):
            self._add_prop(scene)
        image = lens(scene).copy()
        blurs = [behind]
        if has_subject := dice.random() < 0.55:
            shape, weights = self._shape(size), cell_weights(size[1], size[0])
            if not is_plain and dice.random() < 0.45:  # one scene, whose parts count for as much as they show
                subject, shape = scene, cv2.GaussianBlur(shape, (0, 0), dice.uniform(1, 8))
                weights = weights * (1 + abs(cv2.Laplacian(scene[..., 1], -1)))
                lens, before = self._lens(0.15 if behind else 1)
            else:
                subject = self._sharp(size) if dice.random() < 0.85 else self._backdrop(size)
                lens, before = self._lens(0.5)
            share = np.average(shape, weights=weights)
            image += (lens(subject) - image) * lens(shape)[..., None]
            # A sharp subject need not be large to count, and a blurred one must fill the picture.
            small, large = (0.05, 0.14) if before < behind else (0.2, 0.45)
            blurs = [before] if is_plain or share > large else [behind] if share < small else [before, behind]
        blur = np.hypot(SHARP, [min(blurs), max(blurs)])
        boxes, is_bare = np.zeros(size[::-1], np.float32), is_plain and not has_subject
        if is_bare:
            blur = ANY if cv2.Laplacian(image, -1).max() > 8 else np.array([3, 20])
        if dice.random() < (0.85 if is_bare else 0.3):
            boxes = write(image, self.pen, self._sharp(size))
            if is_bare or boxes.mean() > 0.12:
                blur = np.array([SHARP[0], 1 if is_bare else blur[1]])
                if dice.random() < 0.08:  # words that fly in
                    image, blur = cv2.blur(image, (dice.integers(3, 12), 1)), ANY
        return Example(image, blur, boxes)

    def _add_prop(self, scene):
        """A sign, a book or a package. Its writing is part of the scene, and no flaw."""
        dice, (height, width) = self.dice, scene.shape[:2]
        size = 64, int(dice.integers(40, 100))
        face = self._backdrop(size) if dice.random() < 0.7 else self._sharp(size).copy()
        if dice.random() < 0.5:
            write(face, self.pen, face.copy())
        else:
            ink = self.pen.emblem(36) if dice.random() < 0.6 else self.pen.line(36, 36)
            face[2:38, 14:50] += (255 * (face.mean() < 128) - face[2:38, 14:50]) * ink[..., None]
        if dice.random() < 0.4:
            cv2.rectangle(face, (0, 0), size, (self._any([0, 255]),) * 3, int(dice.integers(4, 20)))
        corners = CORNERS * np.float32(size)
        turn = cv2.getRotationMatrix2D(
            (0, 0), dice.normal(0, self._any([3, 25])), dice.uniform(0.15, 0.55) * height / max(size)
        )
        places = (corners - corners.mean(0) + dice.normal(0, 4, (4, 2))) @ turn[:, :2] + dice.normal(0.5, 0.18, 2) * (
            width,
            height,
        )
        lit = np.float32(face.clip(0, 255) * dice.uniform(0.55, 0.95) + scene.mean((0, 1)) * dice.uniform(0, 0.3))
        view = cv2.getPerspectiveTransform(corners, np.float32(places))
        alpha = cv2.warpPerspective(np.ones(size[::-1], np.float32), view, (width, height))
        scene[:] = scene * (1 - alpha[..., None]) + cv2.warpPerspective(cv2.blur(lit, (2, 2)), view, (width, height))

    def _clutter(self, size):
        """Things that are no writing, and look somewhat like it: cartoons, shelves, windows, fences and tiles."""
        dice = self.dice
        image = (self._backdrop(size) if dice.random() < 0.6 else self._sharp(size)).clip(0, 255).astype(np.uint8)
        image = np.ascontiguousarray(image)
        for _ in range(dice.integers(3, 14)):
            centre, axes = (dice.random(2) * size).astype(int), dice.integers(3, size[1] // 3, 2)
            colour, thickness = dice.uniform(0, 255) + dice.normal(0, self._any([5, 50]), 3), self._any([-1, -1, 1, 2])
            if (kind := dice.random()) < 0.25:
                cv2.ellipse(image, centre, axes, dice.uniform(0, 180), 0, 360, colour.tolist(), thickness, cv2.LINE_AA)
            elif kind < 0.45:
                cv2.rectangle(image, centre - axes, centre + axes, colour.tolist(), thickness)
            else:
                self._rows(image, centre - axes * (2, 1), centre + axes * (2, 1), colour)
        corners = CORNERS * np.float32(size)
        view = cv2.getPerspectiveTransform(corners, np.float32(corners + dice.normal(0, self._any([0.5, 15]), (4, 2))))
        image = cv2.GaussianBlur(cv2.warpPerspective(image, view, size, borderMode=cv2.BORDER_REFLECT), (3, 3), 0.45)
        return image * cv2.resize(dice.uniform(self._any([0.5, 0.95]), 1, (4, 6)).astype(np.float32), size)[..., None]

    def _rows(self, image, start, end, colour):
        dice = self.dice
        across, down, gap, variety = dice.integers(2, 12), dice.integers(4, 36), dice.integers(1, 6), self._any([0, 1])
        for top in range(start[1], end[1], down + gap):
            left = start[0]
            while left < end[0]:
                wide, short = across + variety * dice.integers(4), variety * dice.integers(down // 3)
                shade = colour + variety * (dice.normal(0, 70) + dice.normal(0, 30, 3))
                cv2.rectangle(image, (left, top + short), (left + wide - 1, top + down), shade.tolist(), -1)
                left += wide + (dice.integers(2) if variety else gap)

    def _filmed(self, image):
        """What light, a sensor and a codec do to any picture."""
        dice = self.dice
        if dice.random() < 0.3:
            image = image + (image.mean(axis=2, keepdims=True) - image) * dice.uniform(-0.3, 1)
        gain = np.exp(dice.uniform(np.log(0.15), 0)) if dice.random() < 0.25 else dice.uniform(0.7, 1.3)
        image = image * (gain * dice.uniform(0.9, 1.1, 3)).astype(np.float32)
        if gain < 0.7 and dice.random() < 0.3:  # haze
            image += (1 - gain) * dice.uniform(0, 255)
        if dice.random() < 0.35:
            image += dice.standard_normal((*image.shape[:2], 1), np.float32) * dice.uniform(0, 3)
        if dice.random() < 0.2:  # a camera's sharpening
            image = image + (image - cv2.blur(image, (3, 3))) * dice.uniform(0, 1)
        image = image.clip(0, 255).astype(np.uint8)
        if dice.random() < 0.5:
            quality = [cv2.IMWRITE_JPEG_QUALITY, int(dice.integers(30, 98))]
            image = cv2.imdecode(cv2.imencode(".jpg", image, quality)[1], cv2.IMREAD_COLOR)
        return image


def _swept(image, flow, length):
    """Motion that differs from place to place. `flow` has its directions at a few knots."""
    height, width = image.shape[:2]
    flow = cv2.resize(np.float32(flow * length / np.linalg.norm(flow, axis=2).mean()), (width, height))
    for share in (1 / 4, 1 / 8, 1 / 16):  # each pass doubles the points on the path
        image = (_bent(image, flow * share) + _bent(image, flow * -share)) / 2
    return image


def _bent(image, shifts):
    places = np.dstack(np.meshgrid(*(np.arange(side, dtype="f4") for side in image.shape[1::-1])))
    return cv2.remap(image, places + shifts, None, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)


def _shrunk(mask, size):
    return cv2.resize(mask, size, interpolation=cv2.INTER_AREA)
