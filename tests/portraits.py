"""Photos as people have them: large, grainy, off centre, and in other colour spaces than sRGB."""

import numpy as np
from icp_app.photos.examples import photo
from imagecodecs import cms_profile
from PIL import Image

# Display P3's primaries, with a plain gamma, and the matrix from linear sRGB to them.
P3 = cms_profile(
    "rgb", whitepoint=(0.3127, 0.329, 1), primaries=(0.68, 0.32, 1, 0.265, 0.69, 1, 0.15, 0.06, 1), gamma=2.2
)
TO_P3 = np.array([[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]])
TO_ADOBE = np.array([[0.7152, 0.2848, 0], [0, 1, 0], [0, 0.0412, 0.9588]])


def encoded(image, matrix):
    """An sRGB image's colours as the values of a wider space with a gamma of 2.2, worked out with no colour engine."""
    values = np.asarray(image) / 255
    linear = np.where(values < 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)
    return Image.fromarray(((linear @ matrix.T).clip(0, 1) ** (1 / 2.2) * 255).round().astype(np.uint8))


def portrait():
    """800×400, with the face's centre at (114, 114), far outside the centre square."""
    canvas = Image.new("RGB", (800, 400), (90, 120, 150))
    canvas.paste(photo("Eileen Collins").picture.crop((112, 0, 340, 400)))
    return canvas


def grainy(image, spread=5):
    grain = np.random.default_rng(0).normal(0, spread, (image.height, image.width, 1))
    return Image.fromarray((np.asarray(image) + grain).round().clip(0, 255).astype(np.uint8))


def difference(one, other):
    """H×W: the largest difference among each pixel's channels."""
    return np.atleast_3d(np.abs(np.asarray(one, int) - np.asarray(other, int))).max(2)
