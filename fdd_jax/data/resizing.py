"""How a picture of any shape becomes a square."""

from dataclasses import dataclass
from typing import Any

from PIL import Image

# A JPEG is decoded at no less than this many times the final size, which leaves the filter its work.
DRAFT_MARGIN = 2


@dataclass(frozen=True)
class Resizing:
    """A resize to `size`, and then a central crop to `crop`.

    Attributes:
        keep_aspect: Whether `size` is that of the shorter side. Otherwise it is that of both.
        filter: The name of one of Pillow's filters.
        draft: Whether a large JPEG is decoded at a fraction of its size, which is several times quicker.
    """

    size: int
    crop: int
    keep_aspect: bool = False
    filter: str = "BILINEAR"
    draft: bool = True

    def prepare(self, image: Image.Image) -> None:
        """Tells the decoder of an image that is not yet loaded how little of it is needed."""
        if self.draft:
            image.draft(None, (DRAFT_MARGIN * self.size,) * 2)

    def apply(self, image: Image.Image) -> Image.Image:
        resample = Image.Resampling[self.filter]
        if not self.keep_aspect:
            start = (self.size - self.crop) // 2
            resized = image.resize((self.size, self.size), resample)
            return resized.crop((start, start, start + self.crop, start + self.crop))
        # Only what the crop keeps is resized: the whole of a long, thin image could fill the memory.
        (left, right), (top, bottom) = (self._kept(side, min(image.size)) for side in image.size)
        return image.resize((self.crop, self.crop), resample, (left, top, right, bottom))

    def _kept(self, side: int, shorter: int) -> tuple[float, float]:
        resized = self.size * side // shorter
        start = (resized - self.crop) // 2
        return start * side / resized, (start + self.crop) * side / resized

    def describe(self, channels: int) -> dict[str, Any]:
        """JSON from which someone without this package can prepare an image."""
        goal = (
            f"image so that its shorter side is {self.size}, keeping its proportions,"
            if self.keep_aspect
            else f"whole image to {self.size} by {self.size}"
        )
        steps = [
            "Apply the EXIF orientation, and put white behind any transparency.",
            f"Resize the {goal} with Pillow's {self.filter} filter.",
            "Convert to sRGB." if channels == 3 else "Convert to grey (Pillow's mode L).",
        ]
        if self.draft:
            least = DRAFT_MARGIN * self.size
            steps.insert(0, f"To match exactly, first call Pillow's draft(None, ({least}, {least})).")
        if self.keep_aspect or self.crop != self.size:
            steps.append(f"Keep the central {self.crop} by {self.crop} pixels.")
        return {
            "input": "images",
            "dtype": "uint8",
            "shape": [self.crop, self.crop, channels],
            "axes": ["height", "width", "channel"],
            "resize": self.size,
            "keep_aspect": self.keep_aspect,
            "filter": self.filter,
            "steps": steps,
        }
