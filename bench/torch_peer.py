"""The other end of torch.cpp. It answers each line with one byte, once that is done.

Its argument names the library, torch or numpy. It ends at once if that can't serve.
"""

import functools
import sys
from collections.abc import Callable
from typing import Any

on_gpu = sys.argv[1] == "torch"
try:
    import numpy

    if on_gpu:
        import torch
except ImportError:
    sys.exit()


def serve() -> None:
    requests, answers = sys.stdin.buffer, sys.stdout.buffer
    names: dict[str, Any] = {sys.argv[1]: torch if on_gpu else numpy}
    work: Callable[[], Any] = list
    result: Any = None
    for line in requests:
        command, _, rest = line.decode().strip().partition(" ")
        if command == "input":
            name, dtype, *extents = rest.split()
            values = numpy.empty([int(extent) for extent in extents], numpy.float32)
            requests.readinto(values.data)  # type: ignore[union-attr]
            if on_gpu:
                names[name] = torch.from_numpy(values).to("cuda", getattr(torch, dtype))
            else:
                names[name] = values.astype(dtype, copy=False)
        elif command == "work":
            work = eval(f"lambda: {rest}", names)
        elif command == "compile":
            words = compile(rest, "", "eval").co_names
            used = [word for word in words if torch.is_tensor(names.get(word))]
            function = eval(f"lambda {', '.join(used)}: {rest}")
            work = functools.partial(torch.compile(function, dynamic=False), *map(names.get, used))
        elif command == "run":
            for _ in range(int(rest)):
                result = work()
            if on_gpu:
                torch.cuda.synchronize()
        elif command == "read":
            answers.write((result.float().cpu().numpy() if on_gpu else result).reshape(-1).data)
        answers.write(b".")
        answers.flush()


if not on_gpu or torch.cuda.is_available():
    serve()
