"""Self-contained HTML pages from the templates beside this file."""

import base64
import io
import zlib
from functools import cache
from typing import TYPE_CHECKING, Any

from PIL import Image

from angus_oct import __version__

if TYPE_CHECKING:
    from jinja2 import Environment

QUICK_PNG: dict[str, Any] = {"compress_level": 1, "compress_type": zlib.Z_RLE}  # speckle has no longer repeats to find


def render_page(template: str, **context: Any) -> str:
    """Render a template that extends base.html, whose blocks are `title` and `content`. All values are escaped."""
    return _environment().get_template(template).render(**context)


def encode(picture: Image.Image, file_format: str, **options: Any) -> bytes:
    encoded = io.BytesIO()
    picture.save(encoded, file_format, **options)
    return encoded.getvalue()


def data_uri(picture: Image.Image, file_format: str = "png", **options: Any) -> str:
    """A picture as the address of an image inside the page."""
    return f"data:image/{file_format};base64,{base64.b64encode(encode(picture, file_format, **options)).decode()}"


def png_uri(picture: Image.Image) -> str:
    return data_uri(picture, **QUICK_PNG)


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("angus_oct.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["version"] = __version__
    environment.filters |= {"data_uri": data_uri, "png_uri": png_uri}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment
