"""OpenCV's region operations on boolean masks."""

from functools import cache

import cv2
import numpy as np

from afinn_features.arrays import Floats, Mask, Pixels


def as_bytes(mask: Mask) -> Pixels:
    """The 0/1 uint8 view that OpenCV takes."""
    return np.ascontiguousarray(mask).view(np.uint8)


@cache
def disc(radius: int) -> Pixels:
    rows, columns = np.ogrid[-radius : radius + 1, -radius : radius + 1]
    return np.asarray(rows**2 + columns**2 <= radius**2 + radius // 2, dtype=np.uint8)


def dilate(mask: Mask, radius: int) -> Mask:
    return cv2.dilate(as_bytes(mask), disc(radius)).view(bool)


def erode(mask: Mask, radius: int) -> Mask:
    return cv2.erode(as_bytes(mask), disc(radius)).view(bool)


def distance_to(mask: Mask) -> Floats:
    """Each pixel's Euclidean distance to the nearest pixel of `mask`; the width plus the height if there is none."""
    distance = cv2.distanceTransform(as_bytes(~mask), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    # OpenCV's last bit varies with memory alignment. Squared distances are whole numbers, which restores it.
    return np.asarray(np.sqrt(np.rint(np.square(np.minimum(distance, sum(mask.shape))))))


def signed_distance(mask: Mask) -> Floats:
    """Distance to the mask's border, positive inside. The picture's own edge is no border."""
    depth = distance_to(~mask) - distance_to(mask)
    return np.asarray(depth - np.float32(0.5) * np.sign(depth))


def fill_holes(mask: Mask) -> Mask:
    contours, _ = cv2.findContours(as_bytes(mask), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.drawContours(np.zeros(mask.shape, np.uint8), contours, -1, (1,), cv2.FILLED).view(bool)


def longest_contour(mask: Mask) -> Floats:
    """The (x, y) pixels along the outer edge of the largest region, in order."""
    contours, _ = cv2.findContours(as_bytes(mask), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    return max(contours, key=cv2.contourArea)[:, 0]


def picture_edge(shape: tuple[int, ...]) -> Mask:
    edge = np.ones(shape, bool)
    edge[1:-1, 1:-1] = False
    return edge


def best_region(mask: Mask, score: Floats) -> Mask:
    """The connected region of `mask` with the largest total `score`."""
    count, labels = cv2.connectedComponents(as_bytes(mask))
    if count <= 2:
        return mask
    return np.asarray(labels == 1 + np.bincount(labels[mask], score[mask], count)[1:].argmax())


def slope(image: Floats) -> Floats:
    """The size of the gradient, per pixel."""
    return cv2.magnitude(cv2.Sobel(image, -1, 1, 0, scale=1 / 8), cv2.Sobel(image, -1, 0, 1, scale=1 / 8))
