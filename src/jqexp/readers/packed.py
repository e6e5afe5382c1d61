"""ROOT's packed floats, Double32_t and Float16_t, in arrays.

A title such as `phi[n]/d[0,6.3,16]` gives the range and the number of bits. uproot 5.7 looks for these in the first
brackets, which hold an array's length, and then silently decodes other numbers. The rules are those of ROOT's
TStreamerElement and TBufferFile.
"""

import math
import re
from typing import Any

import uproot

from jqexp.readers.expression import parse

_RANGE = re.compile(r"\[([^][,]+),([^][,]+)(?:,\s*(\d+)\s*)?\]")
_CONSTANTS: dict[str, Any] = {"pi": math.pi, "twopi": 2 * math.pi}
_ALL_BITS = 32
# Without a range, the mantissa is cut to at most this many bits. A Float16_t keeps 12 unless told otherwise.
_MOST_MANTISSA_BITS = 14
_FLOAT16_BITS = 12
# The type codes of a class's member that points to an array. Such an array follows one byte that says it is there.
_POINTER_TYPES = {49: "TLeafD32", 59: "TLeafF16"}


def packed_interpretation(branch: Any) -> Any:
    """How to decode a TBranch of packed floats, or None where uproot's own way is right."""
    leaves = branch.member("fLeaves")
    if len(leaves) != 1:
        return None
    kind, title = leaves[0].classname, leaves[0].member("fTitle")
    if kind == "TLeafElement" and leaves[0].member("fType") in _POINTER_TYPES:
        values = _decoding(_POINTER_TYPES[leaves[0].member("fType")], branch.streamer.title, ())
        return uproot.AsJagged(values, header_bytes=1)
    if kind not in ("TLeafD32", "TLeafF16"):
        return None
    shape = tuple(map(int, re.findall(r"\[(\d+)\]", title)))
    values = _decoding(kind, title, shape)
    return values if leaves[0].member("fLeafCount") is None else uproot.AsJagged(values)


def _decoding(kind: str, title: str, shape: tuple[int, ...]) -> Any:
    found = _RANGE.search(title)
    low, high = (_bound(found[1]), _bound(found[2])) if found else (0.0, 0.0)
    bits = int(found[3]) if found and found[3] and 2 <= int(found[3]) <= _ALL_BITS else _ALL_BITS
    if low < high:
        return uproot.AsDouble32(low, high, bits, shape)
    if bits <= _MOST_MANTISSA_BITS:
        return uproot.AsDouble32(0.0, 0.0, bits, shape)
    if kind == "TLeafF16":
        return uproot.AsDouble32(0.0, 0.0, _FLOAT16_BITS, shape)
    return uproot.AsDtype((">f4", shape), ("f8", shape))


def _bound(text: str) -> float:
    return float(parse(text.lower().replace("2pi", "twopi")).numbers(_CONSTANTS))
