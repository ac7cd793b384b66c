"""A file system that keeps letter case but ignores it, as those of macOS and Windows do.

It is a FUSE view of a plain folder: `python caseless.py FOLDER MOUNT_POINT`. The kernel may cache
no name, or a file would still be found under its other spellings after a rename.
"""

import os
import sys

import mfusepy


def _on_path(call):
    return lambda self, path, *rest: call(self.find(path), *rest) or 0


class Caseless(mfusepy.Operations):
    use_ns = True

    def __init__(self, folder):
        self._folder = folder

    def find(self, path):
        found = self._folder
        for name in filter(None, path.split("/")):
            if not os.path.lexists(f"{found}/{name}"):
                name = next((one for one in os.listdir(found) if one.lower() == name.lower()), name)
            found += f"/{name}"
        return found

    def init(self, path):
        print("mounted", flush=True)

    def getattr(self, path, fh=None):
        status = os.lstat(self.find(path)) if fh is None else os.fstat(fh)
        plain = {
            name: getattr(status, name) for name in ("st_mode", "st_size", "st_nlink", "st_ino")
        }
        return plain | {"st_mtime": status.st_mtime_ns, "st_ctime": status.st_ctime_ns}

    def readdir(self, path, fh):
        return os.listdir(self.find(path))

    def open(self, path, flags):
        return os.open(self.find(path), flags)

    def create(self, path, mode, fi=None):
        return os.open(self.find(path), os.O_RDWR | os.O_CREAT, mode)

    def read(self, path, size, offset, fh):
        return os.pread(fh, size, offset)

    def write(self, path, data, offset, fh):
        return os.pwrite(fh, data, offset)

    def release(self, path, fh):
        return os.close(fh) or 0

    def truncate(self, path, length, fh=None):
        return os.truncate(self.find(path), length) or 0

    def utimens(self, path, times=None):
        return os.utime(self.find(path), ns=times) or 0

    def rename(self, old, new):
        return os.rename(self.find(old), self.find(new)) or 0

    def link(self, new, old):
        return os.link(self.find(old), self.find(new)) or 0

    chmod, mkdir, rmdir, unlink = map(_on_path, (os.chmod, os.mkdir, os.rmdir, os.unlink))


if __name__ == "__main__":
    uncached = {"entry_timeout": 0, "attr_timeout": 0}
    folder, mount_point = sys.argv[1:]
    mfusepy.FUSE(Caseless(folder), mount_point, foreground=True, nothreads=True, **uncached)
