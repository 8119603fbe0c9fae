"""A lesion as the clinical features see it: close up, and on a round chart of fixed size."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from afinn_features.arrays import Floats
from afinn_features.measures.clinical.plate import Plate, blur, slopes
from afinn_features.measures.clinical.skin import Window, relative_to_skin
from afinn_features.measures.lesion import Lesion

MARGIN = 0.15  # skin kept around the close-up, in major axes
SOFTNESS = 1.6  # pixels of blur: anything finer tells more of the lens and the JPEG than of the lesion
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
    def window(self) -> Window:
        margin = round(MARGIN * self.lesion.axes.major) + 6
        rows, columns = (slice(max(side.start - margin, 0), side.stop + margin) for side in self.lesion.box)
        return rows, columns

    @cached_property
    def close_up(self) -> Plate:
        lesion, (rows, columns) = self.lesion, self.window
        corner = np.array([[1.0, 0, columns.start], [0, 1, rows.start]])
        return Plate(relative_to_skin(lesion, self.window), lesion.mask[self.window], corner, lesion.mask.shape)

    @cached_property
    def chart(self) -> Plate:
        cover = self.charted(self.close_up.mask.astype(np.float32))
        ratio = self.charted(self.close_up.ratio, SOFTNESS, cv2.BORDER_REPLICATE)
        return Plate(ratio, cover >= cover.max() / 2, self._chart_placement, self.close_up.photo_shape)

    def charted(self, values: Floats, softness: float = 0, border: int = cv2.BORDER_CONSTANT) -> Floats:
        """`values`, which are lined up with the close-up, on the chart."""
        to_close_up = self._chart_placement - self.close_up.placement * [0, 0, 1]
        half_step = float(np.sqrt(max(np.linalg.det(to_close_up[:, :2]), 1))) / 2
        smooth = blur(values, float(np.hypot(half_step, softness)))
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(smooth, to_close_up, X.shape, flags=flags, borderMode=border)

    @cached_property
    def _chart_placement(self) -> Floats:
        axes = self.lesion.axes
        cos, sin = np.cos(axes.angle), np.sin(axes.angle)
        stretch = np.array([[cos, -sin], [sin, cos]]) * [axes.major, axes.minor] / (2 * CHART_RADIUS)
        return np.column_stack([stretch, [axes.x, axes.y] - stretch.sum(axis=1) * (CHART_SIZE - 1) / 2])

    @cached_property
    def tints(self) -> Floats:
        """The chart's CIELAB a and b planes, less what follows from density: more of one pigment is no new tint."""
        chart = self.chart
        shade = chart.density[1] - chart.density[1][chart.mask].mean()
        colour = np.ascontiguousarray(np.moveaxis(chart.lab[..., 1:], -1, 0))
        colour -= colour[:, chart.mask].mean(axis=1)[:, None, None]
        inside = shade[chart.mask]
        slope = (colour[:, chart.mask] * inside).mean(axis=1) / (np.square(inside).mean() + 1e-4)
        return np.asarray(colour - slope[:, None, None] * shade)


def polar_slopes(values: Floats) -> tuple[Floats, Floats]:
    """The change a lesion radius on the chart: away from the centre, and around it."""
    along_x, along_y = slopes(values)
    scale = CHART_RADIUS / RADIUS
    return (along_x * X + along_y * Y) * scale, (along_y * X - along_x * Y) * scale
