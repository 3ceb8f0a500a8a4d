"""What Python's `os` lacks on Windows: a file's change time and its access list."""

import ctypes
import sys
from ctypes import wintypes
from pathlib import Path
from typing import Any

assert sys.platform == "win32"  # also tells mypy to skip the rest elsewhere

_kernel32 = ctypes.WinDLL("kernel32", use_last_error=True)
_advapi32 = ctypes.WinDLL("advapi32", use_last_error=True)
_kernel32.CreateFileW.restype = wintypes.HANDLE

_FILE_READ_ATTRIBUTES = 0x80
_FILE_SHARE_ALL = 7
_OPEN_EXISTING = 3
_FILE_BASIC_INFO = 0
_DACL = 4
_TOKEN_QUERY = 8
_TOKEN_USER = 1
_CURRENT_PROCESS = wintypes.HANDLE(-1)
_LARGEST_DESCRIPTOR = 1 << 17  # an access list holds at most 64 kB


def checked(result: int) -> int:
    """The result of a Windows call for which 0 means failure."""
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result


def change_time_ns(path: Path) -> int:
    """When the file's data or times last changed, since 1601; 0 if that cannot be learnt."""
    how = (_FILE_READ_ATTRIBUTES, _FILE_SHARE_ALL, None, _OPEN_EXISTING, 0, None)
    handle = wintypes.HANDLE(_kernel32.CreateFileW(str(path), *how))
    if handle.value == wintypes.HANDLE(-1).value:
        return 0
    info = (ctypes.c_int64 * 5)()  # the times of creation, access, writing and change; attributes
    _kernel32.GetFileInformationByHandleEx(handle, _FILE_BASIC_INFO, info, ctypes.sizeof(info))
    _kernel32.CloseHandle(handle)
    return int(info[3]) * 100


def restrict_to_user(path: Path) -> None:
    """Give all access to this user and none to others. A folder passes that on to new files."""
    inherited = "OICI" if path.is_dir() else ""
    text = f"D:P(A;{inherited};FA;;;{_user_sid()})"
    descriptor = wintypes.LPVOID()
    parse = _advapi32.ConvertStringSecurityDescriptorToSecurityDescriptorW
    checked(parse(text, 1, ctypes.byref(descriptor), None))
    try:
        _set_access(path, descriptor)
    finally:
        _kernel32.LocalFree(descriptor)


def copy_access(source: Path, target: Path) -> None:
    descriptor, needed = ctypes.create_string_buffer(_LARGEST_DESCRIPTOR), wintypes.DWORD()
    read = _advapi32.GetFileSecurityW
    checked(read(str(source), _DACL, descriptor, len(descriptor), ctypes.byref(needed)))
    _set_access(target, descriptor)


def _set_access(path: Path, descriptor: Any) -> None:
    checked(_advapi32.SetFileSecurityW(str(path), _DACL, descriptor))


def _user_sid() -> str:
    token, needed, text = wintypes.HANDLE(), wintypes.DWORD(), wintypes.LPWSTR()
    user = (wintypes.LPVOID * 32)()  # a pointer to the SID, followed by room for the SID
    checked(_advapi32.OpenProcessToken(_CURRENT_PROCESS, _TOKEN_QUERY, ctypes.byref(token)))
    try:
        size = ctypes.sizeof(user)
        checked(_advapi32.GetTokenInformation(token, _TOKEN_USER, user, size, ctypes.byref(needed)))
        checked(_advapi32.ConvertSidToStringSidW(wintypes.LPVOID(user[0]), ctypes.byref(text)))
        return str(text.value)
    finally:
        _kernel32.LocalFree(text)
        _kernel32.CloseHandle(token)
