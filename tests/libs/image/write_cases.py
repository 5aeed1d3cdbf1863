"""Writes what SciPy, NumPy and Pillow make of scikit-image's photographs, for the C++ tests.

    write_cases.py FILE.safetensors

A result is named by its call: the operation, the input, the edge and then any numbers.
"""

import importlib.metadata
import itertools
import sys
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from safetensors.numpy import save_file
from scipy import ndimage
from write_files import add_files, decode

MODES = {"clamp": "nearest", "zero": "constant", "mirror": "mirror"}
PADDING = {"clamp": "edge", "zero": "constant", "mirror": "reflect"}
LAYOUTS = ["grey", "rgb", "rgba", "two", "one"]
DTYPES = ["u8", "f32", "f16"]

arrays: dict[str, Any] = {}


def photograph(name: str) -> bytes:
    package = importlib.metadata.distribution("scikit-image")
    return Path(str(package.locate_file(f"skimage/data/{name}"))).read_bytes()


def add_inputs() -> None:
    """The crops are more than one tile high and wide, and no multiple of it."""
    camera, cat = decode(photograph("camera.png")), decode(photograph("chelsea.png"))
    four = np.dstack([cat[100:119, 130:221], camera[150:169, 200:291]])
    crops = {
        "grey": camera[140:159, 100:371],
        "one": camera[300:337, 250:290, None],
        "two": four[:, :, 2:],
        "rgb": four[:, :, :3],
        "rgba": four[:, :67],
        "small": cat[110:115, 170:174],
        "row": camera[200:201, 250:290],
        "column": camera[180:220, 270:271],
        "pixel": camera[100:101, 100:101],
    }
    for name, crop in crops.items():
        arrays[f"{name}.u8"] = crop
        arrays[f"{name}.u16"] = crop.astype(np.uint16) * 256 + crop[::-1]
        arrays[f"{name}.f32"] = (crop / 255 - 0.3).astype(np.float32)
        arrays[f"{name}.f16"] = (crop / 255 - 0.3).astype(np.float16)


def resize(plane: Any, interpolation: str, edge: str, height: int, width: int) -> Any:
    rows, columns = plane.shape
    if interpolation != "lanczos":
        mode = "grid-constant" if edge == "zero" else MODES[edge]
        order = ["nearest", "bilinear"].index(interpolation)
        factors = (height / rows, width / columns)
        return ndimage.zoom(plane, factors, order=order, mode=mode, grid_mode=True)
    # Pillow has no edges of its own, so it is given them.
    margin = 3 * max(rows, columns)
    padded = Image.fromarray(np.pad(plane, margin, PADDING[edge]).astype(np.float32))
    box = (margin, margin, margin + columns, margin + rows)
    return np.asarray(padded.resize((width, height), Image.Resampling.LANCZOS, box))


def filter_plane(plane: Any, operation: str, edge: str, numbers: Any) -> Any:
    mode = MODES[edge]
    match operation:
        case "gaussian_blur":
            return ndimage.gaussian_filter(plane, numbers[0], mode=mode)
        case "box_blur":
            return ndimage.uniform_filter(plane, numbers, mode=mode)
        case "median":
            return ndimage.median_filter(plane, numbers, mode=mode)
        case "erode":
            return ndimage.minimum_filter(plane, numbers, mode=mode)
        case "dilate":
            return ndimage.maximum_filter(plane, numbers, mode=mode)
        case "convolve":
            weights = np.random.default_rng(1).uniform(-1, 3, numbers) / np.prod(numbers)
            arrays["weights.{}x{}".format(*numbers)] = weights = weights.astype(np.float32)
            return ndimage.convolve(plane, weights, mode=mode)
        case "sobel":
            return ndimage.sobel(plane, numbers[0], mode=mode)
        case "gradient":
            return ndimage.generic_gradient_magnitude(plane, ndimage.sobel, mode=mode)
    return resize(plane, operation, edge, *numbers)


def add_case(operation: str, name: str, edge: str, *numbers: float) -> None:
    """Results are not rounded to the input's dtype, so that the tests can check the rounding."""
    image = arrays[name].astype(np.float64)
    planes = np.moveaxis(np.atleast_3d(image), 2, 0)
    result = np.dstack([filter_plane(plane, operation, edge, numbers) for plane in planes])
    call = " ".join([operation, name, edge, *map(str, numbers)])
    arrays[call] = result.reshape(result.shape[: image.ndim]).astype(np.float32)


