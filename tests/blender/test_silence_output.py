"""Silencing what C and Python print."""

import ctypes
import sys

from autodirector.blender.silence_output import silence_output


def test_it_silences_c_and_python_and_then_stops(capfd):
    with silence_output():
        ctypes.CDLL(None).puts(b"from C")
        print("from Python", file=sys.__stdout__)
    print("after")
    ctypes.CDLL(None).fflush(None)
    printed = capfd.readouterr().out
    assert printed.endswith("after\n")
    assert "from C" not in printed
    assert "from Python" not in printed
