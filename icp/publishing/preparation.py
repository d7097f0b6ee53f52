"""How a picture becomes a model's input, for a program that has only the exported files."""

from ..base.images import Preprocessing

FILTER = (
    "Resize the 8-bit picture with Pillow's Image.Resampling.BILINEAR: a triangle filter with antialiasing, which "
    "widens by the factor of shrinking. OpenCV's default, INTER_LINEAR, has no antialiasing and changes the answers. "
    "Its nearest filter is INTER_AREA."
)
CODE = """\
import io

import numpy as np
from PIL import Image, ImageCms, ImageOps


def prepare(path):
    image = ImageOps.exif_transpose(Image.open(path))
    profile = image.info.get("icc_profile")
    if image.has_transparency_data:
        image = {flattening}
    if profile:
        profile = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        image = image.convert({{"GRAY": "L", "CMYK": "CMYK"}}.get(profile.profile.xcolor_space, "RGB"))
        image = ImageCms.profileToProfile(image, profile, ImageCms.createProfile("sRGB"), outputMode="RGB")
    image = image.convert("RGB")
{fitting}
    pixels = np.atleast_3d(np.asarray(image.convert("{mode}"), np.float32)) / 255
    return pixels.transpose(2, 0, 1)[None]
"""
FITTING = {
    "crop": """\
    side = max(1, round({crop!r} * min(image.size)))
    left, top = (image.width - side) // 2, (image.height - side) // 2
    image = image.crop((left, top, left + side, top + side)).resize(({size}, {size}), Image.Resampling.BILINEAR)""",
    "stretch": "    image = image.resize(({size}, {size}), Image.Resampling.BILINEAR)",
    "pad": """\
    width, height = (max(1, round(side * {size} / max(image.size))) for side in image.size)
    small, image = image.resize((width, height), Image.Resampling.BILINEAR), Image.new("RGB", ({size}, {size}))
    image.paste(small, (({size} - width) // 2, ({size} - height) // 2))""",
}


def in_words(view: Preprocessing) -> str:
    size = f"{view.size}×{view.size}"
    fitting = {
        "crop": f"Cut out the centre square, {view.crop or 1:.6g} of the shorter side wide, and make it {size}.",
        "stretch": f"Make the whole picture {size}, whatever its shape.",
        "pad": f"Make the longer side {view.size} pixels, and centre the picture on a black square of {size}.",
    }
    alpha = "drop any alpha channel" if view.background == "none" else f"lay any transparency over {view.background}"
    steps = [
        *[f"Of a stack or an animation, take the {view.pages} over its pages at each pixel."] * (view.pages != "first"),
        f"Turn it upright by its EXIF orientation, {alpha}, and convert it to 8-bit sRGB.",
        *(
            f"Where it has {each.kind} values, {each.low:g} is black and {each.high:g} is white."
            for each in view.levels
        ),
        *["Frame the face as in CelebA's aligned images of 178×218, with the eyes level."] * view.faces,
        f"{fitting[view.fit]} {FILTER}",
        "Make it grey: 0.299 R + 0.587 G + 0.114 B." if view.channels == 1 else "Order the channels RGB, not BGR.",
        f"Divide by 255, and lay it out as float32 N×{view.channels}×{size}. Subtract no mean.",
    ]
    lines = [f"{number}. {step}" for number, step in enumerate(steps, 1)]
    return "\n".join(
        ["To prepare a picture:", *lines, "The metadata's preparation_code does so for an 8-bit file of one page."]
    )


def as_code(view: Preprocessing) -> str:
    """Python that needs only Pillow and NumPy. Its `prepare(path)` gives what `Model.prepare` does."""
    fitting = FITTING[view.fit].format(crop=view.crop, size=view.size)
    flattening = f'Image.alpha_composite(Image.new("RGBA", image.size, "{view.background}"), image.convert("RGBA"))'
    if view.background == "none":
        flattening = 'image.convert("RGBA").convert("RGB")'
    return CODE.format(flattening=flattening, fitting=fitting, mode="L" if view.channels == 1 else "RGB")
