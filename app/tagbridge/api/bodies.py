"""Bodies that may come either raw or as the multipart field `file`."""

from collections.abc import AsyncIterator
from tempfile import SpooledTemporaryFile
from typing import Annotated, BinaryIO, cast

from fastapi import Depends, Request
from starlette.datastructures import UploadFile

from tagbridge.errors import InvalidInputError

BINARY = {"type": "string", "format": "binary"}
FILE_FORM = {"type": "object", "properties": {"file": BINARY}, "required": ["file"]}

_IN_MEMORY = 1 << 20


def media_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


async def _file(request: Request) -> AsyncIterator[BinaryIO]:
    if media_type(request) == "multipart/form-data":
        async with request.form(max_files=1) as form:
            if not isinstance(file := form.get("file"), UploadFile):
                raise InvalidInputError(
                    "Send the file as the multipart field `file`, as in curl -F file=@x.jpg."
                )
            yield file.file
        return
    with SpooledTemporaryFile(_IN_MEMORY) as spool:
        file = UploadFile(cast(BinaryIO, spool))
        async for chunk in request.stream():
            await file.write(chunk)
        spool.seek(0)
        yield file.file


RawOrFormFile = Annotated[BinaryIO, Depends(_file)]


async def _file_name(request: Request, _: RawOrFormFile) -> str:
    if media_type(request) != "multipart/form-data":
        return media_type(request)
    # `_file` has read the form, and the request remembers it.
    return cast(UploadFile, (await request.form())["file"]).filename or ""


FileName = Annotated[str, Depends(_file_name)]
"""The name of a form's file, or the media type of a raw body."""
