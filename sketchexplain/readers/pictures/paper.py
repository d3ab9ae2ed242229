"""Finding the sheet in a photo. The work is done on a small copy, from which the lines have been filtered."""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageFilter

from sketchexplain.readers.pictures.ink import NoDrawing, centre_weights

_SIDE = 144
_LEAST_STEP, _STEEP = 0.06, 0.2  # in the logarithm of brightness
_LEAST_SHEET = 0.03  # of the picture


@dataclass(frozen=True)
class Surfaces:
    """The smooth regions of a photo, which sharp edges part: the sheet, the desk, a hard shadow, a hand.

    `colours` is [rows, columns, 3] without the lines. `regions` [rows, columns] counts from 1, with 0 on the edges.
    """

    colours: np.ndarray
    regions: np.ndarray

    @classmethod
    def of(cls, image: Image.Image) -> "Surfaces":
        from scipy import ndimage
        from skimage.morphology import diamond

        colours = np.asarray(small_copy(image).filter(ImageFilter.MedianFilter(7))).astype(np.float32)
        # Regions are parted where only a narrow neck joins them, and then grow back to their edges.
        cores, _ = ndimage.label(~ndimage.binary_dilation(_edges(colours), iterations=3))
        return cls(colours, ndimage.grey_dilation(cores, footprint=diamond(2)))

    def colour_of(self, region: np.ndarray) -> np.ndarray:
        return np.median(self.colours[region], axis=0)

    def shrunk(self, values: np.ndarray) -> np.ndarray:
        """The mean in each of our cells of full-sized `values`."""
        size = self.regions.shape[::-1]
        return np.asarray(Image.fromarray(values.astype(np.float32)).resize(size, Image.Resampling.BOX))

    @property
    def steps(self) -> np.ndarray:
        """A mask of the edges between surfaces. A thick line has edges too, but the same paper on both sides."""
        from scipy import ndimage

        return ndimage.binary_dilation(_edges(ndimage.grey_closing(self.colours, (9, 9, 1))))

    def sheet(self, darkness: np.ndarray) -> np.ndarray:
        """A mask of the sheet, given how dark the lines are at each pixel of the full-sized photo.

        A hard shadow cuts a sheet into several regions. They have the same hue and are as smooth as each other,
        while a desk differs, or lies all round.
        """
        from scipy import ndimage
        from skimage.morphology import convex_hull_image

        marks = np.sqrt(self.shrunk(np.square(darkness, dtype=np.float32)))
        main = self._main_region(marks)
        shade = (self.colours + 16) / (self.colour_of(main) + 16)
        paperlike = (shade.max(axis=2) < 1.3 * shade.min(axis=2)) & (shade.min(axis=2) > 0.25)
        sheet, bare = main.copy(), np.median(marks[main])
        for region in self._larger_than(_LEAST_SHEET):
            light = np.median(shade[region])
            is_smooth = np.median(marks[region]) * min(1, light) < 1.5 * bare + 3
            if is_smooth and paperlike[region].mean() > 0.8:
                surrounds = convex_hull_image(region)[main].mean() > (0.3 if light < 1 else 0.97)
                sheet |= region & (not surrounds)
        return ndimage.binary_fill_holes(sheet | (convex_hull_image(sheet) & paperlike))

    def _main_region(self, marks: np.ndarray) -> np.ndarray:
        """A mask of the region most like paper with a drawing: central, bright, in one piece, marked here and there."""
        from scipy import ndimage

        weights = centre_weights(self.regions.shape)
        best, best_score = None, 0.0
        for region in self._larger_than(_LEAST_SHEET):
            whole = ndimage.binary_fill_holes(region)
            bare = np.median(marks[whole])
            drawn = np.sqrt(np.sum(weights[whole] ** 2 * (marks[whole] - 1.5 * bare).clip(min=0) ** 2))
            score = (1 + drawn) * np.sqrt(weights[region].sum()) * (self.colour_of(region).mean() + 16)
            score *= (region.sum() / whole.sum()) ** 4
            if score > best_score:
                best, best_score = whole, score
        if best is None:
            raise NoDrawing("no sheet of paper was found; it is not a line drawing")
        return best

    def _larger_than(self, share: float) -> list[np.ndarray]:
        large = np.flatnonzero(np.bincount(self.regions.ravel())[1:] > share * self.regions.size) + 1
        return [self.regions == number for number in large]


def _edges(colours: np.ndarray) -> np.ndarray:
    from scipy import ndimage

    levels = np.log(colours + 16)
    near, far = (ndimage.morphological_gradient(levels, (side, side, 1)).max(axis=2) for side in (3, 9))
    # A soft shadow changes as much again farther away. An edge has done most of its changing close by.
    return (near > _STEEP) | ((near > _LEAST_STEP) & (near > 0.45 * far))


def small_copy(image: Image.Image) -> Image.Image:
    """Single pixels, not means, so that lines stay as narrow as they are and a median can leave them out."""
    scale = min(1, _SIDE / max(image.size))
    size = (max(1, round(image.width * scale)), max(1, round(image.height * scale)))
    return image.resize(size, Image.Resampling.NEAREST)


def enlarged(mask: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A small mask at the full size, [rows, columns]."""
    return np.asarray(Image.fromarray(mask).resize((shape[1], shape[0]), Image.Resampling.NEAREST))
