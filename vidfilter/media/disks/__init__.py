"""Disk images. Libraries tell where each file's bytes lie, and any worker reads them there."""