def add_filters() -> None:
    """Each call compiles a kernel, so layouts, dtypes and edges take turns."""
    calls: dict[str, list[tuple[float, ...]]] = {
        "gaussian_blur": [(2,), (2,), (2,), (0.6,), (0,), (3.3,), (9,)],
        "box_blur": [(3, 3), (4, 7), (70, 2)],
        "median": [(3, 3), (3, 3), (3, 3), (5, 5), (7, 7), (4, 4), (1, 9), (2, 3)],
        "erode": [(3, 3), (2, 6), (5, 71)],
        "dilate": [(5, 5), (4, 1), (3, 80)],
        "convolve": [(3, 3), (2, 5), (19, 4)],
        "sobel": [(0,), (1,)],
        "gradient": [(), (), ()],
        "nearest": [(41, 52), (9, 128)],
        "bilinear": [(40, 150), (11, 30), (19, 64)],
        "lanczos": [(30, 120), (7, 22), (19, 40)],
    }
    turn = itertools.count()
    for operation, arguments in calls.items():
        for numbers, n in zip(arguments, turn, strict=False):
            edge = list(MODES)[(n + n // 3) % 3]
            add_case(operation, f"{LAYOUTS[n % 5]}.{DTYPES[n % 3]}", edge, *numbers)


def add_sixteen_bits() -> None:
    add_case("gaussian_blur", "rgb.u16", "mirror", 2)
    add_case("box_blur", "grey.u16", "zero", 3, 150)
    add_case("median", "two.u16", "clamp", 3, 3)
    add_case("median", "one.u16", "zero", 2, 4)
    add_case("erode", "rgba.u16", "zero", 3, 2)
    add_case("dilate", "grey.u16", "mirror", 2, 3)
    add_case("convolve", "rgb.u16", "clamp", 3, 3)
    add_case("sobel", "two.u16", "mirror", 1)
    add_case("gradient", "one.u16", "clamp")
    add_case("nearest", "rgb.u16", "clamp", 9, 128)
    add_case("bilinear", "rgba.u16", "zero", 11, 30)
    add_case("lanczos", "grey.u16", "mirror", 7, 9)


def add_large_windows() -> None:
    for edge in MODES:
        add_case("gaussian_blur", "small.f32", edge, 300)
        add_case("erode", "row.u8", edge, 4, 100)
    add_case("box_blur", "column.u8", "mirror", 200, 6)
    add_case("box_blur", "pixel.f32", "mirror", 5, 5)
    add_case("median", "pixel.f32", "clamp", 3, 3)
    add_case("median", "small.u8", "mirror", 11, 11)
    add_case("median", "rgb.f32", "zero", 15, 15)
    add_case("median", "grey.f16", "mirror", 9, 9)
    add_case("median", "two.u8", "clamp", 2, 25)
    add_case("median", "grey.u8", "clamp", 24, 3)
    add_case("median", "one.f32", "mirror", 8, 8)
    add_case("median", "rgba.u8", "zero", 17, 1)
    add_case("median", "grey.f32", "clamp", 4, 16)
    add_case("median", "row.f32", "clamp", 61, 35)
    add_case("convolve", "small.f16", "mirror", 2, 13)
    add_case("lanczos", "pixel.u8", "mirror", 3, 5)


def add_histograms() -> None:
    for name, bins, low, high in [
        ("rgb.u8", 256, 0, 256),
        ("grey.u8", 8, 22, 150),
        ("one.u8", 5, 10.5, 170.5),
        ("rgb.u16", 256, 0, 65536),
        ("grey.u16", 7, -0.5, 40000.25),
        ("rgba.f32", 16, -0.25, 0.25),
        ("grey.f16", 256, 0, 1),
    ]:
        planes = np.moveaxis(np.atleast_3d(arrays[name].astype(np.float64)), 2, 0)
        counts = np.stack([np.histogram(plane, bins, (low, high))[0] for plane in planes])
        call = f"histogram {name} clamp {bins} {low} {high}"
        arrays[call] = counts[0] if arrays[name].ndim == 2 else counts


def add_photograph() -> None:
    """A whole one, of whose results every seventh row and column is kept."""
    rocket = photograph("rocket.jpg")
    blurred = ndimage.gaussian_filter(decode(rocket) / 1.0, (2, 2, 0), mode="nearest")
    median = ndimage.median_filter(decode(rocket), (3, 3, 1), mode="nearest")
    arrays["rocket.jpg"] = np.frombuffer(rocket, np.uint8)
    arrays["rocket.blurred"] = blurred[::7, ::7].astype(np.float32)
    arrays["rocket.median"] = median[::7, ::7]


if __name__ == "__main__":
    add_inputs()
    add_filters()
    add_sixteen_bits()
    add_large_windows()
    add_histograms()
    add_files(arrays)
    add_photograph()
    save_file({name: np.ascontiguousarray(array) for name, array in arrays.items()}, sys.argv[1])
