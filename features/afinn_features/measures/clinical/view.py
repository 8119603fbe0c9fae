"""A lesion as the clinical features see it: close up, and on a round chart of fixed size."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from afinn_features.arrays import Floats
from afinn_features.measures.clinical.plate import Plate, blur, slopes
from afinn_features.measures.clinical.skin import relative_to_skin
from afinn_features.measures.lesion import Lesion

MARGIN = 0.15  # skin kept around the close-up, in major axes
CHART_SIZE = 72
CHART_RADIUS = 24
RIM = CHART_RADIUS / 4

# Each chart pixel's position in lesion radii.
Y, X = (np.mgrid[:CHART_SIZE, :CHART_SIZE].astype(np.float32) - (CHART_SIZE - 1) / 2) / CHART_RADIUS
RADIUS = np.hypot(X, Y)


@dataclass(frozen=True, eq=False)
class View:
    """`close_up` is the photo cropped to the lesion.

    `chart` is resampled so that the lesion's ellipse becomes a circle of CHART_RADIUS, with its major axis along x.
    That takes out position, rotation, magnification and the stretch of a slanted camera.
    """

    lesion: Lesion

    @cached_property
    def close_up(self) -> Plate:
        lesion = self.lesion
        margin = round(MARGIN * lesion.axes.major) + 6
        rows, columns = (slice(max(side.start - margin, 0), side.stop + margin) for side in lesion.box)
        corner = np.array([[1.0, 0, columns.start], [0, 1, rows.start]])
        return Plate(relative_to_skin(lesion, (rows, columns)), lesion.mask[rows, columns], corner, lesion.mask.shape)

    @cached_property
    def chart(self) -> Plate:
        axes, close_up = self.lesion.axes, self.close_up
        cos, sin = np.cos(axes.angle), np.sin(axes.angle)
        stretch = np.array([[cos, -sin], [sin, cos]]) * [axes.major, axes.minor] / (2 * CHART_RADIUS)
        placement = np.column_stack([stretch, [axes.x, axes.y] - stretch.sum(axis=1) * (CHART_SIZE - 1) / 2])
        to_close_up = placement - close_up.placement * [0, 0, 1]
        step = max(float(np.sqrt(np.linalg.det(stretch))), 1)

        def charted(values: Floats, border: int) -> Floats:
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            return cv2.warpAffine(blur(values, step / 2), to_close_up, X.shape, flags=flags, borderMode=border)

        cover = charted(close_up.mask.astype(np.float32), cv2.BORDER_CONSTANT)
        ratio = charted(close_up.ratio, cv2.BORDER_REPLICATE)
        return Plate(ratio, cover >= cover.max() / 2, placement, close_up.photo_shape)

    @cached_property
    def tints(self) -> Floats:
        """The chart's CIELAB a and b, less the part that follows from darkness: more of one pigment is no new tint."""
        chart = self.chart
        shade = chart.darkness.astype(np.float64) / 20
        powers = np.dstack([np.ones_like(shade), shade, shade**2])
        inside, colour = powers[chart.mask], chart.lab[..., 1:]
        fit = np.linalg.solve(inside.T @ inside + 0.01 * np.eye(3), inside.T @ colour[chart.mask])
        return np.asarray(colour - powers @ fit, np.float32)


def polar_slopes(values: Floats) -> tuple[Floats, Floats]:
    """The change a lesion radius on the chart: away from the centre, and around it."""
    along_x, along_y = slopes(values)
    scale = CHART_RADIUS / RADIUS
    return (along_x * X + along_y * Y) * scale, (along_y * X - along_x * Y) * scale
