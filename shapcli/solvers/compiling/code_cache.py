"""Machine code on disk. Whoever can write it can run code as the user, so only the user's private files are read."""

import hashlib
import os
import stat
import tempfile
from contextlib import suppress
from pathlib import Path

DIGEST_SIZE = hashlib.sha256().digest_size
PRIVATE = 0o700
ROOT = 0


class CodeCache:
    """With no folder that is safe and can be written, nothing is found and nothing is kept."""

    def __init__(self) -> None:
        chosen = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        self.folder = Path(chosen, "shapcli")
        #: Why the folder is not used, if it is not.
        self.fault: str | None = None
        try:
            named = self.folder.absolute()
            _make_private(named)
            self.folder = named.resolve()  # from here on no link is followed
            self.fault = _exposure(named, self.folder)
        except (OSError, RuntimeError) as error:  # the second is a loop of links
            self.fault = f"it cannot be made ({getattr(error, 'strerror', error)})"

    def read(self, key: str) -> bytes | None:
        path = self._path(key)
        with suppress(OSError):
            if self.fault is None and stat.S_ISREG((status := path.lstat()).st_mode) and _is_private(status):
                stored = path.read_bytes()
                code = stored[DIGEST_SIZE:]
                return code if stored[:DIGEST_SIZE] == _digest(key, code) else None
        return None

    def write(self, key: str, code: bytes) -> None:
        if self.fault is None:
            with suppress(OSError), tempfile.TemporaryDirectory(dir=self.folder) as staging:
                new = Path(staging, "new")
                new.write_bytes(_digest(key, code) + code)
                new.chmod(stat.S_IRUSR | stat.S_IWUSR)
                new.replace(self._path(key))

    def _path(self, key: str) -> Path:
        return self.folder / hashlib.sha256(key.encode()).hexdigest()[:32]


def _digest(key: str, code: bytes) -> bytes:
    """It shows a file that was cut short or renamed."""
    return hashlib.sha256(key.encode() + code).digest()


def _make_private(folder: Path) -> None:
    """`mkdir(parents=True)` would leave the parents to the umask."""
    for each in [*reversed(folder.parents), folder]:
        if not each.is_dir():
            each.mkdir(PRIVATE, exist_ok=True)


def _exposure(named: Path, resolved: Path) -> str | None:
    """How someone else could put a file in the folder, or another folder in its place."""
    if os.name != "posix":  # the mode bits say nothing there, but a profile's folder is private
        return None if resolved.is_relative_to(Path.home().resolve()) else "it is outside your home folder"
    if not _is_private(resolved.stat()):
        return "it must be yours, and closed to others (chmod 700)"
    for path in (*resolved.parents, named, *named.parents):
        if not _guards_its_entries(path.lstat()):
            return f"others can change {path}"
    return None


def _is_private(status: os.stat_result) -> bool:
    if os.name != "posix":
        return True
    return status.st_uid == os.geteuid() and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)


def _guards_its_entries(status: os.stat_result) -> bool:
    """For a folder or link on the way to the cache. In a sticky folder, such as /tmp, only owners can rename."""
    if status.st_uid not in (ROOT, os.geteuid()):
        return False
    if stat.S_ISLNK(status.st_mode) or status.st_mode & stat.S_ISVTX:
        return True
    if status.st_mode & stat.S_IWOTH:
        return False
    return not status.st_mode & stat.S_IWGRP or _is_own_group(status.st_gid)


def _is_own_group(number: int) -> bool:
    """Many systems give each user a group of the same name, and make every folder writable by it."""
    import grp
    import pwd

    with suppress(KeyError):
        user = pwd.getpwuid(os.geteuid())
        group = grp.getgrgid(number)
        return number == user.pw_gid and group.gr_name == user.pw_name and set(group.gr_mem) <= {user.pw_name}
    return False
