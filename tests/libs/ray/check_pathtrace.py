"""Runs examples/pathtrace on a scene whose light can be worked out, and on bad files.

check_pathtrace.py RUN_TEST API PROGRAM
"""

import base64
import json
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

SKIPPED = 77
WIDTH, HEIGHT = 96, 72
EYE = np.array([1.1, 1.3, 3.4])
SUN = np.array([-0.7, 0.8, 0.45]) / np.linalg.norm([-0.7, 0.8, 0.45])

# A green mat, and a black square that floats over it. Neither sheds light on the other. Their box
# has a diagonal of 2 and lies around the origin, so the program leaves them where they are.
HALF, LOW, HIGH = 0.68, -0.2742, 0.2742
SQUARE = np.array([-0.6, 0.0]), np.array([-0.1, 0.6])
GREEN = np.array([0.1, 0.8, 0.3])
MATERIALS = "newmtl green\nKd {} {} {}\nnewmtl black\nKd 0 0 0\n".format(*GREEN)


def level_quad(material, y, xs, zs):
    corners = [(xs[0], zs[0]), (xs[1], zs[0]), (xs[1], zs[1]), (xs[0], zs[1])]
    vertices = "".join(f"v {x} {y} {z}\n" for x, z in corners)
    return f"{vertices}usemtl {material}\nf -4 -3 -2 -1\n"


