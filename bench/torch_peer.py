"""The other end of torch.cpp. It answers each line with one byte, once that is done.

Its argument names the library, torch, cupy or numpy. It ends at once if that can't serve.
"""

import functools
import sys
from collections.abc import Callable
from typing import Any

on_gpu = sys.argv[1] == "torch"
in_cupy = sys.argv[1] == "cupy"
try:
    import numpy

    if on_gpu:
        import torch
    if in_cupy:
        import cupy
        from cupyx.scipy import ndimage
except ImportError:
    sys.exit()

RUNS_IN_GRAPH = 8


def graph_of(work: Callable[[], Any]) -> tuple[Any, Any]:
    """A CUDA graph of several runs, and where it leaves their result."""
    # cuDNN tries its kernels at the first run, which can't be in a graph.
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False
    work()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(RUNS_IN_GRAPH):
            result = work()
    return graph, result


def attend(q: Any, k: Any, v: Any, backend: str, causal: bool) -> Any:
    """PyTorch's attention, by one of its back ends alone."""
    from torch.nn.attention import SDPBackend, sdpa_kernel

    with sdpa_kernel(getattr(SDPBackend, f"{backend}_ATTENTION")):
        return torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=causal)


@functools.cache
def compile_windowed(steps: int, window: int) -> Any:
    """What examples/attention computes, by flex_attention."""
    from torch.nn.attention.flex_attention import create_block_mask, flex_attention

    def sees(batch: Any, head: Any, query: Any, key: Any) -> Any:
        return (key <= query) & (query - key < window)

    def alibi(score: Any, batch: Any, head: Any, query: Any, key: Any) -> Any:
        return score + (key - query) * torch.exp2(-1 - head / 2)

    mask = create_block_mask(sees, None, None, steps, steps)
    compiled = torch.compile(flex_attention, dynamic=False)
    return functools.partial(compiled, score_mod=alibi, block_mask=mask)


def attend_in_window(q: Any, k: Any, v: Any, window: int) -> Any:
    return compile_windowed(q.shape[2], window)(q, k, v)


def serve() -> None:
    requests, answers = sys.stdin.buffer, sys.stdout.buffer
    names: dict[str, Any] = {sys.argv[1]: torch if on_gpu else numpy}
    names.update(attend=attend, attend_in_window=attend_in_window)
    if in_cupy:
        names = {"cupy": cupy, "ndimage": ndimage}
    work: Callable[[], Any] = list
    result: Any = None
    graph: Any = None
    for line in requests:
        command, _, rest = line.decode().strip().partition(" ")
        if command == "input":
            name, dtype, *extents = rest.split()
            values = numpy.empty([int(extent) for extent in extents], numpy.float32)
            requests.readinto(values.data)  # type: ignore[union-attr]
            if on_gpu:
                names[name] = torch.from_numpy(values).to("cuda", getattr(torch, dtype))
            elif in_cupy:
                names[name] = cupy.asarray(values, dtype)
            else:
                names[name] = values.astype(dtype, copy=False)
        elif command in ("work", "graph"):
            work = eval(f"lambda: {rest}", names)
            graph, result = graph_of(work) if command == "graph" else (None, None)
        elif command == "compile":
            graph = None
            words = compile(rest, "", "eval").co_names
            used = [word for word in words if torch.is_tensor(names.get(word))]
            function = eval(f"lambda {', '.join(used)}: {rest}")
            work = functools.partial(torch.compile(function, dynamic=False), *map(names.get, used))
        elif command == "run":
            replays, calls = divmod(int(rest), RUNS_IN_GRAPH) if graph else (0, int(rest))
            for _ in range(replays):
                graph.replay()
            for _ in range(calls):
                result = work()
            if on_gpu:
                torch.cuda.synchronize()
            elif in_cupy:
                cupy.cuda.runtime.deviceSynchronize()
        elif command == "read" and in_cupy:
            answers.write(result.get().reshape(-1).data)
        elif command == "read":
            answers.write((result.float().cpu().numpy() if on_gpu else result).reshape(-1).data)
        answers.write(b".")
        answers.flush()


if not on_gpu or torch.cuda.is_available():
    serve()
