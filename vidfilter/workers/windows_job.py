"""Making Windows end the workers when this process ends, however that happens."""

import ctypes
import sys
from ctypes import wintypes
from functools import cache

assert sys.platform == "win32"  # also tells mypy to skip the rest elsewhere

_kernel32 = ctypes.WinDLL("kernel32")
_kernel32.CreateJobObjectW.restype = _kernel32.OpenProcess.restype = wintypes.HANDLE

_EXTENDED_LIMIT_INFORMATION = 9
_DIE_ON_UNHANDLED_EXCEPTION = 0x400  # a crash must not wait in a dialog
_KILL_ON_JOB_CLOSE = 0x2000
_SET_QUOTA_AND_TERMINATE = 0x101


class _Limits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION of 64-bit Windows; our dependencies have no other."""

    _fields_ = (
        ("time_limits", ctypes.c_int64 * 2),
        ("flags", wintypes.DWORD),
        ("other_limits", ctypes.c_int64 * 15),
    )


@cache
def _job() -> wintypes.HANDLE:
    """Never closed, so Windows closes it when this process ends."""
    job = wintypes.HANDLE(_kernel32.CreateJobObjectW(None, None))
    limits = _Limits(flags=_KILL_ON_JOB_CLOSE | _DIE_ON_UNHANDLED_EXCEPTION)
    _kernel32.SetInformationJobObject(
        job, _EXTENDED_LIMIT_INFORMATION, ctypes.byref(limits), ctypes.sizeof(limits)
    )
    return job


def end_with_this_process(pid: int) -> None:
    """If Windows refuses, the worker still ends when it next uses its pipes."""
    process = wintypes.HANDLE(_kernel32.OpenProcess(_SET_QUOTA_AND_TERMINATE, False, pid))
    _kernel32.AssignProcessToJobObject(_job(), process)
    _kernel32.CloseHandle(process)
