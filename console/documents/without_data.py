"""Takes the data out of a packaged file. A server that is asked to may still leave some in."""

import shutil
import zipfile
import zlib
from pathlib import Path, PurePosixPath

from console.documents.container import is_document_member
from console.documents.model import DocumentError
from console.files import replacing

_PICTURES = {".png", ".jpg", ".jpeg", ".gif", ".bmp", ".svg", ".tif", ".tiff", ".ico"}


def remove_data(path: Path) -> list[str]:
    """Keep the document and its pictures, and return the names of the rest."""
    try:
        with zipfile.ZipFile(path) as packed:
            members = [each for each in packed.infolist() if not each.is_dir()]
            removed = [each.filename for each in members if not _is_kept(each.filename)]
            with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as lighter:
                for name in (each.filename for each in members if _is_kept(each.filename)):
                    member = zipfile.ZipInfo(name)
                    member.compress_type = zipfile.ZIP_DEFLATED
                    with packed.open(name) as old, lighter.open(member, "w") as new:
                        shutil.copyfileobj(old, new)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, NotImplementedError):
        raise DocumentError(
            "The file on the server is damaged, so its data cannot be taken out. "
            "Download it with its extract to get it as it is."
        ) from None
    return removed


def _is_kept(name: str) -> bool:
    path = PurePosixPath(name.replace("\\", "/").lower())
    # A flow's settings stand beside its document, and have no suffix.
    is_setting = len(path.parts) == 1 and not path.suffix
    return is_document_member(name) or path.suffix in _PICTURES or is_setting
