"""Real photographs, and what can go wrong with a picture of them. All are RGB."""

from functools import cache

import cv2
import numpy as np
from skimage import data

SIZE = 480, 270
_WORDS = "Seven quiet wizards box a dozen jugs of paint"


@cache
def photograph(name, size=SIZE):
    image = getattr(data, name)()
    image = np.dstack([image] * 3) if image.ndim == 2 else image
    return cv2.resize(image[: image.shape[1] * size[1] // size[0]], size, interpolation=cv2.INTER_AREA)


def drifting(name, time, size=(160, 90)):
    """A view that moves slowly over a photograph."""
    whole = photograph(name, (size[0] * 3 // 2, size[1] * 3 // 2))
    return cv2.getRectSubPix(whole, size, (size[0] * (0.75 + 0.2 * np.sin(time / 3)), size[1] * 0.7))


def mixed(one, other, share):
    share = min(1, max(0, share))
    return (one * (1.0 - share) + other * float(share)).astype(np.uint8)


def out_of_focus(image):
    return cv2.GaussianBlur(image, (0, 0), 4)


def shaken(image):
    return cv2.blur(image, (25, 1))


def shallow(image):
    mask = cv2.circle(np.zeros(image.shape, np.float32), (SIZE[0] // 2, SIZE[1] // 2), 70, (1, 1, 1), -1)
    mask = cv2.GaussianBlur(mask, (0, 0), 5)
    return (image * mask + out_of_focus(image) * (1 - mask)).astype(np.uint8)


def written(image, lines, colour=(255, 255, 255)):
    image = image.copy()
    for line in lines:
        cv2.putText(image, _WORDS, (70, line), cv2.FONT_HERSHEY_SIMPLEX, 0.55, colour, 1, cv2.LINE_AA)
    return image


def titled(image):
    return cv2.putText(image.copy(), "Far North", (85, 155), cv2.FONT_HERSHEY_DUPLEX, 2, (250, 220, 90), 4, cv2.LINE_AA)


def wall(side):
    """Unevenly lit, with a dark picture of this side in the middle."""
    x, y = np.meshgrid(*(np.linspace(-1, 1, count) for count in SIZE))
    image = (170 + 35 * x - 45 * x**2 - 25 * y**2)[..., None] * (1, 0.95, 0.85)
    image[135 - side // 2 : 135 + side // 2, 240 - side // 2 : 240 + side // 2] = (
        photograph("coffee", (side, side)) // 2
    )
    return image.astype(np.uint8)


def logo():
    image = cv2.circle(np.full((270, 480, 3), (20, 60, 170), np.uint8), (240, 135), 70, (255,) * 3, -1, cv2.LINE_AA)
    return cv2.putText(image, "TV", (196, 158), cv2.FONT_HERSHEY_DUPLEX, 2.2, (20, 60, 170), 6, cv2.LINE_AA)


def with_sign(image):
    """A card that someone holds up near the middle."""
    card = cv2.putText(np.full((70, 90, 4), 215, np.uint8), "EXIT", (8, 46), cv2.FONT_HERSHEY_DUPLEX, 1, (30,) * 4, 2)
    card[..., 3] = 255
    placed = cv2.warpAffine(card, np.float32([[0.95, 0.2, 240], [-0.15, 0.95, 130]]), SIZE)
    return (image * (1 - placed[..., 3:] / 255) + placed[..., :3]).astype(np.uint8)