def render(mesh, samples="256", name="scene.obj", options=(), mark=""):
    """Gives the finished process, and its picture if there is one. Text is the body of an OBJ."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "scene.mtl").write_text(mark + MATERIALS, "utf-8")
        if isinstance(mesh, str):
            mesh = (mark + "mtllib scene.mtl\n" + mesh).encode()
        if mesh is not None:
            Path(folder, name).write_bytes(mesh)
        picture = Path(folder, "scene.png")
        command = [*sys.argv[1:], *options, Path(folder, name), picture, samples, str(WIDTH)]
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode == SKIPPED or "need libvips" in result.stderr:
            print(result.stdout, result.stderr)
            sys.exit(SKIPPED)
        return result, np.asarray(Image.open(picture)) if picture.exists() else None


def around(picture, point):
    """The mean of the 3 x 3 pixels where the camera sees a point."""
    forward = -EYE / np.linalg.norm(EYE)
    right = np.cross(forward, [0, 1, 0])
    right /= np.linalg.norm(right)
    way = point - EYE
    scale = 2 * HEIGHT / (way @ forward)
    x = int(WIDTH / 2 + scale * way @ right)
    y = int(HEIGHT / 2 + scale * way @ np.cross(forward, right))
    return picture[y - 1 : y + 2, x - 1 : x + 2].mean(axis=(0, 1))


def colour_of(point, albedo, is_sunlit):
    """Integrates the sky that a level surface sees past the square, weighted by the cosine."""
    steps = (np.arange(300) + 0.5) / 300
    area, angle = np.meshgrid(steps, 2 * np.pi * steps)
    up = np.sqrt(1 - area)
    reach = (HIGH - point[1]) * np.sqrt(area) / up
    x, z = point[0] + reach * np.cos(angle), point[2] + reach * np.sin(angle)
    hidden = (SQUARE[0][0] < x) & (x < SQUARE[0][1]) & (SQUARE[1][0] < z) & (z < SQUARE[1][1])
    sky = [0.75, 0.75, 0.78] + up[..., None] * np.array([-0.5, -0.35, -0.03])
    light = (sky * ~hidden[..., None]).mean(axis=(0, 1))
    light += is_sunlit * SUN[1] * np.array([1.7, 1.45, 1.1])
    return 255 * (1 - np.exp(-albedo * light)) ** (1 / 2.2)


def check_picture():
    mat = level_quad("green", LOW, (-HALF, HALF), (-HALF, HALF))
    result, picture = render(mat + level_quad("black", HIGH, *SQUARE))
    assert result.returncode == 0 and "4 triangles" in result.stdout, result
    assert "#" * 20 + " " * 20 + "] 128 of 256" in result.stderr, result
    assert picture.shape == (HEIGHT, WIDTH, 3)

    middle = np.array([SQUARE[0].mean(), HIGH, SQUARE[1].mean()])
    shadow = middle - SUN * (HIGH - LOW) / SUN[1]
    assert around(picture, middle).max() == 0
    for point, albedo, is_sunlit in [
        (shadow, GREEN, False),
        (np.array([-0.3, LOW, 0.4]), GREEN, True),
        (np.array([1.0, LOW, 0.0]), 0.5, True),
    ]:
        expected = colour_of(point, albedo, is_sunlit)
        np.testing.assert_allclose(around(picture, point), expected, rtol=0, atol=2)


def check_denoiser():
    mesh = level_quad("green", LOW, (-HALF, HALF), (-HALF, HALF))
    mesh += level_quad("black", HIGH, *SQUARE)
    converged = render(mesh, "256", options=("--frames", "1"))[1].astype(float)
    result, clean = render(mesh, "1", options=("--frames", "16"))
    assert result.returncode == 0 and "16 of 16 samples" in result.stderr, result
    noisy = render(mesh, "1")[1]
    assert np.mean((clean - converged) ** 2) < np.mean((noisy - converged) ** 2) / 10


def files_of(corners):
    """The same triangles in each format."""
    lines = [" ".join(map(str, corner)) for corner in corners]
    faces = range(0, len(lines), 3)
    obj = "".join(f"v {line}\n" for line in lines)
    obj += "".join(f"f {i + 1} {i + 2} {i + 3}\n" for i in faces)
    ply = f"ply\nformat ascii 1.0\nelement vertex {len(lines)}\n"
    ply += "".join(f"property float {axis}\n" for axis in "xyz")
    ply += f"element face {len(faces)}\nproperty list uchar int vertex_indices\nend_header\n"
    ply += "\n".join(lines + [f"3 {i} {i + 1} {i + 2}" for i in faces]) + "\n"
    stl = "solid s\n"
    binary_stl = bytes(80) + struct.pack("<I", len(faces))
    for i in faces:
        loop = "".join(f"vertex {line}\n" for line in lines[i : i + 3])
        stl += f"facet normal 0 0 0\nouter loop\n{loop}endloop\nendfacet\n"
        binary_stl += bytes(12) + corners[i : i + 3].tobytes() + bytes(2)
    data = "data:application/octet-stream;base64," + base64.b64encode(corners.tobytes()).decode()
    gltf = {
        "asset": {"version": "2.0"},
        "scene": 0,
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "material": 0}]}],
        "materials": [{"pbrMetallicRoughness": {"baseColorFactor": [0.75, 0.28, 0.14, 1]}}],
        "accessors": [{"bufferView": 0, "componentType": 5126, "count": 6, "type": "VEC3"}],
        "bufferViews": [{"buffer": 0, "byteLength": corners.nbytes}],
        "buffers": [{"byteLength": corners.nbytes, "uri": data}],
    }
    texts = {"a.obj": obj, "a.ply": ply, "a.stl": stl + "endsolid s\n", "a.gltf": json.dumps(gltf)}
    yield "a.stl", binary_stl
    for name, text in texts.items():
        yield name, text.encode()
        yield name, text.replace("\n", "\r\n").encode("utf-8-sig")
    yield "a.obj", obj.encode("utf-16")


def check_formats():
    corners = np.array([[0, 0, 0], [2, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 1], [2, 0, 1]], "<f4")
    pictures = []
    for name, content in files_of(corners):
        result, picture = render(content, "1", name)
        assert result.returncode == 0 and ": 2 triangles" in result.stdout, (content, result)
        pictures.append(picture)
        assert np.array_equal(picture, pictures[0]), content
    mat = level_quad("green", LOW, (-HALF, HALF), (-HALF, HALF))
    assert np.array_equal(render(mat, "1", mark="\ufeff")[1], render(mat, "1")[1])


def check_refusals():
    corners = "v 0 0 0\nv 1 0 0\nv 0 1 0\n"
    for mesh, samples, cause in [
        (None, "1", "scene.obj"),
        (corners, "1", "no faces"),
        (corners + "f 1 2 4\n", "1", "vertex index out of range"),
        ("v 1 1 1\nf 1 1 1\n", "1", "size is zero"),
        (corners + "f 1 2 3\n", "0", "samples must be"),
    ]:
        result, picture = render(mesh, samples)
        assert result.returncode == 1 and cause in result.stderr and picture is None, result


check_picture()
check_denoiser()
if sys.argv[2] == "cpu":
    check_formats()
    check_refusals()
